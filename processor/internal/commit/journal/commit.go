// Package journal defines the log that every effect follows from. One commit is
// one message on its partition's subject: the atomic step of processing.
package journal

import (
	"context"
	"errors"
	"fmt"

	"github.com/fxamacker/cbor/v2"

	"github.com/turnfold/turnfold/processor/internal/storage/keyring"
	"github.com/turnfold/turnfold/processor/internal/storage/store"
	"github.com/turnfold/turnfold/state"
)

// Version is the format of the commits that this release writes. An owner's first write is
// a commit, and a release refuses a later one, so it also keeps earlier releases away
// from a partition. Raise it whenever they could not read any of the partition's records.
const Version = 2

// Commit is what a partition did with a run of commands. One with no records
// claims the partition or only moves the inbox position.
type Commit struct {
	Version int `cbor:"1,keyasint"`
	// Inbox is the sequence through which commands have taken effect or are held.
	Inbox uint64 `cbor:"2,keyasint"`
	// Settings names the settings that the records were folded under.
	Settings SettingsID `cbor:"4,keyasint"`
	Held     []Hold     `cbor:"6,keyasint,omitempty"`
	Records  []Record   `cbor:"7,keyasint,omitempty"`
	// Previous is the partition's commit before this one. Format 1 does not say.
	Previous uint64 `cbor:"8,keyasint,omitempty"`
	// InboxTime is when the latest of those commands was stored, in Unix nanoseconds.
	// A later one with no higher sequence shows that the inbox was cut or made anew.
	InboxTime int64  `cbor:"9,keyasint,omitempty"`
	Written   Writes `cbor:"10,keyasint"`
	// Recovering says that an operator accepted a loss, and no owner has yet saved what is left.
	Recovering bool `cbor:"11,keyasint,omitempty"`
}

// Writes are the sequences of a partition's last writes to the other streams. They are
// the proof if one of those loses its end.
type Writes struct {
	Secrets  uint64      `cbor:"1,keyasint,omitempty"`
	Sessions uint64      `cbor:"2,keyasint,omitempty"`
	Events   uint64      `cbor:"3,keyasint,omitempty"`
	Timer    store.Timer `cbor:"4,keyasint,omitzero"`
	// Users is at most the number of users with a record in the secrets bucket, which never falls.
	Users uint64 `cbor:"5,keyasint,omitempty"`
}

// Hold says that some of a user's commands wait in the secrets bucket, under the
// numbers from From on. With no Count they are in the inbox, as format 1 kept them.
type Hold struct {
	User  keyring.Ref `cbor:"1,keyasint"`
	From  uint64      `cbor:"2,keyasint"`
	Count int         `cbor:"3,keyasint,omitempty"`
}

// Record is one sealed entry.
type Record struct {
	User keyring.Ref `cbor:"1,keyasint"`
	// Generation is that of the user's key. It is 0 for an entry that holds no text
	// and must be readable without one: an erasure, or a rejection of a stranger.
	// The deployment's key seals those.
	Generation uint64 `cbor:"2,keyasint,omitempty"`
	Sealed     []byte `cbor:"3,keyasint"`
}

// HoldBytes bounds a Hold once encoded, and RecordOverhead what a Record adds to its sealed entry.
const HoldBytes, RecordOverhead = 36, 36

// Open returns the record's entry.
func (r Record) Open(key *keyring.Key) (*state.Entry, error) {
	data, err := key.Open(r.User, r.Sealed)
	if err != nil {
		return nil, fmt.Errorf("open a journal entry: %w", err)
	}
	return state.DecodeEntry(data)
}

// Message encodes the commit for a partition's subject.
func (c Commit) Message(subject string) (store.Message, error) {
	c.Version = Version
	data, err := cbor.Marshal(c)
	return store.Message{Subject: subject, Data: data}, err
}

// Read decodes a commit of any format so far. The zero Message gives the zero Commit.
func Read(m store.Message) (Commit, error) {
	var stored struct {
		Commit
		format1
	}
	if m.Seq == 0 && !m.Damaged() {
		return Commit{}, nil
	}
	err := cbor.Unmarshal(m.Data, &stored)
	if err := store.CheckVersion("a commit on "+m.Subject, stored.Version, Version, err); err != nil {
		return Commit{}, err
	}
	if stored.Version == 1 {
		stored.upgrade(&stored.Commit, m)
	}
	return stored.Commit, nil
}

// ErrGap means that the journal lacks commits that it once had.
var ErrGap = errors.New("commits are missing")

// Scan visits a partition's commits from one through another, or from its very first if
// from is 0. Where some are missing or damaged it calls gap with an [ErrGap], and goes on if that returns nil.
func Scan(ctx context.Context, stream store.Stream, subject string, from, to uint64, gap func(error) error, visit func(store.Message, Commit) error) error {
	var last uint64
	if to == 0 {
		return nil
	}
	err := stream.Scan(ctx, subject, from, to, func(m store.Message) error {
		commit, err := Read(m)
		if errors.Is(err, store.ErrDamaged) {
			return nil // the next one shows the gap
		}
		if err != nil {
			return err
		}
		follows := commit.Version == 1 || commit.Previous == last
		if last == 0 && from != 0 {
			follows = m.Seq == from
		}
		if !follows {
			if err := gap(fmt.Errorf("%w between %d and %d", ErrGap, max(last, from), m.Seq)); err != nil {
				return err
			}
		}
		last = m.Seq
		return visit(m, commit)
	})
	if err == nil && last < to {
		return gap(fmt.Errorf("%w after %d", ErrGap, max(last, from)))
	}
	return err
}
