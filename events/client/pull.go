package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

const (
	// pullWait is how long one request for events stays open.
	pullWait = 5 * time.Second
	// lookAhead is the most events that one request takes beyond the free slots.
	lookAhead = 32
	// quietFor is the silence after which an open request shows that the consumer is empty.
	quietFor = 20 * time.Millisecond
	// handBackAfter is how long an event waits here before other clients get a chance at it.
	handBackAfter = 10 * time.Second
)

// puller takes events from a consumer while a slot is free, and starts their handlers in
// the queue's order. Only the goroutine that calls run may use it.
type puller struct {
	*consumption
	source jetstream.Consumer
	queue  *queue
	// finished gets each event whose handler has returned.
	finished chan *delivery

	// open is the request for events that is under way, or nil, and closeRequest releases it.
	open         jetstream.MessageBatch
	closeRequest context.CancelFunc
	// caughtUp says that the consumer has no events beyond those in hand.
	caughtUp bool
	failures int
}

// run pulls until ctx ends, and then hands back what has not started. Handlers get working.
func (p *puller) run(ctx, working context.Context) error {
	stopped := make(chan struct{})
	defer close(stopped)
	defer p.handBack(func(*delivery) bool { return true })
	defer func() { _ = p.drain() }() // its error is only that ctx has ended
	ticker := time.NewTicker(time.Second)
	defer ticker.Stop()

	for ctx.Err() == nil {
		if p.conn.IsClosed() {
			return closedError(p.conn)
		}
		p.queue.sizes = p.Pools.Sizes()
		for d := p.queue.next(p.caughtUp); d != nil; d = p.queue.next(p.caughtUp) {
			go func() {
				p.process(working, d)
				select {
				case p.finished <- d:
				case <-stopped:
				}
			}()
		}
		if p.open == nil {
			p.caughtUp = false
			if p.queue.first() != nil {
				p.noteOutcome(ctx, p.look())
				continue
			}
			if p.queue.free() > 0 && !p.queue.full() {
				if err := p.request(ctx); err != nil {
					p.noteOutcome(ctx, err)
					continue
				}
			}
		}
		p.await(ctx, ticker.C)
	}
	return nil
}

// await handles the next thing that happens.
func (p *puller) await(ctx context.Context, tick <-chan time.Time) {
	var arrivals <-chan jetstream.Msg
	var quiet <-chan time.Time
	if p.open != nil {
		arrivals = p.open.Messages()
		if p.queue.first() != nil {
			quiet = time.After(quietFor)
		}
	}
	select {
	case msg, more := <-arrivals:
		if more {
			p.take(msg)
		} else {
			p.noteOutcome(ctx, p.drain())
		}
	case <-quiet:
		p.caughtUp = true
	case d := <-p.finished:
		p.queue.finish(d)
		for range len(p.finished) {
			p.queue.finish(<-p.finished)
		}
		if len(arrivals) > 0 {
			p.caughtUp = false
		}
	case <-tick:
		// A hand-back counts as an attempt, so half of those are kept for the handler.
		p.handBack(func(d *delivery) bool {
			return time.Since(d.taken) > handBackAfter && d.meta.NumDelivered*2 <= uint64(p.MaxAttempts)
		})
	case <-ctx.Done():
	}
}

// request asks for as many events as there are free slots, and does not wait for them.
func (p *puller) request(ctx context.Context) error {
	if !p.conn.IsConnected() {
		return nats.ErrDisconnected
	}
	wait := min(pullWait, cmp.Or(p.source.CachedInfo().Config.MaxRequestExpires, pullWait))
	ctx, cancel := context.WithTimeout(ctx, wait)
	// The heartbeat notices a request that was lost with its server.
	batch, err := p.source.Fetch(p.allowed(p.queue.free()), jetstream.FetchContext(ctx), jetstream.FetchHeartbeat(min(time.Second, wait/3)))
	if err != nil {
		cancel()
		return err
	}
	p.open, p.closeRequest = batch, cancel
	return nil
}

// allowed keeps the size of a request within the consumer's limit, which a managed account may set.
func (p *puller) allowed(count int) int {
	return min(count, cmp.Or(p.source.CachedInfo().Config.MaxRequestBatch, count))
}

// look takes a few of the events that the consumer has now, to find users who are not being served.
func (p *puller) look() error {
	p.caughtUp = true // unless an event says otherwise
	if !p.conn.IsConnected() {
		return nats.ErrDisconnected
	}
	batch, err := p.source.FetchNoWait(p.allowed(min(p.queue.count, lookAhead)))
	if err != nil {
		return err
	}
	for msg := range batch.Messages() {
		p.take(msg)
	}
	return batch.Error()
}

// drain ends the open request, if any, and takes what it has received.
func (p *puller) drain() error {
	if p.open == nil {
		return nil
	}
	batch := p.open
	p.closeRequest()
	p.open, p.caughtUp = nil, false
	for msg := range batch.Messages() {
		p.take(msg)
	}
	if err := batch.Error(); !errors.Is(err, context.DeadlineExceeded) {
		return err
	}
	return nil
}

func (p *puller) take(msg jetstream.Msg) {
	p.hold(msg)
	meta, err := msg.Metadata()
	d := &delivery{msg: msg, meta: meta, taken: time.Now()}
	pool := ""
	// Where one pool takes all, the handlers decode side by side.
	if _, single := p.Pools.(onePool); err == nil && !single {
		err = d.decode()
		if err == nil {
			pool = p.Pools.Of(d.event)
		}
	}
	if err != nil {
		p.options.report(err)
		p.release(msg, msg.Term)
		return
	}
	subject := msg.Subject()
	p.queue.add(d, subject[strings.LastIndexByte(subject, '.')+1:], pool)
	p.caughtUp = meta.NumPending == 0
}

func (p *puller) handBack(matches func(*delivery) bool) {
	for _, d := range p.queue.remove(matches) {
		p.release(d.msg, d.msg.Nak)
	}
}

// noteOutcome reports a request that failed, and pauses before the next.
func (p *puller) noteOutcome(ctx context.Context, err error) {
	if err == nil || ctx.Err() != nil || p.conn.IsClosed() {
		p.failures = 0
		return
	}
	p.failures++
	p.options.report(fmt.Errorf("fetch from %s: %w", p.Consumer, err))
	sleep(ctx, backoff(p.failures, 100*time.Millisecond, 2*time.Second))
}
