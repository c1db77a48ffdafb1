package state

import (
	"maps"
	"slices"

	"github.com/turnfold/turnfold/events"
	"github.com/turnfold/turnfold/policies/persona"
	"github.com/turnfold/turnfold/policies/window"
	"github.com/turnfold/turnfold/state/transcript"
)

// maxForgettings bounds the forget commands of one user within the journal's retention.
const maxForgettings = 5000

// outdatedSearch replaces what search_memory gave, which may quote what is forgotten.
const outdatedSearch = "This result is no longer kept. Search again if you need it."

// checkForget also decides what goes.
func (d *decider) checkForget(s *session) *events.Rejection {
	e, c := d.e, &d.e.Command
	if len(d.recentForgettings()) >= maxForgettings {
		return events.Reject(events.CodeRateLimited, "this user has had %d things forgotten within retention.journalDays; erase the user instead", maxForgettings)
	}
	e.Forgetting = &Forgetting{Since: e.At, Until: e.At, Seq: d.u.seq}
	switch {
	case c.All:
		e.Removals, e.Forgetting.Since = []removal{{SessionID: c.SessionID, All: true}}, 0
		if s != nil {
			e.Removals[0].Episode = s.Episode
		}
		for _, item := range d.u.transcript.Items(c.SessionID) {
			d.collectForgotten(&item)
			e.Removals[0].Sources = append(e.Removals[0].Sources, d.untagged(item.ID)...)
		}
	case c.TurnID != "":
		if !d.forgetMessage(c.SessionID, c.TurnID) && !d.forgetAnywhere(c.TurnID, func(uint64) bool { return true }) && !d.forgetWithdrawn(c.TurnID) {
			return events.Reject(events.CodeUnknownTurn, "turnId names no message of this user; check the id")
		}
	case c.MemoryID != "":
		mentions := d.u.memory.Mentions(c.MemoryID)
		if len(mentions) == 0 {
			return events.Reject(events.CodeUnknownTurn, "memoryId names no memory of this user; take the id from a recalled event or an export")
		}
		for _, m := range mentions {
			d.forgetAnywhere(m.SourceID, func(tag uint64) bool { return tag == m.Session })
		}
	}
	return nil
}

func (w *work) recentForgettings() []Forgetting {
	return slices.DeleteFunc(slices.Clone(w.u.Forgotten), func(f Forgetting) bool { return w.e.At-f.Until > 2*int64(w.settings.Retention.Journal()) })
}

// untagged returns id if memory holds it from format 1, which did not note the session.
func (d *decider) untagged(id string) []string {
	if d.untaggedSources == nil {
		d.untaggedSources = map[string]bool{}
		d.u.memory.ForgetTurns(func(tag uint64, source string) bool {
			d.untaggedSources[source] = d.untaggedSources[source] || tag>>episodeBits == 0
			return false
		})
	}
	if d.untaggedSources[id] {
		return []string{id}
	}
	return nil
}

// forgetMessage removes a message of a session with the rest of its turn, whose answers may repeat it.
func (d *decider) forgetMessage(sessionID, id string) bool {
	items := d.u.messagesOf(sessionID, id)
	at := slices.IndexFunc(items, isTurn(id))
	if at < 0 {
		at = slices.IndexFunc(items, func(item transcript.Item) bool { return item.Kind == transcript.Assistant && item.ID == id })
	}
	if at < 0 {
		return false
	}
	r := removal{SessionID: sessionID}
	if last := endOfBurst(items[at:]); last != "" && last != id {
		r.Answers = []string{last}
	}
	for i := at; i < len(items); i++ {
		item := &items[i]
		answers := item.Kind != transcript.User && slices.Contains(r.Answers, item.TurnID)
		if i == at || items[at].Kind == transcript.User && item.TurnID == id || answers {
			r.add(item)
			d.collectForgotten(item)
		}
	}
	d.e.Removals = append(d.e.Removals, r)
	d.e.Forgetting.Since = min(d.e.Forgetting.Since, items[at].Time)
	return true
}

