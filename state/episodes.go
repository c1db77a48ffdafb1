package state

import (
	"slices"

	"github.com/turnfold/turnfold/events"
	"github.com/turnfold/turnfold/policies/settings"
	"github.com/turnfold/turnfold/policies/window"
)

// open begins the entry's episode, with what the last one, if any, has left.
func (a *applier) open() *session {
	u := a.u
	s := a.e.inheritance()
	if s == nil {
		s = a.blankSession()
	}
	s.Episode, s.Phase, s.Active = a.e.Episode, phaseBot, a.now
	u.Episodes = s.Episode
	u.Sessions = append(slices.DeleteFunc(u.Sessions, func(old *session) bool { return old.ID == s.ID }), s)
	return s
}

func (a *applier) closeOnRequest(s *session) {
	if s.isOpen() {
		a.close(s, events.ReasonRequested)
		s.Plan = ""
	}
}

// close ends an episode. Its turns go to memory, and its summary stays for the next one.
func (a *applier) close(s *session, reason string) {
	editor := a.edit(s)
	editor.Close()
	a.countTopics(s)
	event := a.event(events.Closed, s)
	event.Reason = reason
	if reason == events.ReasonIdle && a.settings.Conversation.OnIdle == settings.IdleClose {
		s.History = window.History{}
	}
	event.Summary = editor.SummaryText()
	a.emit(&event, s.Turn.Channel)
	a.endEdit(s, &editor)

	a.u.results.keepOnly(s.ID, nil)
	a.u.originals.someClosed = true
	s.episode, s.Turn.RealMetadata = episode{}, ""
	s.measure()
	for stale := a.u.excess(false, maxClosedSessions); stale != nil; stale = a.u.excess(false, maxClosedSessions) {
		a.u.Sessions = slices.DeleteFunc(a.u.Sessions, func(old *session) bool { return old == stale })
	}
}
