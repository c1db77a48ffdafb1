package state

import (
	"github.com/turnfold/turnfold/events"
	"github.com/turnfold/turnfold/policies/persona"
	"github.com/turnfold/turnfold/policies/window"
)

// edit starts a change to a session's history.
func (r *Rules) edit(userID string, s *session) window.Editor {
	if frame := r.frames[r.persona(s)]; !s.preamble.Uses(frame) {
		about := persona.Audience{
			UserID: userID, Role: s.Turn.Role, Language: s.Language,
			Profile: s.Audience.Profile, FrequentTopics: s.Audience.Frequent, FirstTime: s.Audience.FirstTime,
		}
		s.preamble = frame.Head(s.Instructions, s.Plan, func(brief bool) string {
			if brief {
				about.Profile, about.FrequentTopics = nil, nil
			}
			return persona.Context(about)
		})
	}
	return s.History.Edit(s.preamble, r.layout, maxEventBytes-envelopeBytes-len(s.Turn.Metadata)-memoriesSize(s.Recalled))
}

// edit starts a change to a session's history, which endEdit must end.
func (a *applier) edit(s *session) window.Editor { return a.Rules.edit(a.u.id, s) }

// endEdit stores what a change took out of the window, and asks a worker to summarize it.
func (a *applier) endEdit(s *session, editor *window.Editor) {
	for _, body := range editor.Offloaded {
		a.u.results.put(s.ID, body)
	}
	if len(editor.Left) == 0 {
		return
	}
	a.remember(s, editor.Left)
	if a.layout.AsksForSummaries && s.History.Summary != nil {
		event := a.event(events.SummaryRequested, s)
		event.Persona = a.persona(s).Name
		event.Request = editor.AppendSummaryRequest(nil)
		a.emit(&event, event.Persona)
		s.History.Summary.Asking(a.cause, event.ID)
	}
}

func (a *applier) summary(s *session) {
	s.History.Summary.Accept(a.e.Command.ReplyTo, a.e.Command.Text)
}
