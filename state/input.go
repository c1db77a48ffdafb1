package state

import (
	"time"

	"github.com/turnfold/turnfold/events"
	"github.com/turnfold/turnfold/policies/embedding"
	"github.com/turnfold/turnfold/policies/identity"
)

// Input is one thing that reaches the fold: a command, a refusal or a tick.
type Input struct {
	// Time is when the broker stored it. For one user, an earlier time counts as the latest so far.
	Time time.Time
	// Command must have passed [events.Command.Validate]. Apply does not change what it points to.
	Command events.Command
	Sender  identity.Sender
	// Vector is a remote embedder's for [Rules.TextToEmbed], or nil.
	Vector embedding.Vector
	// Rejection is a refusal from before the fold. It is emitted, and the user is not touched.
	Rejection *events.Rejection
	// Tick asks only to settle what has fallen due.
	Tick bool
	// Partial is, for a cancel command, [Draft.Seen] of the answer that the session waits for.
	Partial string
	// Trace is the traceparent header, which the entry keeps.
	Trace string
	// Position is the input's place in its stream. It keeps the ids of equal rejections apart.
	Position uint64
	// Line, if not 0, is the place in a file that a rejection names.
	Line int
}

// Outcome is what an input led to.
type Outcome struct {
	// Entry is nil if nothing happened, as for a repeat or an early tick.
	Entry  *Entry
	Events []Output
	// Digest is a hash of the events in their redacted form.
	Digest uint64
	// OriginalsChanged says that [User.Originals] must be stored before the entry is.
	OriginalsChanged bool
	// Erased says that all that is stored for the user must be destroyed.
	Erased bool
	// Forgetting, unless nil, says which stored events must be deleted before these are published.
	Forgetting *Forgetting
	// Incomplete says that a replayed entry concerns a session whose opening
	// was never replayed. That session's events are missing, so Digest differs.
	Incomplete bool
	// Expired is redacted conversation with no link to the user, as JSON Lines, for the archive.
	Expired []byte
}

// Output is an event, ready to be published.
type Output struct {
	Type  events.Type
	Route string
	JSON  []byte
	// Abridged marks a second form of the next event, for users and channels. It is
	// published like any other, but is not to be printed or counted.
	Abridged bool
	// SessionID is the event's. Persona and Usage are set on the first event of a model's answer.
	SessionID, Persona string
	Usage              events.Usage
	// Code is a rejection's; Change and Tokens are a window's.
	Code   events.Code
	Change string
	Tokens int
}
