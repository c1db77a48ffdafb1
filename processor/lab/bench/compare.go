package bench

import (
	"context"
	"fmt"
	"math"
	"time"

	"github.com/turnfold/turnfold/policies/settings"
)

const (
	// textbookTurns keeps each of the textbook loop's runs to a few seconds.
	textbookTurns = 20_000
	quietRate     = 200
)

var textbookPartitions = []int{1, 4, 16, 64}

func limited(turns workload, n int) workload {
	return func(yield func(turn) bool) {
		left := n
		turns(func(t turn) bool { left--; return left >= 0 && yield(t) })
	}
}

func (b *run) partitioned(partitions int) *settings.Settings {
	s := b.settings()
	s.Processor.Partitions = partitions
	return s
}

func (b *run) compareDrain(ctx context.Context) (err error) {
	if b.bestPartitions != 0 {
		return nil
	}
	config, turns, measure := b.settings(), workload(b.chats().turns), fmt.Sprintf("backlog, %d users", b.Users)
	if b.Transcripts != nil {
		file, err := readTranscripts(b.Transcripts)
		if err != nil {
			return err
		}
		file.allow(config)
		turns, measure = file.turns, "backlog, from the file"
	}
	b.turnfold, err = b.drain(ctx, config, turnfold, turns)
	if err != nil {
		return err
	}
	for _, partitions := range textbookPartitions {
		result, err := b.drain(ctx, b.partitioned(partitions), textbook(b.turnfold.sizes), limited(turns, textbookTurns))
		if err != nil {
			return err
		}
		if result.perSecond > b.textbook.perSecond {
			b.textbook, b.bestPartitions = result, partitions
		}
	}
	best, err := b.drain(ctx, b.settings(), ceiling(b.turnfold.sizes), turns)
	if err != nil {
		return err
	}
	b.figure(measure, fmt.Sprintf("%s, %d partitions", systemTextbook, b.bestPartitions), b.textbook.perSecond, turnsPerSecond)
	b.compared(measure, systemCeiling, best.perSecond, turnsPerSecond, systemTextbook, b.textbook.perSecond)
	b.compared(measure, systemTurnfold, b.turnfold.perSecond, turnsPerSecond, systemTextbook, b.textbook.perSecond)
	return nil
}

// live runs a system on a fresh rig.
func (b *run) live(ctx context.Context, config *settings.Settings, start system, use func(*rig) error) error {
	return b.withRig(ctx, config, func(r *rig) error {
		return r.running(ctx, start, func() error { return use(r) })
	})
}

// compareSustained holds Turnfold, with its clients' work, against the textbook loop's backlog rate.
func (b *run) compareSustained(ctx context.Context) error {
	if err := b.compareDrain(ctx); err != nil || b.peak != 0 {
		return err
	}
	return b.live(ctx, b.settings(), turnfold, func(r *rig) (err error) {
		b.peak, err = r.converse(ctx, b.Users, b.exchanges())
		if err == nil {
			b.compared("sustained, with a worker", systemTurnfold, b.peak, turnsPerSecond, systemTextbook, b.textbook.perSecond)
		}
		return err
	})
}

func (b *run) compareLatency(ctx context.Context) error {
	base, err := b.textbookLatency(ctx)
	if err != nil {
		return err
	}
	measured, err := b.latency(ctx, b.settings(), turnfold, quietRate, b.Duration)
	if err != nil {
		return err
	}
	quiet := measured.all()
	for _, percentile := range []int{50, 99} {
		measure := fmt.Sprintf("publish to window at %d/s, p%d", quietRate, percentile)
		b.figure(measure, systemTextbook, base.milliseconds(percentile), "ms")
		b.compared(measure, systemTurnfold, quiet.milliseconds(percentile), "ms", systemTextbook, base.milliseconds(percentile))
	}
	return nil
}

func (b *run) textbookLatency(ctx context.Context) (latencies, error) {
	err := b.compareDrain(ctx)
	if err == nil && b.quiet == nil {
		var measured paced
		measured, err = b.latency(ctx, b.partitioned(b.bestPartitions), textbook(b.turnfold.sizes), quietRate, b.Duration)
		b.quiet = measured.all()
	}
	return b.quiet, err
}

// measureSteady holds half of the sustained rate for long enough to meet snapshots, closes and collections.
func (b *run) measureSteady(ctx context.Context) error {
	const longer = 20
	if err := b.compareSustained(ctx); err != nil {
		return err
	}
	busy, err := b.latency(ctx, b.settings(), turnfold, b.peak/2, longer*b.Duration)
	if err == nil {
		measure := fmt.Sprintf("publish to window at %.0f/s", b.peak/2)
		b.percentiles(measure, busy.all())
		b.figure(measure+", p99 of the worst second", systemTurnfold, busy.worstSecond(), "ms")
	}
	return err
}

// measureOverload publishes as fast as Turnfold allows, and times how long the queue outlasts that.
func (b *run) measureOverload(ctx context.Context) error {
	return b.live(ctx, b.settings(), turnfold, func(r *rig) error {
		begun, done := time.Now(), after(2*b.Duration)
		n, err := r.push(ctx, func(yield func(turn) bool) {
			endless(0, b.Users)(func(t turn) bool { return !done() && yield(t) })
		})
		ended := time.Now()
		if err == nil {
			err = r.awaitWindows(ctx)
		}
		if err == nil {
			b.figure("overload, turns taken", systemTurnfold, float64(n)/time.Since(begun).Seconds(), turnsPerSecond)
			b.figure("overload, from its end to the last window", systemTurnfold, time.Since(ended).Seconds(), "s")
		}
		return err
	})
}

func (b *run) percentiles(measure string, l latencies) {
	b.figure(measure+", p50", systemTurnfold, l.milliseconds(50), "ms")
	b.figure(measure+", p99", systemTurnfold, l.milliseconds(99), "ms")
}

// endless is the conversation of users who have had their first exchange.
func endless(firstUser, users int) workload {
	return chats{firstUser: firstUser, users: users, first: 1, last: math.MaxInt32 / users}.turns
}

func (b *run) latency(ctx context.Context, config *settings.Settings, start system, perSecond float64, duration time.Duration) (measured paced, err error) {
	// Few enough users that each comes round again during the measurement.
	users := min(b.Users, int(perSecond)+1)
	err = b.live(ctx, config, start, func(r *rig) error {
		if _, err := r.rate(ctx, chats{users: users, last: 1}.turns); err != nil {
			return err
		}
		measured, err = r.pace(ctx, endless(0, users), perSecond, after(duration))
		return err
	})
	return measured, err
}
