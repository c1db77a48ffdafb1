package coordinator

import (
	"context"

	"github.com/turnfold/turnfold/processor/internal/storage/store"
)

// reportDropped says what the broker cut from its files when it started. The marks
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
		if bytes > 0 && bytes != c.dropped[s.name] {
			c.env.Metrics.Losses.WithLabelValues(s.name).Inc()
			c.env.Log.Error().Str("stream", s.name).Uint64("bytes", bytes).
				Msg("data is lost: the broker dropped a damaged or half-written part of a file; " + s.advice)
		}
		c.dropped[s.name] = bytes
	}
	return nil
}
