package state

import (
	"cmp"
	"maps"
	"strings"
	"time"

	"github.com/turnfold/turnfold/events"
	"github.com/turnfold/turnfold/policies/embedding"
	"github.com/turnfold/turnfold/policies/persona"
	"github.com/turnfold/turnfold/policies/settings"
	"github.com/turnfold/turnfold/policies/topic"
	"github.com/turnfold/turnfold/policies/window"
)

// longGap is the silence after which a window says how much time has passed, unless sessions go idle sooner.
const longGap = 15 * time.Minute

func (f *fold) turn(s *session) {
	switch f.e.Command.Role {
	case events.RoleUser:
		f.userTurn(s)
	case events.RoleAssistant:
		f.assistantTurn(s)
	default:
		f.toolTurn(s)
	}
	s.Active, s.Spoke = f.now, f.now
}

func (f *fold) userTurn(s *session) {
	said := f.said()
	f.serve(s, said.Text)
	s.Turns++
	f.u.Returning = true

	decision := f.judgeTopic(s, said)
	action := settings.ActionNone
	if decision.Change != topic.None {
		action = f.settings.Conversation.TopicSwitch.Action
	}
	if action == settings.ActionHardReset {
		f.hardReset(s)
		f.emitReset(s, events.ModeHard, events.ReasonTopicSwitch)
	}
	if decision.Change != topic.None || s.Tracker.Opening() && f.detects() || s.Turns == 1 {
		f.noteOpener(s, said)
	}
	s.Tracker.User(f.tracked(said), decision)
	s.Topic = decision.ID
	f.recallForTurn(s, said)

	editor := f.edit(s)
	s.abandonCalls(&editor, interruptedResult)
	if action == settings.ActionSoftReset {
		editor.Park()
		f.emitReset(s, events.ModeSoft, events.ReasonTopicSwitch)
	}
	if decision.Change == topic.Resumed {
		editor.Resume(decision.ID)
	}
	editor.AddUser(f.e.Command.Content, f.source(said), decision)
	editor.AddMemories(s.Recalled)
	if gap := f.now - s.Spoke; s.Spoke != 0 && gap >= max(min(f.idle, int64(longGap)), int64(time.Second)) {
		editor.AddGap(time.Duration(gap))
	}
	f.emitWindow(s, &editor, decision)
	f.finish(s, &editor)
}

// serve makes the entry's user turn the one that the session serves.
func (f *fold) serve(s *session, text string) {
	e, c := f.e, &f.e.Command
	last := s.serving
	s.serving = serving{
		TurnID: c.ID, Channel: cmp.Or(c.Channel, f.defaultChannel), RequestType: c.RequestType,
		Role:     cmp.Or(e.Sender.Role, f.settings.Auth.DefaultRole),
		Locale:   cmp.Or(e.Sender.Locale, f.settings.Auth.DefaultLocale),
		Metadata: c.Metadata, RealMetadata: e.realMetadata,
	}
	if s.Turns == 0 || s.Locale != last.Locale {
		s.Language, s.head = persona.Language(text, s.Locale), nil
	}
	if s.Role != last.Role {
		s.head = nil
	}
	f.u.updateProfile(c.Profile)
	if f.mode != replaying && (s.Turns == 0 || !maps.Equal(s.Audience.Profile, f.u.Profile)) {
		next := s.Audience
		if next.Profile = f.u.Profile; s.Turns == 0 {
			next.FirstTime, next.Frequent = !f.u.Returning, f.u.frequentTopics()
		}
		e.audience = &next
	}
	if e.audience != nil {
		s.Audience, s.head = *e.audience, nil
	}
}

// updateProfile merges preferences, where an empty value removes one. It never changes a map that is shared.
func (u *User) updateProfile(update events.Profile) {
	if len(update) == 0 {
		return
	}
	merged := make(map[string]string, len(u.Profile)+len(update))
	maps.Copy(merged, u.Profile)
	maps.Copy(merged, update)
	if len(merged) > events.MaxProfileEntries {
		merged = maps.Clone(update)
	}
	maps.DeleteFunc(merged, func(_, value string) bool { return value == "" })
	u.Profile = merged
}

// said returns the text of the entry's command with its vector.
func (f *fold) said() topic.Turn {
	text := embeddedText(&f.e.Command)
	return topic.Turn{Text: text, Vector: f.vectorOf(text, f.e.vector), Model: f.u.Model}
}

// vectorOf returns the vector held for a text, or else the local embedder's.
func (f *fold) vectorOf(text string, held embedding.Vector) embedding.Vector {
	if held != nil || f.local == nil || f.u.Model != f.model {
		return held
	}
	return f.local.Vector(text)
}

func (f *fold) source(said topic.Turn) window.Source {
	return window.Source{ID: f.e.Command.ID, Speaker: f.e.Command.Name, Time: f.now, Vector: f.e.vector, Local: said.Vector}
}

func (r *Rules) detects() bool { return r.settings.Conversation.TopicSwitch.Detection != settings.Off }

// tracked hides a turn from the tracker when detection is off.
func (f *fold) tracked(said topic.Turn) topic.Turn {
	if !f.detects() {
		return topic.Turn{}
	}
	return said
}

func (f *fold) judgeTopic(s *session, said topic.Turn) topic.Decision {
	if f.mode != replaying {
		f.e.topic = s.Tracker.Judge(f.tracked(said), f.settings.Conversation.TopicSwitch.Sensitivity)
	}
	return f.e.topic
}

func (f *fold) assistantTurn(s *session) {
	c, said := &f.e.Command, f.said()
	s.answered()
	editor := f.edit(s)
	s.abandonCalls(&editor, interruptedResult)
	if strings.TrimSpace(said.Text) != "" {
		s.Tracker.Assistant(f.tracked(said))
		reply := f.event(events.Reply, s)
		reply.Content, reply.Interim = said.Text, len(c.ToolCalls) > 0
		f.emitRestored(&reply, s.Channel, s, "")
	}
	calls := f.windowCalls(s)
	editor.AddAssistant(c.Content, calls, c.ProviderData, f.source(said))
	f.startCalls(s, &editor, calls)
	switch {
	case len(calls) == 0:
		s.Recalled = nil
		editor.Trim()
	case s.CallDeadline == 0:
		f.emitWindow(s, &editor, topic.Decision{ID: s.Topic})
	default:
		editor.Trim()
	}
	f.finish(s, &editor)
}

// edit starts a change to a session's history, which finish must end.
func (f *fold) edit(s *session) window.Editor { return f.Rules.edit(f.u.id, s) }

// finish stores what a change took out of the window, and asks a worker to summarize it.
func (f *fold) finish(s *session, editor *window.Editor) {
	for _, body := range editor.Offloaded {
		f.u.vault.put(s.Run, body)
	}
	if len(editor.Left) == 0 {
		return
	}
	f.remember(s, editor.Left)
	if f.layout.AsksForSummaries && s.History.Summary != nil {
		event := f.event(events.SummaryRequested, s)
		event.Persona = f.persona(s).Name
		event.Request = editor.AppendSummaryRequest(nil)
		f.emit(&event, event.Persona)
		s.History.Summary.Asking(f.cause, event.ID)
	}
}