// endOfBurst returns the last of the user's messages that items begin with, whose answer is the answer to all of them.
func endOfBurst(items []transcript.Item) (id string) {
	for i := range items {
		switch items[i].Kind {
		case transcript.User:
			id = items[i].ID
		case transcript.Assistant, transcript.Call, transcript.Failed, transcript.Closed:
			if items[i].TurnID == id || items[i].Kind == transcript.Closed || id == "" {
				return id
			}
		}
	}
	return id
}

// forgetAnywhere is forgetMessage for a message whose session is not known, and that may be older than the transcript.
func (d *decider) forgetAnywhere(id string, takes func(tag uint64) bool) bool {
	var tags []uint64
	d.u.memory.ForgetTurns(func(tag uint64, source string) bool {
		if source == id && takes(tag) {
			tags = append(tags, tag)
		}
		return false
	})
	reader := d.u.transcript.Reader(nil)
	for sessionID, item := range reader.Walk("", 0, true) {
		if item.ID == id && item.Kind.IsMessage() && (len(tags) == 0 || tagMayBeOf(tags[0], sessionID)) {
			return d.forgetMessage(sessionID, id)
		}
	}
	for _, s := range d.u.Sessions {
		if len(tags) > 0 && !tagMayBeOf(tags[0], s.ID) {
			continue
		}
		if d.forgetMessage(s.ID, id) {
			return true
		}
	}
	held := len(tags) > 0 || slices.ContainsFunc(d.u.Sessions, func(s *session) bool { return s.History.Holds(id) })
	if held {
		d.e.Removals = append(d.e.Removals, removal{Turns: []string{id}, Sources: []string{id}})
		d.e.Forgetting.Since = 0
	}
	return held
}

func (d *decider) collectForgotten(item *transcript.Item) {
	if d.forgottenTokens == nil {
		d.forgottenTokens = map[string]bool{}
	}
	d.collector(d.forgottenTokens)(textOf(item))
}

// prepareForget ends the values that the forgotten text held, and has each session drop what it holds of it.
func (d *decider) prepareForget(a *applier, _ *session) {
	e, f := d.e, d.e.Forgetting
	if e.Bare {
		return
	}
	if key := e.Command.ProfileKey; key != "" {
		e.ForgottenKeys, f.ProfileKey, f.Since = []string{key}, key, 0
		d.collectForgotten(&transcript.Item{Content: events.Text(d.u.profile()[key])})
		if learnt, ok := d.u.Facts[key]; ok {
			e.Removals = append(e.Removals, removal{SessionID: learnt.SessionID, Messages: []string{learnt.MessageID}})
		}
	}
	for i := range e.Removals {
		r := &e.Removals[i]
		e.ForgottenKeys = append(e.ForgottenKeys, d.u.factsFrom(r)...)
		f.Turns = append(f.Turns, r.refs()...)
	}
	d.endValues(a, d.forgottenValues(), e.At)
	for _, s := range slices.Clone(d.u.Sessions) {
		a.take(step{Kind: stepForget, Episode: s.Episode, Time: e.At, ByCommand: true, OverBudget: e.OverBudget})
	}
}

// forgottenValues are the originals that must go, so that no export shows them.
func (d *decider) forgottenValues() map[string]bool {
	gone, standing := map[string]bool{}, map[string]bool{}
	collect := d.collector(standing)
	for key, value := range d.u.profile() {
		if !slices.Contains(d.e.ForgottenKeys, key) {
			collect(value)
		}
	}
	for _, s := range d.u.Sessions {
		if slices.ContainsFunc(d.e.Removals, func(r removal) bool { return r.All && r.covers(s.ID) }) {
			continue
		}
		collect(s.Instructions + string(s.Turn.Metadata))
		standing[s.Turn.RealMetadata] = true
		for c := range s.pendingCalls {
			if !d.e.Forgetting.Names(s.ID, c.TurnID) {
				collect(string(c.Pending.Arguments))
				standing[c.Pending.RealArguments] = true
			}
		}
	}
	for token, held := range d.u.originals.byToken {
		if (d.forgottenTokens[token] || held.kind() == verbatim) && !standing[token] && !held.ended {
			gone[token] = true
		}
	}
	return gone
}

