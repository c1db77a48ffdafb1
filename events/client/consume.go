package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/turnfold/turnfold/events"
)

// ConsumeOptions configure a worker, a tool runner or a channel. All are optional.
type ConsumeOptions struct {
	// Consumer names a narrower durable consumer that an operator made, in place of the processor's.
	Consumer string
	// Concurrency is how many events are handled at once. No more than that are
	// taken from the broker, so a busy client leaves the rest to others. The default is 16.
	Concurrency int
	// MaxAttempts is how many deliveries of an event may end in an error before
	// it is given up. The default is 5.
	MaxAttempts int
	// Backoff is the pause after the first error. It doubles each time, up to
	// a minute. The default is one second.
	Backoff time.Duration
	// Grace is how long handlers may go on after the context ends. Events still
	// unfinished then go to another client. The default is 10 seconds.
	Grace time.Duration
	// SkipSuperseded spares a worker the windows whose answer would be rejected
	// because their session has a newer one. It costs a request to the broker for
	// each window in a backlog.
	SkipSuperseded bool
}

// pullWait is how long one request for events stays open.
const pullWait = 5 * time.Second

// delivery is one attempt at an event.
type delivery struct {
	msg   jetstream.Msg
	meta  *jetstream.MsgMetadata
	event *events.Event
}

func (d *delivery) traced(ctx context.Context) context.Context {
	return WithTrace(ctx, d.msg.Headers().Get(events.TraceHeader))
}

// role is what differs between workers, tool runners and channels. Each
// function returns the command to store before the event is acknowledged, or nil.
type role struct {
	handle handler
	giveUp func(e *events.Event, reason string) *events.Command
}

type handler func(context.Context, *delivery) (*events.Command, error)

// consumption is one running call of Work, RunTools or Deliver.
type consumption struct {
	*Client
	role
	ConsumeOptions
	// busy holds a token for each event that a handler has or is about to get.
	busy chan struct{}

	mu        sync.Mutex
	held      map[jetstream.Msg]struct{}
	unsettled sync.WaitGroup
}

func (c *Client) consume(ctx context.Context, consumer string, options ConsumeOptions, r role) error {
	if options.Concurrency < 0 || options.MaxAttempts < 0 || options.Backoff < 0 || options.Grace < 0 {
		return errors.New("consume options cannot be negative")
	}
	options.Consumer = cmp.Or(options.Consumer, consumer)
	options.Concurrency = cmp.Or(options.Concurrency, 16)
	options.MaxAttempts = cmp.Or(options.MaxAttempts, 5)
	options.Backoff = cmp.Or(options.Backoff, time.Second)
	options.Grace = cmp.Or(options.Grace, 10*time.Second)
	n := &consumption{Client: c, role: r, ConsumeOptions: options, busy: make(chan struct{}, options.Concurrency), held: map[jetstream.Msg]struct{}{}}
	source, err := n.bind(ctx)
	if err != nil {
		return err
	}

	working, interrupt := context.WithCancel(context.WithoutCancel(ctx))
	defer interrupt()
	go n.extendAcks(working, ackWait(source.CachedInfo()))
	taken := make(chan jetstream.Msg, n.Concurrency)
	for range n.Concurrency {
		go func() {
			for msg := range taken {
				n.process(working, msg)
				<-n.busy
			}
		}()
	}

	err = n.pull(ctx, source, taken)
	close(taken)
	defer time.AfterFunc(n.Grace, interrupt).Stop()
	n.unsettled.Wait()
	if c.conn.IsConnected() {
		_ = c.conn.FlushTimeout(requestTimeout) // a lost acknowledgement only causes a redelivery
	}
	return err
}

func (n *consumption) bind(ctx context.Context) (jetstream.Consumer, error) {
	js, err := jetstream.New(n.conn)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	stream := n.options.Namespace.Stream("OUT")
	source, err := js.Consumer(ctx, stream, n.Consumer)
	switch {
	case err == nil:
		return source, nil
	case denied(n.conn, jetstream.DefaultAPIPrefix+"CONSUMER.INFO."+stream+"."+n.Consumer):
		return nil, events.Reject(events.CodeForbidden, "the broker does not let this connection read the consumer %s of %s; check the token's scope and the namespace", n.Consumer, stream)
	default:
		return nil, fmt.Errorf("find the consumer %s of %s (has turnfold serve started, in this namespace?): %w", n.Consumer, stream, err)
	}
}

func ackWait(info *jetstream.ConsumerInfo) time.Duration {
	return cmp.Or(info.Config.AckWait, 30*time.Second)
}

// pull asks for as many events as there are idle handlers, until ctx ends.
func (n *consumption) pull(ctx context.Context, source jetstream.Consumer, taken chan<- jetstream.Msg) error {
	for failures := 0; ctx.Err() == nil; {
		select {
		case n.busy <- struct{}{}:
			<-n.busy
		case <-ctx.Done():
			return nil
		}
		err := n.fetch(ctx, source, cap(n.busy)-len(n.busy), taken)
		switch {
		case n.conn.IsClosed():
			return closedError(n.conn)
		case err == nil || ctx.Err() != nil:
			failures = 0
		default:
			failures++
			n.options.report(fmt.Errorf("fetch from %s: %w", n.Consumer, err))
			sleep(ctx, backoff(failures, 100*time.Millisecond, 2*time.Second))
		}
	}
	return nil
}

func (n *consumption) fetch(ctx context.Context, source jetstream.Consumer, count int, taken chan<- jetstream.Msg) error {
	if !n.conn.IsConnected() {
		return nats.ErrDisconnected
	}
	ctx, cancel := context.WithTimeout(ctx, pullWait)
	defer cancel()
	// The heartbeat notices a request that was lost with its server.
	batch, err := source.Fetch(count, jetstream.FetchContext(ctx), jetstream.FetchHeartbeat(time.Second))
	if err != nil {
		return err
	}
	for msg := range batch.Messages() {
		n.hold(msg)
		n.busy <- struct{}{}
		taken <- msg
	}
	if ctx.Err() != nil {
		return nil
	}
	return batch.Error()
}

func (n *consumption) hold(msg jetstream.Msg) {
	n.unsettled.Add(1)
	n.mu.Lock()
	defer n.mu.Unlock()
	n.held[msg] = struct{}{}
}

// release gives the broker a verdict on msg. If that is lost, msg comes again.
func (n *consumption) release(msg jetstream.Msg, verdict func() error) {
	n.mu.Lock()
	delete(n.held, msg)
	n.mu.Unlock()
	if err := verdict(); err != nil {
		n.options.report(fmt.Errorf("acknowledge an event: %w", err))
	}
	n.unsettled.Done()
}

// extendAcks keeps the events in hand from going to another client while this one lives.
func (n *consumption) extendAcks(ctx context.Context, wait time.Duration) {
	for sleep(ctx, wait/3); ctx.Err() == nil; sleep(ctx, wait/3) {
		n.mu.Lock()
		for msg := range n.held {
			_ = msg.InProgress() // the next tick tries again
		}
		n.mu.Unlock()
	}
}
