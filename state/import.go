package state

import (
	"cmp"
	"slices"

	"github.com/turnfold/turnfold/events"
	"github.com/turnfold/turnfold/policies/topic"
	"github.com/turnfold/turnfold/policies/window"
	"github.com/turnfold/turnfold/state/transcript"
)

const missingResult = "The result was not recorded."

// checkImport leaves in the command only the messages to store, so that no other is redacted or journaled.
func (d *decider) checkImport(s *session) *events.Rejection {
	e, c := d.e, &d.e.Command
	if s.isOpen() {
		e.Counts.Live, c.Messages = e.Counts.Live+len(c.Messages), nil
		return nil
	}
	stored, inTranscript := map[string]bool{}, d.u.transcript.IDs(c.SessionID)
	historyStart, memoryStart := d.history.cutoff(e.At), d.retention.cutoff(e.At)
	if slices.ContainsFunc(c.Messages, func(m events.PastMessage) bool { return !m.Time.IsZero() && m.Time.Before(timeOf(historyStart)) }) {
		d.u.memory.ForgetTurns(func(tag uint64, source string) bool {
			stored[source] = stored[source] || tagMayBeOf(tag, c.SessionID)
			return false
		})
	}
	d.markForgotten(stored)
	var fresh events.PastMessages
	for _, m := range c.Messages {
		if m.Time.IsZero() || m.Time.After(e.Time) {
			m.Time = e.Time
		}
		switch {
		case m.Time.Before(timeOf(min(historyStart, memoryStart))):
			e.Counts.Expired++
		case stored[m.ID] || inTranscript[m.ID]:
			e.Counts.Repeated++
		case m.Time.Before(timeOf(historyStart)) && (m.Role == events.RoleTool || m.Content.IsBlank()): // memory keeps only what was said
			e.Counts.Expired++
		default:
			if m.Time.Before(timeOf(historyStart)) {
				m.ToolCalls = nil
			}
			stored[m.ID], fresh = true, append(fresh, m)
		}
	}
	e.Counts.Stored, c.Messages = len(fresh), fresh
	return nil
}

// markForgotten takes what the user had forgotten for stored, so that importing the same file does not bring it back.
func (d *decider) markForgotten(stored map[string]bool) {
	c := &d.e.Command
	for _, f := range d.u.Forgotten {
		whole, kept := f.Names(c.SessionID, ""), map[string]bool{}
		for _, m := range keptMessages(&f, c.SessionID, "", c.Messages) {
			kept[m.ID] = true
		}
		for _, m := range c.Messages {
			// A session that was forgotten whole may go on, with messages of a later time or of none.
			later := whole && (m.Time.IsZero() || m.Time.After(timeOf(f.Until)))
			stored[m.ID] = stored[m.ID] || !kept[m.ID] && !later
		}
	}
}

// importMessages opens an episode of its own, which no live session has to make room for.
func (d *decider) importMessages(s *session) {
	if len(d.e.Command.Messages) > 0 {
		d.e.Opens, d.e.Episode = true, d.u.Episodes+1
		d.inherit(s)
	}
}

func (a *applier) importMessages(s *session) {
	if a.e.Opens {
		a.storePast(s)
	}
	event := a.event(events.Imported, nil)
	event.SessionID, event.Counts = a.e.SessionID, a.e.Counts
	a.answerSender(event)
}

// storePast stores the messages and leaves the session closed, with no event. If they are older
// than what the session has, they go before that in the transcript, and its record stays as it is.
func (a *applier) storePast(s *session) {
	messages := a.e.Command.Messages
	if last := messages[len(messages)-1].Time.UnixNano(); last >= s.Spoke {
		s.Turn.ID = a.playPast(s, s.Turn.ID)
	} else {
		later := slices.DeleteFunc(a.u.transcript.Items(s.ID), func(item transcript.Item) bool { return item.Time <= last })
		a.u.transcript.RemoveSince(s.ID, last+1)
		history := s.History
		s.History = window.History{}
		a.playPast(s, "")
		s.History = history
		for _, item := range later {
			a.u.transcript.Append(s.ID, item)
		}
	}
	s.episode, s.Active, a.u.Returning = episode{}, s.Spoke, true
	a.endEpisode(s)
}

// playPast puts the messages through the session's history, and so into its record and the memory.
// Those before the first user message serve turnID. It returns the last turn.
func (a *applier) playPast(s *session, turnID string) string {
	editor := a.edit(s)
	calls := map[string]events.ToolCall{} // by the id that the file gave
	for _, m := range a.e.Command.Messages {
		if m.Role == events.RoleUser {
			turnID = m.ID
		}
		at := m.Time.UnixNano()
		source := window.Source{ID: m.ID, TurnID: turnID, Speaker: m.Name, Time: at}
		transcribe := func(item transcript.Item) {
			item.ID, item.TurnID, item.Time = m.ID, turnID, at
			if at >= a.history.cutoff(a.now) {
				a.u.transcript.Append(s.ID, item)
			}
		}
		switch m.Role {
		case events.RoleUser:
			transcribe(transcript.Item{Kind: transcript.User, Content: m.Content, Name: m.Name})
			if !m.Content.IsBlank() {
				editor.AddUser(m.Content, source, topic.Decision{})
			}
		case events.RoleTool:
			asked, ok := calls[m.ToolCallID]
			transcribe(transcript.Item{Kind: transcript.Result, CallID: m.ToolCallID, Name: cmp.Or(asked.Function.Name, m.Name), Content: m.Content})
			if ok {
				editor.SetResult(asked.ID, asked.Function.Name, m.Content)
			}
		default:
			a.storePastAnswer(s, &editor, &m, source, calls, transcribe)
		}
		s.Spoke = max(s.Spoke, at)
	}
	editor.Close()
	a.keepWhatLeft(s, &editor)
	return turnID
}

func (a *applier) storePastAnswer(s *session, editor *window.Editor, m *events.PastMessage, source window.Source, calls map[string]events.ToolCall, transcribe func(transcript.Item)) {
	if !m.Content.IsBlank() {
		transcribe(transcript.Item{Kind: transcript.Assistant, Content: m.Content, Name: m.Name})
	} else if len(m.ToolCalls) == 0 {
		return
	}
	own := slices.Clone(m.ToolCalls)
	for i, asked := range m.ToolCalls {
		unique := a.hashID(callDomain, a.e.CommandSeq, uint64(i), m.ID)
		own[i].ID = s.History.CallID(asked.ID, "call_"+string(unique[:24]), own[:i])
		calls[asked.ID] = own[i]
		transcribe(transcript.Item{Kind: transcript.Call, CallID: asked.ID, Name: asked.Function.Name, Arguments: asked.Function.Arguments})
	}
	editor.AddAssistant(m.Content, own, nil, source)
	for _, asked := range own {
		editor.SetResult(asked.ID, asked.Function.Name, events.Text(missingResult))
	}
}
