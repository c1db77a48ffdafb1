package state

import (
	"cmp"
	"maps"
	"strings"
	"time"

	"github.com/turnfold/turnfold/events"
	"github.com/turnfold/turnfold/policies/persona"
	"github.com/turnfold/turnfold/policies/recall"
	"github.com/turnfold/turnfold/policies/settings"
	"github.com/turnfold/turnfold/policies/topic"
	"github.com/turnfold/turnfold/policies/window"
)

// longGap is the silence after which a window says how much time has passed, unless sessions go idle sooner.
const longGap = 15 * time.Minute

func (d *decider) userTurn(s *session) {
	e, said, conversation := d.e, d.said(), &d.settings.Conversation
	if profile := mergeProfile(d.u.Profile, e.Command.Profile); s.Turns == 0 {
		e.Audience = &audience{Profile: profile, Frequent: d.u.frequentTopics(), FirstTime: !d.u.Returning}
	} else if !maps.Equal(s.Audience.Profile, profile) {
		e.Audience = &audience{Profile: profile, Frequent: s.Audience.Frequent, FirstTime: s.Audience.FirstTime}
	}
	e.Topic = topicDecision(s.Topics.Tracker.Judge(d.tracked(said), conversation.TopicSwitch.Sensitivity))
	if retrieval := &conversation.Retrieval; retrieval.Enabled {
		var dropped uint64
		if d.switchAction(e.Topic) == settings.ActionHardReset {
			dropped = e.Episode
		}
		e.Memories = d.search(said, recall.Query{Limit: retrieval.MaxResults, MinScore: retrieval.MinScore}, maxTurnMemoryBytes, dropped)
	}
}

func (a *applier) userTurn(s *session) {
	said, decision, action := a.said(), topic.Decision(a.e.Topic), a.switchAction(a.e.Topic)
	a.serve(s, said.Text)
	s.Turns++
	if action == settings.ActionHardReset {
		a.hardReset(s)
		a.emitReset(s, events.ModeHard, events.ReasonTopicSwitch)
	}
	if decision.Change != topic.None || s.Topics.Tracker.Opening() && a.detects() || s.Turns == 1 {
		s.Topics.addOpener(opener{Text: said.Text, Vector: a.e.Vector})
	}
	s.Topics.Tracker.User(a.tracked(said), decision)
	s.Topics.Current, s.Recalled = decision.ID, a.e.Memories

	editor := a.edit(s)
	s.abandonCalls(&editor, interruptedResult)
	if action == settings.ActionSoftReset {
		editor.Park()
		a.emitReset(s, events.ModeSoft, events.ReasonTopicSwitch)
	}
	if decision.Change == topic.Resumed {
		editor.Resume(decision.ID)
	}
	editor.AddUser(a.e.Command.Content, a.source(), decision)
	editor.AddMemories(s.Recalled)
	if gap := a.now - s.Spoke; s.Spoke != 0 && gap >= max(min(a.idle, int64(longGap)), int64(time.Second)) {
		editor.AddGap(time.Duration(gap))
	}
	a.emitWindow(s, &editor, decision)
	a.endEdit(s, &editor)
	s.Active, s.Spoke = a.now, a.now
}

// serve makes the entry's user turn the one that the session serves.
func (a *applier) serve(s *session, text string) {
	e, c, last := a.e, &a.e.Command, s.Turn
	s.Turn = userTurn{
		ID: c.ID, Channel: cmp.Or(c.Channel, a.defaultChannel), RequestType: c.RequestType,
		Role:     cmp.Or(e.Sender.Role, a.settings.Auth.DefaultRole),
		Locale:   cmp.Or(e.Sender.Locale, a.settings.Auth.DefaultLocale),
		Metadata: c.Metadata, RealMetadata: e.RealMetadata,
	}
	if s.Turns == 0 || s.Turn.Locale != last.Locale {
		s.Language, s.preamble = persona.Language(text, s.Turn.Locale), nil
	}
	if s.Turn.Role != last.Role {
		s.preamble = nil
	}
	a.u.Profile, a.u.Returning = mergeProfile(a.u.Profile, c.Profile), true
	if e.Audience != nil {
		s.Audience, s.preamble = *e.Audience, nil
	}
}

// mergeProfile returns preferences with an update, in which an empty value removes one. It changes neither.
func mergeProfile(profile map[string]string, update events.Profile) map[string]string {
	if len(update) == 0 {
		return profile
	}
	merged := make(map[string]string, len(profile)+len(update))
	maps.Copy(merged, profile)
	maps.Copy(merged, update)
	if len(merged) > events.MaxProfileEntries {
		merged = maps.Clone(update)
	}
	maps.DeleteFunc(merged, func(_, value string) bool { return value == "" })
	return merged
}

func (a *applier) source() window.Source {
	return window.Source{ID: a.e.Command.ID, Speaker: a.e.Command.Name, Time: a.now, Vector: a.e.Vector, Local: a.said().Vector}
}

func (a *applier) assistantTurn(s *session) {
	c, said := &a.e.Command, a.said()
	s.Windows.answered()
	editor := a.edit(s)
	s.abandonCalls(&editor, interruptedResult)
	if strings.TrimSpace(said.Text) != "" {
		s.Topics.Tracker.Assistant(a.tracked(said))
		reply := a.event(events.Reply, s)
		reply.Content, reply.Interim = said.Text, len(c.ToolCalls) > 0
		a.emitRestored(&reply, s.Turn.Channel, s, "")
	}
	calls := a.windowCalls(s)
	editor.AddAssistant(c.Content, calls, c.ProviderData, a.source())
	a.startCalls(s, &editor, calls)
	switch {
	case len(calls) == 0:
		s.Recalled = nil
		editor.Trim()
	case !s.Deadlines.has(stepToolTimeout):
		a.emitWindow(s, &editor, topic.Decision{ID: s.Topics.Current})
	default:
		editor.Trim()
	}
	a.endEdit(s, &editor)
	s.Active, s.Spoke = a.now, a.now
}
