package users

import (
	"context"
	"fmt"

	"github.com/turnfold/turnfold/events"
	"github.com/turnfold/turnfold/processor/internal/storage/store"
	"github.com/turnfold/turnfold/state"
)

// onDemand is a state that is loaded without some of its pieces.
type onDemand interface {
	MissingFor(c *events.Command) []string
	Attach(name string, piece []byte) error
}

// AttachFor gives a user the pieces that folding a command needs. See [Buckets.Attach].
func (b Buckets) AttachFor(ctx context.Context, fresh store.Guard, u *User, c *events.Command) error {
	if held, ok := any(u.State).(onDemand); ok && u.State != nil {
		return b.Attach(ctx, fresh, u, held.MissingFor(c))
	}
	return nil
}

// Attach fetches pieces that a user's state was loaded without. One that cannot be read
// gives the user Damage, and the error is the store's. Only the partition's owner may call
// it: others pass [Wanted] to a [Repository], which copes with a snapshot that changes.
func (b Buckets) Attach(ctx context.Context, fresh store.Guard, u *User, names []string) error {
	if len(names) == 0 {
		return nil
	}
	found, err := b.Sessions.Fetch(ctx, fresh, b.pieces(nil, u, names)...)
	if err != nil {
		return err
	}
	u.guarded(func() error {
		pieces, err := b.openPieces(u, names, found)
		for i := 0; err == nil && i < len(names); i++ {
			err = any(u.State).(onDemand).Attach(names[i], pieces[names[i]])
		}
		return err
	})
	return nil
}

// pieces appends the subjects of a user's pieces.
func (b Buckets) pieces(subjects []string, u *User, names []string) []string {
	for _, name := range names {
		subjects = append(subjects, b.piece(u.Ref, name))
	}
	return subjects
}

func (b Buckets) openPieces(u *User, names []string, found map[string]store.Message) (pieces map[string][]byte, err error) {
	pieces, u.readPieces = map[string][]byte{}, u.readPieces || len(names) > 0
	for _, name := range names {
		if pieces[name], err = u.Key.Open(u.Ref, found[b.piece(u.Ref, name)].Data); err != nil {
			return nil, fmt.Errorf("piece %s of the snapshot is missing or damaged: %w", name, err)
		}
	}
	return pieces, nil
}

func (b Buckets) loadPieces(u *User, held *state.User, found map[string]store.Message) error {
	pieces, err := b.openPieces(u, held.Pieces(), found)
	if err != nil {
		return err
	}
	return held.LoadPieces(pieces)
}
