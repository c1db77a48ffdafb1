package client

import (
	"context"
	"errors"
	"fmt"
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

// whileAwaited spares a handler the windows that can no longer be answered. When the
// processor does not say, the window is answered, and the processor judges the answer.
func (c *Client) whileAwaited(handle handler) handler {
	return func(ctx context.Context, d *delivery) (*events.Command, error) {
		if d.event.Type != events.Window {
			return handle(ctx, d)
		}
		if !c.awaited(ctx, d.event) {
			return nil, nil
		}
		ctx, cancel := context.WithCancelCause(ctx)
		defer cancel(nil)
		go func() {
			for sleep(ctx, awaitedEvery); ctx.Err() == nil; sleep(ctx, awaitedEvery) {
				if !c.awaited(ctx, d.event) {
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

func (c *Client) awaited(ctx context.Context, window *events.Event) bool {
	if c.chunksForbidden.Load() {
		return true
	}
	ctx, cancel := context.WithTimeout(ctx, awaitedTimeout)
	defer cancel()
	question := c.chunkMessage(window.UserID, events.Chunk{SessionID: window.SessionID, ReplyTo: window.CauseID})
	response, err := c.conn.RequestMsgWithContext(ctx, question)
	if err != nil {
		if denied(c.conn, question.Subject) && c.chunksForbidden.CompareAndSwap(false, true) {
			c.options.report(fmt.Errorf("answers will not stream and superseded windows will be answered, since the broker forbids publishing to %s; grant that to workers, and restart this one", c.options.Namespace.Chunks("")))
		}
		return true
	}
	status := events.ChunkStatus{Awaited: true}
	return json.Unmarshal(response.Data, &status) != nil || status.Awaited
}
