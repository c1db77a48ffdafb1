package recall

import "slices"

// What is left of the relevance of the sorts of turn that would otherwise take every place.
const (
	otherQuestionShare = 0.25
	bestAnswerShare    = 0.7
	otherAnswerShare   = 0.5
)

// match is a turn that a search has found.
type match struct {
	at int32
	// more are other passages of the same turn that match nearly as well.
	more []int32
	cues cues
}

// isShown reports whether a match already covers a turn, its repeats or its other passages.
func (r *search) isShown(at int32) bool {
	return slices.ContainsFunc(r.shown, func(shown int32) bool {
		return r.links[shown].memory == r.links[at].memory || r.turns[shown].continues(&r.turns[at])
	})
}

func (r *search) isSkipped(at int32) bool {
	return r.query.Skip != nil && r.query.Skip(r.turns[r.memories[r.links[at].memory].latest].sourceID)
}

// passagesWith returns the passages among rest that are shown together with the one at at.
func (r *search) passagesWith(at int32, relevance float64, rest []ranked) (more []int32) {
	const most, nearly = 2, 0.5
	for _, entry := range rest {
		if len(more) < most && entry.position != at && entry.score >= float64(nearly*relevance) && r.turns[entry.position].continues(&r.turns[at]) {
			more = append(more, entry.position)
		}
	}
	return more
}

// rateCandidates leaves the best n candidates in r.best. Past questions look
// more like a question than its answer does, and long answers have the words of
// any question. Of each sort all but the best are demoted, lest they take every place.
func (r *search) rateCandidates(n int) {
	r.rated = r.rated[:0]
	bestQuestion, bestAnswer, highest := none, none, 0.0
	for _, at := range r.candidates {
		if r.isSkipped(at) {
			continue
		}
		relevance := r.relevance(at)
		r.rated, highest = append(r.rated, ranked{at, relevance}), max(highest, relevance)
		switch m := r.memoryAt(at); {
		case m.is(onlyAsks):
			bestQuestion = r.better(bestQuestion)
		case m.is(lengthy):
			bestAnswer = r.better(bestAnswer)
		}
	}
	r.best.reset(n)
	if c := r.cues(highest); c.score() < r.query.MinScore {
		return // as for most turns
	}
	for i, entry := range r.rated {
		switch m := r.memoryAt(entry.position); {
		case entry.score <= 0:
		case m.is(onlyAsks):
			if i != bestQuestion && !r.intent.period.named() {
				entry.score *= otherQuestionShare
			}
		case !m.is(lengthy), r.intent.quotes:
		case i == bestAnswer || r.turns[entry.position].continues(&r.turns[r.rated[bestAnswer].position]):
			entry.score *= bestAnswerShare
		default:
			entry.score *= otherAnswerShare
		}
		r.best.offer(entry.position, entry.score)
	}
	// A long answer that leads in spite of this is what the query is about, and keeps its relevance.
	if bestAnswer != none && !r.intent.quotes && r.best.entries[0].position == r.rated[bestAnswer].position {
		r.best.entries[0].score = r.rated[bestAnswer].score
	}
}

// better returns the position in r.rated of the last entry or of the one at best, whichever scores higher.
func (r *search) better(best int) int {
	if last := len(r.rated) - 1; best == none || r.rated[last].score > r.rated[best].score {
		return last
	}
	return best
}

func (r *search) memoryAt(at int32) *memory { return &r.memories[r.links[at].memory] }
