package recall

// shortlist keeps the best few of what it is offered, best first. Of equals,
// the one offered first wins.
type shortlist struct {
	entries []ranked
	limit   int
}

type ranked struct {
	position int32
	score    float64
}

func (l *shortlist) reset(limit int) { l.entries, l.limit = l.entries[:0], limit }

func (l *shortlist) full() bool { return len(l.entries) == l.limit }

func (l *shortlist) worst() float64 { return l.entries[len(l.entries)-1].score }

func (l *shortlist) offer(position int32, score float64) {
	if !l.full() {
		l.entries = append(l.entries, ranked{})
	} else if score <= l.worst() {
		return
	}
	i := len(l.entries) - 1
	for ; i > 0 && l.entries[i-1].score < score; i-- {
		l.entries[i] = l.entries[i-1]
	}
	l.entries[i] = ranked{position, score}
}
