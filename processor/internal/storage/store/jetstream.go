package store

import (
	"context"
	"errors"
	"fmt"
	"math"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"golang.org/x/sync/errgroup"
)

const (
	// requestTimeout is how long a write or a read may go unanswered, as it does
	// when a stream's leader dies with it.
	requestTimeout = 4 * time.Second
	// blockLoad is allowed for each key besides: to read or replace one that has not been
	// touched lately, the broker loads and decrypts a block of several megabytes.
	blockLoad = 30 * time.Millisecond
	// purgeTimeout is longer because a purge may rewrite many blocks.
	purgeTimeout = time.Minute
	// parallelDeletes lets a cluster agree on several deletions in one round.
	parallelDeletes = 16
)

// JetStream is a Stream on a NATS server.
type JetStream struct {
	// reads carries direct gets, which the broker answers before that connection's next request.
	conn, reads *nats.Conn
	stream      jetstream.Stream
	name        string
	// single says that there is one replica, and bucket that it is a key-value bucket.
	single, bucket bool

	damaged damagedKeys
	// full says that the last write met the stream's cap.
	full atomic.Bool

	// sending is held by the one caller who sends the waiting writes of all.
	sending chan struct{}
	mu      sync.Mutex
	waiting []*write
}

func newJetStream(conn *nats.Conn, stream jetstream.Stream) *JetStream {
	config := stream.CachedInfo().Config
	return &JetStream{conn: conn, reads: conn, bucket: strings.HasPrefix(config.Name, "KV_"), stream: stream, name: config.Name, single: config.Replicas == 1, sending: make(chan struct{}, 1)}
}

// Name returns the stream's name.
func (s *JetStream) Name() string { return s.name }

// Purge implements Stream.
func (s *JetStream) Purge(ctx context.Context, filter string, before uint64) error {
	if before <= 1 { // NATS takes 0 for "everything"
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, purgeTimeout)
	defer cancel()
	return s.failed("purge", s.stream.Purge(ctx, jetstream.WithPurgeSubject(filter), jetstream.WithPurgeSequence(before)))
}

// Delete implements Stream.
func (s *JetStream) Delete(ctx context.Context, seqs ...uint64) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(parallelDeletes)
	for _, seq := range seqs {
		group.Go(func() error {
			ctx, cancel := context.WithTimeout(ctx, purgeTimeout)
			defer cancel()
			err := s.stream.DeleteMsg(ctx, seq)
			if errors.Is(err, jetstream.ErrMsgDeleteUnsuccessful) {
				if _, missing := s.stream.GetMsg(ctx, seq); errors.Is(missing, jetstream.ErrMsgNotFound) {
					return nil
				}
			}
			return err
		})
	}
	return s.failed("delete from", group.Wait())
}

// End implements Stream.
func (s *JetStream) End(ctx context.Context) (uint64, error) {
	state, err := s.State(ctx)
	return state.LastSeq, err
}

// CountSubjects implements Stream.
func (s *JetStream) CountSubjects(ctx context.Context, fresh Guard, filter string) (uint64, error) {
	var info struct {
		Total uint64                `json:"total"`
		State jetstream.StreamState `json:"state"`
		Error *jetstream.APIError   `json:"error"`
	}
	// With an offset past the end, the answer has the number of subjects and not their names.
	body, _ := json.Marshal(map[string]any{"subjects_filter": filter, "offset": math.MaxInt32}) // cannot fail
	err := s.request(ctx, &nats.Msg{Subject: s.api("STREAM.INFO." + s.name), Data: body}, MaxBatch, &info)
	switch {
	case info.Error != nil:
		err = info.Error
	case err == nil && info.State.LastSeq < fresh.Seq:
		err = errStale
	}
	return info.Total, s.failed("inspect", err)
}

// State asks the stream's leader what the stream holds.
func (s *JetStream) State(ctx context.Context) (jetstream.StreamState, error) {
	info, err := s.info(ctx, false)
	return info.StreamState, err
}

type streamState struct {
	jetstream.StreamState `json:",inline"`
	Lost                  struct {
		Bytes uint64 `json:"bytes"`
	} `json:"lost"`
	maxBytes int64
}

// info stands in for jetstream.Stream.Info, which writes to a receiver that goroutines share here.
func (s *JetStream) info(ctx context.Context, details bool) (streamState, error) {
	var info struct {
		Config struct {
			MaxBytes int64 `json:"max_bytes"`
		} `json:"config"`
		State streamState         `json:"state"`
		Error *jetstream.APIError `json:"error"`
	}
	err := s.call(ctx, "STREAM.INFO.", map[string]bool{"deleted_details": details}, &info)
	if info.Error != nil {
		err = info.Error
	}
	info.State.maxBytes = info.Config.MaxBytes
	return info.State, s.failed("inspect", err)
}

// Reconnects counts how often the connection was made anew. The broker may have restarted each time.
func (s *JetStream) Reconnects() uint64 { return s.conn.Stats().Reconnects }

// call makes a request of the JetStream API about this stream.
func (s *JetStream) call(ctx context.Context, api string, request, answer any) error {
	body, err := json.Marshal(request)
	if err != nil {
		return err
	}
	return s.request(ctx, &nats.Msg{Subject: s.api(api + s.name), Data: body}, 0, answer)
}

// deadline bounds a request that touches so many messages.
func (s *JetStream) deadline(ctx context.Context, messages int) (context.Context, context.CancelFunc) {
	if !s.bucket {
		messages = 0
	}
	return context.WithTimeout(ctx, requestTimeout+time.Duration(messages)*blockLoad)
}

func (s *JetStream) request(ctx context.Context, m *nats.Msg, messages int, answer any) error {
	ctx, cancel := s.deadline(ctx, messages)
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
