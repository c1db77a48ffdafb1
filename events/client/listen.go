package client

import (
	"fmt"
	"slices"
	"sync"

	"github.com/nats-io/nats.go"

	"github.com/turnfold/turnfold/events"
)

// orderedBuffer is how many events a listener with deltas may fall behind before it misses some.
const orderedBuffer = 8192

// AllStored stands for every type but [events.Delta] in the types of [Client.Listen].
const AllStored events.Type = ""

// Listen calls hear with a user's events of the given types as they happen,
// until stop is called. An empty user stands for all users, and no types for
// [AllStored]. Events of one type come in order, as do all when no type is given or
// [events.Delta] is among them; otherwise calls may overlap. It uses plain
// subscriptions, which miss whatever happens while the connection is down.
func (c *Client) Listen(user string, types []events.Type, hear func(*events.Event)) (stop func(), err error) {
	if len(types) == 0 {
		types = []events.Type{AllStored}
	}
	return c.listen(user, types, nil, hear)
}

// listen does not fail if the broker forbids the optional types, as an outside server
// does whose rights were written before those types existed.
func (c *Client) listen(user string, types, optional []events.Type, hear func(*events.Event)) (stop func(), err error) {
	// The connection remembers only the broker's last complaint, so the required types go last.
	types = slices.Concat(optional, types)
	var subscriptions []*nats.Subscription
	stopped := make(chan struct{})
	stop = sync.OnceFunc(func() {
		for _, s := range subscriptions {
			_ = s.Unsubscribe() // fails only if the connection is gone, and the subscription with it
		}
		close(stopped)
	})
	decode := func(msg *nats.Msg) {
		if e, err := events.DecodeEvent(msg.Data); err != nil {
			c.options.report(err)
		} else {
			hear(e)
		}
	}
	subscribe := func(subject string) (*nats.Subscription, error) { return c.conn.Subscribe(subject, decode) }
	if slices.Contains(types, events.Delta) {
		arrivals := make(chan *nats.Msg, orderedBuffer)
		subscribe = func(subject string) (*nats.Subscription, error) { return c.conn.ChanSubscribe(subject, arrivals) }
		go forEach(arrivals, stopped, decode)
	}
	for _, t := range types {
		subject := c.options.Namespace.OutFilter(t, c.route, user)
		if t == events.Delta {
			subject = c.options.Namespace.Live(c.route, user)
		}
		s, err := subscribe(subject)
		if err != nil {
			stop()
			return nil, fmt.Errorf("listen for events: %w", err)
		}
		subscriptions = append(subscriptions, s)
	}
	// The broker reports a forbidden subscription before it answers a ping.
	if c.conn.IsConnected() && c.conn.FlushTimeout(requestTimeout) == nil {
		for _, s := range subscriptions[len(optional):] {
			if denied(c.conn, s.Subject) {
				stop()
				return nil, events.Reject(events.CodeForbidden, "the broker does not let this connection hear those events; use that user's token, or a channel's or an operator's")
			}
		}
	}
	return stop, nil
}

func forEach(arrivals <-chan *nats.Msg, stopped <-chan struct{}, handle func(*nats.Msg)) {
	for {
		select {
		case msg := <-arrivals:
			handle(msg)
		case <-stopped:
			return
		}
	}
}
