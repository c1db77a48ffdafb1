package topic

import (
	"math"

	"github.com/turnfold/turnfold/policies/embedding"
)

// MeasureCount is how many measures the network sees.
const MeasureCount = 44

// Evidence is what the network knows of a turn, apart from the wording of it and of the two before.
type Evidence struct {
	Measures  [MeasureCount]float64 // each between -2 and 2; what depends on the embedder comes first
	Candidate int                   // the parked topic that fits best, or 0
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
	fieldMatch
	similarity, share, identifier float64
	shared                        int32 // the weight of the keywords in common; for a parked topic, of those that the current one lacks
}

func (s *Subject) match(vector embedding.Vector, fields *Fields, r *reading, except *Keywords) match {
	shared := s.Keywords.shared(r, except)
	return match{
		fieldMatch: s.Fields.match(fields),
		similarity: embedding.Similarity(vector, s.Centre),
		share:      float64(shared) / float64(r.substance+10),
		identifier: flag(s.Identifiers.shares(r)),
		shared:     shared,
	}
}

func (m match) strength() float64 {
	return m.similarity + float64(0.4*m.share) + float64(0.4*m.common) + m.identifier
}

func (t *Tracker) weigh(turn Turn, r *reading) (e Evidence) {
	vector, fields := narrow(turn.Vector), fieldsOf(turn)
	var parked match
	parkedFields := new(Fields)
	best, runnerUp, latest := -1.0, 0.0, false
	for i := range t.Earlier {
		subject := &t.Earlier[i]
		m := subject.match(vector, &fields, r, &t.Active.Keywords)
		// With little else to go on, "as I was saying" means the latest topic.
		strength := m.strength() + float64(0.02*float64(i+1-len(t.Earlier)))
		runnerUp = max(runnerUp, min(best, strength))
		if strength > best {
			best, parked, parkedFields, e.Candidate, latest = strength, m, &subject.Fields, subject.ID, i == len(t.Earlier)-1
		}
	}
	active, activeFields := t.Active.match(vector, &fields, r, new(Keywords)), &t.Active.Fields
	first, second := fields.strongest()
	chief, _ := activeFields.strongest()
	e.Measures = [...]float64{
		2 * active.similarity, 2 * parked.similarity,
		2 * embedding.Similarity(vector, t.Asked.Vector), 2 * embedding.Similarity(vector, t.Answered.Vector),
		flag(turn.Model != embedding.Builtin().Model()),

		active.share, amount(active.shared, 100), active.identifier, 2 * active.common, 2 * active.novelty,
		parked.share, amount(parked.shared, 100), parked.identifier, 2 * parked.common, 2 * parked.novelty,
		flag(e.Candidate != 0), flag(latest), min(2, runnerUp), max(-2, min(2, parked.strength()-active.strength())),

		fields.measure(first), activeFields.measure(first), parkedFields.measure(first),
		fields.measure(second), activeFields.measure(second), parkedFields.measure(second),
		fields.measure(chief), activeFields.measure(chief),

		amount(int32(r.words), 12), amount(r.substance, 150), amount(r.substance-active.shared, 150),
		flag(r.keyCount == 0), flag(r.keyCount == 1), flag(r.question), flag(r.pointsBack), flag(r.numbers > 0),
		flag(r.identifiers[0] != 0), flag(active.shared > 0), flag(parked.shared > 0),

		flag(t.Active.Turns <= 1), flag(t.Active.Turns == 2), amount(min(t.Active.Turns, 5), 4),
		flag(t.Opening()), flag(t.Answered.Question), flag(t.Answered.Manner == Manner{}),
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
