// Package keyring holds the keys that seal what Turnfold stores.
//
// A master key wraps one random key for each user, and one for the deployment.
// The deployment's key names users in the store without showing their ids, and
// seals the little that belongs to nobody's conversation.
package keyring

import (
	"bytes"
	"crypto/aes"
	"crypto/cipher"
	"crypto/hkdf"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"sync"
	"sync/atomic"
)

const (
	keySize      = 32
	masterIDSize = 8
)

// ErrUnknownMaster means that a key was wrapped by a master key that is not here.
var ErrUnknownMaster = errors.New("the master key does not match the stored data")

// Key seals and opens data.
type Key struct{ aead cipher.AEAD }

func newKey(secret []byte) (*Key, error) {
	block, err := aes.NewCipher(secret)
	if err != nil {
		return nil, err
	}
	aead, err := cipher.NewGCMWithRandomNonce(block)
	return &Key{aead}, err
}

// Ephemeral returns a random key that cannot be stored.
func Ephemeral() *Key {
	key, _ := newKey(randomKey()) // only a wrong size fails
	return key
}

// Seal encrypts data so that it opens only for the same owner.
func (k *Key) Seal(owner Ref, data []byte) []byte { return k.aead.Seal(nil, nil, data, owner[:]) }

// Open reverses Seal.
func (k *Key) Open(owner Ref, sealed []byte) ([]byte, error) {
	return k.aead.Open(nil, nil, sealed, owner[:])
}

// Ref stands for a user in the store. The zero Ref stands for the deployment.
type Ref [16]byte

func (r Ref) String() string { return hex.EncodeToString(r[:]) }

// Compare orders refs.
func (r Ref) Compare(other Ref) int { return bytes.Compare(r[:], other[:]) }

// ParseRef reverses Ref.String.
func ParseRef(text string) (ref Ref, err error) {
	if len(text) != hex.EncodedLen(len(ref)) {
		return ref, fmt.Errorf("%q is not a user reference", text)
	}
	_, err = hex.Decode(ref[:], []byte(text))
	return ref, err
}

// MasterID identifies a master key and reveals nothing of it.
type MasterID [masterIDSize]byte

func (id MasterID) String() string { return hex.EncodeToString(id[:]) }

// Wrapped is a key sealed by a master key.
type Wrapped []byte

// Master returns the id of the master key that wrapped w.
func (w Wrapped) Master() (id MasterID) {
	copy(id[:], w)
	return id
}

// Source reads the master keys, newest first.
type Source func() ([][]byte, error)

// masters is an immutable reading of a Source.
type masters struct {
	ids  []MasterID
	keys map[MasterID]*Key
}

// Ring is a deployment's keys. It is safe for concurrent use.
type Ring struct {
	source  Source
	masters atomic.Pointer[masters]
	current atomic.Pointer[MasterID]
	shared  *Key
	namers  sync.Pool

	// followed is the revision of the deployment's record that chose current.
	following sync.Mutex
	followed  uint64
}

// Create makes a deployment key, wrapped by the newest master key.
func Create(source Source) (Wrapped, error) {
	r := &Ring{source: source}
	ids, err := r.Reload()
	if err != nil {
		return nil, err
	}
	r.Use(ids[0])
	return r.wrap(Ref{}, randomKey())
}

// Open unwraps a deployment key. New keys are wrapped by the same master key.
func Open(source Source, deployment Wrapped) (*Ring, error) {
	r := &Ring{source: source}
	if _, err := r.Reload(); err != nil {
		return nil, err
	}
	r.Use(deployment.Master())
	secret, err := r.unwrap(Ref{}, deployment)
	if err != nil {
		return nil, err
	}
	derived, err := hkdf.Key(sha256.New, secret, nil, "turnfold deployment v1", 2*keySize)
	if err != nil {
		return nil, err
	}
	r.namers.New = func() any { return hmac.New(sha256.New, derived[:keySize]) }
	r.shared, err = newKey(derived[keySize:])
	return r, err
}

// Reload reads the master keys again and returns their ids, newest first.
func (r *Ring) Reload() ([]MasterID, error) {
	secrets, err := r.source()
	if err != nil {
		return nil, err
	}
	if len(secrets) == 0 {
		return nil, errors.New("there is no master key")
	}
	read := &masters{keys: map[MasterID]*Key{}}
	for _, secret := range secrets {
		id := IDOf(secret)
		read.ids = append(read.ids, id)
		read.keys[id], err = newKey(secret)
		if err != nil {
			return nil, fmt.Errorf("master key: %w", err)
		}
	}
	r.masters.Store(read)
	return read.ids, nil
}

// IDOf returns a master key's id.
func IDOf(secret []byte) MasterID {
	sum := sha256.Sum256(append([]byte("turnfold master key id "), secret...))
	return MasterID(sum[:])
}

// Use chooses the master key that wraps keys from now on.
func (r *Ring) Use(id MasterID) { r.current.Store(&id) }

// Current returns the master key in use.
func (r *Ring) Current() MasterID { return *r.current.Load() }

// Shared returns the deployment's key.
func (r *Ring) Shared() *Key { return r.shared }

// Ref returns what stands for a user in the store.
func (r *Ring) Ref(userID string) Ref {
	namer := r.namers.Get().(hash.Hash)
	defer r.namers.Put(namer)
	namer.Reset()
	namer.Write([]byte(userID))
	return Ref(namer.Sum(nil))
}

// NewKey makes a key for a user.
func (r *Ring) NewKey(owner Ref) (*Key, Wrapped, error) {
	secret := randomKey()
	wrapped, err := r.wrap(owner, secret)
	if err != nil {
		return nil, nil, err
	}
	key, err := newKey(secret)
	return key, wrapped, err
}

// Unwrap opens a user's key.
func (r *Ring) Unwrap(owner Ref, wrapped Wrapped) (*Key, error) {
	secret, err := r.unwrap(owner, wrapped)
	if err != nil {
		return nil, err
	}
	return newKey(secret)
}

// Rewrap wraps the same key with the master key in use.
func (r *Ring) Rewrap(owner Ref, wrapped Wrapped) (Wrapped, error) {
	secret, err := r.unwrap(owner, wrapped)
	if err != nil {
		return nil, err
	}
	return r.wrap(owner, secret)
}

func (r *Ring) wrap(owner Ref, secret []byte) (Wrapped, error) {
	id := r.Current()
	master, err := r.master(id)
	if err != nil {
		return nil, err
	}
	return append(id[:], master.Seal(owner, secret)...), nil
}

func (r *Ring) unwrap(owner Ref, wrapped Wrapped) ([]byte, error) {
	if len(wrapped) < masterIDSize {
		return nil, errors.New("the wrapped key is cut short")
	}
	master, err := r.master(wrapped.Master())
	if err != nil {
		return nil, err
	}
	return master.Open(owner, wrapped[masterIDSize:])
}

// master reads the source again for an unknown id, which a rotation may have added.
func (r *Ring) master(id MasterID) (*Key, error) {
	if key := r.masters.Load().keys[id]; key != nil {
		return key, nil
	}
	if _, err := r.Reload(); err != nil {
		return nil, errors.Join(ErrUnknownMaster, err)
	}
	if key := r.masters.Load().keys[id]; key != nil {
		return key, nil
	}
	return nil, fmt.Errorf("%w, which needs key %s: restore that key in keys/master.key or TURNFOLD_MASTER_KEY", ErrUnknownMaster, id)
}

func randomKey() []byte {
	secret := make([]byte, keySize)
	_, _ = rand.Read(secret) // never fails
	return secret
}
