package client

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/turnfold/turnfold/events"
)

const (
	// awaitedEvery is how often the processor is asked about a window during its model call.
	awaitedEvery = 500 * time.Millisecond
	// awaitedTimeout is how long a model call waits for the processor's word.
	awaitedTimeout = time.Second
)

var errNotAwaited = errors.New("the window's answer is no longer awaited")

// awaitedCheck spares the model the windows that can no longer be answered. When the
// processor does not say, the window is answered, and the processor judges the answer.
type awaitedCheck struct {
	client *Client
	// forbidden is set once the broker has refused the question.
	forbidden atomic.Bool
}

func (a *awaitedCheck) around(handle handler) handler {
	return func(ctx context.Context, d *delivery) (*events.Command, error) {
		if d.event.Type != events.Window {
			return handle(ctx, d)
		}
		if !a.awaited(ctx, d.event) {
			return nil, nil
		}
		ctx, cancel := context.WithCancelCause(ctx)
		defer cancel(nil)
		go func() {
			for sleep(ctx, awaitedEvery); ctx.Err() == nil; sleep(ctx, awaitedEvery) {
				if !a.awaited(ctx, d.event) {
					cancel(errNotAwaited)
				}
			}
		}()
		answer, err := handle(ctx, d)
		if errors.Is(context.Cause(ctx), errNotAwaited) {
			return nil, nil
		}
		return answer, err
	}
}

func (a *awaitedCheck) awaited(ctx context.Context, window *events.Event) bool {
	if a.forbidden.Load() {
		return true
	}
	ctx, cancel := context.WithTimeout(ctx, awaitedTimeout)
	defer cancel()
	question := a.client.chunkMessage(window.UserID, events.Chunk{SessionID: window.SessionID, ReplyTo: window.CauseID})
	response, err := a.client.conn.RequestMsgWithContext(ctx, question)
	if err != nil {
		if denied(a.client.conn, question.Subject) && a.forbidden.CompareAndSwap(false, true) {
			a.client.options.report(errors.New("superseded windows will be answered, since this connection may not publish to " + a.client.options.Namespace.Chunks("")))
		}
		return true
	}
	status := events.ChunkStatus{Awaited: true}
	return json.Unmarshal(response.Data, &status) != nil || status.Awaited
}
