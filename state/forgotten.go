package state

import (
	"maps"
	"slices"

	"github.com/turnfold/turnfold/events"
)

// ForgetFilter leaves what a user has had forgotten out of what is read from their journal.
type ForgetFilter struct {
	// forgets are the entries of the forget commands, oldest first.
	forgets []*Entry
	turns   turnTracker
}

// Forgets reports whether the entry has something forgotten, and so belongs in a [ForgetFilter].
func (e *Entry) Forgets() bool { return e.Forgetting != nil && !e.Bare }

// NewForgetFilter takes, in order, all of a user's entries for which [Entry.Forgets] holds.
func NewForgetFilter(forgets []*Entry) *ForgetFilter { return &ForgetFilter{forgets: forgets} }

// Covers reports whether one of the user's events may hold what was forgotten. A nil filter covers nothing.
func (f *ForgetFilter) Covers(event []byte) bool {
	if f == nil {
		return false
	}
	e, err := events.DecodeEvent(event)
	return err != nil || slices.ContainsFunc(f.forgets, func(forget *Entry) bool { return forget.Forgetting.Covers(e) })
}

// Command returns an entry's command without what was forgotten, and reports whether that took
// anything out. It must be given each of the user's entries in order, and changes none.
func (f *ForgetFilter) Command(r *Rules, e *Entry) (c events.Command, touched bool) {
	c = e.Command
	if f == nil {
		return c, false
	}
	turn := f.turns.turnOf(r, e)
	for _, forget := range f.forgets {
		if e.Rejection != nil || c.Type == "" || c.Type == events.CommandForget || e.Seq > forget.Forgetting.Seq {
			continue
		}
		if takesWhole(forget, e, turn) {
			return events.Command{Type: c.Type, ID: c.ID, SessionID: c.SessionID, Role: c.Role}, true
		}
		entries, messages := len(c.Profile), len(c.Messages)
		c.Profile = maps.Clone(c.Profile)
		maps.DeleteFunc(c.Profile, func(key, _ string) bool { return slices.Contains(forget.ForgottenKeys, key) })
		c.Messages = keptMessages(forget.Forgetting, c.SessionID, turn, c.Messages)
		touched = touched || len(c.Profile) < entries || len(c.Messages) < messages
	}
	return c, touched
}

// takesWhole reports whether a forget command covers all that an earlier entry's command says.
func takesWhole(forget, e *Entry, turn string) bool {
	f, c := forget.Forgetting, &e.Command
	setsKey := func(v verdict) bool {
		return v.Builtin.Key != "" && slices.Contains(forget.ForgottenKeys, v.Builtin.Key)
	}
	inSession := func(t TurnRef) bool { return t.SessionID == c.SessionID || t.SessionID == "" }
	switch {
	case f.Names(c.SessionID, c.ID) || slices.ContainsFunc(e.Verdicts, setsKey):
		return true
	case e.At < f.Since || c.Type == events.CommandImport || c.Type == events.CommandTask || servesNoTurn(c):
		return false
	case c.Type == events.CommandSummary || c.Type == events.CommandRecall: // they may quote any turn
		return true
	case turn == "": // its turn has left the journal, and may be the one
		return slices.ContainsFunc(f.Turns, inSession)
	default:
		return f.Names(c.SessionID, turn)
	}
}

// keptMessages returns the imported messages that a forgetting leaves. Those before the first user message serve turn.
func keptMessages(f *Forgetting, sessionID, turn string, messages events.PastMessages) (kept events.PastMessages) {
	for _, m := range messages {
		if m.Role == events.RoleUser {
			turn = m.ID
		}
		if !f.Names(sessionID, m.ID) && (turn == "" || !f.Names(sessionID, turn)) {
			kept = append(kept, m)
		}
	}
	return kept
}
