package state

import (
	"slices"

	"github.com/turnfold/turnfold/events"
	"github.com/turnfold/turnfold/policies/settings"
	"github.com/turnfold/turnfold/policies/window"
	"github.com/turnfold/turnfold/state/transcript"
)

// open begins the entry's episode, with what the last one, if any, has left.
func (a *applier) open() *session {
	u := a.u
	s := a.e.inheritance()
	if s == nil {
		s = a.blankSession()
	}
	s.Episode, s.Phase, s.Opened, s.Active = a.e.Episode, phaseBot, a.now, a.now
	u.Episodes = s.Episode
	u.Sessions = append(slices.DeleteFunc(u.Sessions, func(old *session) bool { return old.ID == s.ID }), s)
	return s
}

// close takes the steps that close a session.
func (d *decider) close(a *applier, s *session, closing step) {
	closing.Episode = s.Episode
	d.beforeClose(a, s, closing)
	a.take(closing)
}

// beforeClose ends a turn that is still unanswered, unless a newer one overtakes it or a person has it, and ends the episode's secrets.
func (d *decider) beforeClose(a *applier, s *session, closing step) {
	if s.Windows.Owed && s.Phase != phaseHuman && closing.Kind != stepCloseFull {
		a.take(step{Kind: stepFail, Episode: s.Episode, Time: closing.Time, ByCommand: closing.ByCommand, Reason: events.ReasonUnanswered})
	}
	d.endSecrets(a, s, closing.Time)
}

func (d *decider) prepareClose(a *applier, s *session) {
	if s.isOpen() {
		d.beforeClose(a, s, step{Time: d.e.At, ByCommand: true})
	}
}

func (a *applier) closeOnRequest(s *session) {
	if s.isOpen() {
		a.close(s, events.ReasonRequested)
		s.Plan = ""
	}
}

// close ends an episode. Its turns go to memory, and its record stays for the next one.
func (a *applier) close(s *session, reason string) {
	editor := a.edit(s)
	a.dropCalls(s, &editor, "the session was closed")
	for i := range s.Calls {
		if c := &s.Calls[i]; c.State == callOpen { // only approved calls are left open, and the record must not say that they still run
			editor.SetResult(c.WindowID, c.Tool, events.Text(unknownResult))
		}
	}
	if s.withPerson() {
		a.changePhase(s, &editor, phaseBot, reasonClosed)
		editor.AddNote(closedNote)
	}
	editor.SetContext(nil)
	editor.Close()
	a.countTopics(s)
	event := a.event(events.Closed, s)
	event.Reason = reason
	if reason == events.ReasonIdle && a.settings.Conversation.OnIdle == settings.IdleClose {
		s.History, s.Turn.ID = window.History{}, "" // no question is left to answer again
	}
	event.Summary = a.kinds.Describe(editor.SpokenText()) // users hear it
	a.emit(&event, s.Turn.Channel)
	if !a.u.transcript.Empty() { // or the close would outlive all that was said
		a.transcribeFor(s, "", transcript.Item{Kind: transcript.Closed, Reason: reason})
	}
	a.endEdit(s, &editor)
	s.episode = episode{}
	a.endEpisode(s)
}

// endEpisode drops what only an open session needs, and keeps the closed ones within their bounds.
func (a *applier) endEpisode(s *session) {
	u := a.u
	u.results.keepOnly(s.ID, s.History.OffloadedIDs())
	u.originals.end(func(held original) bool { return held.Episode == s.Episode })
	s.measure()
	for stale := u.excess(false, maxClosedSessions); stale != nil; stale = u.excess(false, maxClosedSessions) {
		u.dropSession(stale)
	}
}

func (u *User) dropSession(s *session) {
	u.Sessions = slices.DeleteFunc(u.Sessions, func(old *session) bool { return old == s })
	u.results.keepOnly(s.ID, nil)
}
