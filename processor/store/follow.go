package store

import (
	"context"
	"time"

	"github.com/nats-io/nats.go/jetstream"
)

const (
	followBuffer    = 4 << 20
	followHeartbeat = time.Second
)

// Follow delivers the messages on filter in order, from sequence from, as they are
// stored, each with the number still behind it. It returns when ctx ends, deliver
// fails, or the broker cannot resume the delivery.
func (s *JetStream) Follow(ctx context.Context, filter string, from uint64, deliver func(m Message, behind uint64) error) error {
	opening, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	consumer, err := s.stream.OrderedConsumer(opening, jetstream.OrderedConsumerConfig{
		FilterSubjects:    []string{filter},
		DeliverPolicy:     jetstream.DeliverByStartSequencePolicy,
		OptStartSeq:       max(from, 1),
		InactiveThreshold: 30 * time.Second,
		MaxResetAttempts:  1,
	})
	if err != nil {
		return s.failed("follow", err)
	}
	msgs, err := consumer.Messages(jetstream.PullMaxBytes(followBuffer), jetstream.PullHeartbeat(followHeartbeat))
	if err != nil {
		return s.failed("follow", err)
	}
	defer msgs.Stop()
	defer context.AfterFunc(ctx, msgs.Stop)()
	for {
		m, err := msgs.Next()
		if err != nil {
			return s.failed("follow", err)
		}
		meta, err := m.Metadata()
		if err != nil {
			return s.failed("follow", err)
		}
		if err := deliver(Message{m.Subject(), m.Headers(), m.Data(), meta.Sequence.Stream, meta.Timestamp}, meta.NumPending); err != nil {
			return err
		}
	}
}