// covers reports whether the removal is from a session. One with no session is from any.
func (r *removal) covers(sessionID string) bool { return r.SessionID == "" || r.SessionID == sessionID }

func (r *removal) refs() (refs []TurnRef) {
	if r.All {
		return []TurnRef{{SessionID: r.SessionID}}
	}
	for _, id := range slices.Concat(r.Turns, r.Messages, r.Answers) {
		refs = append(refs, TurnRef{SessionID: r.SessionID, TurnID: id})
	}
	return refs
}

// forgetIn removes from one session, open or closed, whatever may quote what is forgotten.
// The window that is out is deleted with the other stored events, so a new one takes its place.
func (a *applier) forgetIn(s *session) {
	s.Recalled, s.preamble = nil, nil
	s.Audience.Frequent, s.Audience.Profile = nil, maps.Clone(s.Audience.Profile)
	for _, key := range a.e.ForgottenKeys {
		delete(s.Audience.Profile, key)
	}
	s.History.DropQuotedMemories()
	editor, whole := a.edit(s), false
	if s.Searched {
		editor.ReplaceResults(persona.SearchMemoryTool, outdatedSearch)
		s.Searched = false
	}
	for i := range a.e.Removals {
		if r := &a.e.Removals[i]; r.covers(s.ID) {
			a.forgetMessages(s, &editor, r.matcher())
			whole = whole || r.All
		}
	}
	if s.Windows.Awaiting != "" {
		s.Windows.Steps--
		a.askModel(s, &editor)
	} else if s.Windows.Owed && s.botIsIdle() { // the calls that it waited for went with an earlier message of its burst
		a.askModel(s, &editor)
	}
	a.endEdit(s, &editor)
	a.u.results.keepOnly(s.ID, s.History.OffloadedIDs())
	if whole {
		s.History = window.History{}
		if s.isOpen() {
			a.close(s, events.ReasonRequested)
		}
		a.u.dropSession(s)
	}
}

func (a *applier) forgetMessages(s *session, editor *window.Editor, match func(id, turnID string) bool) {
	a.denyPending(s, editor, "its turn was forgotten", func(c *call) bool { return match("", c.TurnID) })
	if s.Turn.ID != "" && match(s.Turn.ID, s.Turn.ID) {
		editor.SetContext(nil)
		a.abandonCalls(s, editor)
		a.failTurn(s, events.ReasonCancelled)
		s.Turn.ID = ""
	}
	for i := range s.Calls {
		if c := &s.Calls[i]; c.WindowID != "" && match("", c.TurnID) {
			c.end(callRefused) // a late result must not bring the matter back
		}
	}
	s.stopToolTimeout()
	s.Topics.dropOpeners(match)
	editor.Forget(match)
}

func (a *applier) forget(*session) {
	u, e := a.u, a.e
	for i := range e.Removals {
		r := &e.Removals[i]
		a.removeMemories(r)
		if match := r.matcher(); r.All {
			u.transcript.RemoveSince(r.SessionID, 0)
		} else if r.SessionID != "" {
			a.removeItems(r.SessionID, func(item *transcript.Item) bool { return item.Kind != transcript.Closed && match(item.ID, item.TurnID) })
		}
		u.Frequent = nil // it is made of users' words, which cannot be taken out one by one
	}
	for _, key := range e.ForgottenKeys {
		u.updateProfile(events.Profile{key: ""})
	}
	if e.Forgetting != nil && !e.Bare {
		u.Forgotten, a.out.Forgetting = append(a.recentForgettings(), *e.Forgetting), e.Forgetting
	}
	event := a.event(events.Forgotten, nil)
	event.SessionID = e.SessionID
	a.answerSender(event)
}
