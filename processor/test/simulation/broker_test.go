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
	// stored has every message so far; its sequence is its index plus one.
	stored []kept
	// everStored also has those that a cut removed.
	everStored []store.Message
}

type kept struct {
	store.Message
	purged bool
}

func (l *log) end() uint64 { return uint64(len(l.stored)) }

func (l *log) last(subject string, upTo uint64) store.Message {
	for i := int(upTo) - 1; i >= 0; i-- {
		if m := &l.stored[i]; m.Subject == subject && !m.purged {
			return m.Message
		}
	}
	return store.Message{}
}

// on returns the messages on filter between two sequences.
func (l *log) on(filter string, from, to uint64) (msgs []store.Message) {
	for seq := max(from, 1); seq <= min(to, l.end()); seq++ {
		if m := &l.stored[seq-1]; !m.purged && matches(filter, m.Subject) {
			msgs = append(msgs, m.Message)
		}
	}
	return msgs
}

func (l *log) purge(filter string, before uint64) {
	for filter == "" && l.end()+1 < before { // as NATS does
		l.stored = append(l.stored, kept{purged: true})
	}
	for _, m := range l.on(filter, 1, max(before, 1)-1) {
		l.stored[m.Seq-1].purged = true
	}
}

func matches(filter, subject string) bool {
	for filter != "" && filter != ">" {
		var wanted, token string
		wanted, filter, _ = strings.Cut(filter, ".")
		token, subject, _ = strings.Cut(subject, ".")
		if token == "" || wanted != "*" && wanted != token || filter == "" && subject != "" {
			return false
		}
	}
	return true
}

func (w *world) store(l *log, guard store.Guard, msgs ...store.Message) (uint64, error) {
	if w.fenced && guard.Subject != "" && l.last(guard.Subject, l.end()).Seq != guard.Seq {
		return 0, store.ErrConflict
	}
	for _, m := range msgs {
		if l == w.secrets || l == w.sessions { // a bucket keeps one message for each key
			w.replace(l, m.Subject)
		}
		w.now = w.now.Add(1)
		m.Seq, m.Time = l.end()+1, w.now
		l.stored, l.everStored = append(l.stored, kept{Message: m}), append(l.everStored, m)
	}
	return l.end(), nil
}

// replace removes a key's message, once no replica that is behind can be asked for it.
func (w *world) replace(l *log, subject string) {
	if old := l.last(subject, l.end()); old.Seq != 0 {
		w.replaced = append(w.replaced, func() { l.stored[old.Seq-1].purged = true })
	}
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

// read is call for a request that changes nothing. They are many, so fewer of them fail.
func (l link) read(request func()) error {
	if l.faulty && l.rng.IntN(4) > 0 {
		request()
		return nil
	}
	return l.call(func() error { request(); return nil })
}

func (l link) Append(_ context.Context, guard store.Guard, msgs ...store.Message) (uint64, error) {
	if len(msgs) > store.MaxBatch {
		l.t.Fatalf("a batch of %d messages", len(msgs))
	}
	msgs = slices.Clone(msgs)
	if l.faulty && len(msgs) > 1 && l.rng.Float64() < l.faultRate { // the server runs out of room half way
		_, err := l.store(l.log, guard, msgs[:1+l.rng.IntN(len(msgs)-1)]...)
		return 0, errors.Join(errInjected, err)
	}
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
	return found, l.read(func() {
		upTo := l.log.end()
		if l.faulty && fresh.Seq < upTo && l.rng.IntN(8) == 0 { // a replica that is as far behind as it may be
			upTo = fresh.Seq + l.rng.Uint64N(upTo-fresh.Seq+1)
		}
		for _, subject := range subjects {
			if strings.Contains(subject, "*") {
				for _, m := range l.log.on(subject, 1, upTo) {
					found[m.Subject] = m
				}
			} else if m := l.log.last(subject, upTo); m.Seq != 0 {
				found[subject] = m
			}
		}
	})
}

func (l link) Scan(_ context.Context, filter string, from, to uint64, visit func(store.Message) error) error {
	var msgs []store.Message
	err := l.read(func() { msgs = l.log.on(filter, from, cmp.Or(to, l.log.end())) })
	for i := 0; i < len(msgs) && err == nil; i++ {
		err = visit(msgs[i])
	}
	return err
}

func (l link) Next(_ context.Context, filter string, from store.Start) (next store.Message, err error) {
	err = l.read(func() {
		msgs := l.log.on(filter, from.Seq, l.log.end())
		if i := slices.IndexFunc(msgs, func(m store.Message) bool { return !m.Time.Before(from.Time) }); i >= 0 {
			next = msgs[i]
		}
	})
	return next, err
}

func (l link) CountSubjects(_ context.Context, _ store.Guard, filter string) (uint64, error) {
	subjects := map[string]bool{}
	err := l.read(func() {
		for _, m := range l.log.on(filter, 1, l.log.end()) {
			subjects[m.Subject] = true
		}
	})
	return uint64(len(subjects)), err
}

func (l link) End(context.Context) (end uint64, err error) {
	err = l.read(func() { end = l.log.end() })
	return end, err
}

func (l link) Purge(_ context.Context, filter string, before uint64) error {
	return l.call(func() error {
		l.log.purge(filter, before)
		return nil
	})
}

func (l link) Delete(_ context.Context, seqs ...uint64) (err error) {
	for i := 0; i < len(seqs) && err == nil; i++ {
		err = l.call(func() error {
			l.log.stored[seqs[i]-1].purged = true
			return nil
		})
	}
	return err
}
