package users

import (
	"context"
	"errors"

	"github.com/turnfold/turnfold/processor/internal/storage/keyring"
	"github.com/turnfold/turnfold/processor/internal/storage/store"
)

// PieceReader fetches one user's pieces one at a time, for a reader who has the root already.
// It sees all that was stored before its first Read.
type PieceReader struct {
	Buckets Buckets
	Ref     keyring.Ref

	key   *keyring.Key
	fresh store.Guard
}

// Read fails if the piece is gone, as it is when the user was erased or saved again meanwhile.
func (r *PieceReader) Read(ctx context.Context, name string) ([]byte, error) {
	if r.key == nil {
		if err := r.open(ctx); err != nil {
			return nil, err
		}
	}
	return r.Buckets.ReadPiece(ctx, r.fresh, r.Ref, r.key, name)
}

func (r *PieceReader) open(ctx context.Context) error {
	b := r.Buckets
	secrets, err := store.UpToNow(ctx, b.Secrets, b.Subjects.SecretsFence)
	if err != nil {
		return err
	}
	loaded, err := b.LoadKeys(ctx, secrets, []keyring.Ref{r.Ref})
	if err != nil {
		return err
	}
	if loaded[0].Key == nil {
		return errors.Join(errors.New("the user has no key"), loaded[0].Damage)
	}
	r.key = loaded[0].Key
	r.fresh, err = store.UpToNow(ctx, b.Sessions, b.Subjects.Checkpoint)
	return err
}
