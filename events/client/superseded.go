package client

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/turnfold/turnfold/events"
)

var errSuperseded = errors.New("the session has a newer window")

// skipper spares the model the windows that a newer one of their session has
// replaced. It may miss some, whose answers the processor then rejects.
type skipper struct {
	client *Client
	// blind is set once the broker has refused a look at the stream.
	blind atomic.Bool

	mu      sync.Mutex
	running map[session]*runningWindow
}

type session struct{ user, id string }

type runningWindow struct {
	position uint64
	cancel   context.CancelCauseFunc
}

func newSkipper(c *Client) *skipper {
	return &skipper{client: c, running: map[session]*runningWindow{}}
}

func (s *skipper) around(handle handler) handler {
	return func(ctx context.Context, d *delivery) (*events.Command, error) {
		if d.event.Type != events.Window {
			return handle(ctx, d)
		}
		ctx, finish := s.begin(ctx, d)
		defer finish()
		if s.newerInStream(d) || errors.Is(context.Cause(ctx), errSuperseded) {
			return nil, nil
		}
		answer, err := handle(ctx, d)
		if errors.Is(context.Cause(ctx), errSuperseded) {
			return nil, nil
		}
		return answer, err
	}
}

// begin cancels the older of this window and any that is running here for the same session.
func (s *skipper) begin(ctx context.Context, d *delivery) (_ context.Context, finish func()) {
	ctx, cancel := context.WithCancelCause(ctx)
	key, window := session{d.event.UserID, d.event.SessionID}, &runningWindow{d.meta.Sequence.Stream, cancel}
	s.mu.Lock()
	defer s.mu.Unlock()
	switch other := s.running[key]; {
	case other == nil || other.position == window.position:
		s.running[key] = window
	case other.position < window.position:
		other.cancel(errSuperseded)
		s.running[key] = window
	default:
		cancel(errSuperseded)
	}
	return ctx, func() {
		cancel(nil)
		s.mu.Lock()
		defer s.mu.Unlock()
		if s.running[key] == window {
			delete(s.running, key)
		}
	}
}

// newerInStream looks at the last window on this one's subject, which is all
// that a worker may read beside its consumer.
func (s *skipper) newerInStream(d *delivery) bool {
	if d.meta.NumPending == 0 && d.meta.NumDelivered == 1 || s.blind.Load() {
		return false
	}
	subject := jetstream.DefaultAPIPrefix + "DIRECT.GET." + d.meta.Stream + "." + d.msg.Subject()
	reply, err := s.client.conn.Request(subject, nil, time.Second)
	if err != nil {
		if denied(s.client.conn, subject) && s.blind.CompareAndSwap(false, true) {
			s.client.options.report(fmt.Errorf("superseded windows will be answered, since this connection may not use DIRECT.GET on %s", d.meta.Stream))
		}
		return false
	}
	last, err := events.DecodeEvent(reply.Data)
	return err == nil && last.SessionID == d.event.SessionID && last.Seq > d.event.Seq
}
