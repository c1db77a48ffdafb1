package ops

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/turnfold/turnfold/events"
	"github.com/turnfold/turnfold/events/client"
	"github.com/turnfold/turnfold/processor/internal/query/replay"
	"github.com/turnfold/turnfold/state"
)

const (
	// The broker must confirm what was published after this many events or bytes.
	unconfirmedEvents, unconfirmedBytes = 256, 4 << 20
	confirmTimeout                      = 10 * time.Second
)

// ReplayPrefix starts the subjects of a published replay, in place of the namespace.
// It lies within the namespace and outside its output, whatever the name, so no
// worker or tool runner of this or another namespace takes the events for new ones.
func ReplayPrefix(namespace events.Namespace, name string) events.Namespace {
	return events.Namespace(namespace.String() + ".replay." + events.Escape(name))
}

// republish sends events to plain subscribers, and waits for each to be stored if a stream takes them.
func (s *Service) republish(ctx context.Context, r ReplayRequest, progress replay.Progress) (tally replay.Tally, err error) {
	if len(r.Publish) > events.MaxIDBytes {
		return tally, fmt.Errorf("the name to publish under is longer than %d bytes", events.MaxIDBytes)
	}
	conn, prefix := s.Server.Conn, ReplayPrefix(s.Env.Settings.Namespace, r.Publish)
	js, err := client.JetStream(conn, jetstream.WithPublishAsyncTimeout(confirmTimeout))
	if err != nil {
		return tally, err
	}
	defer js.CleanupPublisher()
	stream, err := js.StreamNameBySubject(ctx, prefix.OutFilter("", "", ""))
	if err != nil && !errors.Is(err, jetstream.ErrStreamNotFound) {
		return tally, err
	}

	var acks []jetstream.PubAckFuture
	var count, bytes int
	confirm := func() error {
		for _, ack := range acks {
			select {
			case <-ack.Ok():
			case err := <-ack.Err():
				return fmt.Errorf("stream %s did not store an event: %w", stream, err)
			}
		}
		acks, count, bytes = acks[:0], 0, 0
		return conn.FlushTimeout(confirmTimeout)
	}
	tally, err = s.Events(ctx, r.Selection, func(userID string, event state.Output) (err error) {
		if subject := prefix.Out(event.Type, event.Route, userID); stream == "" {
			err = conn.Publish(subject, event.JSON)
		} else {
			var ack jetstream.PubAckFuture
			ack, err = js.PublishAsync(subject, event.JSON)
			acks = append(acks, ack)
		}
		count, bytes = count+1, bytes+len(event.JSON)
		if err != nil || count < unconfirmedEvents && bytes < unconfirmedBytes {
			return err
		}
		return confirm()
	}, progress)
	if err != nil {
		return tally, err
	}
	return tally, confirm()
}
