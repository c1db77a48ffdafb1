package state

import (
	"fmt"
	"time"

	"github.com/turnfold/turnfold/events"
	"github.com/turnfold/turnfold/policies/embedding"
	"github.com/turnfold/turnfold/policies/identity"
	"github.com/turnfold/turnfold/policies/redaction"
	"github.com/turnfold/turnfold/policies/topic"
	"github.com/turnfold/turnfold/policies/window"
)

// Entry is what the journal keeps of one input: the redacted command and the decisions taken on it.
type Entry struct {
	UserID string    `cbor:"1,keyasint,omitempty"`
	Time   time.Time `cbor:"-"`
	// SessionID is the command's, and empty if only timers fired.
	SessionID string `cbor:"-"`
	// Seq is the user's last event before this entry.
	Seq   uint64 `cbor:"2,keyasint,omitempty"`
	Trace string `cbor:"3,keyasint,omitempty"`
	// Digest is [Outcome.Digest] as it first was.
	Digest uint64 `cbor:"4,keyasint,omitempty"`
	// Command has no type if only timers fired, and only its address if it was rejected.
	Command events.Command  `cbor:"5,keyasint,omitzero"`
	Sender  identity.Sender `cbor:"6,keyasint,omitzero"`
	// Rejection, unless nil, is why the command changed nothing.
	Rejection *events.Rejection `cbor:"7,keyasint,omitzero"`

	course
	decisions
}

// course is how an entry came about, and what came before its command.
type course struct {
	Fold int `cbor:"8,keyasint,omitempty"`
	// At is Time, in Unix nanoseconds.
	At       int64  `cbor:"9,keyasint,omitempty"`
	Position uint64 `cbor:"10,keyasint,omitempty"`
	Line     int    `cbor:"11,keyasint,omitempty"`
	Steps    []step `cbor:"12,keyasint,omitempty"`
	// CommandSeq is the user's last event after the steps.
	CommandSeq uint64 `cbor:"13,keyasint,omitempty"`
}

// decisions are all that the applier may know of the world outside the command's session.
type decisions struct {
	// Episode is the one that the command went to, or 0 if there was none.
	Episode uint64 `cbor:"14,keyasint,omitempty"`
	// Opens says that the command began that episode, from the closed session in Inherited.
	Opens     bool   `cbor:"15,keyasint,omitempty"`
	Inherited []byte `cbor:"16,keyasint,omitempty"`
	// Bare marks a recall or a forget command for a user of whom nothing is held. It is answered and leaves nothing.
	Bare bool `cbor:"17,keyasint,omitempty"`

	// Issued is the last placeholder number of each kind that the command took.
	Issued map[redaction.Kind]int `cbor:"18,keyasint,omitempty"`
	// RealMetadata is for userTurn.
	RealMetadata string `cbor:"19,keyasint,omitempty"`
	// Vector is from the remote embedder that Embedder names. A local one's is made again.
	Vector   embedding.Vector `cbor:"20,keyasint,omitzero"`
	Embedder string           `cbor:"21,keyasint,omitempty"`

	Topic    topicDecision   `cbor:"22,keyasint,omitzero"`
	Audience *audience       `cbor:"23,keyasint,omitzero"`
	Memories []window.Memory `cbor:"24,keyasint,omitempty"`
	// Verdicts has one element for each of the command's tool calls.
	Verdicts []verdict `cbor:"25,keyasint,omitempty"`

	// Fingerprint tells a user turn's retry from another turn with its id.
	Fingerprint fingerprint `cbor:"26,keyasint,omitempty"`
	// RealContent names the original of the command's text, if placeholders cannot restore it.
	RealContent string `cbor:"27,keyasint,omitempty"`
	OverBudget  bool   `cbor:"28,keyasint,omitempty"`
	// Partial is the redacted text of a cancelled answer.
	Partial string `cbor:"29,keyasint,omitempty"`
	// Removals are what an edit, a regeneration or a forget command takes out, and ForgottenKeys the
	// profile's keys that go with them. Only a forget command has a Forgetting.
	Removals      []removal           `cbor:"30,keyasint,omitempty"`
	ForgottenKeys []string            `cbor:"31,keyasint,omitempty"`
	Forgetting    *Forgetting         `cbor:"32,keyasint,omitzero"`
	Counts        events.ImportCounts `cbor:"33,keyasint,omitzero"`
}

// topicDecision is a [topic.Decision] in its stored form.
type topicDecision struct {
	ID     int          `cbor:"1,keyasint,omitempty"`
	Change topic.Change `cbor:"2,keyasint,omitempty"`
	Score  float64      `cbor:"3,keyasint,omitempty"`
}

// OnlyRejects reports whether the entry does nothing but reject a command. It then
// holds no text, and replays without the user's state.
func (e *Entry) OnlyRejects() bool { return e.Rejection != nil && len(e.Steps) == 0 }

// Erases reports whether the entry erases its user.
func (e *Entry) Erases() bool { return e.Command.Type == events.CommandErase && e.Rejection == nil }

// EarlierFold reports whether an earlier release folded the entry, so that a replay
// gives the same state in today's terms but need not give the same events.
func (e *Entry) EarlierFold() bool { return e.Fold < FoldVersion }

func (e *Entry) setTime(at int64) { e.At, e.Time = at, timeOf(at) }

func (e *Entry) dropCommand() {
	e.Command, e.SessionID, e.decisions = events.Command{}, "", decisions{}
}

// reject strips the entry of all that the command said.
func (e *Entry) reject(rejection *events.Rejection) {
	c := e.Command
	e.dropCommand()
	e.Command = events.Command{Type: c.Type, ID: c.ID, SessionID: c.SessionID, Channel: c.Channel}
	e.SessionID, e.Rejection = c.SessionID, rejection
}

// inheritance returns the closed session that the entry opens again, or nil.
func (e *Entry) inheritance() *session {
	var last session
	if len(e.Inherited) == 0 || decode(e.Inherited, sessionVersion, &last, decodeSession1) != nil {
		return nil
	}
	return &last
}

// Append appends the entry in its stored form, which is under 900 KB.
func (e *Entry) Append(dst []byte) []byte { return encode(dst, entryVersion, e) }

// DecodeEntry reads what [Entry.Append] wrote, in this release or an earlier one. The
// result shares no memory with it.
func DecodeEntry(stored []byte) (*Entry, error) {
	e := &Entry{}
	err := decode(stored, entryVersion, e, decodeEntry1)
	switch {
	case err != nil:
	case e.Fold > FoldVersion:
		err = fmt.Errorf("%w: it is from version %d of the fold, and this release has version %d", ErrLaterFormat, e.Fold, FoldVersion)
	case len(e.Verdicts) != len(e.Command.ToolCalls) || e.Rejection == nil && e.Command.Type != "" && behaviourOf(&e.Command).apply == nil:
		err = errDamaged
	}
	if err != nil {
		return nil, fmt.Errorf("decode journal entry: %w", err)
	}
	e.Time, e.SessionID = timeOf(e.At), e.Command.SessionID
	return e, nil
}
