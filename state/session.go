package state

import (
	"github.com/turnfold/turnfold/policies/window"
)

// The bounds of one user's sessions. Past them, the one that has been silent longest goes.
const (
	maxOpenSessions   = 256
	maxClosedSessions = 256
	// maxSessionBytes bounds the open sessions together, and apart from them the closed ones.
	maxSessionBytes = 16 << 20

	// maxEventBytes leaves room under the broker's payload limit for headers.
	maxEventBytes = 896_000
	// envelopeBytes allows for an event's ids and counts, however they are escaped.
	envelopeBytes = 10 << 10
)

// phase says whether a session is open, and who answers it.
type phase uint8

// The values are stored.
const (
	phaseClosed phase = iota
	phaseBot
	phaseWaiting // for a person
	phaseHuman
)

// session is one named conversation. What it holds outside its episode lasts across a close.
type session struct {
	ID string `cbor:"1,keyasint"`
	// Episode tells the session's latest opening from all others of the user.
	Episode uint64 `cbor:"2,keyasint"`
	// Active is the time of the last command that keeps the session open, and Spoke of the last turn.
	Active int64 `cbor:"3,keyasint,omitempty"`
	Spoke  int64 `cbor:"4,keyasint,omitempty"`
	// Size estimates the bytes held, as of the last call to measure.
	Size int `cbor:"5,keyasint,omitempty"`

	Turn         userTurn       `cbor:"6,keyasint"`
	Instructions string         `cbor:"7,keyasint,omitempty"`
	Plan         string         `cbor:"8,keyasint,omitempty"`
	History      window.History `cbor:"9,keyasint"`
	// Language is settled by each episode's first turn, so that the system prompt stays the same.
	Language string `cbor:"10,keyasint,omitempty"`
	// Gated holds hashes of the model's ids for the calls that needed approval.
	Gated []uint32 `cbor:"11,keyasint,omitempty"`
	// Searched says that the history may hold results of search_memory, which quote other turns.
	Searched bool `cbor:"13,keyasint,omitempty"`

	episode
}

// episode is the part of a session that a close ends. Its zero value is a closed session's.
type episode struct {
	Phase     phase     `cbor:"-1,keyasint,omitempty"`
	Deadlines deadlines `cbor:"-2,keyasint,omitempty"`
	// Turns counts the user's turns, a burst as one.
	Turns    int      `cbor:"-3,keyasint,omitempty"`
	Opened   int64    `cbor:"-4,keyasint,omitempty"`
	Audience audience `cbor:"-5,keyasint,omitempty"`
	Topics   topics   `cbor:"-6,keyasint"`
	// Recalled are the memories of the turn being served.
	Recalled []window.Memory `cbor:"-7,keyasint,omitempty"`
	Windows  windows         `cbor:"-8,keyasint,omitempty"`
	Calls    []call          `cbor:"-9,keyasint,omitempty"`

	// preamble is derived. Set it to nil when anything that it shows changes.
	preamble    *window.Preamble
	preambleDay int64
}

// userTurn is what the latest user turn brought beside its text.
type userTurn struct {
	ID          string `cbor:"1,keyasint,omitempty"`
	Channel     string `cbor:"2,keyasint,omitempty"`
	Role        string `cbor:"3,keyasint,omitempty"`
	Locale      string `cbor:"4,keyasint,omitempty"`
	RequestType string `cbor:"5,keyasint,omitempty"`
	Metadata    []byte `cbor:"6,keyasint,omitempty"`
	// RealMetadata names the original of Metadata, if placeholders cannot restore it.
	RealMetadata string `cbor:"7,keyasint,omitempty"`
	Cancelled    bool   `cbor:"8,keyasint,omitempty"`
}

func (s *session) isOpen() bool { return s != nil && s.Phase != phaseClosed }

func (s *session) measure() {
	const fixed, perCall, perMemory = 448, 128, 128
	s.Size = fixed + len(s.ID) + len(s.Turn.ID) + len(s.Turn.Metadata) + len(s.Instructions) + len(s.Plan) +
		s.History.Size() + s.Topics.size() + profileSize(s.Audience.Profile) + 8*len(s.Windows.Answered) + perCall*len(s.Calls) + 4*len(s.Gated)
	for c := range s.pendingCalls {
		s.Size += perCall + len(c.Pending.Arguments)
	}
	for i := range s.Recalled {
		s.Size += perMemory + len(s.Recalled[i].Text)
	}
}

// excess returns the longest silent of the open or the closed sessions, if they are past their bounds.
func (u *User) excess(open bool, limit int) (oldest *session) {
	count, size := 0, 0
	for _, s := range u.Sessions {
		if s.isOpen() == open {
			count, size = count+1, size+s.Size
			if oldest == nil || s.Active < oldest.Active {
				oldest = s
			}
		}
	}
	if count <= limit && size <= maxSessionBytes {
		return nil
	}
	return oldest
}
