package state

import (
	"cmp"

	"github.com/turnfold/turnfold/events"
	"github.com/turnfold/turnfold/policies/topic"
	"github.com/turnfold/turnfold/policies/window"
)

func (f *fold) task(s *session) {
	s.setTask(&f.e.Command)
	s.Active = f.now
}

func (s *session) setTask(c *events.Command) {
	if c.Instructions != nil {
		s.Instructions = *c.Instructions
	}
	if c.Plan != nil {
		s.Plan = *c.Plan
	}
	s.head = nil
}

func (f *fold) reset(s *session) {
	c := &f.e.Command
	if s == nil {
		s = &session{ID: c.SessionID, serving: serving{Channel: cmp.Or(c.Channel, f.defaultChannel)}}
	}
	f.emitReset(s, c.Mode, events.ReasonRequested)
	s.Awaiting, s.Recalled, s.Plan, s.head = "", nil, "", nil
	switch {
	case !s.Open:
		// What a closed session put in memory stays; only its next run must not inherit it.
		if c.Mode == events.ModeHard {
			s.History, s.Spoke = window.History{}, 0
		}
		return
	case c.Mode == events.ModeHard:
		f.hardReset(s)
	default:
		editor := f.edit(s)
		s.abandonCalls(&editor, interruptedResult)
		editor.Park()
		s.Tracker.Park()
		f.finish(s, &editor)
	}
	s.Active = f.now
}

// hardReset drops all that this run of the session has said, wherever it went.
func (f *fold) hardReset(s *session) {
	s.History = window.History{Sent: s.History.Sent, SentTools: s.History.SentTools}
	// Topic ids keep rising, so that no two topics of a run share one.
	s.Tracker, s.Openers = topic.Tracker{Active: topic.Subject{ID: max(s.Tracker.Highest, s.Topic) + 1}}, nil
	s.Calls, s.CallDeadline = nil, 0
	s.Plan, s.Spoke, s.head = "", 0, nil
	f.u.memory.Forget(s.Run)
	f.u.vault.forget(s.Run)
}

func (f *fold) emitReset(s *session, mode events.Mode, reason string) {
	event := f.event(events.Reset, s)
	event.Mode, event.Reason = mode, reason
	f.emit(&event, s.Channel)
}

func (f *fold) fail(s *session) {
	c := &f.e.Command
	if s.Awaiting != c.ReplyTo {
		s.History.Summary.Accept(c.ReplyTo, "") // the user was not waiting for a summary
		return
	}
	s.answered()
	event := f.event(events.Failed, s)
	event.Reason = cmp.Or(c.Reason, "the worker gave up")
	f.emit(&event, s.Channel)
}

func (f *fold) erase() {
	f.now, f.cause = f.e.Time.UnixNano(), f.e.Command.ID
	f.answerSender(f.event(events.Erased, nil))
	*f.u = *NewUser(f.u.id, f.u.seq).Ignoring(f.u.Handled(f.e))
	f.out.Erased = true
}
