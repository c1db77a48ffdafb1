package topic

import (
	"math"

	"github.com/turnfold/turnfold/policies/embedding"
)

// MeasureCount is how many measures the network sees.
const MeasureCount = 28

// Evidence is all that the network knows of a turn, apart from the manner of the two turns before it.
type Evidence struct {
	Measures [MeasureCount]float64 // each between -2 and 2
	// Vector and Centre are the turn's and the topic's. They are nil under another model than the
	// built-in one, whose directions mean nothing to the network.
	Vector, Centre embedding.Vector
	Candidate      int // the parked topic that fits best, or 0
}

// Examine returns the evidence and the cues of a turn, so that the network is fitted on exactly what
// Judge computes. Judged is false for a turn that never changes the topic.
func (t *Tracker) Examine(turn Turn, assistant bool) (evidence Evidence, cues []uint16, judged bool) {
	var r reading
	r.read(turn.Text, assistant)
	return t.weigh(turn, &r), r.cueList(), !assistant && !r.bare() && t.Active.Turns > 0
}

// match is how well a turn fits one topic.
type match struct {
	similarity, share, shared, identifier float64
}

func (s *Subject) match(vector embedding.Vector, r *reading) match {
	shared := s.Keywords.shared(r)
	return match{
		similarity: embedding.Similarity(vector, s.Centre),
		share:      float64(shared) / float64(r.substance+10),
		shared:     amount(shared, 100),
		identifier: flag(s.Identifiers.shares(r)),
	}
}

func (m match) strength() float64 { return m.similarity + float64(0.4*m.share) + m.identifier }

func (t *Tracker) weigh(turn Turn, r *reading) (e Evidence) {
	vector := narrow(turn.Vector)
	if turn.Model == embedding.Builtin().Model() {
		e.Vector, e.Centre = vector, t.Active.Centre
	}
	var parked match
	best, second, latest := -1.0, 0.0, false
	for i := range t.Earlier {
		m := t.Earlier[i].match(vector, r)
		// With little else to go on, "as I was saying" means the latest topic.
		strength := m.strength() + float64(0.02*float64(i+1-len(t.Earlier)))
		second = max(second, min(best, strength))
		if strength > best {
			best, parked, e.Candidate, latest = strength, m, t.Earlier[i].ID, i == len(t.Earlier)-1
		}
	}
	active := t.Active.match(vector, r)
	e.Measures = [...]float64{
		2 * active.similarity, active.share, active.shared, active.identifier,
		2 * embedding.Similarity(vector, t.Asked.Vector),
		2 * embedding.Similarity(vector, t.Answered.Vector),
		2 * parked.similarity, parked.share, parked.shared, parked.identifier,
		flag(e.Candidate != 0), flag(latest), min(2, second),
		max(-2, min(2, parked.strength()-active.strength())),
		amount(int32(r.words), 12), amount(r.substance, 150),
		amount(r.substance-t.Active.Keywords.shared(r), 150),
		flag(r.question), flag(r.pointsBack), flag(r.numbers > 0), flag(r.identifiers[0] != 0),
		flag(t.Active.Turns <= 1), flag(t.Active.Turns == 2), amount(min(t.Active.Mass, 400), 300),
		flag(t.Answered.Question), flag(t.Answered.Words == 0),
		amount(int32(min(t.Answered.Words, 20)), 12), amount(int32(min(t.Asked.Words, 20)), 12),
	}
	return e
}

// amount grows ever more slowly: it is 1 at typical and stops at 2.
func amount(n, typical int32) float64 { return min(2, math.Sqrt(float64(n)/float64(typical))) }

func flag(on bool) float64 {
	if on {
		return 1
	}
	return 0
}
