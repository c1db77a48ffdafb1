package users

import (
	"context"
	"errors"
	"fmt"

	"github.com/fxamacker/cbor/v2"

	"github.com/turnfold/turnfold/processor/internal/storage/keyring"
	"github.com/turnfold/turnfold/processor/internal/storage/store"
	"github.com/turnfold/turnfold/state"
)

const (
	secretsVersion, rootVersion = 1, 2
	// rootName is the root's key. A piece's name cannot hold an underscore.
	rootName = "_head"
)

// root is the main record of a user's snapshot in the sessions bucket.
type root struct {
	Version    int      `cbor:"1,keyasint"`
	Generation uint64   `cbor:"2,keyasint"`
	Progress   Progress `cbor:"3,keyasint"`
	Sealed     []byte   `cbor:"4,keyasint"`
	// Pieces says where each piece is. Format 1 has them all in their first place, and no list.
	Pieces places `cbor:"5,keyasint,omitempty"`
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
func (b Buckets) StateFilter(ref keyring.Ref) string { return b.subject(ref, "*") }

// RootSubject is where the root of a user's snapshot is, which changes whenever a piece does.
func (b Buckets) RootSubject(ref keyring.Ref) string { return b.subject(ref, rootName) }

// RootFilter matches the roots of all users of the partition.
func (b Buckets) RootFilter() string { return b.Subjects.Sessions + "*." + rootName }

func (b Buckets) subject(ref keyring.Ref, key string) string {
	return b.Subjects.Sessions + ref.String() + "." + key
}

// Load returns each user's snapshot, in three reads however many there are. A user who
// cannot be read comes back with Damage. A record of a later format is an error.
func (b Buckets) Load(ctx context.Context, fresh Fresh, refs []keyring.Ref) ([]*User, error) {
	loaded, roots, err := b.loadKeysAndRoots(ctx, fresh, refs)
	if err != nil {
		return nil, err
	}
	var subjects []string
	for _, u := range loaded {
		if m, ok := roots[b.RootSubject(u.Ref)]; ok && u.Damage == nil {
			u.Revision = m.Seq
			u.guarded(func() error { return u.loadRoot(m.Data) })
		}
		if u.State != nil {
			subjects = b.pieceSubjects(subjects, u, u.State.Pieces())
		}
	}
	pieces, err := b.Sessions.Fetch(ctx, fresh.Sessions, subjects...)
	if err != nil {
		return nil, err
	}
	for _, u := range loaded {
		if u.State != nil {
			u.guarded(func() error { return b.loadPieces(u, pieces) })
		}
		if err := u.notOwnFault(); err != nil {
			return nil, err
		}
	}
	return loaded, nil
}

// loadKeysAndRoots asks for the roots of users without a key too, since one shows that the key was lost.
func (b Buckets) loadKeysAndRoots(ctx context.Context, fresh Fresh, refs []keyring.Ref) ([]*User, map[string]store.Message, error) {
	subjects := make([]string, len(refs))
	for i, ref := range refs {
		subjects[i] = b.RootSubject(ref)
	}
	// Keys are stored first, so they are read last.
	roots, err := b.Sessions.Fetch(ctx, fresh.Sessions, subjects...)
	if err != nil {
		return nil, nil, err
	}
	loaded, err := b.LoadKeys(ctx, fresh.Secrets, refs)
	return loaded, roots, err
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
			u.Damage = u.loadSecrets(b.Ring, m.Data)
		}
		if err := u.notOwnFault(); err != nil {
			return nil, err
		}
		loaded[i] = u
	}
	return loaded, nil
}

// notOwnFault returns the user's Damage if it is really the instance that lacks something.
func (u *User) notOwnFault() error {
	if errors.Is(u.Damage, keyring.ErrUnknownMaster) || errors.Is(u.Damage, state.ErrLaterFormat) {
		return u.Damage
	}
	return nil
}

func (u *User) guarded(read func() error) {
	var err error
	u.Damage = errors.Join(Safely(func() { err = read() }), err)
	if u.Damage != nil {
		u.State = nil
	}
}

func readSecrets(data []byte) (Secrets, error) {
	var secrets Secrets
	err := cbor.Unmarshal(data, &secrets)
	if err := store.CheckVersion("a key record", secrets.Version, secretsVersion, err); err != nil {
		return Secrets{}, err
	}
	return secrets, nil
}

func readRoot(data []byte) (root, error) {
	var stored root
	err := cbor.Unmarshal(data, &stored)
	return stored, store.CheckVersion("a snapshot", stored.Version, rootVersion, err)
}

func (u *User) loadSecrets(ring *keyring.Ring, data []byte) (err error) {
	u.Secrets, err = readSecrets(data)
	if err != nil || u.Secrets.Key == nil {
		return err
	}
	return u.unwrapKey(ring)
}

func (u *User) unwrapKey(ring *keyring.Ring) (err error) {
	u.Key, err = ring.Unwrap(u.Ref, u.Secrets.Key)
	if err != nil {
		return fmt.Errorf("open the user's key: %w", err)
	}
	return nil
}

func (u *User) loadRoot(data []byte) error {
	stored, err := readRoot(data)
	switch {
	case u.Key == nil && u.Secrets.Generation > 0 && (err != nil || stored.Generation <= u.Secrets.Generation):
		return nil // an erasure has yet to purge it
	case err != nil:
		return err
	case stored.Generation > u.Secrets.Generation, u.Key == nil:
		return ErrKeyLost
	case stored.Generation < u.Secrets.Generation:
		return nil
	}
	plain, err := u.Key.Open(u.Ref, stored.Sealed)
	if err != nil {
		return fmt.Errorf("open the snapshot: %w", err)
	}
	loaded, err := state.Load(plain)
	if err != nil {
		return err
	}
	u.Progress, u.places = stored.Progress, stored.Pieces
	if stored.Version == 1 {
		u.places = firstPlaces(loaded.Pieces())
	}
	_, err = u.adopt(loaded)
	return err
}

// SecretsMessage encodes a user's Secrets with the originals that the state holds now.
func (b Buckets) SecretsMessage(u *User) (store.Message, error) {
	if u.State != nil && u.Key != nil {
		u.Secrets.Originals = nil
		if originals := u.State.Originals(); originals != nil {
			u.Secrets.Originals = u.Key.Seal(u.Ref, originals)
		}
	}
	u.Secrets.Version = secretsVersion
	data, err := cbor.Marshal(u.Secrets)
	return store.Message{Subject: b.SecretsSubject(u.Ref), Data: data}, err
}
