package health

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/rs/zerolog"

	"github.com/turnfold/turnfold/events/client"
	"github.com/turnfold/turnfold/processor/internal/metrics"
	"github.com/turnfold/turnfold/processor/internal/storage/store"
)

const (
	// nearlyFull and full are shares of a cap.
	nearlyFull, full = 0.8, 0.97
	measureEvery     = 15 * time.Second
)

func describeStreams(ctx context.Context, conn *nats.Conn, s *store.Streams) (all []*jetstream.StreamInfo, err error) {
	js, err := client.JetStream(conn)
	if err != nil {
		return nil, err
	}
	for _, own := range []*store.JetStream{s.Inbox, s.Events, s.Journal, s.Timers, s.Meta, s.Secrets, s.Sessions} {
		stream, err := js.Stream(ctx, own.Name())
		if err != nil {
			return nil, fmt.Errorf("%s: %w", own.Name(), err)
		}
		all = append(all, stream.CachedInfo())
	}
	return all, nil
}

// fill is the share of a stream's cap that is in use, or 0 if it has none.
func fill(info *jetstream.StreamInfo) float64 {
	if info.Config.MaxBytes <= 0 {
		return 0
	}
	return float64(info.State.Bytes) / float64(info.Config.MaxBytes)
}

// makeRoom says what to do about a stream that is nearly full.
func makeRoom(stream string) string {
	switch {
	case strings.HasSuffix(stream, "_IN"):
		return "At its cap, publishers are refused. Find out from `turnfold status` why commands wait, or raise processor.inboxMegabytes."
	case strings.HasSuffix(stream, "_OUT"):
		return "At its cap, commands wait. Lower retention.eventsHours, or raise processor.eventsMegabytes or the account's limits and restart."
	case strings.HasSuffix(stream, "_TIMERS"):
		return "At its cap, the oldest timers are dropped. Raise the account's limits and restart; if it was full, run `turnfold replay --rebuild` to set the timers again."
	}
	return "At its cap, commands wait. Shorten the retention, or raise the account's limits and restart."
}

// WatchStreams keeps the metric of the streams' fill current, and logs each that becomes nearly full, until ctx ends.
func WatchStreams(ctx context.Context, conn *nats.Conn, streams *store.Streams, m *metrics.Health, log zerolog.Logger) {
	ticker := time.NewTicker(measureEvery)
	defer ticker.Stop()
	for reported := map[string]bool{}; ; {
		all, _ := describeStreams(ctx, conn, streams) // the broker's absence is reported elsewhere
		for _, info := range all {
			name, share := info.Config.Name, fill(info)
			m.StreamFill.WithLabelValues(name).Set(share)
			if share >= nearlyFull && !reported[name] {
				log.Warn().Str("stream", name).Msg("a stream is nearly full. " + makeRoom(name))
			}
			reported[name] = share >= nearlyFull
		}
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
	}
}
