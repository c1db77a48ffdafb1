package store

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/nats-io/nuid"
)

const (
	// requestTimeout is how long a write or a read may go unanswered, as it does
	// when a stream's leader dies with it.
	requestTimeout = 4 * time.Second
	// purgeTimeout is longer because a purge may rewrite many blocks.
	purgeTimeout = time.Minute
	// singleReplicaBatch is where a batch's staging file starts to pay for itself.
	singleReplicaBatch = 10

	wrongLastSequenceInFlight jetstream.ErrorCode = 10164
)

// JetStream is a Stream on a NATS server.
type JetStream struct {
	conn   *nats.Conn
	stream jetstream.Stream
	name   string
	single bool
}

func newJetStream(conn *nats.Conn, stream jetstream.Stream) *JetStream {
	config := stream.CachedInfo().Config
	return &JetStream{conn: conn, stream: stream, name: config.Name, single: config.Replicas == 1}
}

// Name returns the stream's name.
func (s *JetStream) Name() string { return s.name }

// BatchFrom implements Stream. Replicas stage a batch in memory, at no extra cost.
func (s *JetStream) BatchFrom() int {
	if s.single {
		return singleReplicaBatch
	}
	return 2
}

// Append implements Stream. It adds its own headers to those of msgs.
func (s *JetStream) Append(ctx context.Context, guard Guard, msgs ...Message) (uint64, error) {
	var batchID []string
	if len(msgs) > 1 {
		batchID = []string{nuid.Next()}
	}
	var out nats.Msg
	shared := nats.Header{}
	for i, m := range msgs {
		out = nats.Msg{Subject: m.Subject, Header: m.Header, Data: m.Data}
		if out.Header == nil {
			clear(shared)
			out.Header = shared
		}
		if i == 0 && guard.Subject != "" {
			out.Header.Set(jetstream.ExpectedLastSubjSeqHeader, strconv.FormatUint(guard.Seq, 10))
			out.Header.Set(jetstream.ExpectedLastSubjSeqSubjHeader, guard.Subject)
		}
		if batchID != nil {
			out.Header["Nats-Batch-Id"] = batchID
			out.Header.Set("Nats-Batch-Sequence", strconv.Itoa(i+1))
		}
		if i < len(msgs)-1 {
			if err := s.conn.PublishMsg(&out); err != nil {
				return 0, s.failed("write to", err)
			}
		}
	}
	if batchID != nil {
		out.Header.Set("Nats-Batch-Commit", "1")
	}
	var ack struct {
		Seq   uint64              `json:"seq"`
		Error *jetstream.APIError `json:"error"`
	}
	if err := s.request(ctx, &out, &ack); err != nil {
		return 0, s.failed("write to", err)
	}
	switch {
	case ack.Error == nil:
		return ack.Seq, nil
	case ack.Error.ErrorCode == jetstream.JSErrCodeStreamWrongLastSequence, ack.Error.ErrorCode == wrongLastSequenceInFlight:
		return 0, s.failed("write to", ErrConflict)
	default:
		return 0, s.failed("write to", ack.Error)
	}
}

// Purge implements Stream.
func (s *JetStream) Purge(ctx context.Context, filter string, before uint64) error {
	if before <= 1 { // NATS takes 0 for "everything"
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, purgeTimeout)
	defer cancel()
	return s.failed("purge", s.stream.Purge(ctx, jetstream.WithPurgeSubject(filter), jetstream.WithPurgeSequence(before)))
}

// State asks the stream's leader what the stream holds.
func (s *JetStream) State(ctx context.Context) (jetstream.StreamState, error) {
	// jetstream.Stream.Info writes to its receiver, which goroutines share here.
	var info struct {
		State jetstream.StreamState `json:"state"`
		Error *jetstream.APIError   `json:"error"`
	}
	err := s.request(ctx, nats.NewMsg(jetstream.DefaultAPIPrefix+"STREAM.INFO."+s.name), &info)
	if info.Error != nil {
		err = info.Error
	}
	return info.State, s.failed("inspect", err)
}

func (s *JetStream) request(ctx context.Context, m *nats.Msg, answer any) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	reply, err := s.conn.RequestMsgWithContext(ctx, m)
	if err != nil {
		return err
	}
	return json.Unmarshal(reply.Data, answer)
}

func (s *JetStream) failed(action string, err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, context.DeadlineExceeded), errors.Is(err, nats.ErrNoResponders):
		return fmt.Errorf("cannot %s %s: the broker is away or the stream has no leader: %w", action, s.name, err)
	default:
		return fmt.Errorf("cannot %s %s: %w", action, s.name, err)
	}
}
