package store

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

const (
	// followBytes bounds one pull, so no message of a followed stream may come near it.
	followBytes     = 4 << 20
	followHeartbeat = time.Second
	pullExpiry      = 30 * time.Second
	// controlMessages is room beside a page for heartbeats and its closing status.
	controlMessages = 64
)

// consumerLost are the descriptions of a status after which a new consumer can go on.
var consumerLost = []string{"Consumer Deleted", "Leadership Change", "Server Shutdown"}

// Follow delivers the messages on filter in order, from sequence from, as they are
// stored, each with the number still behind it. It returns when ctx ends, deliver
// fails, or the broker cannot resume the delivery.
//
// It pulls by hand because nats.go takes a stored message with no body and a Status
// header for the server's own, and never gets past it. Any user can publish one.
func (s *JetStream) Follow(ctx context.Context, filter string, from uint64, deliver func(m Message, behind uint64) error) error {
	f := follower{JetStream: s, next: max(from, 1), deliver: deliver}
	for {
		if err := f.consume(ctx, filter); err != nil {
			return err
		}
	}
}

type follower struct {
	*JetStream
	deliver func(m Message, behind uint64) error
	// next is a stream sequence; delivered counts for the current consumer.
	next, delivered uint64
}

// consume reads through one consumer, and returns nil if another must take its place.
func (f *follower) consume(ctx context.Context, filter string) error {
	opening, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	consumer, err := f.stream.CreateConsumer(opening, jetstream.ConsumerConfig{
		FilterSubject: filter, DeliverPolicy: jetstream.DeliverByStartSequencePolicy, OptStartSeq: f.next,
		AckPolicy: jetstream.AckNonePolicy, MemoryStorage: true, Replicas: 1, InactiveThreshold: pullExpiry,
	})
	if err != nil {
		return f.failed("follow", err)
	}
	target := f.name + "." + consumer.CachedInfo().Name
	defer func() { _ = f.conn.Publish(f.api("CONSUMER.DELETE."+target), nil) }()
	answers := make(chan *nats.Msg, pageMessages+controlMessages)
	sub, err := f.conn.ChanSubscribe(f.conn.NewInbox(), answers)
	if err != nil {
		return f.failed("follow", err)
	}
	defer func() { _ = sub.Unsubscribe() }()
	// A server's limits become those of each consumer.
	limits := consumer.CachedInfo().Config
	batch := atMost(pageMessages, limits.MaxRequestBatch)
	pull, err := json.Marshal(map[string]int64{
		"batch": int64(batch), "max_bytes": int64(atMost(followBytes, limits.MaxRequestMaxBytes)),
		"expires": int64(atMost(pullExpiry, limits.MaxRequestExpires)), "idle_heartbeat": int64(followHeartbeat),
	})
	if err != nil {
		return err
	}
	f.delivered = 0
	for {
		if err := f.conn.PublishRequest(f.api("CONSUMER.MSG.NEXT."+target), sub.Subject, pull); err != nil {
			return f.failed("follow", err)
		}
		if intact, err := f.receive(ctx, answers, batch); !intact || err != nil {
			return err
		}
	}
}

// atMost applies a limit, of which 0 is none.
func atMost[T int | time.Duration](value, limit T) T {
	if limit > 0 {
		return min(value, limit)
	}
	return value
}

// receive delivers the answer to one pull, and reports whether the consumer can go on.
func (f *follower) receive(ctx context.Context, answers <-chan *nats.Msg, batch int) (intact bool, err error) {
	check := time.NewTicker(2 * followHeartbeat)
	defer check.Stop()
	for left, heard := batch, false; left > 0; {
		var m *nats.Msg
		select {
		case <-ctx.Done():
			return false, ctx.Err()
		case <-check.C:
			if !heard && len(answers) == 0 {
				return false, nil
			}
			heard = false
			continue
		case m = <-answers:
			heard = true
		}
		if !strings.HasPrefix(m.Reply, "$JS.ACK.") {
			switch status, description := m.Header.Get("Status"), m.Header.Get("Description"); {
			case description == "Batch Completed": // of the pull before
			case status == "100" && number(m.Header, "Nats-Last-Consumer") == f.delivered:
			case status == "408", description == "Message Size Exceeds MaxBytes": // the pull expired or was full
				return true, nil
			case status == "100", status == "503", slices.Contains(consumerLost, description):
				return false, nil
			default:
				return false, f.failed("follow", fmt.Errorf("the broker answered a pull with %s %s", status, description))
			}
			continue
		}
		meta, err := m.Metadata()
		f.delivered++
		if err != nil || meta.Sequence.Consumer != f.delivered {
			return false, f.failed("follow", err)
		}
		if err := f.deliver(Message{m.Subject, m.Header, m.Data, meta.Sequence.Stream, meta.Timestamp}, meta.NumPending); err != nil {
			return false, err
		}
		f.next, left = meta.Sequence.Stream+1, left-1
	}
	return true, nil
}
