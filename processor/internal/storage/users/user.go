// Package users keeps each user's key, originals and state in the key-value buckets.
//
// The secrets bucket is written ahead of the journal, because the journal cannot
// be read without it. The sessions bucket is written behind the events, and holds
// snapshots that the journal's tail brings up to date.
package users

import (
	"errors"
	"fmt"
	"runtime/debug"

	"github.com/turnfold/turnfold/processor/internal/commit/journal"
	"github.com/turnfold/turnfold/processor/internal/storage/keyring"
	"github.com/turnfold/turnfold/state"
)

// ErrKeyLost means that something of a user is stored whose key is not.
var ErrKeyLost = errors.New("the user's key is missing from the secrets bucket, or damaged")

// Secrets is a user's record in the secrets bucket.
type Secrets struct {
	Version int `cbor:"1,keyasint"`
	// Generation counts the user's keys. An erasure ends one.
	Generation uint64 `cbor:"2,keyasint"`
	// Key is nil in a tombstone, which is the only proof that a generation is erased.
	Key keyring.Wrapped `cbor:"3,keyasint,omitempty"`
	// Originals are the values behind the open sessions' placeholders, sealed.
	Originals []byte `cbor:"4,keyasint,omitempty"`
	// Seq is that of the last event before this generation.
	Seq uint64 `cbor:"5,keyasint,omitempty"`
	// Handled are hashes of the ids of the last commands before this generation.
	Handled []byte `cbor:"6,keyasint,omitempty"`
	// Quarantine stops the user until an operator rebuilds or erases them.
	Quarantine bool `cbor:"7,keyasint,omitempty"`
	// Born is the partition's last journal message before the key was made, or 0 if no snapshot is owed.
	Born uint64 `cbor:"8,keyasint,omitempty"`
}

// Quarantined reports whether the user is stopped until an operator rebuilds or erases them.
func (s *Secrets) Quarantined() bool { return s.Quarantine }

// Progress says where a user's state stands. It is stored with the snapshot.
type Progress struct {
	// Commit is the last journal message that the state includes.
	Commit uint64 `cbor:"1,keyasint"`
	// Active is the time of the last entry, in Unix milliseconds.
	Active int64 `cbor:"2,keyasint"`
	// Armed are the user's timers that have not fired, earliest first, in Unix milliseconds.
	Armed []int64 `cbor:"3,keyasint,omitempty"`
}

// User is everything held for one user.
type User struct {
	Ref     keyring.Ref
	Secrets Secrets
	Progress
	// Key is nil for a stranger and after an erasure.
	Key *keyring.Key
	// State is nil until the user's first entry of this generation.
	State *state.User
	// Revision is the sequence of the snapshot that Load read.
	Revision uint64
	// Damage says why the stored user could not be read.
	Damage error

	// readPieces says that the state was read from more than its root.
	readPieces bool
	// replaced says that the stored pieces may be another state's.
	replaced bool
	places   places
}

// Begin returns the user's state, blank if there is none yet.
func (u *User) Begin(id string) (*state.User, error) {
	if u.State != nil {
		return u.State, nil
	}
	return u.adopt(state.NewUser(id, u.Secrets.Seq).Ignoring(u.Secrets.Handled))
}

func (u *User) adopt(loaded *state.User) (*state.User, error) {
	if u.Secrets.Originals != nil {
		if u.Key == nil {
			return nil, ErrKeyLost
		}
		originals, err := u.Key.Open(u.Ref, u.Secrets.Originals)
		if err == nil {
			err = loaded.SetOriginals(originals)
		}
		if err != nil {
			return nil, fmt.Errorf("open the originals: %w", err)
		}
	}
	u.State = loaded
	return loaded, nil
}

// Replace gives the user another state, which the next snapshot stores whole. Originals
// that cannot be read are dropped, and their placeholders stay as they are.
func (u *User) Replace(next *state.User) {
	u.State = next
	if next == nil {
		u.Secrets.Originals, u.Secrets.Born, u.places = nil, 0, nil
		return
	}
	next.MarkUnsaved(nil)
	u.replaced = true
	if _, err := u.adopt(next); err != nil {
		u.Secrets.Originals = nil
	}
}

// Entry opens one of the user's records. It returns nil for an erased generation's.
func (u *User) Entry(ring *keyring.Ring, record journal.Record) (*state.Entry, error) {
	switch generation := u.Secrets.Generation; {
	case record.Generation == 0:
		return record.Open(ring.Shared())
	case record.Generation < generation, record.Generation == generation && u.Secrets.Key == nil:
		return nil, nil
	case record.Generation > generation || u.Key == nil:
		return nil, ErrKeyLost
	default:
		return record.Open(u.Key)
	}
}

// Safely runs a step of the fold and turns a panic into an error, so that one
// user's input cannot stop the others. The state is then unfit for use.
func Safely(step func()) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			// The panic's value could quote the user; its type and the stack cannot.
			err = fmt.Errorf("the fold panicked with a %T\n%s", cause, debug.Stack())
		}
	}()
	step()
	return nil
}

// Replay folds one of the user's records as it was folded first. The entry is nil
// if its generation is erased, or on an error.
func (u *User) Replay(ring *keyring.Ring, rules *state.Rules, record journal.Record) (*state.Entry, state.Outcome, error) {
	entry, err := u.Entry(ring, record)
	if entry == nil {
		return nil, state.Outcome{}, err
	}
	out, err := u.replay(rules, record, entry)
	if err != nil {
		return nil, out, err
	}
	return entry, out, nil
}

func (u *User) replay(rules *state.Rules, record journal.Record, entry *state.Entry) (out state.Outcome, err error) {
	var user *state.User
	if record.Generation == 0 {
		user = state.NewUser(entry.UserID, entry.Seq)
	} else {
		user, err = u.Begin(entry.UserID)
		if err != nil {
			return out, err
		}
		u.Active = max(u.Active, entry.Time.UnixMilli())
	}
	err = Safely(func() { out = rules.Replay(user, entry) })
	return out, err
}
