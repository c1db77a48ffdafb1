package state

import (
	"github.com/turnfold/turnfold/events"
	"github.com/turnfold/turnfold/state/transcript"
)

// turnTracker follows one user's entries, in order, to say which turn each serves without folding it.
type turnTracker struct {
	// latest holds each session's last user turn, and callers the turn that made each call, by either of the call's ids.
	latest  map[string]string
	callers map[[2]string]string
}

// turnOf returns "" for an unprompted message, and if the turn came before the first entry seen.
func (t *turnTracker) turnOf(r *Rules, e *Entry) string {
	c := &e.Command
	if t.latest == nil {
		t.latest, t.callers = map[string]string{}, map[[2]string]string{}
	}
	switch caller, known := t.callers[[2]string{c.SessionID, c.ToolCallID + c.CallID}]; {
	case e.Rejection != nil || servesNoTurn(c):
		return ""
	case c.Role == events.RoleUser:
		t.latest[c.SessionID] = c.ID
	case known && c.ToolCallID+c.CallID != "":
		return caller
	}
	turn := t.latest[c.SessionID]
	for _, m := range c.Messages {
		if m.Role == events.RoleUser {
			t.latest[c.SessionID] = m.ID
		}
	}
	for _, call := range c.ToolCalls {
		t.callers[[2]string{c.SessionID, call.ID}] = turn
	}
	if len(c.ToolCalls) > 0 {
		for _, item := range r.TranscriptOf(e) {
			t.callers[[2]string{c.SessionID, item.CallID}] = turn
		}
	}
	return turn
}

func servesNoTurn(c *events.Command) bool { return c.Role == events.RoleAssistant && isUnprompted(c) }

// Backfill makes the transcript that format 1 did not keep, from one user's journal. The zero value is ready.
type Backfill struct {
	log   transcript.Log
	turns turnTracker
	// opened holds when each session's latest episode began.
	opened map[string]int64
}

// Add takes the user's next entry. Those of format 1 give items, and later ones may take them back.
func (b *Backfill) Add(r *Rules, e *Entry) {
	c := &e.Command
	if b.opened == nil {
		b.opened = map[string]int64{}
	}
	if e.Opens {
		b.opened[c.SessionID] = e.At
	}
	if e.Fold == 1 {
		turn := b.turns.turnOf(r, e)
		for _, item := range r.TranscriptOf(e) {
			item.TurnID = turn
			b.log.Append(c.SessionID, item)
		}
	}
	if c.Type == events.CommandReset && c.Mode == events.ModeHard && e.Rejection == nil && e.Episode != 0 {
		b.log.RemoveSince(c.SessionID, b.opened[c.SessionID])
	}
	for i := range e.Removals {
		b.remove(&e.Removals[i], c.Type == events.CommandForget)
	}
}

// remove keeps the record of tools that ran, unless the turn is forgotten.
func (b *Backfill) remove(r *removal, forgotten bool) {
	match, positions := r.matcher(), map[string][]uint64{}
	for sessionID, item := range b.log.Reader(nil).Walk(r.SessionID, 0, false) {
		if match(item.ID, item.TurnID) && (forgotten || item.Kind.IsMessage()) {
			positions[sessionID] = append(positions[sessionID], item.Position)
		}
	}
	for sessionID := range positions {
		b.log.Remove(sessionID, positions[sessionID])
	}
}

// Empty reports whether there is nothing to fill in.
func (b *Backfill) Empty() bool { return b.log.Empty() }

// Size estimates the bytes of heap held.
func (b *Backfill) Size() int { return b.log.Size() + 128*(len(b.opened)+len(b.turns.callers)) }

// Into puts the items before those of a user who has had the same entries, and reports whether any was new.
// All of [User.Missing] must be attached. Doing it again changes nothing.
func (b *Backfill) Into(r *Rules, u *User) bool {
	b.log.Expire(r.history.cutoff(u.Now))
	return !u.Empty() && u.transcript.Prepend(&b.log)
}
