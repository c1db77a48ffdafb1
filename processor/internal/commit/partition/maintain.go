package partition

import (
	"context"
	"time"

	"github.com/turnfold/turnfold/processor/internal/storage/store"
	"github.com/turnfold/turnfold/processor/internal/storage/users"
)

const (
	// snapshotAge is how far snapshots lag, and so how much a successor refolds.
	snapshotAge = 10 * time.Second
	// A round of snapshots is large enough to be worth a batch, and keeps commands
	// waiting only briefly.
	smallestRound, largestRound = 48, 500
	// periodicEvery is how often Maintain looks at anything but snapshots.
	periodicEvery = 100 * time.Millisecond
	// armAhead is how near a timer may come before it must be with the broker.
	// Later ones go with the next snapshot, since a successor would arm them again.
	armAhead = 3 * snapshotAge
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
	// Each unsaved user falls due once per snapshotAge, so they are saved at an even
	// pace and not in a wave.
	unsaved, waited := p.cache.unsaved.Len(), min(now.Sub(p.wroteCheckpoint), snapshotAge)
	due := int(time.Duration(unsaved) * waited / snapshotAge)
	if unsaved == 0 && p.sessions.Mark().Next.Commit == p.folded {
		p.wroteCheckpoint = now
	} else if due >= smallestRound || waited == snapshotAge {
		if err := p.snapshot(ctx, min(due, largestRound)); err != nil {
			return err
		}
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

// snapshot saves a round of the users who have been unsaved longest, and moves
// the checkpoint. All events of the folded commits must be published.
func (p *Partition) snapshot(ctx context.Context, round int) error {
	// Past the checkpoint, a successor no longer derives these from the journal.
	if err := p.armTimers(ctx); err != nil {
		return err
	}
	var msgs []store.Message
	for range round {
		s := p.cache.oldestUnsaved()
		if s == nil {
			break
		}
		var err error
		msgs, err = p.addSnapshot(ctx, msgs, s)
		if err != nil {
			return err
		}
	}
	return p.checkpoint(ctx, msgs)
}

// addSnapshot adds a user's snapshot to those for the next checkpoint, first storing them if they are enough.
func (p *Partition) addSnapshot(ctx context.Context, msgs []store.Message, s *cached) ([]store.Message, error) {
	// Pieces that still hold forgotten or expired text are written again without it.
	if err := p.buckets.Attach(ctx, p.sessions.Fresh(), s.User, s.State.Transcript().Unscrubbed()); err != nil {
		return nil, err
	}
	if s.State == nil {
		return msgs, p.checkDamage(ctx, s)
	}
	var own []store.Message
	var err error
	if panicked := users.Safely(func() { own, err = p.buckets.SnapshotMessages(s.User) }); panicked != nil {
		p.quarantine(s, panicked)
		return msgs, nil
	}
	if err != nil {
		return nil, err
	}
	both := append(msgs, own...)
	if len(msgs) > 0 && store.BatchLen(both) < len(both) {
		if err := p.checkpoint(ctx, msgs); err != nil {
			return nil, err
		}
		both = own
	}
	p.cache.markSaved(s)
	return both, nil
}

// checkpoint stores snapshots with the first commit that a successor must refold.
func (p *Partition) checkpoint(ctx context.Context, snapshots []store.Message) error {
	if err := p.saveSecrets(ctx); err != nil {
		return err
	}
	next := p.folded
	if oldest := p.cache.oldestUnsaved(); oldest != nil {
		next = oldest.firstUnsaved
	}
	p.wroteCheckpoint = p.Now()
	return p.sessions.Advance(ctx, store.Progress{Next: store.Position{Commit: next}, Tip: p.tip, Timer: p.written.Timer}, snapshots...)
}
