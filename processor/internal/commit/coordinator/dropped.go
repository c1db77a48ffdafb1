package coordinator

import (
	"context"

	"github.com/turnfold/turnfold/processor/internal/commit/journal"
	"github.com/turnfold/turnfold/processor/internal/storage/store"
)

// reportDropped says what the broker cut from its files when it started, or cannot read. The marks
// show most of what that costs; this is the only word of the rest.
func (c *Coordinator) reportDropped(ctx context.Context) error {
	all := c.streams
	for _, s := range []struct {
		stream       *store.JetStream
		name, advice string
	}{
		{all.Inbox, "inbox", "commands that waited there must be sent again"},
		{all.Events, "output", "events that no consumer had taken are gone; `turnfold replay` shows them"},
		{all.Journal, "journal", "`turnfold replay --verify` shows whose past is incomplete"},
		{all.Timers, "timers", "`turnfold replay --rebuild` sets them again"},
		{all.Sessions, "sessions", "`turnfold replay --rebuild` makes the snapshots again"},
		{all.Secrets, "secrets", "users without a key are quarantined; repeat recent erasures"},
		{all.Meta, "meta", "a replay may lack the settings of its time"},
	} {
		bytes, err := s.stream.Dropped(ctx)
		if err != nil {
			return err
		}
		unreadable, err := c.missing(ctx, s.stream)
		if err != nil {
			return err
		}
		if lost := bytes + unreadable; lost > 0 && lost != c.dropped[s.name] {
			c.env.Metrics.Losses.WithLabelValues(s.name).Inc()
			c.env.Log.Error().Str("stream", s.name).Uint64("droppedBytes", bytes).Uint64("missingMessages", unreadable).
				Msg("data is lost: a part of the broker's files is damaged or was written only in part; " + s.advice)
		}
		c.dropped[s.name] = bytes + unreadable
	}
	return nil
}

// missing counts the messages of the inbox or the timers that nothing else would ever miss.
func (c *Coordinator) missing(ctx context.Context, stream *store.JetStream) (uint64, error) {
	if stream != c.streams.Inbox && stream != c.streams.Timers {
		return 0, nil
	}
	unreadable, err := stream.Unreadable(ctx)
	if err != nil || stream == c.streams.Timers {
		return unreadable, err
	}
	// Only what some partition has taken is purged. The tips are read last, since they only grow.
	inbox, err := stream.State(ctx)
	if err != nil {
		return 0, err
	}
	var taken uint64
	for index := range c.env.Settings.Processor.Partitions {
		tip, err := store.Latest(ctx, c.streams.Journal, c.holder.Names.Partition(index).Journal)
		if err != nil {
			return 0, err
		}
		commit, _ := journal.Read(tip) // its claim reports that
		if commit.Version == 0 && inbox.FirstSeq > 1 {
			return unreadable, nil
		}
		taken = max(taken, commit.Inbox)
	}
	return unreadable + max(inbox.FirstSeq, taken+1) - (taken + 1), nil
}

// reportAfterRestarts calls reportDropped once for each time that the broker may have started.
func (c *Coordinator) reportAfterRestarts(ctx context.Context) {
	if connects := c.streams.Inbox.Reconnects() + 1; connects != c.reported && c.reportDropped(ctx) == nil {
		c.reported = connects
	}
}
