// Package feed gives HTTP listeners the events that their tokens may hear.
//
// However many listen, an instance reads the output through one consumer, and through a
// second while an operator listens, who also gets windows. Neither exists while nobody
// listens. A listener that resumes reads what it missed straight from the stream.
package feed

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/turnfold/turnfold/events"
	"github.com/turnfold/turnfold/processor/internal/storage/store"
)

const (
	// linger keeps a consumer after its last listener, who may well come back.
	linger                = 30 * time.Second
	pullEvents, pullBytes = 1000, 4 << 20
)

// Event is an event as it was published.
type Event struct {
	// Seq is its place in the output stream, and 0 for a delta.
	Seq           uint64
	Type          events.Type
	Route, UserID string
	JSON          []byte
}

// Feed is one instance's source of events.
type Feed struct {
	conn      *nats.Conn
	js        jetstream.JetStream
	namespace events.Namespace
	output    *store.JetStream
	// heard carries the types that anyone but an operator can hear, and all every type.
	heard, all source
}

// New prepares a feed, which lasts as long as conn.
func New(conn *nats.Conn, js jetstream.JetStream, namespace events.Namespace, output *store.JetStream) *Feed {
	f := &Feed{conn: conn, js: js, namespace: namespace, output: output}
	f.all.stored = []string{namespace.OutFilter("", "", "")}
	for _, spec := range events.Events {
		if spec.Heard != 0 && !spec.Live {
			f.heard.stored = append(f.heard.stored, namespace.OutFilter(spec.Type, "", ""))
		}
	}
	return f
}

// source hands deltas and the stored events on some subjects to its listeners.
type source struct {
	stored []string

	// starting is held while the consumer is made or removed, and guards stop and idle.
	starting sync.Mutex
	stop     func()
	idle     *time.Timer

	mu sync.Mutex
	// listeners is keyed by user, and by "" for those who hear of all users.
	listeners map[string]map[*Listener]struct{}
	// position is the sequence through which events have been handed out.
	position uint64
}

// join adds a listener, who gets every event from now on.
func (f *Feed) join(ctx context.Context, s *source, l *Listener) error {
	s.starting.Lock()
	defer s.starting.Unlock()
	if s.stop == nil {
		if err := f.start(ctx, s); err != nil {
			return fmt.Errorf("cannot read the events: %w", err)
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.listeners[l.userID] == nil {
		s.listeners[l.userID] = map[*Listener]struct{}{}
	}
	s.listeners[l.userID][l] = struct{}{}
	l.seen = s.position
	return nil
}

func (f *Feed) start(ctx context.Context, s *source) error {
	state, err := f.output.State(ctx)
	if err != nil {
		return err
	}
	s.mu.Lock()
	s.listeners, s.position = map[string]map[*Listener]struct{}{}, state.LastSeq
	s.mu.Unlock()
	consumer, err := f.js.OrderedConsumer(ctx, f.namespace.Stream("OUT"), jetstream.OrderedConsumerConfig{
		FilterSubjects: s.stored, DeliverPolicy: jetstream.DeliverByStartSequencePolicy, OptStartSeq: state.LastSeq + 1,
		InactiveThreshold: linger,
	})
	if err != nil {
		return err
	}
	limits := consumer.CachedInfo().Config // a managed server's, or 0
	batch, bytes := min(pullEvents, cmp.Or(limits.MaxRequestBatch, pullEvents)), min(pullBytes, cmp.Or(limits.MaxRequestMaxBytes, pullBytes))
	consuming, err := consumer.Consume(func(m jetstream.Msg) {
		if meta, err := m.Metadata(); err == nil {
			s.deliver(eventOf(m.Subject(), m.Data(), meta.Sequence.Stream))
		}
	}, jetstream.PullMaxMessagesWithBytesLimit(batch, bytes), jetstream.PullHeartbeat(time.Second))
	if err != nil {
		return err
	}
	deltas, err := f.conn.Subscribe(f.namespace.Live("", ""), func(m *nats.Msg) { s.deliver(eventOf(m.Subject, m.Data, 0)) })
	s.stop = func() {
		consuming.Stop()
		_ = deltas.Unsubscribe() // fails only if it is gone already
		s.stop = nil
	}
	if err != nil {
		s.stop()
	}
	return err
}

func (s *source) leave(l *Listener) {
	s.starting.Lock()
	defer s.starting.Unlock()
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.listeners[l.userID], l)
	if len(s.listeners[l.userID]) == 0 {
		delete(s.listeners, l.userID)
	}
	if s.idle == nil {
		s.idle = time.AfterFunc(linger, s.stopIfIdle)
	}
	s.idle.Reset(linger)
}

func (s *source) stopIfIdle() {
	s.starting.Lock()
	defer s.starting.Unlock()
	s.mu.Lock()
	idle := len(s.listeners) == 0
	s.mu.Unlock()
	if idle && s.stop != nil {
		s.stop()
	}
}

func (s *source) deliver(e Event) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.position = max(s.position, e.Seq)
	for l := range s.listeners[e.UserID] {
		l.offer(e)
	}
	if e.UserID != "" {
		for l := range s.listeners[""] {
			l.offer(e)
		}
	}
}

// eventOf reads a subject that ends in <type>.<route>.<user>, or for a delta in <route>.<user>.
func eventOf(subject string, body []byte, seq uint64) Event {
	tokens := strings.Split(subject, ".")
	tokens = tokens[len(tokens)-3:]
	e := Event{Seq: seq, Type: events.Type(tokens[0]), JSON: body}
	if seq == 0 {
		e.Type = events.Delta
	}
	// The processor escaped both.
	e.Route, _ = events.Unescape(tokens[1])
	e.UserID, _ = events.Unescape(tokens[2])
	return e
}
