package state

import (
	"encoding/binary"
	"slices"

	"github.com/cespare/xxhash/v2"

	"github.com/turnfold/turnfold/policies/identity"
	"github.com/turnfold/turnfold/policies/recall"
	"github.com/turnfold/turnfold/policies/redaction"
	"github.com/turnfold/turnfold/policies/topic"
)

// User is everything held for one user.
type User struct {
	id  string
	seq uint64
	record
	memory    recall.Store
	vault     vault
	originals originals

	// pieces are the names that the last Save or Load left in the store.
	pieces []string
	// unread is the start of a record whose other parts LoadPieces will bring.
	unread []byte
}

// record is the part of a user that every Save writes.
type record struct {
	// Now is the latest time that the fold has acted at. It never goes back.
	Now int64 `cbor:"1,keyasint,omitempty"`
	// Active is the time of the last accepted command, and 0 if nothing is held.
	Active   int64      `cbor:"2,keyasint,omitempty"`
	Runs     uint64     `cbor:"3,keyasint,omitempty"`
	Sessions []*session `cbor:"4,keyasint,omitempty"`
	Seen     seen       `cbor:"5,keyasint"`
	// Issued is the last placeholder number of each kind. No number is ever used twice.
	Issued    map[redaction.Kind]int `cbor:"6,keyasint,omitempty"`
	Profile   map[string]string      `cbor:"7,keyasint,omitempty"`
	Frequent  *topic.Frequent        `cbor:"8,keyasint,omitempty"`
	Returning bool                   `cbor:"9,keyasint,omitempty"`
	// Model and Tokenizer made the vectors and the counts that are held.
	Model     string       `cbor:"10,keyasint,omitempty"`
	Tokenizer string       `cbor:"11,keyasint,omitempty"`
	Forgotten []Forgetting `cbor:"12,keyasint,omitempty"`
}

// NewUser returns a user of whom nothing is held. Seq is the last event number
// used: if it is not 0 the user was erased, and only a user turn or a task
// starts them again.
func NewUser(id string, seq uint64) *User { return &User{id: id, seq: seq} }

// ID returns the user's id.
func (u *User) ID() string { return u.id }

// Seq returns the number of the user's last event.
func (u *User) Seq() uint64 { return u.seq }

// Empty reports whether nothing is held but Seq, as after an erasure or once
// retention has expired everything.
func (u *User) Empty() bool { return u.Active == 0 }

func (u *User) erased() bool { return u.Empty() && u.seq > 0 }

// Size estimates the bytes of heap held.
func (u *User) Size() int {
	const fixed, frequent = 320, 2048
	size := fixed + cap(u.Seen.Hashes) + u.memory.Size() + u.vault.size + 3*u.originals.size + profileSize(u.Profile)
	if u.Frequent != nil {
		size += frequent
	}
	for _, s := range u.Sessions {
		size += s.Size + s.head.Size()
	}
	return size
}

func profileSize(profile map[string]string) (size int) {
	for key, value := range profile {
		size += 48 + len(key) + len(value)
	}
	return size
}

// session returns the open or closed session of that name, or nil.
func (u *User) session(id string) *session {
	for _, s := range u.Sessions {
		if s.ID == id {
			return s
		}
	}
	return nil
}

func (u *User) run(run uint64) *session {
	for _, s := range u.Sessions {
		if s.Run == run {
			return s
		}
	}
	return nil
}

const rememberedIDs = 1000

// seen is a ring of the hashes of the latest command ids, eight bytes each.
type seen struct {
	_      struct{} `cbor:",toarray"`
	Hashes []byte
	Oldest int
}

func commandHash(id string, sender identity.Kind) uint64 {
	return xxhash.Sum64String(id) + uint64(sender)
}

func (s *seen) has(hash uint64) bool {
	for rest := s.Hashes; len(rest) >= 8; rest = rest[8:] {
		if binary.LittleEndian.Uint64(rest) == hash {
			return true
		}
	}
	return false
}

func (s *seen) add(hash uint64) {
	if len(s.Hashes) < 8*rememberedIDs {
		s.Hashes = binary.LittleEndian.AppendUint64(s.Hashes, hash)
		return
	}
	binary.LittleEndian.PutUint64(s.Hashes[8*s.Oldest:], hash)
	s.Oldest = (s.Oldest + 1) % rememberedIDs
}

// Handled returns hashes of the ids of the user's last commands, oldest first and ending
// with an erasure's. They outlive it, so that a channel's retry cannot bring a turn back.
func (u *User) Handled(erasure *Entry) []byte {
	last := seen{Hashes: slices.Clone(u.Seen.Hashes), Oldest: u.Seen.Oldest}
	if hash := commandHash(erasure.Command.ID, erasure.Sender.Kind); !last.has(hash) {
		last.add(hash)
	}
	return slices.Concat(last.Hashes[8*last.Oldest:], last.Hashes[:8*last.Oldest])
}

// Ignoring makes a new user take the commands of [User.Handled] for repeats.
func (u *User) Ignoring(handled []byte) *User {
	u.Seen = seen{Hashes: slices.Clone(handled)}
	return u
}
