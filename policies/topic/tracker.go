// Package topic decides, at each user turn, whether a conversation stays on its topic, opens a new
// one or returns to a parked one. It sees only the past, and gives the same answer on every CPU.
//
// A turn is read once (reading.go) and compared with what the Tracker holds (evidence.go). A small
// fitted network (network.go) then weighs similarities, shared words and fields against cues of wording.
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
}

// Trace is what is remembered of one speaker's last turn.
type Trace struct {
	Vector   embedding.Vector `cbor:"1,keyasint,omitzero"`
	Manner   Manner           `cbor:"2,keyasint,omitzero"`
	Question bool             `cbor:"3,keyasint,omitzero"`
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
	var r reading
	if r.read(turn.Text, false); r.bare() {
		return decision
	}
	evidence := t.weigh(turn, &r)
	opens, returns := t.predict(&evidence, &r)
	if fresh || r.elliptical() { // after Park the new topic is open already
		opens = 0
	}
	decision.Score = math.Round((opens+returns)*1000) / 1000
	switch {
	case decision.Score <= threshold(sensitivity):
	case returns > opens:
		decision.ID, decision.Change = evidence.Candidate, Resumed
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
	if t.Active.ID = t.Current(); t.Active.Turns > 0 {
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
	var r reading
	r.read(turn.Text, assistant)
	vector := narrow(turn.Vector)
	mass := min(r.substance, maxTurnMass) + 1
	if assistant { // the user sets the topic
		mass = mass*2/3 + 1
		if t.Active.Mass == 1 && len(t.Earlier) == 0 { // the user has named nothing yet, so this is a welcome
			mass = 1
		}
	}
	t.Active.blend(vector, mass)
	fields := fieldsOf(turn)
	t.Active.Fields.touch(&fields)
	t.Active.Keywords.add(&r)
	for _, id := range r.identifiers {
		t.Active.Identifiers.add(id)
	}
	return Trace{Vector: vector, Manner: mannerOf(r.cueList()), Question: r.question}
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

// narrow folds a wide model's vector onto itself, which keeps cosines to about 0.06 and trackers small.
func narrow(vector embedding.Vector) embedding.Vector {
	if len(vector) <= embedding.Dimensions {
		return vector
	}
	var sum [embedding.Dimensions]int32
	for i, v := range vector {
		sum[i%len(sum)] += int32(v)
	}
	return embedding.Quantize(sum[:])
}
