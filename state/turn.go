package state

import (
	"cmp"
	"time"

	"github.com/turnfold/turnfold/events"
	"github.com/turnfold/turnfold/policies/persona"
	"github.com/turnfold/turnfold/policies/settings"
	"github.com/turnfold/turnfold/policies/topic"
	"github.com/turnfold/turnfold/policies/window"
	"github.com/turnfold/turnfold/state/transcript"
)

// longGap is the silence after which a window says how much time has passed, unless sessions go idle sooner.
const longGap = 15 * time.Minute

func (d *decider) checkUserTurn(s *session) *events.Rejection {
	c := &d.e.Command
	if c.Timezone != "" && settings.Zone(c.Timezone) == nil {
		return events.Reject(events.CodeInvalid, "timezone is not a known IANA time zone; spell it as in Asia/Jakarta")
	}
	return cmp.Or(d.checkChannel(), d.checkReplaces(s))
}

func (d *decider) checkChannel() *events.Rejection {
	if name := d.e.Command.Channel; name != "" {
		if _, ok := d.settings.Channels.Find(name); !ok {
			return events.Reject(events.CodeUnknownChannel, "channel is not configured; spell one of the setting channels exactly, or add it there")
		}
	}
	return nil
}

// rollsOver reports whether a user turn must close a full episode first. It waits for a
// moment at which the close would cut nothing short.
func (d *decider) rollsOver(s *session) bool {
	c := &d.e.Command
	return c.Role == events.RoleUser && s.isOpen() && s.Turns >= d.settings.Conversation.MaxTurnsPerSession &&
		c.Replaces == "" && len(s.Deadlines) == 0 && !s.History.InBurst()
}

func (d *decider) userTurn(s *session) {
	e := d.e
	d.audience(s)
	if s.withPerson() {
		e.Topic.ID = s.Topics.Tracker.Current()
		d.keepContent(d.written.Content.String())
		return
	}
	e.Topic = topicDecision(s.Topics.Tracker.Judge(d.tracked(d.said()), d.settings.Conversation.TopicSwitch.Sensitivity))
	d.recallForTurn(s)
}

func (a *applier) userTurn(s *session) {
	c, said, action := &a.e.Command, a.said(), a.switchAction(a.e.Topic)
	a.withdraw(s)
	first := s.Turns == 0
	a.serve(s, said.Text)
	if first || !s.History.InBurst() {
		s.Turns++
	}
	a.transcribe(s, userItem(c, s.Turn.Channel))
	if action == settings.ActionHardReset {
		a.hardReset(s)
		a.emitReset(s, events.ModeHard, events.ReasonTopicSwitch)
	}
	a.followTopic(s, first)
	s.Recalled = a.e.Memories

	editor := a.edit(s)
	a.abandonCalls(s, &editor)
	if action == settings.ActionSoftReset {
		editor.Park()
		a.emitReset(s, events.ModeSoft, events.ReasonTopicSwitch)
	}
	if a.e.Topic.Change == topic.Resumed {
		editor.Resume(a.e.Topic.ID)
	}
	editor.AddUser(c.Content, a.source(s.Turn.ID), topic.Decision(a.e.Topic))
	if len(c.Context) > 0 {
		editor.SetContext(c.Context)
	}
	editor.AddMemories(s.Recalled)
	if gap := a.now - s.Spoke; s.Spoke != 0 && gap >= max(min(a.idle, int64(longGap)), int64(time.Second)) {
		editor.AddGap(time.Duration(gap))
	}
	switch channel, _ := a.settings.Channels.Find(s.Turn.Channel); {
	case s.withPerson():
		message := a.event(events.Message, s)
		message.Content, message.Name = said.Text, c.Name
		a.emitRestored(&message, events.RouteAgent, s, a.e.RealContent)
		editor.Trim()
	case channel.Debounce() > 0:
		a.awaitQuiet(s, int64(channel.Debounce()))
		editor.Trim()
	default:
		a.askModel(s, &editor)
	}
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
	s.Windows.begin(last.ID)
	if s.Turns == 0 || s.Turn.Locale != last.Locale {
		s.Language, s.preamble = persona.Language(text, s.Turn.Locale), nil
	}
	if s.Turn.Role != last.Role {
		s.preamble = nil
	}
	a.u.updateProfile(c.Profile)
	a.u.Timezone, a.u.Returning = cmp.Or(c.Timezone, a.u.Timezone), true
}

func (a *applier) followTopic(s *session, first bool) {
	decision, said := a.e.Topic, a.said()
	if decision.Change != topic.None || s.Topics.Tracker.Opening() && a.detects() || first {
		s.Topics.addOpener(opener{Text: said.Text, Vector: a.e.Vector, TurnID: s.Turn.ID})
	}
	s.Topics.Tracker.User(a.tracked(said), topic.Decision(decision))
	s.Topics.Current = decision.ID
	if decision.Change != topic.None {
		a.transcribe(s, transcript.Item{Kind: transcript.Topic, Reason: decision.Change.String()})
	}
	if decision.Change != topic.None || s.Windows.BurstStart == 0 || s.Windows.Topic.Change == topic.None {
		s.Windows.Topic = decision
	}
}

func (a *applier) source(turnID string) window.Source {
	c := &a.e.Command
	return window.Source{ID: c.ID, TurnID: turnID, Speaker: c.Name, Human: c.Human, Time: a.now, Vector: a.e.Vector, Local: a.said().Vector}
}
