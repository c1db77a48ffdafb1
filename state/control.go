package state

import (
	"cmp"

	"github.com/turnfold/turnfold/events"
	"github.com/turnfold/turnfold/policies/window"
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

func (a *applier) reset(s *session) {
	c := &a.e.Command
	if s == nil {
		s = &session{ID: c.SessionID, Turn: userTurn{Channel: cmp.Or(c.Channel, a.defaultChannel)}}
	}
	a.emitReset(s, c.Mode, events.ReasonRequested)
	s.Windows.Awaiting, s.Recalled, s.Plan, s.preamble = "", nil, "", nil
	switch {
	case !s.isOpen():
		// What a closed session put in memory stays; only its next episode must not inherit it.
		if c.Mode == events.ModeHard {
			s.History, s.Spoke = window.History{}, 0
		}
		return
	case c.Mode == events.ModeHard:
		a.hardReset(s)
	default:
		editor := a.edit(s)
		s.abandonCalls(&editor, interruptedResult)
		editor.Park()
		s.Topics.Tracker.Park()
		a.endEdit(s, &editor)
	}
	s.Active = a.now
}

// hardReset drops all that this episode of the session has said, wherever it went.
func (a *applier) hardReset(s *session) {
	s.History = window.History{Sent: s.History.Sent, SentTools: s.History.SentTools}
	s.Topics.clear()
	s.Calls = nil
	s.Deadlines.clear(stepToolTimeout)
	s.Plan, s.Spoke, s.preamble = "", 0, nil
	a.u.memory.Forget(s.Episode)
	a.u.results.keepOnly(s.ID, nil)
}

func (a *applier) emitReset(s *session, mode events.Mode, reason string) {
	event := a.event(events.Reset, s)
	event.Mode, event.Reason = mode, reason
	a.emit(&event, s.Turn.Channel)
}

func (a *applier) fail(s *session) {
	c := &a.e.Command
	if s.Windows.Awaiting != c.ReplyTo {
		s.History.Summary.Accept(c.ReplyTo, "") // the user was not waiting for a summary
		return
	}
	s.Windows.answered()
	event := a.event(events.Failed, s)
	event.Reason = cmp.Or(c.Reason, "the worker gave up")
	a.emit(&event, s.Turn.Channel)
}

func (a *applier) erase() {
	a.answerSender(a.event(events.Erased, nil))
	*a.u = *NewUser(a.u.id, a.u.seq).Ignoring(a.u.Handled(a.e))
	a.out.Erased = true
}
