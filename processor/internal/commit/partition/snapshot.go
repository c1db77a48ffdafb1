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
	// sweepPatience is how long users who are due in the sweep wait for a round to fill.
	sweepPatience = time.Second
)

// snapshotDue saves a round if one is due. Each unsaved user falls due once per lag, so they
// are saved at an even pace and not in a wave.
func (p *Partition) snapshotDue(ctx context.Context, now time.Time) error {
	unsaved, sweep := p.cache.unsaved.Len(), &p.cache.sweep
	sweep.advance(now)
	if unsaved+p.cache.unswept.Len()+len(sweep.due) == 0 && p.sessions.Mark().Next.Commit == p.folded {
		p.wroteCheckpoint = now
		return nil
	}
	lag := min(max(time.Duration(unsaved*(p.snapshotBytes-smallSnapshot)/snapshotRate)*time.Second, shortestLag), longestLag)
	waited := min(now.Sub(p.wroteCheckpoint), lag)
	due := int((time.Duration(unsaved)*waited + lag - 1) / lag)
	all := due + len(sweep.due)
	if all < smallestRound && (all-1)*p.snapshotBytes < roundBytes && waited < lag && (len(sweep.due) == 0 || waited < sweepPatience) {
		return nil
	}
	round := sweep.take(largestRound)
	for place := p.cache.unsaved.Front(); place != nil && due > 0 && len(round) < largestRound; place, due = place.Next(), due-1 {
		round = append(round, place.Value.(*cached))
	}
	return p.snapshot(ctx, round)
}

// snapshot saves users and moves the checkpoint. All events of the folded commits must be published.
func (p *Partition) snapshot(ctx context.Context, round []*cached) error {
	// Past the checkpoint, a successor no longer derives these from the journal.
	if err := p.armTimers(ctx); err != nil {
		return err
	}
	var msgs []store.Message
	for _, s := range round {
		var err error
		msgs, err = p.addSnapshot(ctx, msgs, s)
		if err != nil {
			return err
		}
	}
	if err := p.checkpoint(ctx, msgs); err != nil {
		return err
	}
	for _, s := range round {
		if s.State != nil {
			s.Revision = p.sessions.LastWrite()
		}
	}
	return nil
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
	if oldest := p.cache.oldestUnsaved(1); oldest != nil {
		next = oldest[0].firstUnsaved
	}
	p.wroteCheckpoint = p.Now()
	return p.sessions.Advance(ctx, store.Progress{Next: store.Position{Commit: next}, Tip: p.tip, Timer: p.written.Timer}, snapshots...)
}
