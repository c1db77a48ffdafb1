package partition

import (
	"context"
	"time"

	"github.com/turnfold/turnfold/events"
	"github.com/turnfold/turnfold/processor/internal/storage/users"
	"github.com/turnfold/turnfold/state"
)

// erasure is a committed request to destroy a user.
type erasure struct {
	user  *cached
	entry *state.Entry
}

// erase removes a user's events, key, state and past commands. Every earlier event is published,
// and the one that announces the erasure is not, so a successor can repeat this.
func (p *Partition) erase(ctx context.Context, e *erasure) error {
	// The purge may take events that a successor would have to find.
	if err := p.saveCursor(ctx); err != nil {
		return err
	}
	if err := p.Streams.Events.Purge(ctx, p.Settings.Namespace.OutFilter("", "", e.entry.UserID), p.cursor.LastWrite()); err != nil {
		return err
	}
	user, err := e.user.Begin(e.entry.UserID)
	if err != nil { // unreadable data must not stand in the way
		user = state.NewUser(e.entry.UserID, 0)
	}
	if err := p.destroy(ctx, e.user, users.Secrets{Seq: e.entry.Seq + 1, Handled: user.Handled(e.entry)}); err != nil {
		return err
	}
	// This commit is the proof, should the secrets bucket lose the tombstone.
	if err := p.appendJournal(ctx, nil); err != nil {
		return err
	}
	if err := p.saveCursor(ctx); err != nil {
		return err
	}
	return p.Streams.Inbox.Purge(ctx, p.subjects.Inbox+events.Escape(e.entry.UserID), p.Purgeable())
}

// retireAt is when a user of whom nothing is left has also left the journal.
func (p *Partition) retireAt(s *cached) time.Time {
	return time.UnixMilli(s.Active).Add(p.config.Settings.Retention.Journal())
}

// retire destroys the key of a user whom retention has emptied.
func (p *Partition) retire(ctx context.Context, s *cached) error {
	return p.destroy(ctx, s, users.Secrets{Seq: s.State.Seq()})
}

// destroy turns the user's key into a tombstone, then removes what it sealed.
func (p *Partition) destroy(ctx context.Context, s *cached, tombstone users.Secrets) error {
	tombstone.Generation = p.lastGeneration(s)
	*s.User = users.User{Ref: s.Ref, Secrets: tombstone}
	p.cache.markSaved(s)
	p.secretsChanged(s)
	if err := p.saveSecrets(ctx); err != nil {
		return err
	}
	return p.Streams.Sessions.Purge(ctx, p.buckets.StateFilter(s.Ref), p.sessions.LastWrite())
}

// lastGeneration is at least that of any key that the user has had. Where the key's record
// is gone it is the tip, since each generation takes a commit.
func (p *Partition) lastGeneration(s *cached) uint64 {
	if s.Key == nil && s.Damage != nil {
		return max(s.Secrets.Generation, p.tip)
	}
	return s.Secrets.Generation
}
