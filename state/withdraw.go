package state

import (
	"slices"

	"github.com/turnfold/turnfold/events"
	"github.com/turnfold/turnfold/policies/persona"
	"github.com/turnfold/turnfold/policies/window"
	"github.com/turnfold/turnfold/state/transcript"
)

// This file holds what a user does to take something back: cancel, regenerate and edit.

// What the model is told.
const (
	cancelledNote  = "The user stopped this request. Do not go on with it unless asked."
	regenerateNote = "The user asks for a new answer to their latest message."
	withdrawnFact  = "No longer kept: the user withdrew the message that this came from."
)

func unknownTurn(field string) *events.Rejection {
	return events.Reject(events.CodeUnknownTurn, "%s names no user turn that this session holds; send the turn's id with its sessionId", field)
}

// removal names the messages that leave one session.
type removal struct {
	SessionID string `cbor:"1,keyasint,omitempty"`
	// Turns go with all that served them. Messages go alone.
	Turns    []string `cbor:"2,keyasint,omitempty"`
	Messages []string `cbor:"3,keyasint,omitempty"`
	// Sources are the ids of all those messages, under which memory has them.
	Sources []string `cbor:"4,keyasint,omitempty"`
	// All is the whole session, whose latest episode is Episode.
	All     bool   `cbor:"5,keyasint,omitempty"`
	Episode uint64 `cbor:"6,keyasint,omitempty"`
	// Answers are turns that stay, while all that served them goes.
	Answers []string `cbor:"7,keyasint,omitempty"`
}

// add takes in an item, and with a user's the whole turn.
func (r *removal) add(item *transcript.Item) {
	switch {
	case item.Kind == transcript.User:
		r.Turns = append(r.Turns, item.ID)
	case item.Kind != transcript.Assistant:
		return
	case !slices.Contains(r.Turns[max(len(r.Turns)-1, 0):], item.TurnID):
		r.Messages = append(r.Messages, item.ID)
	}
	r.Sources = append(r.Sources, item.ID)
}

func (r *removal) matcher() func(id, turnID string) bool {
	turns, messages, answers := setOf(r.Turns), setOf(r.Messages), setOf(r.Answers)
	return func(id, turnID string) bool {
		return r.All || turns[turnID] || messages[id] || turnID == "" && turns[id] || answers[turnID] && id != turnID
	}
}

func (r *removal) size() (size int) {
	for _, id := range slices.Concat(r.Turns, r.Messages, r.Sources, r.Answers) {
		size += len(id) + 3
	}
	return size + len(r.SessionID) + 16
}

func setOf(ids []string) map[string]bool {
	set := make(map[string]bool, len(ids))
	for _, id := range ids {
		set[id] = true
	}
	return set
}

// messagesOf returns a session's transcript or, for a turn from before there was one, what its window holds.
func (u *User) messagesOf(sessionID, turnID string) []transcript.Item {
	items := u.transcript.Items(sessionID)
	s := u.session(sessionID)
	if s == nil || slices.ContainsFunc(items, isTurn(turnID)) {
		return items
	}
	var held []transcript.Item
	serving := ""
	for i := range s.History.Messages {
		switch m := &s.History.Messages[i]; m.Kind {
		case window.User:
			serving = m.ID
			held = append(held, transcript.Item{Kind: transcript.User, ID: m.ID, TurnID: m.ID, Time: m.Time, Content: events.Text(m.Text())})
		case window.Assistant:
			held = append(held, transcript.Item{Kind: transcript.Assistant, ID: m.ID, TurnID: serving, Time: m.Time, Content: events.Text(m.Text())})
		}
	}
	if !slices.ContainsFunc(held, isTurn(turnID)) {
		return items
	}
	return held
}

func isTurn(id string) func(transcript.Item) bool {
	return func(item transcript.Item) bool { return item.Kind == transcript.User && item.ID == id }
}

// checkReplaces also decides what an edit withdraws.
func (d *decider) checkReplaces(*session) *events.Rejection {
	c := &d.e.Command
	if c.Replaces == "" {
		return nil
	}
	items := d.u.messagesOf(c.SessionID, c.Replaces)
	from := slices.IndexFunc(items, isTurn(c.Replaces))
	if from < 0 {
		return unknownTurn("replaces")
	}
	r := removal{SessionID: c.SessionID}
	for i := from; i < len(items); i++ {
		r.add(&items[i])
	}
	d.e.Removals, d.e.ForgottenKeys = []removal{r}, d.u.factsFrom(&r)
	return nil
}

// checkRegenerate also decides what is withdrawn.
func (d *decider) checkRegenerate(s *session) *events.Rejection {
	switch {
	case s == nil || s.Turn.ID == "":
		return events.Reject(events.CodeUnknownTurn, "the session has no turn to answer again; check the sessionId")
	case s.withPerson():
		return errWithPerson
	}
	r := removal{SessionID: s.ID}
	for _, item := range d.u.messagesOf(s.ID, s.Turn.ID) {
		if item.TurnID == s.Turn.ID && item.Kind == transcript.Assistant && !item.Human {
			r.add(&item)
		}
	}
	d.e.Removals = []removal{r}
	return nil
}

