package topic

import (
	"math"

	"github.com/tphakala/simd/i8"

	"github.com/turnfold/turnfold/policies/embedding"
)

// How many measures the network sees. In both lists, those that depend on the embedder come first.
const (
	turnMeasures  = 32
	topicMeasures = 28
	measureOne    = 60 // measures run from -2 to 2

	maxCompared = 12 // keywords that are compared with topics one by one
)

// Evidence is what the network knows of a turn, apart from manners and gists.
type Evidence struct {
	Turn   [turnMeasures]int8
	Topics [1 + MaxParked][topicMeasures]int8 // the current topic, then the parked ones from the latest
}

// Example is a turn as the network is fitted on it. The model-building scripts read it in binary.
type Example struct {
	Judged              bool // false for a turn that never changes the topic
	CueCount, TermCount uint8
	Cues                [MaxCues]uint16
	Terms               [MaxTerms]uint16
	Vector              [embedding.Dimensions]int8
	Evidence
}

// Examine returns what Judge would compute for a turn, so that the network is fitted on exactly that.
func (t *Tracker) Examine(turn Turn, assistant bool) Example {
	var a analysis
	a.analyse(turn, assistant)
	example := Example{
		Judged:   !assistant && !a.bare() && t.Active.Turns > 0,
		CueCount: uint8(len(a.cueList())), TermCount: uint8(a.termCount), Cues: a.cues, Terms: a.terms,
	}
	copy(example.Vector[:], a.builtin)
	if example.Judged {
		example.Evidence = t.weigh(&a)
	}
	return example
}

// nearness says how close a turn's single keywords come to a vector. A sum of all words hides the one
// word that ties a follow-up to its topic, and the one that brings in a new matter. Values are cosines
// times embedding.Unit, and all but best are multiplied by the keywords' weights.
type nearness struct {
	best, bestWeighted int32
	distant            int32 // the weight of the keywords that have nothing to do with it
	late, lateWeight   int32 // summed over the second half of the keywords
}

func (n *nearness) add(row *embedding.Row, to embedding.Vector, weight int32, late bool) {
	if len(to) != len(row) {
		return
	}
	const unrelated = 15
	cosine := i8.DotProduct(row[:], to) / embedding.RowLength
	n.best, n.bestWeighted = max(n.best, cosine), max(n.bestWeighted, cosine*weight)
	if cosine < unrelated {
		n.distant += weight
	}
	if late {
		n.late, n.lateWeight = n.late+cosine*weight, n.lateWeight+weight
	}
}

func (n *nearness) closest() float64  { return float64(2*n.best) / embedding.Unit }
func (n *nearness) weighted() float64 { return float64(n.bestWeighted) / (25 * embedding.Unit) }
func (n *nearness) ending() float64 {
	return float64(3*n.late) / float64((n.lateWeight+10)*embedding.Unit)
}

// compareWords fills in the nearness to the last exchange and to each topic. Another embedder's
// vectors cannot be compared with words, so it then leaves zeros.
func (t *Tracker) compareWords(a *analysis, asked, answered *nearness, topics []nearness) {
	if a.foreign {
		return
	}
	var row embedding.Row
	for i, word := range a.keywords[:a.keyCount] {
		if i >= maxCompared/2 && i < a.keyCount-maxCompared/2 || !row.Load(word.sense) {
			continue
		}
		late := i >= a.keyCount/2
		asked.add(&row, t.Asked.Vector, word.weight, late)
		answered.add(&row, t.Answered.Vector, word.weight, late)
		for n := range topics {
			topics[n].add(&row, t.subject(n).Centre, word.weight, late)
		}
	}
}

// subject returns a topic in the order of Evidence.Topics.
func (t *Tracker) subject(n int) *Subject {
	if n == 0 {
		return &t.Active
	}
	return t.recent(n - 1)
}

func (t *Tracker) weigh(a *analysis) (e Evidence) {
	var asked, answered nearness
	var buffer [1 + MaxParked]nearness
	near := buffer[:1+min(len(t.Earlier), MaxParked)]
	t.compareWords(a, &asked, &answered, near)

	inAsked, inAnswered := a.among(&t.Asked.Keywords), a.among(&t.Answered.Keywords)
	inActive := a.among(&t.Active.Keywords) | inAsked | inAnswered
	unseen, rarestUnseen, properUnseen := a.weight(^inActive)
	first, second := a.fields.strongest()
	fix(e.Turn[:], []float64{
		2 * embedding.Similarity(a.vector, t.Asked.Vector), 2 * embedding.Similarity(a.vector, t.Answered.Vector),
		2 * embedding.Similarity(t.Asked.Vector, t.Answered.Vector),
		asked.closest(), asked.weighted(), asked.ending(), answered.closest(), answered.weighted(), answered.ending(),
		flag(a.foreign),

		a.share(inAsked), a.share(inAnswered), flag(inAsked != 0), flag(inAnswered != 0),
		amount(unseen, 150), float64(rarestUnseen) / 70, amount(properUnseen, 100),
		a.fields.measure(first), a.fields.measure(second),

		amount(int32(a.words), 12), amount(a.substance, 150), flag(a.keyCount == 0), flag(a.keyCount == 1),
		flag(a.question), flag(a.pointsBack), flag(a.numbers > 0), flag(a.identifiers[0] != 0), flag(a.sentences > 1),

		flag(t.Opening()), flag(t.Asked.Question), flag(t.Answered.Manner == Manner{}), amount(int32(len(t.Earlier)), 2),
	})
	for n := range near {
		s := t.subject(n)
		inUser := a.among(&s.UserWords)
		inTopic, distinct := inActive|inUser, inActive|inUser
		if n > 0 { // a word that the current topic has too is no sign of a return
			inTopic = a.among(&s.Keywords) | inUser
			distinct = inTopic &^ inActive
		}
		shared, rarest, proper := a.weight(distinct)
		fields := s.Fields.match(&a.fields)
		chief, _ := s.Fields.strongest()
		fix(e.Topics[n][:], []float64{
			2 * embedding.Similarity(a.vector, s.Centre),
			2 * embedding.Similarity(t.Asked.Vector, s.Centre), 2 * embedding.Similarity(t.Answered.Vector, s.Centre),
			near[n].closest(), near[n].weighted(), near[n].ending(), amount(near[n].distant, 150),

			a.share(inTopic), a.share(inUser), a.share(distinct), flag(distinct != 0), flag(distinct&inUser != 0),
			amount(shared, 100), float64(rarest) / 70, amount(proper, 100), flag(s.Identifiers.shares(&a.reading)),

			2 * fields.common, 2 * fields.novelty, s.Fields.measure(first), s.Fields.measure(second),
			a.fields.measure(chief), s.Fields.measure(chief),

			flag(s.Turns <= 1), flag(s.Turns == 2), amount(min(s.Turns, 5), 4), flag(s.Waiting), flag(n == 1), amount(int32(n), 3),
		})
	}
	return e
}

func fix(fixed []int8, measures []float64) {
	for i, measure := range measures {
		fixed[i] = int8(max(-2*measureOne, min(2*measureOne, int32(measure*measureOne))))
	}
}

// amount grows ever more slowly, and is 1 at typical.
func amount(n, typical int32) float64 { return math.Sqrt(float64(n) / float64(typical)) }

func flag(on bool) float64 {
	if on {
		return 1
	}
	return 0
}
