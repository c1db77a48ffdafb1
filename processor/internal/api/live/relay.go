// Package live follows the answers that are still being written.
//
// The [Relay] works at the owner of a user's partition, which alone has the real values
// and knows whether a window still awaits an answer. It turns workers' chunks into deltas,
// and keeps a numbered log of the progress of each turn that is answered over HTTP.
// Any instance reads such a log with [Relay.Follow], which asks the owner for the updates
// after a number and waits for them. A log that was lost is rebuilt from the history.
package live

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/rs/zerolog"

	"github.com/turnfold/turnfold/events"
	"github.com/turnfold/turnfold/policies/identity"
	"github.com/turnfold/turnfold/processor/internal/commit/partition"
	"github.com/turnfold/turnfold/processor/internal/query"
	"github.com/turnfold/turnfold/processor/internal/query/replay"
	"github.com/turnfold/turnfold/state"
)

const (
	// memoryBytes bounds an instance's ended logs, and again the text of its drafts.
	memoryBytes = 64 << 20
	sweepEvery  = 10 * time.Second
)

// Relay is one instance's part in streaming. It is the partitions' [partition.Observer].
type Relay struct {
	conn       *nats.Conn
	namespace  events.Namespace
	instance   string
	partitions query.Instance
	verifier   partition.Verifier
	queries    *query.Service
	// log is sampled, since a faulty worker repeats its fault with every chunk.
	log    zerolog.Logger
	shards []shard
}

// NewRelay prepares a relay for the instance that queries serves. It must observe the
// partitions before any of them runs.
func NewRelay(conn *nats.Conn, queries *query.Service) *Relay {
	env, count := queries.Env, queries.Env.Settings.Processor.Partitions
	r := &Relay{
		conn: conn, namespace: env.Settings.Namespace, instance: queries.Name, partitions: queries.Instance, verifier: env.Verifier, queries: queries,
		log: env.Log.Sample(&zerolog.BurstSampler{Burst: 1, Period: time.Minute}), shards: make([]shard, count),
	}
	for i := range r.shards {
		r.shards[i].budget = max(memoryBytes/count, 2*events.MaxCommandBytes)
		r.shards[i].reset(false)
	}
	return r
}

// Start listens to workers and to other instances, until ctx ends and the connection is closed.
func (r *Relay) Start(ctx context.Context) error {
	if _, err := r.conn.Subscribe(r.namespace.Chunks(""), r.onChunk); err != nil {
		return fmt.Errorf("cannot listen for workers' chunks: %w", err)
	}
	if _, err := r.conn.Subscribe(r.subject(r.instance), func(m *nats.Msg) { go r.serve(ctx, m) }); err != nil {
		return fmt.Errorf("cannot listen to the other instances: %w", err)
	}
	go func() {
		for ticks := time.Tick(sweepEvery); ; {
			select {
			case <-ctx.Done():
				return
			case now := <-ticks:
				for i := range r.shards {
					r.shards[i].sweep(now)
				}
			}
		}
	}()
	return r.conn.Flush()
}

func (r *Relay) partitionOf(userID string) int { return replay.PartitionOf(userID, len(r.shards)) }

func (r *Relay) shardOf(userID string) *shard { return &r.shards[r.partitionOf(userID)] }

// read is [partition.Runner.Read] on the user's partition.
func (r *Relay) read(ctx context.Context, userID string, read func(*state.User, *state.Rules)) error {
	runner := r.partitions.Runner(r.partitionOf(userID))
	if runner == nil {
		return partition.ErrNotRunning
	}
	return runner.Read(ctx, userID, read)
}

// sender returns the holder of a message's token, or nil if it has no good one.
func (r *Relay) sender(m *nats.Msg) *identity.Principal {
	for name, values := range m.Header {
		if strings.EqualFold(name, events.AuthorizationHeader) && len(values) > 0 {
			_, token, _ := strings.Cut(values[0], " ")
			principal, _ := r.verifier.Verify(token, time.Now())
			return principal
		}
	}
	return nil
}
