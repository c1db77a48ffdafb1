package recall

import (
	"slices"
	"strings"

	"github.com/turnfold/turnfold/policies/embedding"
	"github.com/turnfold/turnfold/policies/recall/internal/words"
)

const (
	// maxUpdates is how many updates in a row are followed from one fact.
	maxUpdates = 3
	// changesTried is how many of a user's latest changes are compared with a fact.
	changesTried = 128
	// leastLikeness is how alike a change must be to a fact to count as its update.
	leastLikeness = 0.4
)

// withUpdates returns a turn and, if a user stated it, the turns that correct or update it, oldest first.
// The result is valid until the next call.
func (r *search) withUpdates(at int32, relevance float64) []int32 {
	r.chain = append(r.chain[:0], at)
	for len(r.chain) <= maxUpdates && r.turns[at].fromUser && !r.memoryAt(at).is(onlyAsks) {
		next := r.correctionOf(at)
		if next == none {
			next = r.updateOf(at, relevance)
		}
		if next == none {
			break
		}
		at = next
		r.chain = append(r.chain, at)
	}
	return r.chain
}

// correctionOf returns the speaker's next turn if that is a short correction, as in "sorry, I meant 43".
func (r *search) correctionOf(at int32) int32 {
	const turnsTried = 2
	next := at
	for range turnsTried {
		next = r.links[next].next
		if next == none {
			break
		}
		if r.links[next].memory != none && r.isSameSpeaker(at, next) {
			if r.isCorrection(next) {
				return next
			}
			break
		}
	}
	return none
}

func (r *search) isCorrection(at int32) bool {
	const maxTerms = 6
	m, text := r.memoryAt(at), r.turns[at].text
	if m.is(asks) || m.terms > maxTerms {
		return false
	}
	// In chat a star marks a retyped word.
	isRetyped := strings.Count(text, "*") == 1 && (text[0] == '*' || text[len(text)-1] == '*')
	return m.is(corrects) || isRetyped
}

// updateOf returns the later turn by the same speaker that most likely replaces what a turn says.
func (r *search) updateOf(at int32, relevance float64) int32 {
	if update := r.changeOf(at); update != none || len(r.chain) > 1 {
		return update
	}
	return r.retellingOf(at, relevance)
}

// changeOf compares a short statement with the short ones since that tell of a
// change. These need not match the query: "we moved to Surabaya" has no word of "where do I live?".
func (r *search) changeOf(at int32) int32 {
	const maxTerms, wholeQuery = 10, 0.9
	const sideWeight, termWeight, nearWeight, nearTurns = 0.45, 0.6, 0.2, 4
	fact := r.memoryAt(at)
	// What is only loosely related to the query, or is asked for by its date, needs no update.
	isSought := r.isBestStatement() || len(r.chain) > 1 || r.intent.share(r.termsAt(at)) >= wholeQuery
	if fact.terms > maxTerms || fact.is(asks) || !isSought || r.intent.period.named() {
		return none
	}
	clear(r.words)
	r.words = r.words[:0]
	best, bestLikeness := int32(none), leastLikeness
	for _, m := range slices.Backward(r.changes[max(0, len(r.changes)-changesTried):]) {
		change := &r.memories[m]
		if change.latest <= at || change == fact || change.terms > maxTerms || !r.isSameSpeaker(at, change.latest) {
			continue
		}
		likeness := max(r.resemblance(at, change.latest), 0) + float64(termWeight*r.sharedTerms(at, m))
		if fact.sides&change.sides&r.intent.sides != 0 || len(r.chain) > 1 && fact.sides&change.sides != 0 {
			likeness += sideWeight
		}
		if change.segment == fact.segment && change.latest-at <= nearTurns {
			likeness += nearWeight
		}
		if likeness > bestLikeness {
			best, bestLikeness = change.latest, likeness
		}
	}
	return best
}

// sharedTerms returns the share of a turn's terms that memory m has too. It
// scans the turn into r.words unless that already holds it.
func (r *search) sharedTerms(at, m int32) float64 {
	if len(r.words) == 0 {
		r.words, _ = words.Scan(r.words, r.turns[at].text)
	}
	shared := 0
	for i := range r.words {
		if word := &r.words[i]; word.Class == words.Content && r.postings.has(word.Term, m) {
			shared++
		}
	}
	return min(1, float64(shared)/float64(max(r.memoryAt(at).terms, 1)))
}

// retellingOf looks among the other matches for one from a later session that
// says much the same. Unless it tells of a change, only the best match is followed so.
func (r *search) retellingOf(at int32, relevance float64) int32 {
	const leastShare, alike, veryAlike = 0.6, 0.4, 0.55
	for _, entry := range r.best.entries {
		later := entry.position
		if entry.score < float64(leastShare*relevance) {
			break
		}
		if later <= at || r.turns[later].session == r.turns[at].session || !r.isSameSpeaker(at, later) || r.memoryAt(later).is(onlyAsks) {
			continue
		}
		resemblance := r.resemblance(at, later)
		if resemblance > alike && r.memoryAt(later).is(changes) || resemblance > veryAlike && r.isBestStatement() && !r.intent.period.named() && !r.intent.isPast {
			return later
		}
	}
	return none
}

// isBestStatement reports whether no statement of a user has been yielded yet.
func (r *search) isBestStatement() bool {
	return !slices.ContainsFunc(r.shown, func(at int32) bool { return r.turns[at].fromUser && !r.memoryAt(at).is(onlyAsks) })
}

func (r *search) isSameSpeaker(a, b int32) bool {
	return r.turns[a].fromUser == r.turns[b].fromUser && r.turns[a].speaker == r.turns[b].speaker
}

// resemblance is the cosine of two turns, less the background that any two have under some models.
func (r *search) resemblance(a, b int32) float64 {
	if r.turns[a].model != r.turns[b].model {
		return 0
	}
	return (embedding.Similarity(r.turns[a].vector, r.turns[b].vector) - r.background) / (1 - r.background)
}
