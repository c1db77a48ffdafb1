package partition

import (
	"context"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/turnfold/turnfold/processor/users"
	"github.com/turnfold/turnfold/state"
)

// repeatWindow is for how many later events a retried erasure is still a repeat.
const repeatWindow = 1000

// erasure is a committed request to destroy a user.
type erasure struct {
	slot      *slot
	userID    string
	tombstone users.Secrets
}

func newErasure(s *slot, entry *state.Entry, events int) *erasure {
	return &erasure{s, entry.UserID, users.Secrets{Seq: entry.Seq + uint64(events), Erasure: xxhash.Sum64String(entry.Command.ID)}}
}

// repeatsErasure stands in for the fold's memory of ids, which an erasure destroys.
func repeatsErasure(s *slot, id string) bool {
	return s.Secrets.Erasure == xxhash.Sum64String(id) && (s.State == nil || s.State.Seq() < s.Secrets.Seq+repeatWindow)
}

// erase removes a user's events, key and state. Every earlier event is published,
// and the one that announces the erasure is not, so a successor can repeat this.
func (p *Partition) erase(ctx context.Context, e *erasure) error {
	// The purge may take events that a successor would have to find.
	if err := p.saveCursor(ctx); err != nil {
		return err
	}
	if err := p.Streams.Events.Purge(ctx, p.Settings.Namespace.OutFilter("", "", e.userID), p.cursor.LastWrite()); err != nil {
		return err
	}
	return p.destroy(ctx, e.slot, e.tombstone)
}

// forgetAt is when a user of whom nothing is left has also left the journal.
func (p *Partition) forgetAt(s *slot) time.Time {
	return time.UnixMilli(s.Active).Add(p.Settings.Retention.Journal())
}

// forget destroys the key of a user whom retention has emptied.
func (p *Partition) forget(ctx context.Context, s *slot) error {
	return p.destroy(ctx, s, users.Secrets{Seq: s.State.Seq()})
}

// destroy turns the user's key into a tombstone, then removes what it sealed.
func (p *Partition) destroy(ctx context.Context, s *slot, tombstone users.Secrets) error {
	tombstone.Generation = s.Secrets.Generation
	*s.User = users.User{Ref: s.Ref, Secrets: tombstone}
	p.cache.markSaved(s)
	p.secretsChanged(s)
	if err := p.saveSecrets(ctx); err != nil {
		return err
	}
	return p.Streams.Sessions.Purge(ctx, p.buckets.StateFilter(s.Ref), p.sessions.LastWrite())
}
