package state

import (
	"encoding/binary"
	"slices"

	"github.com/cespare/xxhash/v2"

	"github.com/turnfold/turnfold/policies/identity"
)

const rememberedIDs = 1000

// seen is a ring of the hashes of the latest command ids, eight bytes each.
type seen struct {
	Hashes []byte `cbor:"1,keyasint,omitempty"`
	Oldest int    `cbor:"2,keyasint,omitempty"`
}

func (s *seen) valid() bool {
	return len(s.Hashes)%8 == 0 && s.Oldest >= 0 && s.Oldest < rememberedIDs && 8*s.Oldest <= len(s.Hashes)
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
