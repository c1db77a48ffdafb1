package simulation

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/turnfold/turnfold/processor/internal/storage/store"
)

var errInjected = errors.New("injected fault")

// log is a stream as the broker holds it.
type log struct {
	// history is everything ever stored; a message's sequence is its index plus one.
	history []store.Message
	purged  map[uint64]bool
}

func (l *log) end() uint64 { return uint64(len(l.history)) }

func (l *log) last(subject string, upTo uint64) store.Message {
	for _, m := range slices.Backward(l.history[:upTo]) {
		if m.Subject == subject && !l.purged[m.Seq] {
			return m
		}
	}
	return store.Message{}
}

func (l *log) purge(filter string, before uint64) {
	for _, m := range l.history {
		if m.Seq < before && matches(filter, m.Subject) {
			l.purged[m.Seq] = true
		}
	}
}

func matches(filter, subject string) bool {
	if filter == "" || filter == ">" {
		return true
	}
	if prefix, ok := strings.CutSuffix(filter, ">"); ok {
		return strings.HasPrefix(subject, prefix)
	}
	return slices.EqualFunc(strings.Split(filter, "."), strings.Split(subject, "."), func(f, s string) bool { return f == "*" || f == s })
}

func (w *world) store(l *log, guard store.Guard, msgs ...store.Message) (uint64, error) {
	if w.fenced && guard.Subject != "" && l.last(guard.Subject, l.end()).Seq != guard.Seq {
		return 0, store.ErrConflict
	}
	for _, m := range msgs {
		m.Seq, m.Time = l.end()+1, w.now
		l.history = append(l.history, m)
	}
	return l.end(), nil
}

// link is the instances' unreliable way to a log.
type link struct {
	*world
	log *log
}

// call runs one request under a fault, or none.
func (l link) call(request func() error) error {
	if !l.faulty || l.rng.Float64() > l.faultRate {
		return request()
	}
	switch l.rng.IntN(5) {
	case 0: // the instance dies, or the request is lost
		return errInjected
	case 1: // the answer is lost
		return errors.Join(errInjected, request())
	case 2: // the request arrives long after its sender gave up
		l.inFlight = append(l.inFlight, request)
		return errInjected
	case 3: // the instance is paused just before the request
		l.pause()
		return request()
	default: // or just after it
		defer l.pause()
		return request()
	}
}

func (l link) Append(_ context.Context, guard store.Guard, msgs ...store.Message) (uint64, error) {
	if len(msgs) > store.MaxBatch {
		l.t.Fatalf("a batch of %d messages", len(msgs))
	}
	msgs = slices.Clone(msgs)
	var seq uint64
	err := l.call(func() (err error) {
		seq, err = l.store(l.log, guard, msgs...)
		return err
	})
	return seq, err
}

func (l link) AppendEach(ctx context.Context, guard store.Guard, msgs ...store.Message) (seq uint64, err error) {
	if l.rng.IntN(2) == 0 {
		return l.Append(ctx, guard, msgs...)
	}
	for i := 0; i < len(msgs) && err == nil; i++ {
		seq, err = l.Append(ctx, guard, msgs[i])
	}
	return seq, err
}

func (l link) Fetch(_ context.Context, fresh store.Guard, subjects ...string) (map[string]store.Message, error) {
	found := map[string]store.Message{}
	if len(subjects) == 0 {
		return found, nil
	}
	return found, l.call(func() error {
		upTo := l.log.end()
		if l.faulty && l.rng.IntN(8) == 0 { // a replica that is as far behind as it may be
			upTo = fresh.Seq + l.rng.Uint64N(upTo-fresh.Seq+1)
		}
		for _, subject := range subjects {
			for _, m := range l.log.history[:upTo] {
				if !l.log.purged[m.Seq] && (m.Subject == subject || strings.Contains(subject, "*") && matches(subject, m.Subject)) {
					found[m.Subject] = m
				}
			}
		}
		return nil
	})
}

func (l link) Scan(_ context.Context, filter string, from, to uint64, visit func(store.Message) error) error {
	if err := l.call(func() error { return nil }); err != nil {
		return err
	}
	for _, m := range l.log.history[:cmp.Or(to, l.log.end())] {
		if m.Seq >= from && !l.log.purged[m.Seq] && matches(filter, m.Subject) {
			if err := visit(m); err != nil {
				return err
			}
		}
	}
	return nil
}

func (l link) Purge(_ context.Context, filter string, before uint64) error {
	return l.call(func() error {
		l.log.purge(filter, before)
		return nil
	})
}

func (l link) Delete(_ context.Context, seqs ...uint64) error {
	for _, seq := range seqs {
		if err := l.call(func() error { l.log.purged[seq] = true; return nil }); err != nil {
			return err
		}
	}
	return nil
}

func (l link) End(context.Context) (uint64, error) {
	err := l.call(func() error { return nil })
	return l.log.end(), err
}

func (l link) Next(_ context.Context, filter string, from store.Start) (store.Message, error) {
	err := l.call(func() error { return nil })
	for _, m := range l.log.history {
		if m.Seq >= from.Seq && !m.Time.Before(from.Time) && !l.log.purged[m.Seq] && matches(filter, m.Subject) {
			return m, err
		}
	}
	return store.Message{}, err
}
