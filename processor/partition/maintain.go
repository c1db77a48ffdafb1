package partition

import (
	"context"
	"time"

	"github.com/turnfold/turnfold/processor/store"
	"github.com/turnfold/turnfold/processor/users"
)

const (
	// snapshotAge is how far snapshots lag, and so how much a successor refolds.
	snapshotAge = 10 * time.Second
	// snapshotUsers bounds how long one round of snapshots keeps commands waiting.
	snapshotUsers = 200
	// armAhead is how near a timer may come before it must be with the broker.
	// Later ones go with the next snapshot, since a successor would arm them again.
	armAhead = 3 * snapshotAge
	// The output is not trimmed past a cursor, so even an idle one must move.
	cursorBehindAge, cursorIdleAge = time.Second, 10 * time.Second
	journalIdleAge                 = time.Hour
)

// Maintain does one short round of the work that may lag behind commits, and
// reports whether more is due. Call it after each Process and a few times a second.
func (p *Partition) Maintain(ctx context.Context) (more bool, err error) {
	now := p.Now()
	if now.Sub(p.tidied) >= tidyEvery {
		p.tidied = now
		if err := p.tidy(ctx, now); err != nil {
			return false, err
		}
	}
	if p.snapshotDue(now) {
		// Taking users early makes the rounds fewer and fuller.
		if err := p.snapshot(ctx, now.Add(-snapshotAge/2)); err != nil {
			return false, err
		}
	}
	return p.snapshotDue(now), p.relieve(ctx)
}

// tidyEvery is how often Maintain looks at anything but snapshots.
const tidyEvery = 100 * time.Millisecond

func (p *Partition) tidy(ctx context.Context, now time.Time) error {
	p.Metrics.Held.WithLabelValues(p.label).Set(float64(len(p.holds.byUser)))
	p.Metrics.CacheBytes.WithLabelValues(p.label).Set(float64(p.cache.bytes))
	if err := p.retryHolds(ctx); err != nil {
		return err
	}
	if err := p.saveSecrets(ctx); err != nil {
		return err
	}
	if p.unarmed.DueBefore(now.Add(armAhead)) {
		if err := p.unarmed.Arm(ctx, p.Streams.Timers, p.subjects); err != nil {
			return err
		}
	}
	retention := p.Settings.Retention
	if now.Sub(p.wroteJournal) >= TrimEvery(retention.Journal(), journalIdleAge) {
		if err := p.appendJournal(ctx, nil); err != nil {
			return err
		}
		p.folded = p.head
	}
	age := now.Sub(p.wroteCursor)
	if age >= TrimEvery(retention.Events(), cursorIdleAge) || age >= cursorBehindAge && p.cursor.Mark().Next != p.published {
		return p.saveCursor(ctx)
	}
	return nil
}

// TrimEvery is how often to do something that a retention period depends on: a small
// part of the period, between a second and longest.
func TrimEvery(retention, longest time.Duration) time.Duration {
	return min(max(retention/8, time.Second), longest)
}

func (p *Partition) snapshotDue(now time.Time) bool {
	if oldest := p.cache.oldestUnsaved(); oldest != nil {
		return now.Sub(oldest.unsavedSince) >= snapshotAge
	}
	return p.sessions.Mark().Next.Commit < p.folded && now.Sub(p.wroteCheckpoint) >= snapshotAge
}

// relieve brings the cache back within its budget.
func (p *Partition) relieve(ctx context.Context) error {
	if p.cache.bytes <= p.CacheBytes {
		return nil
	}
	for p.cache.unsavedBytes > p.CacheBytes {
		if err := p.snapshot(ctx, p.Now()); err != nil {
			return err
		}
	}
	if err := p.saveSecrets(ctx); err != nil {
		return err
	}
	p.cache.shrink(p.CacheBytes)
	return nil
}

// Release saves every user, so that the next owner has nothing to refold.
func (p *Partition) Release(ctx context.Context) error {
	for {
		if err := p.snapshot(ctx, p.Now()); err != nil {
			return err
		}
		if p.cache.oldestUnsaved() == nil {
			return p.saveCursor(ctx)
		}
	}
}

// snapshot saves one round of the users who have been unsaved since before a time,
// and moves the checkpoint. All events of the folded commits must be published.
func (p *Partition) snapshot(ctx context.Context, before time.Time) error {
	// Past the checkpoint, a successor no longer derives these from the journal.
	if err := p.unarmed.Arm(ctx, p.Streams.Timers, p.subjects); err != nil {
		return err
	}
	var msgs []store.Message
	for range snapshotUsers {
		s := p.cache.oldestUnsaved()
		if s == nil || s.unsavedSince.After(before) {
			break
		}
		var err error
		if msgs, err = p.addSnapshot(ctx, msgs, s); err != nil {
			return err
		}
	}
	return p.checkpoint(ctx, msgs)
}

// addSnapshot adds a user's snapshot to those for the next checkpoint, first storing them if they are enough.
func (p *Partition) addSnapshot(ctx context.Context, msgs []store.Message, s *slot) ([]store.Message, error) {
	var own []store.Message
	var err error
	if panicked := users.Safely(func() { own, err = p.buckets.SnapshotMessages(s.User) }); panicked != nil {
		p.setAside(s, panicked)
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
	return p.sessions.Advance(ctx, store.Position{Commit: next}, snapshots...)
}
