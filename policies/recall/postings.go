package recall

import "github.com/turnfold/turnfold/policies/recall/internal/words"

// postings maps a term to the memories that have it, newest first. It is two
// flat arrays without pointers, because a map of slices would cost each of a
// million users several times the heap and keep the garbage collector busy.
type postings struct {
	lists   []postingList // an open-addressed table; its length is a power of two
	entries []posting
	used    int
}

type postingList struct {
	term   words.Term
	count  int32 // 0 marks a free slot
	newest int32
}

type posting struct{ memory, older int32 }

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
	if p.used > 0 {
		if list := p.slot(term); list.count > 0 {
			return *list
		}
	}
	return postingList{newest: none}
}

// add files the newest memory under a term, and reports whether it was not there yet.
func (p *postings) add(term words.Term, memory int32) bool {
	if 4*p.used >= 3*len(p.lists) {
		p.grow()
	}
	list := p.slot(term)
	if list.count == 0 {
		*list = postingList{term: term, newest: none}
		p.used++
	} else if p.entries[list.newest].memory == memory {
		return false
	}
	p.entries = append(p.entries, posting{memory, list.newest})
	list.newest = int32(len(p.entries) - 1)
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
