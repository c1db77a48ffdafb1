// Package transcript is the full history of a user's sessions, as people read it.
// It is redacted, and is stored in pieces that no ordinary turn loads.
package transcript

import "github.com/turnfold/turnfold/events"

// Kind says what an item is. The values are stored.
type Kind uint8

// The kinds of item. The first two are messages; the others say what happened between them.
const (
	User      Kind = iota // Content, Name, Channel
	Assistant             // Content, Name, Human, Model, FinishReason, Usage
	Call                  // CallID, Name, Arguments; Reason if it was denied at once; Approver if it waits for one
	Result                // CallID, Name, Content
	Approval              // CallID, Name, Approved, Reason; Approver is who decided
	Topic                 // Reason is switched or resumed
	Handoff               // State, Reason
	Failed                // Reason
	Reset                 // Reason is the mode
	Closed                // Reason
)

var kindNames = [...]string{"user", "assistant", "call", "result", "approval", "topic", "handoff", "failed", "reset", "closed"}

// String returns the kind's name in lower case.
func (k Kind) String() string {
	if int(k) >= len(kindNames) {
		return "unknown"
	}
	return kindNames[k]
}

// IsMessage reports whether the kind is User or Assistant.
func (k Kind) IsMessage() bool { return k <= Assistant }

// Item is one line of a transcript. Its text holds placeholders, never real values.
type Item struct {
	// Position is given by [Log.Append]. It rises along all of a user's items, and changes
	// only when older items are put before it.
	Position uint64 `cbor:"1,keyasint,omitempty"`
	Kind     Kind   `cbor:"2,keyasint,omitempty"`
	// ID is that of the command that brought it, and so the causeId of its events.
	ID string `cbor:"3,keyasint,omitempty"`
	// TurnID is the user turn that it serves, and "" for an unprompted message.
	TurnID string `cbor:"4,keyasint,omitempty"`
	// Time is in Unix nanoseconds.
	Time int64 `cbor:"5,keyasint,omitempty"`
	// ReplyTo is the causeId of the window that an assistant's message or call answered.
	ReplyTo string `cbor:"6,keyasint,omitempty"`

	Content      events.Content `cbor:"7,keyasint,omitzero"`
	Name         string         `cbor:"8,keyasint,omitempty"`
	Channel      string         `cbor:"9,keyasint,omitempty"`
	Human        bool           `cbor:"10,keyasint,omitempty"`
	Model        string         `cbor:"11,keyasint,omitempty"`
	FinishReason string         `cbor:"12,keyasint,omitempty"`
	Usage        events.Usage   `cbor:"13,keyasint,omitzero"`
	CallID       string         `cbor:"14,keyasint,omitempty"`
	Arguments    string         `cbor:"15,keyasint,omitempty"`
	Approver     string         `cbor:"16,keyasint,omitempty"`
	Approved     bool           `cbor:"17,keyasint,omitempty"`
	State        events.State   `cbor:"18,keyasint,omitempty"`
	Reason       string         `cbor:"19,keyasint,omitempty"`
}
