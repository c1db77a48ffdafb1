package client

import (
	"cmp"
	"maps"
	"slices"
)

const (
	// A worker keeps at most this much waiting while it looks for other users' windows.
	maxWaiting      = 5000
	maxWaitingBytes = 64 << 20
	// recentStarts is how many other events must start before a user counts as new again.
	// It bounds how often a user's waiting event is passed over.
	recentStarts = 64
)

// queue decides which of the events in hand starts next. A consumer gives events in the
// order of their arrival, so a fair queue lets the events of users who are being served
// wait here until it has seen whether anyone else is behind them.
type queue struct {
	fair bool
	// sizes is how many events may run in each pool, and running how many do.
	sizes, running map[string]int
	// lines holds a line for each user who is served or was lately; waiting, those that have events.
	lines   map[lineKey]*line
	waiting []*line
	// count and bytes measure the waiting events.
	count, bytes int
	// starts counts the events that have started, and stands in for a clock.
	starts int
}

type lineKey struct{ user, pool string }

// line is one user's events in one pool, oldest first.
type line struct {
	pool    string
	events  []*delivery
	running int
	// servedAt is the queue's count of starts when one of these events last started or ended.
	servedAt int
}

func newQueue(fair bool) *queue {
	return &queue{fair: fair, running: map[string]int{}, lines: map[lineKey]*line{}, starts: recentStarts + 1}
}

func (q *queue) add(d *delivery, user, pool string) {
	key := lineKey{pool: pool}
	if q.fair {
		key.user = user
	}
	if q.lines[key] == nil {
		q.lines[key] = &line{pool: pool}
	}
	d.line = q.lines[key]
	if len(d.line.events) == 0 {
		q.waiting = append(q.waiting, d.line)
		// Users who count as new go in the order of their arrival.
		d.line.servedAt = max(d.line.servedAt, q.starts-recentStarts-1)
	}
	d.line.events = append(d.line.events, d)
	q.count++
	q.bytes += len(d.msg.Data())
}

// free is how many more events could run.
func (q *queue) free() (slots int) {
	for pool, size := range q.sizes {
		slots += max(size-q.running[pool], 0)
	}
	return slots
}

func (q *queue) full() bool { return q.count >= maxWaiting || q.bytes >= maxWaitingBytes }

func (q *queue) served(l *line) bool {
	return q.fair && (l.running > 0 || q.starts-l.servedAt <= recentStarts)
}

// first returns the line with the best claim to a free slot, or nil: that with the fewest
// events running, and then the one that was served longest ago.
func (q *queue) first() (best *line) {
	for _, l := range q.waiting {
		// A pool that a reload has removed still lets its last events through.
		if q.running[l.pool] >= max(q.sizes[l.pool], 1) {
			continue
		}
		if best == nil || cmp.Or(cmp.Compare(l.running, best.running), cmp.Compare(l.servedAt, best.servedAt)) < 0 {
			best = l
		}
	}
	return best
}

// next takes the event that may start now, or returns nil. caughtUp says that the consumer
// has no more events, so that nobody is kept waiting if a served user goes again.
func (q *queue) next(caughtUp bool) *delivery {
	l := q.first()
	if l == nil || q.served(l) && !caughtUp && !q.full() {
		return nil
	}
	d := l.events[0]
	l.events[0], l.events = nil, l.events[1:]
	q.left(d)
	if len(l.events) == 0 {
		q.dropEmptyLines()
	}
	q.starts++
	q.running[l.pool]++
	l.running++
	l.servedAt = q.starts
	if q.starts%1024 == 0 {
		maps.DeleteFunc(q.lines, func(_ lineKey, l *line) bool { return len(l.events) == 0 && l.running == 0 && !q.served(l) })
	}
	return d
}

// finish frees the slot of an event that next returned.
func (q *queue) finish(d *delivery) {
	q.running[d.line.pool]--
	d.line.running--
	d.line.servedAt = q.starts
}

// remove takes out the waiting events that match.
func (q *queue) remove(matches func(*delivery) bool) (removed []*delivery) {
	for _, l := range q.waiting {
		l.events = slices.DeleteFunc(l.events, func(d *delivery) bool {
			if !matches(d) {
				return false
			}
			q.left(d)
			removed = append(removed, d)
			return true
		})
	}
	q.dropEmptyLines()
	return removed
}

func (q *queue) left(d *delivery) {
	q.count--
	q.bytes -= len(d.msg.Data())
}

func (q *queue) dropEmptyLines() {
	q.waiting = slices.DeleteFunc(q.waiting, func(l *line) bool { return len(l.events) == 0 })
}
