package state

import (
	"cmp"

	"github.com/turnfold/turnfold/events"
	"github.com/turnfold/turnfold/policies/identity"
	"github.com/turnfold/turnfold/policies/window"
	"github.com/turnfold/turnfold/state/transcript"
)

// briefingTokens is about a screen of text.
const briefingTokens = 400

// The reasons of handoff events that nobody gave.
const (
	reasonTimeout = "timeout"
	reasonClosed  = "closed"
)

// What the model is told.
const (
	waitingNote    = "The conversation now waits for a person from the team."
	takenOverNote  = "A person from the team has taken over. The answers from here on are theirs."
	handedBackNote = "The conversation is back with you. Keep to what the person said, and answer whatever is still open."
	nobodyCameNote = "No person from the team was available, so the conversation is back with you. Tell the user so, and help as far as you can."
	closedNote     = "That conversation was closed. No person from the team has it or is awaited any more, so you answer again."
	personLeftNote = "The person from the team has stopped answering, so the conversation is back with you. Keep to what they said, and answer whatever is still open."
)

var errWithPerson = events.Reject(events.CodeSuperseded,
	"a person has this session or is awaited, so the bot cannot answer; drop this, or hand the session back to the bot first")

func (s *session) withPerson() bool {
	return s != nil && (s.Phase == phaseWaiting || s.Phase == phaseHuman)
}

func (p phase) state() events.State {
	switch p {
	case phaseWaiting:
		return events.StateWaiting
	case phaseHuman:
		return events.StateHuman
	default:
		return events.StateBot
	}
}

// checkNotErased rejects a service's command that would start an erased user again.
func (d *decider) checkNotErased(*session) *events.Rejection {
	if d.u.erased() && d.recorded == nil {
		return errErased
	}
	return nil
}

func (d *decider) checkHumanTurn(s *session) *events.Rejection {
	return cmp.Or(d.checkNotErased(s), d.checkChannel())
}

// handoff gives the session to an agent who asks for it. Anyone else can only ask for a person.
func (a *applier) handoff(s *session) {
	if !s.isOpen() {
		return
	}
	c, editor := &a.e.Command, a.edit(s)
	switch {
	case c.To == events.StateBot:
		a.handBack(s, &editor, c.Reason, handedBackNote)
	case a.e.Sender.Kind == identity.Agent:
		a.handOver(s, &editor, phaseHuman, c.Reason)
	case s.Phase == phaseBot:
		a.handOver(s, &editor, phaseWaiting, c.Reason)
	}
	editor.Trim()
	a.endEdit(s, &editor)
	s.Active = a.now
}

func (a *applier) humanTurn(s *session) {
	editor := a.edit(s)
	a.handOver(s, &editor, phaseHuman, "")
	a.speak(s, &editor, nil)
	editor.Trim()
	a.endEdit(s, &editor)
	s.Windows.Owed = s.Windows.Owed && isUnprompted(&a.e.Command) && a.e.Command.Channel != s.Turn.Channel
	s.Active, s.Spoke = a.now, a.now
}

// handOver takes the session from the bot, and gives the person the whole timeout again.
func (a *applier) handOver(s *session, editor *window.Editor, to phase, reason string) {
	a.renewHandoff(s)
	if s.Phase == to {
		return
	}
	s.supersede()
	a.abandonCalls(s, editor)
	a.changePhase(s, editor, to, reason)
	if to == phaseHuman {
		editor.AddNote(takenOverNote)
	} else {
		editor.AddNote(waitingNote)
	}
}

func (a *applier) renewHandoff(s *session) {
	s.Deadlines.set(deadline{Kind: stepHandoffTimeout, At: after(a.now, a.handoffTimeout)})
}

// handBack returns the session to the bot, which answers if the user is still waiting.
func (a *applier) handBack(s *session, editor *window.Editor, reason, note string) {
	if !s.withPerson() {
		return
	}
	s.Deadlines.clear(stepHandoffTimeout)
	a.changePhase(s, editor, phaseBot, reason)
	editor.AddNote(note)
	if s.Windows.Owed {
		a.askModel(s, editor)
	}
}

func (a *applier) timeOutHandoff(s *session) {
	note, editor := nobodyCameNote, a.edit(s)
	if s.Phase == phaseHuman {
		note = personLeftNote
	}
	a.handBack(s, &editor, reasonTimeout, note)
	a.endEdit(s, &editor)
	s.Active = a.now // the idle time starts only now
}

// changePhase tells the agents, and tells the user and the channel the state alone.
func (a *applier) changePhase(s *session, editor *window.Editor, to phase, reason string) {
	s.Phase = to
	event := a.event(events.Handoff, s)
	event.State, event.EarlierTurnIDs = to.state(), s.Windows.earlierTurns()
	a.emit(&event, s.Turn.Channel)
	a.out.Events[len(a.out.Events)-1].Abridged = true
	event.Reason = reason
	if to != phaseBot {
		event.Summary = editor.Briefing(briefingTokens)
	}
	a.emit(&event, events.RouteAgent)
	a.transcribe(s, transcript.Item{Kind: transcript.Handoff, State: event.State, Reason: reason})
}
