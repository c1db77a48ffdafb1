package partition

import (
	"context"
	"time"
)

const (
	// periodicEvery is how often Maintain looks at anything but snapshots.
	periodicEvery = 100 * time.Millisecond
	// armAhead is how near a timer may come before it must be with the broker.
	// Later ones go with the next snapshot, since a successor would arm them again.
	armAhead = 30 * time.Second
	// The output is not trimmed past a cursor, so even an idle one must move.
	cursorBehindAge, cursorIdleAge = time.Second, 10 * time.Second
	journalIdleAge                 = time.Hour
)

// Maintain does one short round of the work that may lag behind commits. Call it
// after each Process and a few times a second.
func (p *Partition) Maintain(ctx context.Context) error {
	now := p.Now()
	p.config = p.History.Current()
	if now.Sub(p.didPeriodic) >= periodicEvery {
		p.didPeriodic = now
		if err := p.doPeriodic(ctx, now); err != nil {
			return err
		}
	}
	if err := p.snapshotDue(ctx, now); err != nil {
		return err
	}
	return p.evictOverBudget(ctx)
}

func (p *Partition) doPeriodic(ctx context.Context, now time.Time) error {
	p.Metrics.Held.WithLabelValues(p.label).Set(float64(len(p.holds.byUser)))
	p.Metrics.CacheBytes.WithLabelValues(p.label).Set(float64(p.cache.bytes))
	if err := p.retryHolds(ctx, now); err != nil {
		return err
	}
	if err := p.saveSecrets(ctx); err != nil {
		return err
	}
	if p.unarmed.DueBefore(now.Add(armAhead)) {
		if err := p.armTimers(ctx); err != nil {
			return err
		}
	}
	retention := p.config.Settings.Retention
	if now.Sub(p.wroteJournal) >= TrimEvery(retention.Journal(), journalIdleAge) {
		if err := p.appendJournal(ctx, nil); err != nil {
			return err
		}
		p.folded = p.tip
	}
	age := now.Sub(p.wroteCursor)
	if age >= TrimEvery(retention.Events(), cursorIdleAge) || age >= cursorBehindAge && p.cursor.Mark().Progress != p.progress() {
		return p.saveCursor(ctx)
	}
	return nil
}

// TrimEvery is how often to do something that a retention period depends on: a small
// part of the period, between a second and longest.
func TrimEvery(retention, longest time.Duration) time.Duration {
	return min(max(retention/8, time.Second), longest)
}

// Release saves every user, so that the next owner has nothing to refold.
func (p *Partition) Release(ctx context.Context) error {
	for {
		if err := p.snapshot(ctx, largestRound); err != nil {
			return err
		}
		if p.cache.oldestUnsaved() == nil {
			return p.saveCursor(ctx)
		}
	}
}
