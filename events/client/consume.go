package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/turnfold/turnfold/events"
)

// ConsumeOptions configure a worker, a tool runner or a channel. All are optional.
type ConsumeOptions struct {
	// Consumer names a narrower durable consumer that an operator made, in place of the processor's.
	Consumer string
	// Concurrency is how many events are handled at once. Events are taken from the broker
	// only while fewer are running, so a busy client leaves the rest to others. The default is 16.
	Concurrency int
	// Pools replaces Concurrency where kinds of events have limits of their own.
	Pools Pools
	// MaxAttempts is how many deliveries of an event may end in an error before
	// it is given up. The default is 5.
	MaxAttempts int
	// Backoff is the pause after the first error. It doubles each time, up to
	// a minute. The default is one second.
	Backoff time.Duration
	// Grace is how long handlers may go on after the context ends. Events still
	// unfinished then go to another client. The default is 10 seconds.
	Grace time.Duration
	// SkipSuperseded makes [Client.Work] ask the processor whether a window's answer is still
	// awaited. If it is not, the handler is not called, or its context is cancelled.
	// [Client.WorkStreaming] always does this.
	SkipSuperseded bool
	// OnStart is called once the consumer is found, before any event is taken.
	OnStart func()
}

// Pools divide a client's concurrency, such as among the models of a worker, so that the
// events of a full pool hold up no others. Both methods must be quick.
type Pools interface {
	// Of names the pool in which an event runs.
	Of(*events.Event) string
	// Sizes says how many events may run at once in each pool. The answer may change
	// from call to call, but a map that was returned must not.
	Sizes() map[string]int
}

type onePool map[string]int

func (onePool) Of(*events.Event) string { return "" }
func (p onePool) Sizes() map[string]int { return p }

// leaseTerm is how long the windows of a streaming worker stay with it after its last sign of life.
const leaseTerm = 7 * time.Second

var leaseRenewal = fmt.Appendf(nil, `-NAK {"delay":%d}`, leaseTerm)

// delivery is one attempt at an event.
type delivery struct {
	msg  jetstream.Msg
	meta *jetstream.MsgMetadata
	// event is nil until decode has succeeded.
	event *events.Event
	taken time.Time
	line  *line
}

func (d *delivery) decode() (err error) {
	if d.event == nil {
		d.event, err = events.DecodeEvent(d.msg.Data())
	}
	return err
}

func (d *delivery) traced(ctx context.Context) context.Context {
	return WithTrace(ctx, d.msg.Headers().Get(events.TraceHeader))
}

// role is what differs between workers, tool runners and channels. Each
// function returns the command to store before the event is acknowledged, or nil.
type role struct {
	handle handler
	giveUp func(e *events.Event, reason string) *events.Command
	// fair shares the slots among users, where otherwise events start in their order.
	fair bool
	// leased holds each event for leaseTerm at a time, and not for the consumer's whole ack wait.
	leased bool
}

type handler func(context.Context, *delivery) (*events.Command, error)

// consumption is one running call of Work, RunTools, Deliver or their like.
type consumption struct {
	*Client
	role
	ConsumeOptions

	mu        sync.Mutex
	held      map[jetstream.Msg]struct{}
	unsettled sync.WaitGroup
}

func (c *Client) consume(ctx context.Context, consumer string, options ConsumeOptions, r role) error {
	if options.Concurrency < 0 || options.MaxAttempts < 0 || options.Backoff < 0 || options.Grace < 0 {
		return errors.New("consume options cannot be negative")
	}
	options.Consumer = cmp.Or(options.Consumer, consumer)
	if options.Pools == nil {
		options.Pools = onePool{"": cmp.Or(options.Concurrency, 16)}
	}
	options.MaxAttempts = cmp.Or(options.MaxAttempts, 5)
	options.Backoff = cmp.Or(options.Backoff, time.Second)
	options.Grace = cmp.Or(options.Grace, 10*time.Second)
	n := &consumption{Client: c, role: r, ConsumeOptions: options, held: map[jetstream.Msg]struct{}{}}
	source, err := n.bind(ctx)
	if err != nil {
		return err
	}

	if n.OnStart != nil {
		n.OnStart()
	}
	working, interrupt := context.WithCancel(context.WithoutCancel(ctx))
	defer interrupt()
	go n.renewHolds(working, ackWait(source.CachedInfo()))
	p := &puller{consumption: n, source: source, queue: newQueue(r.fair), finished: make(chan *delivery, 256)}
	err = p.run(ctx, working)
	defer time.AfterFunc(n.Grace, interrupt).Stop()
	n.unsettled.Wait()
	if c.conn.IsConnected() {
		_ = c.conn.FlushTimeout(requestTimeout) // a lost acknowledgement only causes a redelivery
	}
	return err
}

func (n *consumption) bind(ctx context.Context) (jetstream.Consumer, error) {
	js, err := JetStream(n.conn)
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
	case denied(n.conn, APIPrefix(n.conn)+"CONSUMER.INFO."+stream+"."+n.Consumer):
		return nil, events.Reject(events.CodeForbidden, "the broker does not let this connection read the consumer %s of %s; check the token's scope and the namespace", n.Consumer, stream)
	default:
		return nil, fmt.Errorf("find the consumer %s of %s (has turnfold serve started, in this namespace?): %w", n.Consumer, stream, err)
	}
}

func ackWait(info *jetstream.ConsumerInfo) time.Duration {
	return cmp.Or(info.Config.AckWait, 30*time.Second)
}

// hold keeps msg from going to another client until it is released.
func (n *consumption) hold(msg jetstream.Msg) {
	n.unsettled.Add(1)
	n.mu.Lock()
	defer n.mu.Unlock()
	n.held[msg] = struct{}{}
	if n.leased {
		n.renew(msg)
	}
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

// renewHolds keeps the events in hand from going to another client while this one lives.
func (n *consumption) renewHolds(ctx context.Context, wait time.Duration) {
	if n.leased {
		wait = min(wait, leaseTerm)
	}
	for sleep(ctx, wait/3); ctx.Err() == nil; sleep(ctx, wait/3) {
		n.mu.Lock()
		for msg := range n.held {
			n.renew(msg)
		}
		n.mu.Unlock()
	}
}

// renew ignores errors, since the next renewal tries again.
func (n *consumption) renew(msg jetstream.Msg) {
	if !n.leased {
		_ = msg.InProgress()
		return
	}
	// A delayed NAK sets the time of the next delivery, and can be repeated or followed by
	// an ACK. It is published by hand because msg would take it for the last word.
	_ = n.conn.Publish(msg.Reply(), leaseRenewal)
}
