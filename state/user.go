package state

import (
	"github.com/turnfold/turnfold/policies/recall"
	"github.com/turnfold/turnfold/policies/redaction"
	"github.com/turnfold/turnfold/policies/topic"
	"github.com/turnfold/turnfold/state/transcript"
)

// User is everything held for one user.
type User struct {
	id  string
	seq uint64
	core
	memory     recall.Store
	results    toolResults
	originals  originals
	transcript transcript.Log

	// pieces are the names that the last Save or Load left in the store.
	pieces []string
	// unread is the start of a core whose other parts LoadPieces will bring.
	unread    []byte
	coreBytes int
}

// core is the part of a user that every Save writes.
type core struct {
	// Now is the latest time that the fold has acted at. It never goes back.
	Now int64 `cbor:"1,keyasint,omitempty"`
	// Active is the time of the last accepted command, and 0 if nothing is held.
	Active int64 `cbor:"2,keyasint,omitempty"`
	// Episodes counts the openings of all sessions.
	Episodes uint64     `cbor:"3,keyasint,omitempty"`
	Sessions []*session `cbor:"4,keyasint,omitempty"`
	Seen     seen       `cbor:"5,keyasint"`
	// Issued is the last placeholder number of each kind. No number is ever used twice.
	Issued    map[redaction.Kind]int `cbor:"6,keyasint,omitempty"`
	Profile   map[string]string      `cbor:"7,keyasint,omitempty"`
	Frequent  *topic.Frequent        `cbor:"8,keyasint,omitempty"`
	Returning bool                   `cbor:"9,keyasint,omitempty"`
	// Embedder and Tokenizer made the vectors and the counts that are held.
	Embedder  string          `cbor:"10,keyasint,omitempty"`
	Tokenizer string          `cbor:"11,keyasint,omitempty"`
	Forgotten []Forgetting    `cbor:"12,keyasint,omitempty"`
	Facts     map[string]fact `cbor:"13,keyasint,omitempty"`
	Timezone  string          `cbor:"14,keyasint,omitempty"`
	Usage     usage           `cbor:"15,keyasint,omitempty"`
	// DeadPlaceholders says that the texts are from format 1, and may hold placeholders whose values are gone.
	DeadPlaceholders bool `cbor:"16,keyasint,omitempty"`
}

// NewUser returns a user of whom nothing is held. Seq is the last event number
// used: if it is not 0 the user was erased, and only a user turn starts them again.
func NewUser(id string, seq uint64) *User { return &User{id: id, seq: seq} }

// ID returns the user's id.
func (u *User) ID() string { return u.id }

// Seq returns the number of the user's last event.
func (u *User) Seq() uint64 { return u.seq }

// Empty reports whether nothing is held but Seq, as after an erasure or once
// retention has expired everything.
func (u *User) Empty() bool { return u.Active == 0 }

// forgotten reports whether the user was here, and has been erased or has expired.
func (u *User) forgotten() bool { return u.Empty() && u.seq > 0 }

// erased is true after an erasure alone, which unlike retention keeps the ids of the last commands.
func (u *User) erased() bool { return u.Empty() && len(u.Seen.Hashes) > 0 }

// Size estimates the bytes of heap held.
func (u *User) Size() int {
	const fixed, frequent = 512, 2048
	size := fixed + cap(u.Seen.Hashes) + u.memory.Size() + u.results.size + 3*u.originals.size + profileSize(u.Profile) +
		cap(u.Seen.Fingerprints) + u.transcript.Size() + 256*len(u.Facts) + 128*(len(u.Forgotten)+len(u.Usage.ByPersona))
	if u.Frequent != nil {
		size += frequent
	}
	for _, s := range u.Sessions {
		size += s.Size + s.preamble.Size()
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

// episode returns the session whose latest episode has that number, or nil.
func (u *User) episode(number uint64) *session {
	for _, s := range u.Sessions {
		if s.Episode == number {
			return s
		}
	}
	return nil
}
