package client

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
)

const (
	// An atomic batch costs the broker about as much as a dozen plain publishes.
	minBatch = 12
	// The broker's default limit.
	maxBatch      = 1000
	maxBatchBytes = 4 << 20
	// A retried batch must fit well within the 1,000 ids that the processor
	// remembers for each user.
	maxBatchPerUser = 250
	// Spacing batches out makes them larger, which saves the broker their fixed cost.
	batchInterval = 10 * time.Millisecond
	// After a batch fails, plain publishes find out whose fault it was. Batches
	// pause for a while, since the cause may well last.
	batchPause = 250 * time.Millisecond
	// An overloaded broker is offered one command this often, and the rest wait until it takes that.
	overloadPause = 100 * time.Millisecond

	queueLength = 4096
)

// outgoing is a command on its way to the inbox.
type outgoing struct {
	subject, authorization, trace string
	body                          []byte
	deadline                      time.Time
	done                          func(error)
	// seq is its place in the inbox, once it is stored.
	seq uint64
	// fault is why the last attempt did not settle it.
	fault   error
	settled bool
}

func (o *outgoing) settle(err error) {
	o.settled = true
	if o.done != nil {
		o.done(err)
	}
}

// publisher stores commands in rounds. A round is one atomic batch, or plain
// publishes of at most one command per user, and starts only when the last has
// ended. So no retry can overtake a later command of the same user.
type publisher struct {
	conn    *nats.Conn
	queue   chan *outgoing
	stopped chan struct{}

	closing sync.RWMutex // held for reading while sending on queue
	closed  bool

	// The rest belongs to run.
	waiting    []*outgoing
	perUser    map[string]int
	batchAfter time.Time
	failures   int
}

func startPublisher(conn *nats.Conn) *publisher {
	p := &publisher{conn: conn, queue: make(chan *outgoing, queueLength), stopped: make(chan struct{}), perUser: map[string]int{}}
	go p.run()
	return p
}

func (p *publisher) enqueue(ctx context.Context, o *outgoing) error {
	p.closing.RLock()
	defer p.closing.RUnlock()
	if p.closed {
		return ErrClosed
	}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	select {
	case p.queue <- o:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

func (p *publisher) close() {
	p.closing.Lock()
	if !p.closed {
		p.closed = true
		close(p.queue)
	}
	p.closing.Unlock()
	<-p.stopped
}

func (p *publisher) run() {
	defer close(p.stopped)
	for p.fill() {
		start := time.Now()
		var pause time.Duration
		if isOverload(p.waiting[0].fault) {
			time.Sleep(overloadPause)
			p.sendEach(p.waiting[:1])
		} else if batch := p.pick(maxBatchPerUser); len(batch) >= minBatch && start.After(p.batchAfter) {
			// Callers that all wait for this batch would add nothing during a pause.
			if behind := p.sendBatch(batch); behind >= minBatch/2 && behind < maxBatch/2 {
				pause = batchInterval - time.Since(start)
			}
		} else if !p.sendEach(p.pick(1)) {
			p.failures++
			pause = backoff(p.failures, 20*time.Millisecond, time.Second)
		} else {
			p.failures = 0
		}
		p.sweep()
		time.Sleep(pause)
	}
}

// fill moves queued commands to the waiting list, blocking while there are none
// at all. It returns false once the publisher is closed and has none left.
func (p *publisher) fill() bool {
	if len(p.waiting) == 0 {
		first, open := <-p.queue
		if !open {
			return false
		}
		p.waiting = append(p.waiting, first)
	}
	for range min(len(p.queue), queueLength-len(p.waiting)) {
		p.waiting = append(p.waiting, <-p.queue)
	}
	return true
}

// pick takes the oldest waiting commands, at most perUser of each user.
func (p *publisher) pick(perUser int) []*outgoing {
	clear(p.perUser)
	round := make([]*outgoing, 0, min(len(p.waiting), maxBatch))
	bytes := 0
	for _, o := range p.waiting {
		if len(round) == maxBatch || bytes > maxBatchBytes {
			break
		}
		if p.perUser[o.subject] < perUser {
			p.perUser[o.subject]++
			round = append(round, o)
			bytes += len(o.body)
		}
	}
	return round
}

// sendBatch returns how many commands have gathered behind the batch.
func (p *publisher) sendBatch(batch []*outgoing) (behind int) {
	if err := publishBatch(p.conn, batch); err != nil {
		if batch[0].fault = err; !isOverload(err) {
			p.batchAfter = time.Now().Add(batchPause)
		}
		return 0
	}
	behind = len(p.queue) + len(p.waiting) - len(batch)
	for _, o := range batch {
		o.settle(nil)
	}
	return behind
}

// sendEach publishes commands side by side, and reports whether any was settled.
func (p *publisher) sendEach(round []*outgoing) bool {
	var all sync.WaitGroup
	for _, o := range round[1:] {
		all.Go(func() { o.fault = publishOne(p.conn, o) })
	}
	round[0].fault = publishOne(p.conn, round[0])
	all.Wait()

	progress, refused := false, map[string]error{}
	for _, o := range round {
		if !errors.Is(o.fault, ErrUnconfirmed) {
			o.settle(o.fault)
			progress = true
		}
		if errors.Is(o.fault, ErrRefused) {
			refused[o.subject] = o.fault
		}
	}
	// A refused user's later commands fail too, rather than leave a gap and fill the queue.
	for _, o := range p.waiting {
		if fault := refused[o.subject]; fault != nil && !o.settled {
			o.settle(fault)
		}
	}
	return progress
}

// sweep drops the commands that are settled or out of time.
func (p *publisher) sweep() {
	now := time.Now()
	p.waiting = slices.DeleteFunc(p.waiting, func(o *outgoing) bool {
		if !o.settled && now.After(o.deadline) {
			if o.fault == nil {
				o.fault = fmt.Errorf("%w: it timed out behind earlier commands", ErrUnconfirmed)
			}
			o.settle(o.fault)
		}
		return o.settled
	})
}
