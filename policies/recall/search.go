package recall

import (
	"slices"
	"sort"
	"sync"

	"github.com/turnfold/turnfold/policies/recall/internal/words"
)

const (
	// maxPostings is how many occurrences of its terms a search follows. The
	// commonest terms, which say least, then reach only the newest memories.
	maxPostings = 2048
	// leastShortlist is how many memories the words put forward at least, so
	// that the hits under a limit of up to 10 are the start of one ranking.
	leastShortlist = 20
	// mentionsTried is how many of a repeat's mentions are rated in their context.
	mentionsTried = 3
)

// workspace holds the buffers of a search, which are shared between users so
// that a store need not keep its own.
type workspace struct {
	words  []words.Word
	seen   []words.Term
	query  Query
	intent intent

	matched    []termSet // by memory
	told       []termSet // by memory: those of matched that its speaker told of themselves
	inSegment  []termSet // by segment
	found      []int32   // the memories with a matched term
	marks      []mark    // by turn
	marked     []int32
	candidates []int32 // turns
	rated      []ranked
	best       shortlist
	shown      []int32 // the turns yielded so far
	chain      []int32 // a fact and its updates
}

// mark is what one search has worked out about a turn.
type mark struct {
	similarity      float32
	compared, taken bool
}

var workspaces = sync.Pool{New: func() any { return new(workspace) }}

func (w *workspace) release() {
	// Both point into a user's text.
	clear(w.words)
	w.query = Query{}
	workspaces.Put(w)
}

// search is one query being answered.
type search struct {
	*workspace
	*index
	turns []turn
	// background is how similar the query is to memories picked at random.
	background float64
}

// Search returns the memories that score at least q.MinScore, best first and
// at most q.Limit of them. It changes nothing that is stored.
func (s *Store) Search(q Query) []Hit {
	if s.Empty() || q.Limit <= 0 {
		return nil
	}
	var hits []Hit
	s.rank(&q, func(m match) bool {
		score := m.cues.score()
		if score < q.MinScore {
			return false
		}
		hit := s.hitOf(m)
		hit.Score = score
		hits = append(hits, hit)
		return len(hits) < q.Limit
	})
	return hits
}

// rank yields memories, best first.
func (s *Store) rank(q *Query, yield func(match) bool) {
	r := search{index: s.indexed(), workspace: workspaces.Get().(*workspace), turns: s.turns}
	defer r.release()
	r.query = *q
	r.understand(r.workspace)
	if r.intent.isIdle && q.MinScore > 0 {
		return // "ok thanks" is about nothing
	}
	r.matched, r.inSegment, r.marks = zeroed(r.matched, len(r.memories)), zeroed(r.inSegment, len(r.segments)), zeroed(r.marks, len(r.turns))
	r.told = zeroed(r.told, len(r.memories))
	defer r.clearMarks()

	r.dropNamesFromVector()
	r.measureBackground()
	wanted := min(q.Limit, len(r.memories))
	size := max(leastShortlist, 2*wanted)
	r.shortlistByWords(size)
	r.shortlistByVector(size / 2)
	r.shortlistByDate(size)

	r.rateCandidates(mentionsTried * max(wanted, leastShortlist/2))
	r.found, r.shown = r.found[:0], r.shown[:0]
	for i, entry := range r.best.entries {
		if r.isShown(entry.position) {
			continue
		}
		c := r.cues(entry.score)
		// The newer comes first, so that a limit never leaves only the outdated.
		for _, at := range slices.Backward(r.withUpdates(entry.position, entry.score)) {
			if !r.isShown(at) && !r.isSkipped(at) {
				r.shown = append(r.shown, at)
				if !yield(match{at: at, more: r.passagesWith(at, entry.score, r.best.entries[i+1:]), cues: c}) {
					return
				}
			}
		}
	}
}

// zeroed returns a buffer of length n. clearMarks keeps the buffers all zero.
func zeroed[T any](buffer []T, n int) []T { return slices.Grow(buffer[:0], n)[:n] }

func (r *search) clearMarks() {
	clear(r.matched)
	clear(r.told)
	clear(r.inSegment)
	for _, at := range r.marked {
		r.marks[at] = mark{}
	}
	r.found, r.marked, r.candidates = r.found[:0], r.marked[:0], r.candidates[:0]
}

func (r *search) shortlistByWords(size int) {
	memories, matched, segments := r.memories, r.matched, r.inSegment
	budget := maxPostings
	for i, term := range r.intent.terms {
		n := min(int(term.list.count), budget/(len(r.intent.terms)-i))
		budget -= n
		for _, entry := range slices.Backward(r.postings.memories(term.list)[int(term.list.count)-n:]) {
			m := entry.memory()
			if entry.isTold() {
				r.told[m] |= 1 << i
			}
			if matched[m] == 0 {
				r.found = append(r.found, m)
			}
			matched[m] |= 1 << i
			segments[memories[m].segment] |= 1 << i
		}
	}
	r.best.reset(size)
	for _, m := range r.found {
		r.best.offer(m, r.promise(m))
	}
	r.takeShortlist()
}

func (r *search) shortlistByVector(size int) {
	if r.query.Vector == nil {
		return
	}
	if len(r.memories) <= 3*size {
		for m := range slices.Backward(r.memories) {
			r.takeMemory(int32(m))
		}
		return
	}
	r.best.reset(size)
	r.nearest()
	r.takeShortlist()
}

// shortlistByDate serves queries such as "what did I ask yesterday?", which
// have little else to go by.
func (r *search) shortlistByDate(size int) {
	p := r.intent.period
	if !p.named() {
		return
	}
	end := sort.Search(len(r.turns), func(i int) bool { return r.turns[i].time >= p.to })
	for at := end - 1; at >= max(0, end-2*size) && r.turns[at].time >= p.from; at-- {
		r.take(int32(at))
	}
}

func (r *search) takeShortlist() {
	for _, entry := range r.best.entries {
		r.takeMemory(entry.position)
	}
}

// takeMemory makes candidates of a memory's latest mentions and their neighbours.
func (r *search) takeMemory(m int32) {
	at := r.memories[m].latest
	for tried := 0; at != none && tried < mentionsTried; tried++ {
		l := &r.links[at]
		r.take(l.next)
		r.take(at)
		r.take(l.previous)
		at = l.earlier
	}
}

func (r *search) take(at int32) {
	if at != none && r.links[at].memory != none && !r.marks[at].taken {
		r.mark(at).taken = true
		r.candidates = append(r.candidates, at)
	}
}

func (r *search) mark(at int32) *mark {
	m := &r.marks[at]
	if *m == (mark{}) {
		r.marked = append(r.marked, at)
	}
	return m
}

// termsAt returns the query's terms that a turn has.
func (r *search) termsAt(at int32) termSet {
	if at == none || r.links[at].memory == none {
		return 0
	}
	return r.matched[r.links[at].memory]
}
