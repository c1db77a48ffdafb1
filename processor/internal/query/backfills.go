package query

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/singleflight"

	"github.com/turnfold/turnfold/processor/internal/commit/partition"
	"github.com/turnfold/turnfold/processor/internal/query/replay"
)

// backfillPause is how often an instance looks for a partition of its own that still needs a backfill.
const backfillPause = time.Second

// backfills gives the users of a store of format 1 their transcripts, from the journal. Each owner
// does that once in the background, and a user who is read before then is taken out of turn.
type backfills struct {
	source replay.Source
	// running ends with the instance.
	running context.Context
	filling singleflight.Group
	// done says of each partition that it needs none. Until then, early holds its users who have had theirs.
	done  []atomic.Bool
	early []sync.Map
}

func (b *backfills) start(ctx context.Context, s *Service, working *sync.WaitGroup) {
	partitions := s.Env.Settings.Processor.Partitions
	b.source, b.done, b.early = s.Journal, make([]atomic.Bool, partitions), make([]sync.Map, partitions)
	b.running = ctx
	working.Go(func() {
		for left := partitions; left > 0; {
			select {
			case <-ctx.Done():
				return
			case <-time.After(backfillPause):
			}
			left = 0
			for index := range partitions {
				if runner := s.Instance.Runner(index); runner != nil {
					b.fillPartition(ctx, runner, index)
				}
				if !b.done[index].Load() {
					left++
				}
			}
		}
	})
}

func (b *backfills) fillPartition(ctx context.Context, runner *partition.Runner, index int) {
	needed, err := b.needed(ctx, index)
	if !needed || err != nil { // a broker that is away is reported elsewhere
		return
	}
	log := b.source.Env.Log.With().Int("partition", index).Logger()
	switch err := b.source.Backfill(ctx, index, runner, ""); {
	case err == nil:
		b.done[index].Store(true)
		b.early[index].Clear()
		log.Info().Msg("history filled in from the journal of the earlier release")
	case ctx.Err() == nil:
		log.Warn().Err(err).Msg("will try again to fill in history from the journal of the earlier release")
	}
}

func (b *backfills) needed(ctx context.Context, index int) (bool, error) {
	if b.done[index].Load() {
		return false, nil
	}
	needed, err := b.source.NeedsBackfill(ctx, index)
	if err == nil && !needed {
		b.done[index].Store(true)
	}
	return needed, err
}

// ensure returns once a user's transcript has all that the journal can give it.
func (b *backfills) ensure(ctx context.Context, runner *partition.Runner, index int, userID string) error {
	if _, filled := b.early[index].Load(userID); filled {
		return nil
	}
	needed, err := b.needed(ctx, index)
	if !needed || err != nil {
		return err
	}
	// A long journal may outlast the reader's patience, and the work must be done when they ask again.
	filled := b.filling.DoChan(userID, func() (any, error) {
		err := b.source.Backfill(b.running, index, runner, userID)
		if err == nil {
			b.early[index].Store(userID, true)
		}
		return nil, err
	})
	select {
	case result := <-filled:
		return result.Err
	case <-ctx.Done():
		return ctx.Err()
	}
}
