package users

import (
	"github.com/fxamacker/cbor/v2"

	"github.com/turnfold/turnfold/processor/internal/storage/keyring"
	"github.com/turnfold/turnfold/state"
)

// packed is a user in one value. Only the process that made it reads it, so it has no version.
type packed struct {
	_        struct{} `cbor:",toarray"`
	Secrets  Secrets
	Progress Progress
	Revision uint64
	Places   places
	Root     []byte
	Pieces   map[string][]byte
}

// Pack returns a user whose snapshot and secrets are stored as one value, which is not sealed.
// It returns nil for one who is better read from the buckets. The user is unfit for use afterwards.
func (u *User) Pack() (value []byte) {
	if u.State == nil || u.replaced {
		return nil
	}
	_ = Safely(func() { // the next snapshot meets a panic again
		if root, pieces := u.State.Whole(); root != nil {
			value, _ = cbor.Marshal(packed{Secrets: u.Secrets, Progress: u.Progress, Revision: u.Revision, Places: u.places, Root: root, Pieces: pieces})
		}
	})
	return value
}

// Unpack reverses Pack. It returns nil if it cannot.
func Unpack(ring *keyring.Ring, ref keyring.Ref, value []byte) *User {
	var p packed
	if cbor.Unmarshal(value, &p) != nil {
		return nil
	}
	u := &User{Ref: ref, Secrets: p.Secrets, Progress: p.Progress, Revision: p.Revision, places: p.Places}
	u.guarded(func() error {
		if err := u.unwrapKey(ring); err != nil {
			return err
		}
		loaded, err := state.Load(p.Root)
		if err == nil {
			_, err = u.adopt(loaded)
		}
		if err != nil {
			return err
		}
		return loaded.LoadPieces(p.Pieces)
	})
	if u.Damage != nil {
		return nil
	}
	return u
}
