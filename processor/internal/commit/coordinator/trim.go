package coordinator

import (
	"context"
	"errors"
	"math"
	"time"

	"github.com/turnfold/turnfold/processor/internal/commit/partition"
	"github.com/turnfold/turnfold/processor/internal/storage/store"
)

// trim applies retention to the events and the journal until ctx ends. The owner of
// partition 0 does it for all, since dropping a stream's start is far cheaper than
// purging by subject.
func (c *Coordinator) trim(ctx context.Context) {
	all := c.holder.Names.AnyPartition()
	for {
		retention := c.env.History.Current().Settings.Retention
		select {
		case <-ctx.Done():
			return
		case <-time.After(partition.TrimEvery(min(retention.Events(), retention.Journal()), 10*time.Second)):
		}
		retention = c.env.History.Current().Settings.Retention
		if c.Roster().Owner(0) != c.holder.Instance {
			continue
		}
		err := errors.Join(
			c.trimStream(ctx, c.streams.Events, retention.Events(), c.streams.Events, all.Cursor, func(m store.Mark) uint64 { return m.Since }),
			c.trimStream(ctx, c.streams.Journal, retention.Journal(), c.streams.Sessions, all.Checkpoint, func(m store.Mark) uint64 { return m.Next.Commit }),
		)
		if err != nil && ctx.Err() == nil {
			c.env.Log.Warn().Err(err).Msg("could not apply retention; will try again")
		}
	}
}

// trimStream drops what is older than keep, short of what any partition's mark still needs.
func (c *Coordinator) trimStream(ctx context.Context, stream *store.JetStream, keep time.Duration, marked store.Stream, marks string, needs func(store.Mark) uint64) error {
	state, err := stream.State(ctx)
	cutoff := time.Now().Add(-keep)
	if err != nil || !state.FirstTime.Before(cutoff) {
		return err
	}
	found, err := marked.Fetch(ctx, store.Guard{}, marks) // a stale mark only keeps more
	if err != nil || len(found) < c.env.Settings.Processor.Partitions {
		return err
	}
	before, err := stream.SeqAt(ctx, cutoff)
	if err != nil {
		return err
	}
	if before == 0 {
		before = math.MaxUint64
	}
	for _, m := range found {
		mark, err := store.ReadMark(m)
		if err != nil {
			return err
		}
		before = min(before, needs(mark))
	}
	if before <= state.FirstSeq {
		return nil
	}
	return stream.Purge(ctx, "", before)
}
