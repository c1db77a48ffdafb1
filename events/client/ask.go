package client

import (
	"cmp"
	"context"
	"fmt"
	"time"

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
