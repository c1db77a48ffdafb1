package health

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/rs/zerolog"

	"github.com/turnfold/turnfold/events"
	"github.com/turnfold/turnfold/events/client"
	"github.com/turnfold/turnfold/policies/identity"
	"github.com/turnfold/turnfold/processor/internal/metrics"
)

const (
	lookEvery   = 5 * time.Second
	lookTimeout = 4 * time.Second
	// trustFor is how long a worker that was seen is taken to be there still.
	trustFor = 2 * time.Second
	// secondLook is longer than the gap between two pulls of an idle worker.
	secondLook = 300 * time.Millisecond
)

// Workers finds out whether any worker is there. It is safe for concurrent use.
type Workers struct {
	conn   *nats.Conn
	stream string
	// acknowledged is when a worker last reported progress, in Unix nanoseconds.
	acknowledged atomic.Int64
	// confirming is set during a look that follows one which found a worker.
	confirming atomic.Bool

	mu        sync.Mutex
	last      sighting
	listening []*nats.Subscription
}

// sighting is the outcome of one look.
type sighting struct {
	at      time.Time
	present bool
	// active is present without the benefit of the doubt for a silent worker that holds windows.
	active  bool
	waiting uint64
}

// NewWorkers looks through a connection with the processor's rights.
func NewWorkers(conn *nats.Conn, namespace events.Namespace) *Workers {
	return &Workers{conn: conn, stream: namespace.Stream("OUT")}
}

// Present is false only if no worker asks for windows or works on one. That answer takes
// a third of a second, and callers who ask at the same time share it.
func (w *Workers) Present(ctx context.Context) bool {
	if w.confirming.Load() { // so that turns do not queue behind a look
		return true
	}
	seen, err := w.look(ctx)
	return err != nil || seen.present
}

// Active is like Present, for a caller who knows that a worker which holds windows has died.
func (w *Workers) Active(ctx context.Context) bool {
	seen, err := w.look(ctx)
	return err != nil || seen.active
}

func (w *Workers) look(ctx context.Context) (sighting, error) {
	asked := time.Now()
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.last.at.After(asked) || w.last.present && time.Since(w.last.at) < trustFor {
		return w.last, nil
	}
	w.confirming.Store(w.last.present)
	seen, err := w.lookOnce(ctx)
	w.confirming.Store(false)
	if err == nil && !seen.present {
		time.Sleep(secondLook)
		seen, err = w.lookOnce(ctx)
	}
	if err == nil {
		w.last = seen
	}
	return seen, err
}

func (w *Workers) lookOnce(ctx context.Context) (seen sighting, err error) {
	consumers, err := listConsumers(ctx, w.conn, w.stream)
	if err != nil {
		return seen, err
	}
	for _, sub := range w.listening {
		_ = sub.Unsubscribe() // it may have ended by itself
	}
	w.listening = nil
	for _, c := range consumers {
		if identity.ReaderOf(c.Name) != identity.Worker {
			continue
		}
		seen.waiting += backlog(c)
		busy := c.NumAckPending > 0 && time.Since(time.Unix(0, w.acknowledged.Load())) < c.Config.AckWait
		seen.present = seen.present || busy || isRead(c)
		seen.active = seen.active || isPulled(c) || time.Since(time.Unix(0, w.acknowledged.Load())) < lookEvery
		if c.NumAckPending > 0 && c.NumWaiting == 0 {
			w.listenForProgress(c.Name)
		}
	}
	seen.at = time.Now()
	return seen, nil
}

// listenForProgress tells a worker whose hands are full from a dead one, which the
// consumer's state does not. It hears one acknowledgement, in either form of the subject.
func (w *Workers) listenForProgress(consumer string) {
	for _, prefix := range []string{"$JS.ACK.", "$JS.ACK.*.*."} {
		sub, err := w.conn.Subscribe(prefix+w.stream+"."+consumer+".>", func(*nats.Msg) { w.acknowledged.Store(time.Now().UnixNano()) })
		if err == nil && sub.AutoUnsubscribe(1) == nil {
			w.listening = append(w.listening, sub)
		}
	}
}

// Watch keeps the metrics current, and logs when windows start and stop to wait for a
// worker, until ctx ends.
func (w *Workers) Watch(ctx context.Context, m *metrics.Health, log zerolog.Logger) {
	ticker := time.NewTicker(lookEvery)
	defer ticker.Stop()
	for reported := false; ; {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		seen, err := w.look(ctx)
		if err != nil { // the broker's absence is reported elsewhere
			continue
		}
		m.WindowsWaiting.Set(float64(seen.waiting))
		switch missing := !seen.present && seen.waiting > 0; {
		case missing && !reported:
			m.NoWorker.Set(1)
			log.Warn().Uint64("windows", seen.waiting).Msg("no worker takes the waiting windows. " + startWorker)
			reported = true
		case !missing && reported:
			m.NoWorker.Set(0)
			log.Info().Msg("no window waits for a worker any more")
			reported = false
		}
	}
}

const startWorker = "Run `turnfold worker --model NAME`, or give serve a --model."

func listConsumers(ctx context.Context, conn *nats.Conn, stream string) (consumers []*jetstream.ConsumerInfo, err error) {
	ctx, cancel := context.WithTimeout(ctx, lookTimeout)
	defer cancel()
	js, err := client.JetStream(conn)
	if err != nil {
		return nil, err
	}
	out, err := js.Stream(ctx, stream)
	if err != nil {
		return nil, err
	}
	listed := out.ListConsumers(ctx)
	for c := range listed.Info() {
		consumers = append(consumers, c)
	}
	return consumers, listed.Err()
}

// backlog counts the events of a consumer that nobody has finished.
func backlog(c *jetstream.ConsumerInfo) uint64 { return c.NumPending + uint64(c.NumAckPending) }

// isRead reports whether a client asks a consumer for events, has just had one, or
// still has time to finish one. It goes by the broker's clock alone.
func isRead(c *jetstream.ConsumerInfo) bool {
	return isPulled(c) || c.NumAckPending > 0 && within(c, c.Delivered.Last, c.Config.AckWait)
}

func isPulled(c *jetstream.ConsumerInfo) bool {
	return c.NumWaiting > 0 || c.PushBound || within(c, c.Delivered.Last, trustFor) || within(c, c.AckFloor.Last, trustFor)
}

func within(c *jetstream.ConsumerInfo, t *time.Time, span time.Duration) bool {
	return t != nil && c.TimeStamp.Sub(*t) < span
}
