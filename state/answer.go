package state

import (
	"cmp"
	"slices"
	"strings"

	"github.com/turnfold/turnfold/events"
	"github.com/turnfold/turnfold/policies/persona"
	"github.com/turnfold/turnfold/policies/placeholders"
	"github.com/turnfold/turnfold/policies/window"
)

const (
	untoldNote = "An earlier call has had its outcome since you began your last message. Tell the user what has changed."
	// emptyAnswer is why a turn fails whose answer was all reasoning.
	emptyAnswer = "the model gave no answer"
)

func (d *decider) checkAssistantTurn(s *session) *events.Rejection {
	switch replyTo := d.e.Command.ReplyTo; {
	case replyTo != "":
		return checkAnswer(s, replyTo)
	case d.u.forgotten() && d.recorded == nil:
		return errErased
	case s.withPerson():
		return errWithPerson
	}
	return d.checkChannel()
}

func (d *decider) assistantTurn(s *session) {
	if d.mint != nil {
		d.keepContent(placeholders.Restore(d.written.Content.String(), 0, d.mint))
	}
	d.judgeCalls(s)
}

// keepContent makes sure that an event can give the command's text exactly as want.
func (d *decider) keepContent(want string) {
	if d.mint != nil {
		d.e.RealContent = d.mint.keepExact(placeholders.Restore(d.e.Command.Content.String(), 0, d.mint), want)
	}
}

// isUnprompted reports whether an assistant's or a person's message serves no turn.
func isUnprompted(c *events.Command) bool {
	return c.Channel != "" && c.ReplyTo == "" && len(c.ToolCalls) == 0
}

func (a *applier) assistantTurn(s *session) {
	c, firstEvent, editor := &a.e.Command, len(a.out.Events), a.edit(s)
	untold := s.Windows.Untold && c.ReplyTo != ""
	if !isUnprompted(c) {
		s.Windows.answered()
		s.supersede()
		a.abandonCalls(s, &editor)
	}
	calls := a.windowCalls(s)
	spoke := a.speak(s, &editor, calls)
	a.startCalls(s, &editor, calls)
	switch handoff := a.handoffCall(); {
	case isUnprompted(c):
		editor.Trim()
	case handoff != nil:
		a.handOver(s, &editor, phaseWaiting, handoff.Builtin.Value)
		editor.Trim()
	case s.blocked():
		editor.Trim()
	case len(calls) > 0:
		a.askModel(s, &editor)
	case untold:
		editor.AddNote(untoldNote)
		a.askModel(s, &editor)
	case !spoke:
		a.failTurn(s, emptyAnswer)
	default:
		s.Windows.Owed, s.Recalled = false, nil
		editor.Trim()
	}
	a.endEdit(s, &editor)
	a.countUsage(s, firstEvent)
	s.Active, s.Spoke = a.now, a.now
}

// speak adds the command's message to the history and, if it has text, replies with it.
func (a *applier) speak(s *session, editor *window.Editor, calls []events.ToolCall) (replied bool) {
	c, said, turnID := &a.e.Command, a.said(), s.Turn.ID
	if isUnprompted(c) {
		turnID = ""
	}
	replied = strings.TrimSpace(said.Text) != ""
	if replied {
		s.Topics.Tracker.Assistant(a.tracked(said))
		reply := a.event(events.Reply, s)
		reply.TurnID, reply.Channel = turnID, cmp.Or(c.Channel, s.Turn.Channel)
		if turnID != "" {
			reply.EarlierTurnIDs = s.Windows.earlierTurns()
		}
		if reply.Channel != s.Turn.Channel {
			reply.Metadata = nil // it is another channel's
		}
		reply.Content, reply.Interim = said.Text, len(calls) > 0 && a.handoffCall() == nil
		reply.Name, reply.Human, reply.Model, reply.FinishReason, reply.Usage = c.Name, c.Human, c.Model, c.FinishReason, c.Usage
		a.emitRestored(&reply, reply.Channel, s, a.e.RealContent)
		a.transcribeFor(s, turnID, assistantItem(c))
	}
	if len(calls) > 0 || !c.Content.IsBlank() {
		editor.AddAssistant(c.Content, calls, c.ProviderData, a.source(turnID))
	}
	return replied
}

// handoffCall returns the verdict on the command's call for a person, or nil.
func (a *applier) handoffCall() *verdict {
	i := slices.IndexFunc(a.e.Verdicts, func(v verdict) bool { return v.Builtin.Tool == persona.HandoffTool })
	if i < 0 {
		return nil
	}
	return &a.e.Verdicts[i]
}

func (d *decider) checkFail(s *session) *events.Rejection {
	replyTo := d.e.Command.ReplyTo
	if s != nil && s.History.Summary.AwaitsEvent(replyTo) {
		return nil
	}
	return checkAnswer(s, replyTo)
}

func (a *applier) fail(s *session) {
	c := &a.e.Command
	if s.Windows.Awaiting != c.ReplyTo {
		s.History.Summary.Accept(c.ReplyTo, "") // the user was not waiting for a summary
		return
	}
	a.giveUp(s, cmp.Or(c.Reason, "the worker gave up"))
}

// giveUp fails the turn whose window is out. Media goes, since a provider that refused it would refuse every later window too.
func (a *applier) giveUp(s *session, reason string) {
	s.Windows.answered()
	a.failTurn(s, reason)
	editor := a.edit(s)
	editor.OmitMedia()
	a.endEdit(s, &editor)
}
