package state

import (
	"encoding/binary"
	"slices"

	"github.com/cespare/xxhash/v2"

	"github.com/turnfold/turnfold/events"
	"github.com/turnfold/turnfold/policies/identity"
)

const rememberedIDs = 1000

// seen is a ring of the hashes of the latest command ids, eight bytes each.
type seen struct {
	Hashes []byte `cbor:"1,keyasint,omitempty"`
	// Fingerprints has four bytes for each hash, unless those are from before an erasure or from format 1.
	Fingerprints []byte `cbor:"3,keyasint,omitempty"`
	Oldest       int    `cbor:"2,keyasint,omitempty"`
}

func (s *seen) valid() bool {
	return len(s.Hashes)%8 == 0 && len(s.Fingerprints)%4 == 0 && 2*len(s.Fingerprints) <= len(s.Hashes) && s.Oldest >= 0 && s.Oldest < rememberedIDs && 8*s.Oldest <= len(s.Hashes)
}

func commandHash(id string, sender identity.Kind) uint64 {
	return xxhash.Sum64String(id) + uint64(sender)
}

// find returns the fingerprint of a command with that hash, if there was one.
func (s *seen) find(hash uint64) (fingerprint, bool) {
	for i := 0; 8*i < len(s.Hashes); i++ {
		if binary.LittleEndian.Uint64(s.Hashes[8*i:]) != hash {
			continue
		}
		if 4*i < len(s.Fingerprints) {
			return fingerprint(binary.LittleEndian.Uint32(s.Fingerprints[4*i:])), true
		}
		return 0, true
	}
	return 0, false
}

func (s *seen) add(hash uint64, content fingerprint) {
	at := len(s.Hashes) / 8
	if at < rememberedIDs {
		s.Hashes = append(s.Hashes, make([]byte, 8)...)
	} else {
		at, s.Oldest = s.Oldest, (s.Oldest+1)%rememberedIDs
	}
	s.Fingerprints = append(s.Fingerprints, make([]byte, len(s.Hashes)/2-len(s.Fingerprints))...)
	binary.LittleEndian.PutUint64(s.Hashes[8*at:], hash)
	binary.LittleEndian.PutUint32(s.Fingerprints[4*at:], uint32(content))
}

// fingerprint is a hash of a user turn's session and content. It is 0 for any other command.
type fingerprint uint32

func fingerprintOf(c *events.Command) fingerprint {
	var hash xxhash.Digest
	hash.Reset()
	write := func(texts ...string) {
		for _, text := range texts {
			_, _ = hash.WriteString(text) // never fails
			_, _ = hash.WriteString("\x00")
		}
	}
	write(c.SessionID, c.Content.String())
	for _, p := range c.Content.Parts {
		switch {
		case p.Image != nil:
			write(p.Image.URL)
		case p.Audio != nil:
			write(p.Audio.Data)
		case p.File != nil:
			write(p.File.ID, p.File.Data)
		}
	}
	return fingerprint(hash.Sum64()) | 1
}

// short is for a turn that held personal data, whose value the whole hash would let one guess.
func (f fingerprint) short() fingerprint { return f & 0xFFFF }

func (f fingerprint) differsFrom(earlier fingerprint) bool {
	return f != 0 && earlier != 0 && f != earlier && f.short() != earlier
}

// Handled returns hashes of the ids of the user's last commands, oldest first and ending
// with an erasure's. They outlive it, so that a channel's retry cannot bring a turn back.
func (u *User) Handled(erasure *Entry) []byte {
	last := seen{Hashes: slices.Clone(u.Seen.Hashes), Oldest: u.Seen.Oldest}
	hash := commandHash(erasure.Command.ID, erasure.Sender.Kind)
	if _, found := last.find(hash); !found {
		last.add(hash, 0)
	}
	return slices.Concat(last.Hashes[8*last.Oldest:], last.Hashes[:8*last.Oldest])
}

// Ignoring makes a new user take the commands of [User.Handled] for repeats.
func (u *User) Ignoring(handled []byte) *User {
	u.Seen = seen{Hashes: slices.Clone(handled)}
	return u
}
