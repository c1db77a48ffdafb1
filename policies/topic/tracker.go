// Package topic decides, at each user turn, whether a conversation stays on its topic, opens a new
// one or returns to a parked one. It sees only the past, and gives the same answer on every CPU.
//
// A turn is read once (reading.go), summed up in two short learned vectors (encoder.go) and compared
// with each topic that the Tracker holds (evidence.go). A small fitted network (network.go) then
// shares out the chances among staying, opening a topic and resuming each parked one.
package topic

import (
	"math"
	"slices"
	"unsafe"

	"github.com/turnfold/turnfold/policies/embedding"
)

// MaxParked is how many earlier topics a session can return to.
const MaxParked = 6

const (
	maxTurnMass = 250 // one long turn cannot take over a topic
	maxMass     = 1200
	openingMass = 60 // a topic with less is only a greeting so far
)

// Turn is one message, already redacted.
type Turn struct {
	Text   string
	Vector embedding.Vector // nil never changes the topic; kept, not copied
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
func (c Change) String() string {
	switch c {
	case Switched:
		return "switched"
	case Resumed:
		return "resumed"
	default:
		return "none"
	}
}

// Decision is the verdict on a user turn.
type Decision struct {
	ID     int // the topic that the turn belongs to, counted from 1
	Change Change
	Score  float64 // how likely it is that the turn leaves the current topic, 0 to 1 in steps of 0.001
}

// Subject is what is remembered of one topic.
type Subject struct {
	ID          int              `cbor:"1,keyasint,omitzero"`
	Turns       int32            `cbor:"2,keyasint,omitzero"` // the user's, since it was opened or resumed
	Mass        int32            `cbor:"3,keyasint,omitzero"` // how much text Centre stands for
	Centre      embedding.Vector `cbor:"4,keyasint,omitzero"`
	Keywords    Keywords         `cbor:"5,keyasint,omitzero"`
	Identifiers Identifiers      `cbor:"6,keyasint,omitzero"`
	Fields      Fields           `cbor:"7,keyasint,omitzero"`
	UserWords   Keywords         `cbor:"8,keyasint,omitzero"` // the part of Keywords that the user wrote
	Gist        Gist             `cbor:"9,keyasint,omitzero"`
	Waiting     bool             `cbor:"10,keyasint,omitzero"` // its last turn is a question of the assistant's
}

// Trace is what is remembered of one speaker's last turn.
type Trace struct {
	Vector   embedding.Vector `cbor:"1,keyasint,omitzero"`
	Manner   Manner           `cbor:"2,keyasint,omitzero"`
	Question bool             `cbor:"3,keyasint,omitzero"`
	Keywords Keywords         `cbor:"4,keyasint,omitzero"`
	Gist     Gist             `cbor:"5,keyasint,omitzero"`
}

// manner leaves out what format 1 stored, which has no gist: its values meant something else.
func (t *Trace) manner() Manner {
	if t.Gist == (Gist{}) {
		return Manner{}
	}
	return t.Manner
}

// Tracker follows the topics of one session. The zero value is ready to use. The fields are exported
// for CBOR only.
type Tracker struct {
	Active   Subject   `cbor:"1,keyasint,omitzero"`
	Earlier  []Subject `cbor:"2,keyasint,omitzero"` // parked, oldest first
	Highest  int       `cbor:"3,keyasint,omitzero"` // ids are never used twice
	Model    string    `cbor:"4,keyasint,omitzero"`
	Asked    Trace     `cbor:"5,keyasint,omitzero"`
	Answered Trace     `cbor:"6,keyasint,omitzero"` // empty until the assistant answers Asked
}

// Judge decides on a user turn and changes nothing. Sensitivity runs from 0 (never leave the topic)
// to 1 (leave it on slight evidence).
func (t *Tracker) Judge(turn Turn, sensitivity float64) Decision {
	decision := Decision{ID: t.Current()}
	fresh := t.Active.Turns == 0
	if turn.Vector == nil || turn.Model != t.Model || fresh && len(t.Earlier) == 0 {
		return decision
	}
	var a analysis
	a.analyse(turn, false)
	if a.bare() {
		return decision
	}
	evidence := t.weigh(&a)
	opens, resumes := t.predict(&evidence, &a)
	if fresh || a.elliptical() { // after Park the new topic is open already
		opens = 0
	}
	leaves, best := opens, 0
	for i, chance := range resumes {
		leaves += chance
		if chance > resumes[best] {
			best = i
		}
	}
	decision.Score = math.Round(leaves*1000) / 1000
	switch {
	case decision.Score <= threshold(sensitivity):
	case resumes[best] > opens:
		decision.ID, decision.Change = t.recent(best).ID, Resumed
	default:
		decision.ID, decision.Change = t.nextID(), Switched
	}
	return decision
}

// threshold falls from 1 at sensitivity 0, through a half, to 0.05.
func threshold(sensitivity float64) float64 { return max(0.05, 1-sensitivity) }

// User records a user turn under the decision that was taken for it, now or in the past.
func (t *Tracker) User(turn Turn, d Decision) {
	if d.ID > 0 && d.ID != t.Current() {
		t.moveTo(d.ID)
	}
	t.Active.Turns = min(t.Active.Turns+1, math.MaxInt16)
	t.Asked, t.Answered = t.absorb(turn, false), Trace{}
}

// Assistant records an assistant turn. One without text, such as a tool call, changes nothing.
func (t *Tracker) Assistant(turn Turn) {
	if turn.Text != "" {
		t.Answered = t.absorb(turn, true)
	}
}

// Park sets the current topic aside on request and opens an empty one.
func (t *Tracker) Park() {
	if t.Active.Turns > 0 {
		t.moveTo(t.nextID())
		t.Asked, t.Answered = Trace{}, Trace{}
	}
}

// Current returns the id of the current topic.
func (t *Tracker) Current() int { return max(1, t.Active.ID) }

// Opening reports whether the current topic has had nothing but greetings so far.
func (t *Tracker) Opening() bool { return t.Active.Turns < 3 && t.Active.Mass < openingMass }

// Parked returns the ids of the topics that can be resumed, oldest first.
func (t *Tracker) Parked() []int {
	ids := make([]int, len(t.Earlier))
	for i := range t.Earlier {
		ids[i] = t.Earlier[i].ID
	}
	return ids
}

// Size estimates the bytes held.
func (t *Tracker) Size() int {
	subject := int(unsafe.Sizeof(t.Active)) + len(t.Active.Centre)
	return int(unsafe.Sizeof(*t)) + 3*len(t.Active.Centre) + len(t.Earlier)*subject
}

// recent returns a parked topic, counting from the latest as 0.
func (t *Tracker) recent(i int) *Subject { return &t.Earlier[len(t.Earlier)-1-i] }

func (t *Tracker) nextID() int { return max(t.Highest, t.Current()) + 1 }

func (t *Tracker) moveTo(id int) {
	next := Subject{ID: id}
	earlier := make([]Subject, 0, len(t.Earlier)+1)
	for _, subject := range t.Earlier {
		if subject.ID == id {
			next, next.Turns = subject, 0
		} else {
			earlier = append(earlier, subject)
		}
	}
	t.Active.ID = t.Current()
	if t.Active.Turns > 0 {
		earlier = append(earlier, t.Active)
	}
	t.Earlier = slices.Delete(earlier, 0, max(0, len(earlier)-MaxParked))
	t.Active, t.Highest = next, max(t.Highest, t.Active.ID, id)
}

func (t *Tracker) absorb(turn Turn, assistant bool) Trace {
	if turn.Vector != nil && turn.Model != t.Model {
		t.Model, t.Active.Centre, t.Asked.Vector = turn.Model, nil, nil
		for i := range t.Earlier {
			t.Earlier[i].Centre = nil
		}
	}
	var a analysis
	a.analyse(turn, assistant)
	mass := min(a.substance, maxTurnMass) + 1
	if assistant { // the user sets the topic
		mass = mass*2/3 + 1
		if t.Active.Mass == 1 && len(t.Earlier) == 0 { // the user has named nothing yet, so this is a welcome
			mass = 1
		}
	}
	trace := Trace{Vector: a.vector, Manner: a.manner(), Question: a.question, Gist: a.gist()}
	trace.Keywords.add(&a.reading)
	t.Active.blend(a.vector, mass)
	t.Active.Gist.blend(&trace.Gist)
	t.Active.Fields.touch(&a.fields)
	t.Active.Keywords.merge(&trace.Keywords)
	if !assistant {
		t.Active.UserWords.merge(&trace.Keywords)
	}
	t.Active.Waiting = assistant && a.question
	for _, id := range a.identifiers {
		t.Active.Identifiers.add(id)
	}
	return trace
}

// blend moves the centre towards a vector. Vectors are shared, so it makes a new one.
func (s *Subject) blend(vector embedding.Vector, mass int32) {
	switch {
	case vector == nil:
	case len(s.Centre) != len(vector):
		s.Centre, s.Mass = vector, mass
	default:
		var buffer [embedding.Dimensions]int32
		sum, centre, held := buffer[:len(vector)], s.Centre[:len(vector)], s.Mass
		for i, v := range vector {
			sum[i] = int32(centre[i])*held + int32(v)*mass
		}
		s.Centre, s.Mass = embedding.Quantize(sum), min(held+mass, maxMass)
	}
}
