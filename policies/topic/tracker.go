// Package topic decides, at each user turn, whether a conversation stays on its topic, opens a new
// one or returns to a parked one.
package topic

import "github.com/turnfold/turnfold/policies/embedding"

// MaxParked is how many earlier topics a session can return to.
const MaxParked = 6

// Turn is one message, already redacted.
type Turn struct {
	Text   string
	Vector embedding.Vector // nil never changes the topic
	Model  string           // the embedder that made Vector
}

// Change says what a user turn does to the topic.
type Change uint8

// The changes.
const (
	None Change = iota
	Switched
	Resumed
)

// String returns the name that events use.
func (c Change) String() string { return [...]string{"none", "switched", "resumed"}[c] }

// Decision is the verdict on a user turn.
type Decision struct {
	ID     int // the topic that the turn belongs to, counted from 1
	Change Change
	Score  float64 // how likely it is that the turn leaves the current topic, 0 to 1 in steps of 0.001
}

// Tracker follows the topics of one session. The zero value is ready to use, and it encodes as CBOR.
type Tracker struct {
	ID, Last int
	Old      []int
}

// Judge decides on a user turn and changes nothing.
func (t *Tracker) Judge(turn Turn, sensitivity float64) Decision { return Decision{ID: t.Current()} }

// User records a user turn under the decision that was taken for it.
func (t *Tracker) User(turn Turn, d Decision) {}

// Assistant records an assistant turn.
func (t *Tracker) Assistant(turn Turn) {}

// Park sets the current topic aside on request.
func (t *Tracker) Park() { t.Old = append(t.Old, t.Current()); t.ID++ }

// Current returns the id of the current topic.
func (t *Tracker) Current() int { return t.ID + 1 }

// Parked returns the ids of the topics that can be resumed, oldest first.
func (t *Tracker) Parked() []int { return t.Old }

// Size estimates the bytes held.
func (t *Tracker) Size() int { return 0 }

// Frequent counts what a user talks about.
type Frequent struct{}

// Observe records a turn that opens a topic.
func (f *Frequent) Observe(turn Turn) {}

// Labels names the user's recurring topics, most frequent first.
func (f *Frequent) Labels() []string { return nil }
