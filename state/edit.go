package state

import (
	"github.com/turnfold/turnfold/events"
	"github.com/turnfold/turnfold/policies/persona"
	"github.com/turnfold/turnfold/policies/window"
)

// editAt starts a change to a session's history, whose windows then give the date of now.
func (r *Rules) editAt(userID string, s *session, now int64) window.Editor {
	layout, p := r.layout, r.persona(s)
	layout.Zone = r.zone(s.Audience.Timezone)
	today := timeOf(now).In(layout.Zone)
	if frame := r.frames[p]; !s.preamble.Uses(frame) || s.preambleDay != dayOf(today) {
		about := persona.Audience{
			UserID: userID, Role: s.Turn.Role, Language: s.Language, Today: today,
			Profile: s.Audience.Profile, FrequentTopics: s.Audience.Frequent, FirstTime: s.Audience.FirstTime,
		}
		s.preamble = frame.Preamble(s.Instructions, s.Plan, func(brief bool) string { return p.Context(about, brief) })
		s.preambleDay = dayOf(today)
	}
	editor := s.History.Edit(s.preamble, layout, maxEventBytes-envelopeBytes-len(s.Turn.Metadata)-memoriesSize(s.Recalled))
	editor.Now = now
	return editor
}

// edit starts a change to a session's history, which endEdit must end.
func (a *applier) edit(s *session) window.Editor { return a.editAt(a.u.id, s, a.now) }

// endEdit stores what a change took out of the window, and asks a worker to summarize it.
func (a *applier) endEdit(s *session, editor *window.Editor) {
	a.keepWhatLeft(s, editor)
	if len(editor.Left) > 0 && a.layout.AsksForSummaries && s.History.Summary != nil {
		event := a.event(events.SummaryRequested, s)
		event.Persona = a.persona(s).Name
		event.Request = editor.AppendSummaryRequest(nil)
		a.emit(&event, event.Persona)
		s.History.Summary.Asking(a.cause, event.ID)
	}
}

func (a *applier) keepWhatLeft(s *session, editor *window.Editor) {
	for _, body := range editor.Offloaded {
		a.u.results.put(s.ID, body)
	}
	a.remember(s, editor.Left)
}

func (d *decider) checkSummary(s *session) *events.Rejection {
	if s == nil || !s.History.Summary.Awaits(d.e.Command.ReplyTo) {
		return errSummarySuperseded
	}
	return nil
}

func (a *applier) summary(s *session) {
	s.History.Summary.Accept(a.e.Command.ReplyTo, a.e.Command.Text)
}
