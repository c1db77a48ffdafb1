package live

import (
	"time"

	"github.com/turnfold/turnfold/events"
)

// Key names a turn's log.
type Key struct {
	UserID, SessionID string
	// ID is that of the command that set the bot to work: a user turn, a regenerate or an
	// approve. The empty ID asks for whatever the session is working on.
	ID string
}

// Header is what is known of a log from its start.
type Header struct {
	ID string
	// TurnID is the user turn being served.
	TurnID      string
	Time        time.Time
	RequestType string
	// Metadata is the turn's, redacted.
	Metadata []byte
	// Version changes whenever updates are taken back or the log is rebuilt from the
	// history. Two readers of one version get the same updates under the same numbers.
	Version uint64
	// Original says that this is the log's first version.
	Original bool
}

// Kind says which fields of an [Update] count.
type Kind uint8

// The kinds of update.
const (
	// Text adds to the message MessageID, and starts it if need be.
	Text Kind = iota
	// MessageEnd says that the message MessageID is whole, and whether it is Interim.
	MessageEnd
	// Approval asks the user to decide on Call.
	Approval
	// End is the last update, and has the Result. A message may still be unfinished.
	End
)

// Update is one step of a turn's progress. Its text holds real values.
type Update struct {
	Kind Kind `cbor:"1,keyasint,omitempty"`
	// MessageID is the causeId of the window that the message answers.
	MessageID string  `cbor:"2,keyasint,omitempty"`
	Text      string  `cbor:"3,keyasint,omitempty"`
	Interim   bool    `cbor:"4,keyasint,omitempty"`
	Call      *Call   `cbor:"5,keyasint,omitempty"`
	Result    *Result `cbor:"6,keyasint,omitempty"`
}

// Call is a tool call that waits for the user's approval. Arguments is a JSON object.
type Call struct{ ID, Name, Arguments string }

// Outcome says how a log ended.
type Outcome string

// The outcomes. Clients see these words.
const (
	Answered  Outcome = "answered"
	Failed    Outcome = "failed"
	Cancelled Outcome = "cancelled"
	// Superseded means that a newer turn, an edit, a reset, a close or an erasure came first.
	Superseded Outcome = "superseded"
	// HandedOff means that a person has the session, or is awaited.
	HandedOff        Outcome = "handoff"
	AwaitingApproval Outcome = "approval"
)

// Result ends a log.
type Result struct {
	Outcome Outcome
	// Reason belongs to Failed, FinishReason to Answered, and State to HandedOff.
	Reason, FinishReason string
	State                events.State
	// Usage totals every model call that the log covers.
	Usage events.Usage
	Time  time.Time
}