// withdraw takes the text of an edit or a regeneration out of everything. The tools that ran stay on record.
func (a *applier) withdraw(s *session) {
	if len(a.e.Removals) == 0 {
		return
	}
	r, editor := &a.e.Removals[0], a.edit(s)
	match := r.matcher()
	a.dropCalls(s, &editor, "the user withdrew the request")
	s.supersede()
	a.withdrawFacts(s, &editor, match)
	if len(r.Sources) > 0 {
		editor.Withdraw(match)
	}
	a.endEdit(s, &editor)
	a.removeMemories(r)
	a.removeItems(s.ID, func(item *transcript.Item) bool {
		outdated := item.Kind == transcript.Failed && a.e.Command.Type == events.CommandRegenerate && item.TurnID == s.Turn.ID
		return outdated || match(item.ID, item.TurnID) && (item.Kind.IsMessage() || item.Kind == transcript.Topic || item.Kind == transcript.Failed)
	})
	s.Topics.dropOpeners(match)
	if a.e.Opens && len(r.Turns) > 0 {
		a.u.Frequent = nil // a close has counted them, and they cannot be taken out one by one
	}
}

// withdrawFacts drops what the model kept from the withdrawn turns, and tells it so, that it may keep again what still holds.
func (a *applier) withdrawFacts(s *session, editor *window.Editor, match func(id, turnID string) bool) {
	if len(a.e.ForgottenKeys) == 0 {
		return
	}
	for _, key := range a.e.ForgottenKeys {
		delete(a.u.Facts, key)
	}
	for _, item := range a.u.transcript.Items(s.ID) {
		if item.Kind == transcript.Call && item.Name == persona.RememberTool && match(item.ID, item.TurnID) {
			editor.SetResult(item.CallID, item.Name, events.Text(withdrawnFact))
		}
	}
}

func (a *applier) removeItems(sessionID string, match func(*transcript.Item) bool) {
	var positions []uint64
	for _, item := range a.u.transcript.Items(sessionID) {
		if match(&item) {
			positions = append(positions, item.Position)
		}
	}
	if len(positions) > 0 {
		a.u.transcript.Remove(sessionID, positions)
	}
}

func (a *applier) regenerate(s *session) {
	if role := a.e.Sender.Role; role != "" && role != s.Turn.Role { // the user may have lost the role since the turn
		s.Turn.Role, s.preamble = role, nil
	}
	a.withdraw(s)
	editor := a.edit(s)
	if a.e.Opens || s.Turn.Cancelled {
		editor.AddNote(regenerateNote)
	}
	s.Windows.Owed, s.Windows.Steps, s.Turn.Cancelled = true, 0, false
	a.askModel(s, &editor)
	a.endEdit(s, &editor)
	s.Active = a.now
}

func (d *decider) checkCancel(s *session) *events.Rejection {
	id := d.e.Command.TurnID
	if id != "" && (s == nil || s.Turn.ID != id) && !slices.ContainsFunc(d.u.messagesOf(d.e.SessionID, id), isTurn(id)) {
		return unknownTurn("turnId")
	}
	return nil
}

// cancel keeps the text that the user has seen, unless it belongs to a newer turn than the one to stop.
func (d *decider) cancel(s *session) {
	if id := d.e.Command.TurnID; !s.isOpen() || s.Windows.Awaiting == "" || id != "" && id != s.Turn.ID {
		d.e.Partial = ""
	}
}

func (a *applier) cancel(s *session) {
	if !s.isOpen() {
		return
	}
	const why = "the turn was cancelled"
	c, editor := &a.e.Command, a.edit(s)
	if c.TurnID != "" && c.TurnID != s.Turn.ID {
		a.denyPending(s, &editor, why, func(pending *call) bool { return pending.TurnID == c.TurnID })
		a.endEdit(s, &editor)
		return
	}
	a.dropCalls(s, &editor, why)
	if seen := events.Text(a.e.Partial); !seen.IsBlank() {
		editor.AddAssistant(seen, nil, nil, window.Source{ID: c.ID, TurnID: s.Turn.ID, Time: a.now})
		a.transcribe(s, transcript.Item{Kind: transcript.Assistant, ReplyTo: s.Windows.Awaiting, Content: seen, FinishReason: events.ReasonCancelled})
	}
	if s.Windows.Owed {
		editor.AddNote(cancelledNote)
		s.Turn.Cancelled = true
		a.failTurn(s, events.ReasonCancelled)
	}
	editor.Trim()
	a.endEdit(s, &editor)
	s.Active = a.now
}
