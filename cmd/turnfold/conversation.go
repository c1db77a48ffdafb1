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

// exchange sends a command and prints events until the last that it will cause.
// It returns that event.
func (c *conversation) exchange(ctx context.Context, command events.Command) (*events.Event, error) {
	command.ID, command.SessionID = nuid.Next(), c.session
	if err := c.sender.Send(ctx, c.user, command); err != nil {
		return nil, err
	}
	return c.printUntil(ctx, func(e *events.Event) bool {
		switch e.Type {
		case events.Reply, events.Failed:
			return e.TurnID == command.ID && !e.Interim
		case events.Rejected:
			return e.CauseID == command.ID
		default:
			return e.CauseID == command.ID && command.Type != events.CommandTurn
		}
	})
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
