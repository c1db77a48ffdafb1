package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/turnfold/turnfold/events"
	"github.com/turnfold/turnfold/events/client"
)

// conversation prints the events of one session and keeps what later commands need to
// know of them, for chat and demo.
type conversation struct {
	user, session string
	printer       *eventPrinter
	heard         chan *events.Event
	// patience is how long an answer may take to start before slow is printed.
	patience time.Duration
	slow     string

	draft client.Draft
	// unfinished is the text of the answer that is being streamed.
	unfinished string
	// answering says that a window has been heard of, and not yet the end of its answer.
	answering bool
	state     events.State
	// approvals are the approval-requested events that are not known to be decided, oldest first.
	approvals []*events.Event
}

// listen starts hearing the user's events of the given types. Deltas are left out if the broker forbids them.
func (c *conversation) listen(ctx context.Context, observer *client.Client, types []events.Type) (stop func(), err error) {
	c.heard = make(chan *events.Event, 64)
	hearsAll, lastHandoff := slices.Contains(types, client.AllStored), ""
	hear := func(e *events.Event) {
		// An operator hears a handoff twice: as the channel does, and then with its reason and summary.
		if e.Type == events.Handoff && hearsAll && e.ID != lastHandoff {
			lastHandoff = e.ID
			return
		}
		aboutUser := e.SessionID == "" || e.Type == events.Recalled || e.Type == events.Erased || e.Type == events.Forgotten
		if aboutUser || e.SessionID == c.session {
			select {
			case c.heard <- e:
			case <-ctx.Done():
			}
		}
	}
	stop, err = observer.Listen(c.user, types, hear)
	if i := slices.Index(types, events.Delta); i >= 0 && errors.Is(err, events.CodeForbidden) {
		return observer.Listen(c.user, slices.Concat(types[:i], types[i+1:]), hear)
	}
	return stop, err
}

// show prints an event.
func (c *conversation) show(e *events.Event) {
	if e.Type == events.Handoff && c.withPerson() {
		e.Summary = "" // it came with the first handoff
	}
	c.note(e)
	if delta := c.draft.Add(e); delta != nil && !e.Human {
		c.showDelta(delta)
	}
	if e.Type != events.Delta {
		c.printer.print(e)
	}
}

// showDelta prints the text so far again if another line has interrupted it.
func (c *conversation) showDelta(delta *events.Event) {
	if delta.Index == 0 {
		c.unfinished = ""
	}
	c.unfinished += delta.Text
	if !c.printer.streaming {
		delta = &events.Event{Type: events.Delta, Text: c.unfinished}
	}
	c.printer.print(delta)
}

func (c *conversation) note(e *events.Event) {
	c.answering = e.Type == events.Window || c.answering && !endsAnswer(e) && e.Type != events.Erased
	switch e.Type {
	case events.Handoff:
		c.state = e.State
	case events.ApprovalRequested:
		c.approvals = append(c.approvals, e)
	case events.ToolAuthorized, events.ToolDenied:
		c.decided(e.CallID)
	case events.Closed, events.Erased:
		c.state, c.approvals = events.StateBot, nil
	}
}

func (c *conversation) decided(callID string) {
	c.approvals = slices.DeleteFunc(c.approvals, func(e *events.Event) bool { return e.CallID == callID })
}

func (c *conversation) withPerson() bool {
	return c.state == events.StateWaiting || c.state == events.StateHuman
}

// lastEvents are the events that end the commands which may first cause others, such as a failed turn.
var lastEvents = map[events.CommandType]events.Type{
	events.CommandReset: events.Reset, events.CommandClose: events.Closed, events.CommandHandoff: events.Handoff,
	events.CommandRecall: events.Recalled, events.CommandForget: events.Forgotten, events.CommandErase: events.Erased,
}

// ends reports whether nothing more will come of a command after e, unless someone else acts.
func ends(e *events.Event, command *events.Command) bool {
	last, known := lastEvents[command.Type]
	switch {
	case !client.Concerns(e, command):
		return false
	case e.Type == events.Rejected:
		return true
	case known:
		return e.Type == last
	case command.Human: // its handoff comes first
		return e.Type == events.Reply
	default:
		return endsAnswer(e)
	}
}

// endsAnswer reports whether the bot has no more to say for now.
func endsAnswer(e *events.Event) bool {
	switch e.Type {
	case events.Reply:
		return !e.Interim
	case events.Handoff:
		return e.State != events.StateBot
	default:
		return e.Type == events.Failed || e.Type == events.Message || e.Type == events.ApprovalRequested
	}
}

// errShown stands for a rejected or failed event that is already on the screen.
var errShown = exitWith(exitFailed, nil)

// faultOf returns errShown if the last event of a command says that it went wrong.
func faultOf(last *events.Event) error {
	if last.Type == events.Rejected || last.Type == events.Failed && last.Reason != events.ReasonCancelled {
		return errShown
	}
	return nil
}

// showOutcome prints events up to the last that a command causes.
func (c *conversation) showOutcome(ctx context.Context, command *events.Command) error {
	last, err := c.showUntil(ctx, func(e *events.Event) bool { return ends(e, command) })
	if err != nil {
		return err
	}
	return faultOf(last)
}

func (c *conversation) showUntil(ctx context.Context, last func(*events.Event) bool) (*events.Event, error) {
	slow := time.After(c.patience)
	for {
		select {
		case e := <-c.heard:
			c.show(e)
			if last(e) {
				return e, nil
			}
		case <-slow:
			c.showSlow()
		case <-ctx.Done():
			c.printer.endStreaming()
			return nil, fmt.Errorf("no answer came: %w", context.Cause(ctx))
		}
	}
}

// togetherWithin is the silence after which all the events of one command have come.
const togetherWithin = 100 * time.Millisecond

// showRest prints what was published together with the last event.
func (c *conversation) showRest() {
	for {
		select {
		case e := <-c.heard:
			c.show(e)
		case <-time.After(togetherWithin):
			return
		}
	}
}

func (c *conversation) showSlow() {
	if !c.printer.streaming {
		c.printer.line("", styleDim, "waiting", c.slow)
	}
}
