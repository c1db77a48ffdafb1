package feed

import (
	"context"
	"errors"
	"slices"

	"github.com/turnfold/turnfold/events"
	"github.com/turnfold/turnfold/policies/identity"
	"github.com/turnfold/turnfold/processor/internal/storage/store"
)

// How many bytes of events may wait for a listener to one user, and for one to all.
const userBacklog, serviceBacklog = 2 << 20, 32 << 20

var (
	// ErrTooSlow means that a listener fell too far behind. It can resume from its last event.
	ErrTooSlow = errors.New("the reader fell too far behind")
	// ErrFuture means that a sequence is past the end of the output.
	ErrFuture = errors.New("no event has that sequence yet")

	errCaughtUp = errors.New("caught up")
)

// Listener gets the events that one token may hear. It is for one goroutine.
type Listener struct {
	// Ready has a value when Take has something to return.
	Ready chan struct{}

	feed      *Feed
	source    *source
	principal *identity.Principal
	userID    string

	// The source's lock guards the rest. seen is the sequence through which the listener has had its events.
	seen          uint64
	waiting       []Event
	bytes, budget int
}

// Listen starts to collect events, of one user or with "" of all. The caller must call Close.
func (f *Feed) Listen(ctx context.Context, p *identity.Principal, userID string) (*Listener, error) {
	l := &Listener{Ready: make(chan struct{}, 1), feed: f, source: &f.heard, principal: p, userID: userID, budget: userBacklog}
	if userID == "" {
		l.budget = serviceBacklog
	}
	if p.Kinds.Has(events.PartyOps) {
		l.source = &f.all
	}
	return l, f.join(ctx, l.source, l)
}

// Close stops the collecting.
func (l *Listener) Close() { l.source.leave(l) }

// Position is the sequence through which the listener has had all its events.
func (l *Listener) Position() uint64 { return l.seen }

// Check returns [ErrFuture] unless after is a sequence that a listener can have been given.
func (l *Listener) Check(ctx context.Context, after uint64) error {
	if after <= l.seen {
		return nil
	}
	state, err := l.feed.output.State(ctx)
	if err == nil && after > state.LastSeq {
		return ErrFuture
	}
	return err
}

// Resume visits the stored events between a sequence and the start of the listening.
// It must come before the first Take.
func (l *Listener) Resume(ctx context.Context, after uint64, visit func(Event) error) error {
	if after >= l.seen {
		l.source.mu.Lock()
		defer l.source.mu.Unlock()
		l.seen = after
		l.waiting = slices.DeleteFunc(l.waiting, func(e Event) bool { return e.Seq != 0 && e.Seq <= after })
		return nil
	}
	err := l.feed.output.Scan(ctx, l.feed.namespace.OutFilter("", "", l.userID), after+1, 0, func(m store.Message) error {
		if m.Seq > l.seen {
			return errCaughtUp
		}
		if e := eventOf(m.Subject, m.Data, m.Seq); l.hears(e) {
			return visit(e)
		}
		return nil
	})
	if errors.Is(err, errCaughtUp) {
		return nil
	}
	return err
}

// Take returns the events that have come since the last call.
func (l *Listener) Take() ([]Event, error) {
	l.source.mu.Lock()
	defer l.source.mu.Unlock()
	if l.bytes > l.budget {
		return nil, ErrTooSlow
	}
	taken := l.waiting
	l.waiting, l.bytes, l.seen = nil, 0, max(l.seen, l.source.position)
	return taken, nil
}

func (l *Listener) hears(e Event) bool { return identity.Hears(l.principal, e.Type, e.Route, e.UserID) }

// offer never waits, so a slow listener holds nobody up.
func (l *Listener) offer(e Event) {
	if e.Seq != 0 && e.Seq <= l.seen || !l.hears(e) {
		return
	}
	l.bytes += len(e.JSON)
	l.waiting = append(l.waiting, e)
	if l.bytes > l.budget {
		l.waiting = nil
	}
	select {
	case l.Ready <- struct{}{}:
	default:
	}
}
