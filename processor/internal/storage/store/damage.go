package store

import (
	"context"
	"errors"

	"github.com/nats-io/nats.go/jetstream"
)

// ErrDamaged marks a stored record that cannot be read, and never will be.
var ErrDamaged = errors.New("damaged")

// errUnreadable is the broker's answer when a message fails its checksum. To a
// request for the next message, it gives the same answer when there is none.
var errUnreadable = errors.New("the broker cannot read a message")

// fetchApart halves a read that met an unreadable message, until it has that one alone.
func (s *JetStream) fetchApart(ctx context.Context, fresh Guard, subjects []string, found map[string]Message) error {
	if len(subjects) > 1 {
		half := len(subjects) / 2
		if err := s.fetch(ctx, fresh, subjects[:half], found); err != nil {
			return err
		}
		return s.fetch(ctx, fresh, subjects[half:], found)
	}
	// The guard's subject was read too, and may be the one at fault.
	got, err := s.page(ctx, directGet{Last: subjects})
	switch {
	case errors.Is(err, errUnreadable):
		found[subjects[0]] = Message{Subject: subjects[0]}
		return nil
	case err == nil && len(got.msgs) > 0 && got.reached < fresh.Seq:
		err = errStale
	}
	for _, m := range got.msgs {
		found[m.Subject] = m
	}
	return s.failed("read", err)
}

// pastDamage returns the sequence after the first unreadable messages from a sequence
// on, or 0 if all can be read up to end, which a replica must have reached.
func (s *JetStream) pastDamage(ctx context.Context, from, end uint64) (uint64, error) {
	for from <= end {
		got, err := s.page(ctx, directGet{Seq: from, Next: ">", Batch: pageMessages})
		if err != nil {
			return 0, s.failed("read", err)
		}
		if len(got.msgs) == 0 {
			return s.nextReadable(ctx, from, end)
		}
		from = got.msgs[len(got.msgs)-1].Seq + 1
	}
	return 0, nil
}

// nextReadable searches for the first sequence after from at which the leader can read on.
func (s *JetStream) nextReadable(ctx context.Context, from, end uint64) (uint64, error) {
	if m, err := s.Next(ctx, ">", Start{Seq: from}); err != nil || m.Seq != 0 { // it was a replica that is behind
		return 0, err
	}
	state, err := s.State(ctx)
	if err != nil {
		return 0, err
	}
	low, high := from, max(end, state.LastSeq)+1
	for step := uint64(1); high-low > 1; step *= 2 {
		probe := low + min(step, (high-low)/2)
		m, err := s.Next(ctx, ">", Start{Seq: probe})
		if err != nil {
			return 0, err
		}
		if m.Seq != 0 {
			high = probe
		} else {
			low = probe
		}
		step = min(step, high)
	}
	return high, nil
}

// holdsAny asks the broker's index, which it can answer from without reading a message.
func (s *JetStream) holdsAny(ctx context.Context, filter string) (bool, error) {
	info, err := s.info(ctx, filter)
	return len(info.Subjects) > 0, err
}

// Dropped returns how many bytes the stream's leader has cut from its files since it
// started, because they were damaged or written in part.
func (s *JetStream) Dropped(ctx context.Context) (uint64, error) {
	info, err := s.info(ctx, "")
	return info.Lost.Bytes, err
}

type streamState struct {
	jetstream.StreamState `json:",inline"`
	Lost                  struct {
		Bytes uint64 `json:"bytes"`
	} `json:"lost"`
	maxBytes int64
}
