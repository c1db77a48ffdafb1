package store

import (
	"context"
	"errors"
	"strings"
	"sync"
)

// ErrDamaged marks a stored record that cannot be read, and never will be.
var ErrDamaged = errors.New("damaged")

// errUnreadable is the broker's answer when the last message of a subject fails its checksum.
var errUnreadable = errors.New("the broker cannot read a message")

// NATS cannot remove a message that fails its checksum, and a write that would replace
// one in a bucket stops the whole stream. So that key is left alone for good, and
// another with this suffix stands in for it. Callers see only the original key.
const standInSuffix = "="

// damagedKeys are the keys of a bucket that are known to have an unreadable message.
type damagedKeys struct {
	known sync.Map

	mu sync.Mutex
	// suspects are the keys of a failed write, which must be read before the next write.
	suspects []string
}

// actual returns the subject under which a subject's messages are.
func (s *JetStream) actual(subject string) string {
	if _, damaged := s.damaged.known.Load(subject); damaged {
		return subject + standInSuffix
	}
	return subject
}

// original reverses actual.
func (s *JetStream) original(subject string) string {
	if s.bucket {
		return strings.TrimSuffix(subject, standInSuffix)
	}
	return subject
}

// fetchApart halves a read that met an unreadable message, until it has that one alone.
func (s *JetStream) fetchApart(ctx context.Context, fresh Guard, subjects []string, found map[string]Message) error {
	if len(subjects) > 1 {
		half := len(subjects) / 2
		if err := s.fetch(ctx, fresh, subjects[:half], found); err != nil {
			return err
		}
		return s.fetch(ctx, fresh, subjects[half:], found)
	}
	subject := subjects[0]
	if strings.Contains(subject, "*") {
		return s.Scan(ctx, subject, 1, 0, func(m Message) error {
			found[m.Subject] = m
			return nil
		})
	}
	// The guard's subject was read too, and may be the one at fault.
	got, err := s.page(ctx, directGet{Last: []string{s.actual(subject)}})
	if errors.Is(err, errUnreadable) {
		found[subject] = Message{Subject: subject}
		if _, known := s.damaged.known.Load(subject); !s.bucket || known {
			return nil
		}
		s.damaged.known.Store(subject, true)
		return s.fetch(ctx, fresh, subjects, found)
	}
	for _, m := range got.msgs {
		found[m.Subject] = m
	}
	if err == nil && got.msgs != nil && got.reached < fresh.Seq {
		err = errStale
	}
	return s.failed("read", err)
}

// suspect notes the keys of writes that failed.
func (s *JetStream) suspect(writes []*write) {
	s.damaged.mu.Lock()
	defer s.damaged.mu.Unlock()
	for _, w := range writes {
		for _, m := range w.msgs {
			s.damaged.suspects = append(s.damaged.suspects, m.Subject)
		}
	}
}

// checkSuspects learns whether a damaged key made a write fail.
func (s *JetStream) checkSuspects(ctx context.Context) error {
	s.damaged.mu.Lock()
	defer s.damaged.mu.Unlock()
	if len(s.damaged.suspects) == 0 {
		return nil
	}
	_, err := s.Fetch(ctx, Guard{}, s.damaged.suspects...)
	if err == nil {
		s.damaged.suspects = nil
	}
	return err
}

// Past these, Dropped does not ask for a list of gaps, and Unreadable does not read a stream.
const mostGapsListed, mostBytesCounted = 50_000, 16 << 20

// Dropped returns how many bytes the stream's leader has cut from its files since it
// started, because they were damaged or written in part. NATS tells that only together
// with all the gaps in a stream, so it is 0 for a stream that has very many.
func (s *JetStream) Dropped(ctx context.Context) (uint64, error) {
	info, err := s.info(ctx, false)
	if err == nil && info.NumDeleted <= mostGapsListed {
		info, err = s.info(ctx, true)
	}
	return info.Lost.Bytes, err
}

// Unreadable counts the messages that the broker has and passes over. It is 0 for a
// large stream, and if messages are removed meanwhile.
func (s *JetStream) Unreadable(ctx context.Context) (uint64, error) {
	before, err := s.State(ctx)
	if err != nil || !s.single || before.Msgs == 0 || before.Bytes > mostBytesCounted {
		return 0, err
	}
	var read uint64
	err = s.Scan(ctx, ">", before.FirstSeq, before.LastSeq, func(Message) error {
		read++
		return nil
	})
	if err != nil {
		return 0, err
	}
	after, err := s.State(ctx)
	if err != nil || after.Msgs-before.Msgs != after.LastSeq-before.LastSeq {
		return 0, err
	}
	return before.Msgs - min(read, before.Msgs), nil
}
