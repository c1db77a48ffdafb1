package partition

import (
	"context"
	"slices"

	"github.com/turnfold/turnfold/processor/internal/storage/keyring"
	"github.com/turnfold/turnfold/processor/internal/storage/store"
	"github.com/turnfold/turnfold/processor/internal/storage/users"
)

// Restore stores users anew. For each, choose gets what the partition holds and
// returns nil to leave that alone, or the user whose state replaces it, which must
// reflect every commit so far. The user's timers are armed again, and one who was
// quarantined goes on.
func (p *Partition) Restore(ctx context.Context, refs []keyring.Ref, choose func(held *users.User) *users.User) error {
	if err := p.load(ctx, refs); err != nil {
		return err
	}
	var restored, resumed []*cached
	for _, ref := range refs {
		s := p.cache.users[ref]
		chosen := choose(s.User)
		if chosen == nil {
			continue
		}
		s.Replace(chosen.State)
		s.Progress = users.Progress{Commit: p.folded, Active: max(s.Active, chosen.Active)}
		p.schedule(s, p.Now())
		if s.State != nil {
			restored = append(restored, s)
		}
		if s.Secrets.Quarantine {
			resumed = append(resumed, s)
		}
	}
	replaced := p.sessions.LastWrite()
	if err := p.saveNow(ctx, restored); err != nil {
		return err
	}
	// Only now, so that a crash leaves the user stopped and not on the old snapshot.
	for _, s := range resumed {
		if s.State == nil && slices.Contains(restored, s) { // quarantined again while it was being saved
			continue
		}
		if err := p.removeOldPieces(ctx, s, replaced); err != nil {
			return err
		}
		s.Secrets.Quarantine, s.Damage = false, nil
		p.secretsChanged(s)
		p.log.Info().Stringer("userRef", s.Ref).Msg("user rebuilt and no longer quarantined")
	}
	for _, s := range restored {
		p.dropClosedOriginals(s)
	}
	return p.saveSecrets(ctx)
}

// removeOldPieces removes what is left of a damaged snapshot, whose pieces were unknown.
func (p *Partition) removeOldPieces(ctx context.Context, s *cached, replaced uint64) error {
	if s.State == nil {
		return p.Streams.Sessions.Purge(ctx, p.buckets.StateFilter(s.Ref), replaced+1)
	}
	return p.removeStrays(ctx, []keyring.Ref{s.Ref})
}

// removeStrays deletes the stored pieces of users that their roots do not name.
func (p *Partition) removeStrays(ctx context.Context, refs []keyring.Ref) error {
	strays, err := p.buckets.Strays(ctx, p.fresh(), refs)
	if err != nil {
		return err
	}
	return p.sessions.Advance(ctx, p.sessions.Mark().Progress, strays...)
}

// saveNow takes these users' snapshots out of turn.
func (p *Partition) saveNow(ctx context.Context, restored []*cached) error {
	if len(restored) == 0 {
		return nil
	}
	if err := p.armTimers(ctx); err != nil {
		return err
	}
	var msgs []store.Message
	for _, s := range restored {
		var err error
		msgs, err = p.addSnapshot(ctx, msgs, s)
		if err != nil {
			return err
		}
	}
	return p.checkpoint(ctx, msgs)
}
