package state

import (
	"slices"

	"github.com/cespare/xxhash/v2"

	"github.com/turnfold/turnfold/policies/window"
)

// The bounds of one user's sessions. Past them, the one that has been silent longest goes.
const (
	maxOpenSessions   = 256
	maxClosedSessions = 256
	// maxSessionBytes bounds the open sessions together, and apart from them the closed ones.
	maxSessionBytes = 16 << 20

	rememberedAnswers = 128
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

	episode
}

// episode is the part of a session that a close ends. Its zero value is a closed session's.
type episode struct {
	Phase     phase     `cbor:"-1,keyasint,omitempty"`
	Deadlines deadlines `cbor:"-2,keyasint,omitempty"`
	// Turns counts the user's turns.
	Turns int `cbor:"-3,keyasint,omitempty"`
	// Language and Audience are settled by the first turn, so that the system prompt stays the same.
	Language string   `cbor:"-4,keyasint,omitempty"`
	Audience audience `cbor:"-5,keyasint,omitempty"`
	Topics   topics   `cbor:"-6,keyasint"`
	// Recalled are the memories of the turn being served.
	Recalled []window.Memory `cbor:"-7,keyasint,omitempty"`
	Windows  windows         `cbor:"-8,keyasint,omitempty"`
	Calls    []call          `cbor:"-9,keyasint,omitempty"`

	// preamble is derived. Set it to nil when anything that it shows changes.
	preamble *window.Head
}

// userTurn is what the latest user turn brought beside its text.
type userTurn struct {
	ID          string `cbor:"1,keyasint,omitempty"`
	Channel     string `cbor:"2,keyasint,omitempty"`
	Role        string `cbor:"3,keyasint,omitempty"`
	Locale      string `cbor:"4,keyasint,omitempty"`
	RequestType string `cbor:"5,keyasint,omitempty"`
	Metadata    []byte `cbor:"6,keyasint,omitempty"`
	// RealMetadata names the original of Metadata, or is byPlaceholders, if redaction changed it.
	RealMetadata string `cbor:"7,keyasint,omitempty"`
}

// audience is what the system prompt says about the user that comes from outside the session.
type audience struct {
	Profile   map[string]string `cbor:"1,keyasint,omitempty"`
	Frequent  []string          `cbor:"2,keyasint,omitempty"`
	FirstTime bool              `cbor:"3,keyasint,omitempty"`
}

// windows tells which of a session's windows can be answered.
type windows struct {
	// Awaiting is the cause of the one that can, and Answered holds hashes of the causes of those that were.
	Awaiting string   `cbor:"1,keyasint,omitempty"`
	Answered []uint64 `cbor:"2,keyasint,omitempty"`
}

// answered ends the wait for the window that is out, if any.
func (w *windows) answered() {
	if w.Awaiting == "" {
		return
	}
	if len(w.Answered) == rememberedAnswers {
		w.Answered = slices.Delete(w.Answered, 0, 1)
	}
	w.Answered, w.Awaiting = append(w.Answered, xxhash.Sum64String(w.Awaiting)), ""
}

func (s *session) isOpen() bool { return s != nil && s.Phase != phaseClosed }

func (s *session) measure() {
	const fixed, perCall, perMemory = 320, 96, 128
	s.Size = fixed + len(s.ID) + len(s.Turn.ID) + len(s.Turn.Metadata) + len(s.Instructions) + len(s.Plan) +
		s.History.Size() + s.Topics.size() + profileSize(s.Audience.Profile) + 8*len(s.Windows.Answered) + perCall*len(s.Calls)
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
