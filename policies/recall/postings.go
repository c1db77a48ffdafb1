package recall

import (
	"slices"

	"github.com/turnfold/turnfold/policies/recall/internal/words"
)

// postings maps a term to the memories that have it, oldest first. It is two
// flat arrays without pointers, because a map of slices would cost each of a
// million users several times the heap and keep the garbage collector busy.
type postings struct {
	lists []postingList // an open-addressed table; its length is a power of two
	// entries holds each list in one run, with room up to the next power of two.
	entries []posting
	used    int
}

// posting is a memory's position, doubled, plus 1 if the term stands in what its speaker told of themselves.
type posting int32

func (p posting) memory() int32 { return int32(p >> 1) }
func (p posting) isTold() bool  { return p&1 != 0 }

type postingList struct {
	term  words.Term
	count int32 // 0 marks a free slot
	start int32
}

// slot returns the term's list, or the free slot where it belongs.
func (p *postings) slot(term words.Term) *postingList {
	mask := words.Term(len(p.lists) - 1)
	for i := term & mask; ; i = (i + 1) & mask {
		if list := &p.lists[i]; list.count == 0 || list.term == term {
			return list
		}
	}
}

func (p *postings) of(term words.Term) postingList {
	if p.used == 0 {
		return postingList{}
	}
	return *p.slot(term)
}

func (p *postings) memories(list postingList) []posting {
	return p.entries[list.start : list.start+list.count]
}

func (p *postings) has(term words.Term, memory int32) bool {
	_, found := slices.BinarySearchFunc(p.memories(p.of(term)), memory, func(entry posting, memory int32) int { return int(entry.memory() - memory) })
	return found
}

// add files the newest memory under a term, and reports whether it was not there yet.
func (p *postings) add(term words.Term, memory int32, isTold bool) bool {
	entry := posting(memory << 1)
	if isTold {
		entry++
	}
	if 4*p.used >= 3*len(p.lists) {
		p.grow()
	}
	list := p.slot(term)
	if list.count == 0 {
		list.term = term
		p.used++
	} else if last := &p.entries[list.start+list.count-1]; last.memory() == memory {
		*last |= entry
		return false
	}
	if full := list.count&(list.count-1) == 0; full {
		old, end, room := p.memories(*list), len(p.entries), int(max(1, 2*list.count))
		p.entries, list.start = slices.Grow(p.entries, room)[:end+room], int32(end)
		copy(p.entries[end:], old)
	}
	p.entries[list.start+list.count] = entry
	list.count++
	return true
}

func (p *postings) grow() {
	old := p.lists
	p.lists = make([]postingList, max(32, 2*len(old)))
	for _, list := range old {
		if list.count > 0 {
			*p.slot(list.term) = list
		}
	}
}
