// Package journal defines the log that every effect follows from. One commit is
// one message on its partition's subject: the atomic step of processing.
package journal

import (
	"fmt"

	"github.com/fxamacker/cbor/v2"

	"github.com/turnfold/turnfold/processor/internal/storage/keyring"
	"github.com/turnfold/turnfold/processor/internal/storage/store"
	"github.com/turnfold/turnfold/state"
)

const version = 1

// Commit is what a partition did with a run of commands. One with no records
// claims the partition or only moves the inbox position.
type Commit struct {
	Version int `cbor:"1,keyasint"`
	// Inbox is the sequence through which commands have taken effect, but for Held.
	Inbox uint64 `cbor:"2,keyasint"`
	Held  []Hold `cbor:"3,keyasint,omitempty"`
	// Settings names the settings that the records were folded under.
	Settings SettingsID `cbor:"4,keyasint"`
	Records  []Record   `cbor:"5,keyasint,omitempty"`
}

// Hold says that a user's commands still wait in the inbox, from a sequence on.
type Hold struct {
	_    struct{} `cbor:",toarray"`
	User keyring.Ref
	From uint64
}

// Record is one sealed entry.
type Record struct {
	_    struct{} `cbor:",toarray"`
	User keyring.Ref
	// Generation is that of the user's key. It is 0 for an entry that holds no text
	// and must be readable without one: an erasure, or a rejection of a stranger.
	// The deployment's key seals those.
	Generation uint64
	Sealed     []byte
}

// RecordOverhead bounds what a Record adds to its sealed entry once encoded.
const RecordOverhead = 32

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
	c.Version = version
	data, err := cbor.Marshal(c)
	return store.Message{Subject: subject, Data: data}, err
}

// Read decodes a commit. The zero Message gives the zero Commit.
func Read(m store.Message) (Commit, error) {
	var c Commit
	if m.Seq == 0 {
		return c, nil
	}
	if err := cbor.Unmarshal(m.Data, &c); err != nil {
		return c, fmt.Errorf("journal message %d is damaged: %w", m.Seq, err)
	}
	if c.Version != version {
		return c, fmt.Errorf("journal message %d has format %d: run the release of Turnfold that wrote it, or a later one", m.Seq, c.Version)
	}
	return c, nil
}
