package main

import (
	"context"
	"fmt"
	"time"

	"github.com/nats-io/nuid"

	"github.com/turnfold/turnfold/events"
	"github.com/turnfold/turnfold/events/client"
)

// conversation sends one user's commands and prints that user's events, for chat and demo.
type conversation struct {
	user, session string
	// sender carries the user's token.
	sender  *client.Client
	printer *eventPrinter
	heard   chan *events.Event
	// patience is how long an answer may take before slow is printed.
	patience time.Duration
	slow     string
}

// listen starts hearing the user's events of the given types, or of all.
func (c *conversation) listen(ctx context.Context, observer *client.Client, types []events.Type) (stop func(), err error) {
	c.heard = make(chan *events.Event, 64)
	return observer.Listen(c.user, types, func(e *events.Event) {
		if e.SessionID == "" || e.SessionID == c.session || e.Type == events.Recalled || e.Type == events.Erased {
			select {
			case c.heard <- e:
			case <-ctx.Done():
			}
		}
	})
}

func (c *conversation) send(ctx context.Context, command events.Command) (id string, err error) {
	command.ID, command.SessionID = nuid.Next(), c.session
	return command.ID, c.sender.Send(ctx, c.user, command)
}

// errShown stands for a rejected or failed event that is already on the screen.
var errShown = exitWith(exitFailed, nil)

// printOutcome prints events up to the last that the command with this id will cause.
func (c *conversation) printOutcome(ctx context.Context, id string) error {
	last, err := c.printUntil(ctx, func(e *events.Event) bool {
		switch e.Type {
		case events.Reply, events.Failed:
			return e.TurnID == id && !e.Interim
		case events.Reset, events.Closed: // a turn can cause these too, on its way to a window
			return e.CauseID == id && e.Reason == events.ReasonRequested
		case events.Rejected, events.Recalled, events.Erased:
			return e.CauseID == id
		default:
			return false
		}
	})
	if err == nil && (last.Type == events.Rejected || last.Type == events.Failed) {
		return errShown
	}
	return err
}

func (c *conversation) printUntil(ctx context.Context, last func(*events.Event) bool) (*events.Event, error) {
	slow := time.After(c.patience)
	for {
		select {
		case e := <-c.heard:
			c.printer.print(e)
			if last(e) {
				return e, nil
			}
		case <-slow:
			c.printer.line("", styleDim, "waiting", c.slow)
		case <-ctx.Done():
			return nil, fmt.Errorf("no answer came: %w", context.Cause(ctx))
		}
	}
}
