package client

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nuid"

	"github.com/turnfold/turnfold/events"
)

// FailedError means that no reply to a turn will come.
type FailedError struct{ Reason string }

func (e *FailedError) Error() string { return "no reply will come: " + e.Reason }

// Ask sends a user turn, a recall or an erase, and returns the event that
// answers it: the turn's final reply, recalled or erased. A rejected event comes
// back as an [events.Rejection], and a failed one as a [FailedError].
//
// Give ctx a deadline. No answer comes for a repeated id, or for a turn that a
// newer one of its session overtakes, and one sent while the connection is down
// is missed. A channel that must not miss any uses [Client.Deliver].
func (c *Client) Ask(ctx context.Context, user string, command events.Command) (*events.Event, error) {
	var types []events.Type
	switch {
	case command.Type == events.CommandTurn && command.Role == events.RoleUser:
		types = []events.Type{events.Rejected, events.Reply, events.Failed}
	case command.Type == events.CommandRecall:
		types = []events.Type{events.Rejected, events.Recalled}
	case command.Type == events.CommandErase:
		types = []events.Type{events.Rejected, events.Erased}
	default:
		return nil, events.Reject(events.CodeInvalid, "only a user turn, a recall or an erase has an answer; use Send for other commands")
	}
	if user == "" {
		return nil, errBadUser
	}
	command.ID = cmp.Or(command.ID, nuid.Next())

	answers := make(chan *events.Event, 1)
	stop, err := c.Listen(user, types, func(e *events.Event) {
		answered := e.CauseID
		if e.Type == events.Reply || e.Type == events.Failed {
			answered = e.TurnID
		}
		if answered == command.ID && !e.Interim {
			select {
			case answers <- e:
			default:
			}
		}
	})
	if err != nil {
		return nil, err
	}
	defer stop()
	if err := c.Send(ctx, user, command); err != nil {
		return nil, err
	}

	for {
		select {
		case e := <-answers:
			return outcome(e)
		case <-ctx.Done():
			return nil, fmt.Errorf("await the answer: %w", context.Cause(ctx))
		case <-time.After(time.Second):
			if c.conn.IsClosed() {
				return nil, closedError(c.conn)
			}
		}
	}
}

func outcome(e *events.Event) (*events.Event, error) {
	switch e.Type {
	case events.Rejected:
		return nil, e.Rejection()
	case events.Failed:
		return nil, &FailedError{Reason: e.Reason}
	default:
		return e, nil
	}
}

// Listen calls hear with a user's events of the given types as they happen,
// until stop is called. An empty user stands for all users, and no types for
// all types. Events of one type come in order, as do all when no type is given;
// otherwise calls may overlap. It uses plain subscriptions, which miss whatever
// happens while the connection is down.
func (c *Client) Listen(user string, types []events.Type, hear func(*events.Event)) (stop func(), err error) {
	if len(types) == 0 {
		types = []events.Type{""}
	}
	var subscriptions []*nats.Subscription
	stop = func() {
		for _, s := range subscriptions {
			_ = s.Unsubscribe() // fails only if the connection is gone, and the subscription with it
		}
	}
	decode := func(msg *nats.Msg) {
		if e, err := events.DecodeEvent(msg.Data); err != nil {
			c.options.report(err)
		} else {
			hear(e)
		}
	}
	for _, t := range types {
		s, err := c.conn.Subscribe(c.options.Namespace.OutFilter(t, c.route, user), decode)
		if err != nil {
			stop()
			return nil, fmt.Errorf("listen for events: %w", err)
		}
		subscriptions = append(subscriptions, s)
	}
	// The broker reports a forbidden subscription before it answers a ping.
	if c.conn.IsConnected() && c.conn.FlushTimeout(requestTimeout) == nil {
		for _, s := range subscriptions {
			if denied(c.conn, s.Subject) {
				stop()
				return nil, events.Reject(events.CodeForbidden, "the broker does not let this connection hear those events; use that user's token, or a channel's or an operator's")
			}
		}
	}
	return stop, nil
}
