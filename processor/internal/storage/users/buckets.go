package users

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/fxamacker/cbor/v2"

	"github.com/turnfold/turnfold/processor/internal/storage/keyring"
	"github.com/turnfold/turnfold/processor/internal/storage/store"
	"github.com/turnfold/turnfold/state"
)

const (
	version = 1
	// rootName is the snapshot's key. A piece's name cannot hold an underscore.
	rootName = "_head"
)

// snapshot is a user's main record in the sessions bucket.
type snapshot struct {
	Version    int      `cbor:"1,keyasint"`
	Generation uint64   `cbor:"2,keyasint"`
	Progress   Progress `cbor:"3,keyasint"`
	Root       []byte   `cbor:"4,keyasint"`
}

// Buckets reads and encodes one partition's users.
type Buckets struct {
	Ring              *keyring.Ring
	Subjects          store.Subjects
	Secrets, Sessions store.Stream
}

// Fresh holds what a read of each bucket must have seen.
type Fresh struct{ Secrets, Sessions store.Guard }

// SecretsSubject is where a user's Secrets are.
func (b Buckets) SecretsSubject(ref keyring.Ref) string { return b.Subjects.Secrets + ref.String() }

// StateFilter matches a user's snapshot and all its pieces.
func (b Buckets) StateFilter(ref keyring.Ref) string { return b.piece(ref, "*") }

func (b Buckets) piece(ref keyring.Ref, name string) string {
	return b.Subjects.Sessions + ref.String() + "." + name
}

// Load returns a User for each ref, in three reads however many there are. A user
// who cannot be read comes back with Damage.
func (b Buckets) Load(ctx context.Context, fresh Fresh, refs []keyring.Ref) ([]*User, error) {
	loaded, err := b.LoadKeys(ctx, fresh.Secrets, refs)
	if err != nil {
		return nil, err
	}
	var subjects []string
	for _, u := range loaded {
		if u.Key != nil {
			subjects = append(subjects, b.piece(u.Ref, rootName))
		}
	}
	roots, err := b.Sessions.Fetch(ctx, fresh.Sessions, subjects...)
	if err != nil {
		return nil, err
	}
	subjects = subjects[:0]
	for _, u := range loaded {
		if root, ok := roots[b.piece(u.Ref, rootName)]; ok {
			u.Revision = root.Seq
			u.guarded(func() error { return u.readRoot(root.Data) })
		}
		if u.State != nil {
			subjects = b.pieces(subjects, u, u.State.Pieces())
		}
	}
	pieces, err := b.Sessions.Fetch(ctx, fresh.Sessions, subjects...)
	if err != nil {
		return nil, err
	}
	for _, u := range loaded {
		if u.State != nil {
			u.guarded(func() error { return b.loadPieces(u, u.State, pieces) })
		}
	}
	return loaded, nil
}

// LoadKeys is Load without the state: enough to open journal entries.
func (b Buckets) LoadKeys(ctx context.Context, fresh store.Guard, refs []keyring.Ref) ([]*User, error) {
	subjects := make([]string, len(refs))
	for i, ref := range refs {
		subjects[i] = b.SecretsSubject(ref)
	}
	found, err := b.Secrets.Fetch(ctx, fresh, subjects...)
	if err != nil {
		return nil, err
	}
	loaded := make([]*User, len(refs))
	for i, ref := range refs {
		u := &User{Ref: ref}
		if m, ok := found[subjects[i]]; ok {
			u.Damage = u.readSecrets(b.Ring, m.Data)
		}
		if errors.Is(u.Damage, keyring.ErrUnknownMaster) { // the operator's to mend, and not this user's alone
			return nil, u.Damage
		}
		loaded[i] = u
	}
	return loaded, nil
}

func (u *User) guarded(read func() error) {
	var err error
	if u.Damage = errors.Join(Safely(func() { err = read() }), err); u.Damage != nil {
		u.State = nil
	}
}

func (u *User) readSecrets(ring *keyring.Ring, data []byte) (err error) {
	if err := decode(data, &u.Secrets, &u.Secrets.Version); err != nil {
		return fmt.Errorf("read the key record: %w", err)
	}
	if u.Secrets.Key != nil {
		u.Key, err = ring.Unwrap(u.Ref, u.Secrets.Key)
	}
	return err
}

func (u *User) readRoot(data []byte) error {
	var stored snapshot
	if err := decode(data, &stored, &stored.Version); err != nil {
		return fmt.Errorf("read the snapshot: %w", err)
	}
	if stored.Generation != u.Secrets.Generation {
		return nil
	}
	root, err := u.Key.Open(u.Ref, stored.Root)
	if err != nil {
		return fmt.Errorf("open the snapshot: %w", err)
	}
	loaded, err := state.Load(root)
	if err != nil {
		return err
	}
	u.Progress = stored.Progress
	_, err = u.adopt(loaded)
	return err
}

func decode(data []byte, record any, found *int) error {
	if err := cbor.Unmarshal(data, record); err != nil {
		return err
	}
	if *found != version {
		return fmt.Errorf("format %d is from a later release", *found)
	}
	return nil
}

// SecretsMessage encodes a user's Secrets with the originals that the state holds now.
func (b Buckets) SecretsMessage(u *User) (store.Message, error) {
	if u.State != nil {
		u.Secrets.Originals = nil
		if originals := u.State.Originals(); originals != nil {
			u.Secrets.Originals = u.Key.Seal(u.Ref, originals)
		}
	}
	u.Secrets.Version = version
	data, err := cbor.Marshal(u.Secrets)
	return store.Message{Subject: b.SecretsSubject(u.Ref), Data: data}, err
}

// SnapshotMessages encodes what changed since the user's last snapshot. They must
// be stored in one atomic write.
func (b Buckets) SnapshotMessages(u *User) ([]store.Message, error) {
	root, changed := u.State.Save()
	data, err := cbor.Marshal(snapshot{version, u.Secrets.Generation, u.Progress, u.Key.Seal(u.Ref, root)})
	msgs := []store.Message{{Subject: b.piece(u.Ref, rootName), Data: data}}
	for _, name := range slices.Sorted(maps.Keys(changed)) {
		if changed[name] == nil {
			msgs = append(msgs, store.Deletion(b.piece(u.Ref, name)))
		} else {
			msgs = append(msgs, store.Message{Subject: b.piece(u.Ref, name), Data: u.Key.Seal(u.Ref, changed[name])})
		}
	}
	return msgs, err
}
