package client

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"time"

	"github.com/turnfold/turnfold/events"
)

const maxBackoff = time.Minute

// process runs the handler. It returns as soon as the answer is queued, so that
// answers gather into batches; the event is acknowledged once its answer is stored.
func (n *consumption) process(ctx context.Context, d *delivery) {
	if err := d.decode(); err != nil {
		n.options.report(err)
		n.release(d.msg, d.msg.Term)
		return
	}
	answer, err := n.attempt(ctx, d)
	if err == nil {
		err = n.answer(d, answer)
		if err == nil {
			return
		}
		if _, invalid := errors.AsType[*events.Rejection](err); invalid {
			err = Permanent(fmt.Errorf("the answer cannot be accepted: %w", err))
		}
	}
	if ctx.Err() != nil {
		n.release(d.msg, d.msg.Nak)
		return
	}

	n.options.report(fmt.Errorf("%s %s, attempt %d: %w", d.event.Type, d.event.ID, d.meta.NumDelivered, err))
	reason, final := n.shouldGiveUp(d, err)
	if !final || n.answer(d, n.giveUp(d.event, reason)) != nil {
		n.retry(d, err)
	}
}

// attempt turns a panic into an error, or one event would end every client in turn.
func (n *consumption) attempt(ctx context.Context, d *delivery) (answer *events.Command, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("the handler panicked: %v\n%s", cause, debug.Stack())
		}
	}()
	return n.handle(d.traced(ctx), d)
}

// shouldGiveUp says whether to give up, and why. Only a permanent error's text is
// passed on, since others may name hosts and accounts.
func (n *consumption) shouldGiveUp(d *delivery, err error) (reason string, final bool) {
	if permanent, ok := errors.AsType[*permanentError](err); ok {
		return fmt.Sprintf("%.*s", events.MaxReasonBytes/4, permanent.Error()), true
	}
	return fmt.Sprintf("gave up after %d failed attempts", d.meta.NumDelivered), d.meta.NumDelivered >= uint64(n.MaxAttempts)
}

// answer stores command, if any, and then acknowledges. On an error it has done neither.
func (n *consumption) answer(d *delivery, command *events.Command) error {
	if command == nil {
		n.release(d.msg, d.msg.Ack)
		return nil
	}
	// With an id made from the event's, the answer to a redelivery is a repeat.
	command.ID, command.SessionID = "re:"+d.event.ID, d.event.SessionID
	return n.SendAsync(d.traced(context.Background()), d.event.UserID, *command, func(err error) {
		if err != nil {
			n.options.report(fmt.Errorf("answer %s %s: %w", d.event.Type, d.event.ID, err))
			n.retry(d, err)
			return
		}
		n.release(d.msg, d.msg.Ack)
	})
}

// retry hands the event back, for any client to take after a pause.
func (n *consumption) retry(d *delivery, cause error) {
	pause := backoff(int(d.meta.NumDelivered), n.Backoff, max(n.Backoff, maxBackoff))
	if delayed, ok := errors.AsType[*delayedError](cause); ok {
		pause = max(pause, delayed.delay)
	}
	n.release(d.msg, func() error { return d.msg.NakWithDelay(pause) })
}
