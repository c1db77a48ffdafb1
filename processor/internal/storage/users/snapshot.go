package users

import (
	"context"
	"maps"
	"slices"

	"github.com/fxamacker/cbor/v2"

	"github.com/turnfold/turnfold/processor/internal/storage/keyring"
	"github.com/turnfold/turnfold/processor/internal/storage/store"
)

// places says, for each stored piece, whether it is under the second of its two keys.
// A piece that changes goes to the key that the stored root does not name.
type places map[string]bool

const secondPlace = "_2"

func firstPlaces(names []string) places {
	first := make(places, len(names))
	for _, name := range names {
		first[name] = false
	}
	return first
}

func (b Buckets) pieceSubject(u *User, name string) string {
	if u.places[name] {
		name += secondPlace
	}
	return b.subject(u.Ref, name)
}

// sorted makes a root's bytes the same on every run.
var sorted, _ = cbor.EncOptions{Sort: cbor.SortCanonical}.EncMode()

// SnapshotMessages encodes what changed since the user's last snapshot: new pieces, then
// the root, then deletions. They must be stored in that order, which leaves a whole
// snapshot, the old or the new, wherever the writing stops.
func (b Buckets) SnapshotMessages(u *User) ([]store.Message, error) {
	plain, changed := u.State.Save()
	if u.replaced {
		changed, u.replaced = u.withDeletions(changed), false
	}
	if u.places == nil && len(changed) > 0 {
		u.places = places{}
	}
	var pieces, deletions []store.Message
	for _, name := range slices.Sorted(maps.Keys(changed)) {
		second, stored := u.places[name]
		if stored {
			deletions = append(deletions, store.Deletion(b.pieceSubject(u, name)))
		}
		if changed[name] == nil {
			delete(u.places, name)
			continue
		}
		u.places[name] = stored && !second
		pieces = append(pieces, store.Message{Subject: b.pieceSubject(u, name), Data: u.Key.Seal(u.Ref, changed[name])})
	}
	data, err := sorted.Marshal(root{rootVersion, u.Secrets.Generation, u.Progress, u.Key.Seal(u.Ref, plain), u.places})
	return append(append(pieces, store.Message{Subject: b.RootSubject(u.Ref), Data: data}), deletions...), err
}

// withDeletions adds to a state's changes the deletion of every stored piece that it does not have.
func (u *User) withDeletions(changed map[string][]byte) map[string][]byte {
	all, own := map[string][]byte{}, slices.Concat(u.State.Pieces(), u.State.Transcript().Stored())
	for name := range u.places {
		if !slices.Contains(own, name) {
			all[name] = nil
		}
	}
	maps.Copy(all, changed)
	return all
}

// Strays returns deletions for the pieces that interrupted snapshots left beside users' whole ones.
func (b Buckets) Strays(ctx context.Context, fresh Fresh, refs []keyring.Ref) (deletions []store.Message, err error) {
	loaded, err := b.Load(ctx, fresh, refs)
	for _, u := range loaded {
		if u.Damage != nil {
			continue
		}
		wanted := append(b.pieceSubjects(nil, u, u.StoredPieces()), b.RootSubject(u.Ref))
		err := b.Sessions.Scan(ctx, b.StateFilter(u.Ref), 1, 0, func(m store.Message) error {
			if len(m.Data) > 0 && !slices.Contains(wanted, m.Subject) {
				deletions = append(deletions, store.Deletion(m.Subject))
			}
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	return deletions, err
}
