package users

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/turnfold/turnfold/events"
	"github.com/turnfold/turnfold/processor/internal/storage/keyring"
	"github.com/turnfold/turnfold/processor/internal/storage/store"
)

// ErrNoPiece means that a snapshot does not have a piece in a form that can be read.
var ErrNoPiece = errors.New("a piece of the snapshot is missing or damaged")

// AttachFor gives a user the pieces that folding a command needs. See [Buckets.Attach].
func (b Buckets) AttachFor(ctx context.Context, fresh store.Guard, u *User, c *events.Command) error {
	if u.State == nil {
		return nil
	}
	return b.Attach(ctx, fresh, u, u.State.MissingFor(c))
}

// Attach fetches pieces that a user's state was loaded without. One that cannot be read
// gives the user Damage, and the error is the store's. Only the partition's owner may call
// it: others pass [Wanted] to a [Repository], which copes with a snapshot that changes.
func (b Buckets) Attach(ctx context.Context, fresh store.Guard, u *User, names []string) error {
	if len(names) == 0 {
		return nil
	}
	found, err := b.Sessions.Fetch(ctx, fresh, b.pieceSubjects(nil, u, names)...)
	if err != nil {
		return err
	}
	u.guarded(func() error {
		pieces, err := b.openPieces(u, names, found)
		for i := 0; err == nil && i < len(names); i++ {
			err = u.State.Attach(names[i], pieces[names[i]])
		}
		return err
	})
	return u.notOwnFault()
}

// ReadPiece returns the newest stored form of one piece, for a reader who does not know where the root puts it.
func (b Buckets) ReadPiece(ctx context.Context, fresh store.Guard, ref keyring.Ref, key *keyring.Key, name string) ([]byte, error) {
	first, second := b.subject(ref, name), b.subject(ref, name+secondPlace)
	found, err := b.Sessions.Fetch(ctx, fresh, first, second)
	if err != nil {
		return nil, err
	}
	newest := found[first]
	if other := found[second]; len(other.Data) > 0 && (len(newest.Data) == 0 || other.Seq > newest.Seq) {
		newest = other
	}
	piece, err := key.Open(ref, newest.Data)
	if err != nil {
		return nil, fmt.Errorf("%w: %s", ErrNoPiece, name)
	}
	return piece, nil
}

// StoredPieces names all the pieces of the user's snapshot.
func (u *User) StoredPieces() []string { return slices.Sorted(maps.Keys(u.places)) }

func (b Buckets) pieceSubjects(subjects []string, u *User, names []string) []string {
	for _, name := range names {
		subjects = append(subjects, b.pieceSubject(u, name))
	}
	return subjects
}

func (b Buckets) openPieces(u *User, names []string, found map[string]store.Message) (map[string][]byte, error) {
	u.readPieces = u.readPieces || len(names) > 0
	pieces := map[string][]byte{}
	for _, name := range names {
		piece, err := u.Key.Open(u.Ref, found[b.pieceSubject(u, name)].Data)
		if err != nil {
			return nil, fmt.Errorf("%w: %s", ErrNoPiece, name)
		}
		pieces[name] = piece
	}
	return pieces, nil
}

func (b Buckets) loadPieces(u *User, found map[string]store.Message) error {
	pieces, err := b.openPieces(u, u.State.Pieces(), found)
	if err != nil {
		return err
	}
	return u.State.LoadPieces(pieces)
}
