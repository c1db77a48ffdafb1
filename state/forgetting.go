package state

import (
	"slices"

	"github.com/turnfold/turnfold/events"
)

// Forgetting says what a forget command removed, so that stored events and the journal's
// readers can leave it out too. It holds ids and no text.
type Forgetting struct {
	// Since is when the text was first said, and Until when it was forgotten, in Unix nanoseconds.
	Since int64 `cbor:"1,keyasint,omitempty"`
	Until int64 `cbor:"2,keyasint,omitempty"`
	// Seq is the user's last event before the forget command.
	Seq uint64 `cbor:"3,keyasint,omitempty"`
	// Turns are the user turns that went, each with all that served it.
	Turns []TurnRef `cbor:"4,keyasint,omitempty"`
	// ProfileKey, if set, is a key whose earlier values went.
	ProfileKey string `cbor:"5,keyasint,omitempty"`
}

// TurnRef names a turn of a session or, with no TurnID, all of the session. With no
// SessionID, the session is not known.
type TurnRef struct {
	SessionID string `cbor:"1,keyasint,omitempty"`
	TurnID    string `cbor:"2,keyasint,omitempty"`
}

// Covers reports whether an event may hold what was forgotten. The fold has replaced
// any such window that was still to be answered.
func (f *Forgetting) Covers(e *events.Event) bool {
	spec := e.Type.Spec()
	if spec == nil || e.Seq == 0 || e.Seq > f.Seq || e.Time.UnixNano() < f.Since {
		return false
	}
	return spec.Quotes || f.Names(e.SessionID, e.TurnID) || f.Names(e.SessionID, e.CauseID)
}

// Names reports whether a turn, or a message that served none, is among those that went.
func (f *Forgetting) Names(sessionID, id string) bool {
	return slices.ContainsFunc(f.Turns, func(t TurnRef) bool {
		return (t.SessionID == sessionID || t.SessionID == "") && (t.TurnID == "" || t.TurnID == id)
	})
}

// Forgettings returns what the user has had forgotten within the journal's retention, oldest first.
func (u *User) Forgettings() []Forgetting { return u.Forgotten }
