package state

import (
	"cmp"

	"github.com/turnfold/turnfold/events"
	"github.com/turnfold/turnfold/policies/window"
	"github.com/turnfold/turnfold/state/transcript"
)

func (a *applier) task(s *session) {
	s.setTask(&a.e.Command)
	s.Active = a.now
}

func (s *session) setTask(c *events.Command) {
	if c.Instructions != nil {
		s.Instructions = *c.Instructions
	}
	if c.Plan != nil {
		s.Plan = *c.Plan
	}
	s.preamble = nil
}

// prepareReset ends a turn that the reset would leave without an answer.
func (d *decider) prepareReset(a *applier, s *session) {
	if s.isOpen() && s.Phase == phaseBot && s.Windows.Owed {
		a.take(step{Kind: stepFail, Episode: s.Episode, Time: d.e.At, ByCommand: true, Reason: events.ReasonCancelled})
	}
}

func (a *applier) reset(s *session) {
	c := &a.e.Command
	if s == nil {
		s = &session{ID: c.SessionID, Turn: userTurn{Channel: cmp.Or(c.Channel, a.defaultChannel)}}
	}
	a.emitReset(s, c.Mode, events.ReasonRequested)
	s.Recalled, s.Plan, s.preamble = nil, "", nil
	s.supersede()
	switch {
	case !s.isOpen():
		// What a closed session put in memory stays; only its next episode must not inherit it.
		if c.Mode == events.ModeHard {
			s.History, s.Spoke, s.Turn.ID = window.History{}, 0, ""
			a.u.results.keepOnly(s.ID, nil)
		}
		return
	case c.Mode == events.ModeHard:
		a.hardReset(s)
		a.u.transcript.RemoveSince(s.ID, max(s.Opened, 1))
		s.Turn.ID, s.Windows.Owed = "", false
	default:
		editor := a.edit(s)
		a.dropCalls(s, &editor, "the session was reset")
		editor.SetContext(nil)
		editor.Park()
		s.Topics.Tracker.Park()
		a.endEdit(s, &editor)
	}
	a.transcribe(s, transcript.Item{Kind: transcript.Reset, Reason: string(c.Mode)})
	s.Active = a.now
}

// hardReset takes all that this episode has said out of the window and out of memory.
func (a *applier) hardReset(s *session) {
	editor := a.edit(s)
	a.dropCalls(s, &editor, "the session was reset")
	s.History = window.History{Sent: s.History.Sent, SentTools: s.History.SentTools}
	s.Topics.clear()
	s.Calls, s.Searched = nil, false
	s.stopToolTimeout()
	s.Plan, s.Spoke, s.preamble = "", 0, nil
	a.u.memory.ForgetTurns(func(tag uint64, _ string) bool { return episodeOf(tag) == episodeOf(s.Episode) })
	a.u.results.keepOnly(s.ID, nil)
}

func (a *applier) emitReset(s *session, mode events.Mode, reason string) {
	event := a.event(events.Reset, s)
	event.Mode, event.Reason = mode, reason
	a.emit(&event, s.Turn.Channel)
}

func (a *applier) erase(*session) {
	a.answerSender(a.event(events.Erased, nil))
	*a.u = *NewUser(a.u.id, a.u.seq).Ignoring(a.u.Handled(a.e))
	a.out.Erased = true
}
