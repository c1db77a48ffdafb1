package partition

import (
	"context"
	"time"

	"github.com/turnfold/turnfold/processor/internal/storage/store"
	"github.com/turnfold/turnfold/processor/internal/storage/users"
)

const (
	// Snapshots lag by between these, and a successor refolds that much of the journal.
	shortestLag, longestLag = 10 * time.Second, time.Minute
	// The lag grows to keep snapshots to this many bytes a second. The first smallSnapshot bytes
	// of each do not count, since small ones cost less than a longer tail would.
	snapshotRate, smallSnapshot = 512 << 10, 4 << 10
	// A round of snapshots is large enough to be worth a batch, and keeps commands waiting only briefly.
	smallestRound, largestRound = 48, 500
	roundBytes                  = 512 << 10
)

// snapshotDue saves a round if one is due. Each unsaved user falls due once per lag, so they
// are saved at an even pace and not in a wave.
func (p *Partition) snapshotDue(ctx context.Context, now time.Time) error {
	unsaved := p.cache.unsaved.Len()
	if unsaved == 0 && p.sessions.Mark().Next.Commit == p.folded {
		p.wroteCheckpoint = now
		return nil
	}
	lag := min(max(time.Duration(unsaved*(p.snapshotBytes-smallSnapshot)/snapshotRate)*time.Second, shortestLag), longestLag)
	waited := min(now.Sub(p.wroteCheckpoint), lag)
	due := int(time.Duration(unsaved) * waited / lag)
	if due < smallestRound && due*p.snapshotBytes < roundBytes && waited < lag {
		return nil
	}
	return p.snapshot(ctx, min(due, largestRound))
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
	size := 0
	for _, m := range own {
		size += len(m.Data)
	}
	p.snapshotBytes += (size - p.snapshotBytes) / smallestRound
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
