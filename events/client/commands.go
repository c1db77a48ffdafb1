package client

import (
	"github.com/nats-io/nuid"

	"github.com/turnfold/turnfold/events"
)

// Each function here makes a command with a fresh id, on which other fields can be set
// before it is sent. An empty session is the default one.

func fresh(t events.CommandType, session string, command events.Command) events.Command {
	command.Type, command.ID, command.SessionID = t, nuid.Next(), session
	return command
}

// UserTurn makes a user's turn with a fresh id. An empty session is the default one.
// Set Context on it for passages that this turn alone needs, and Timezone for the user's dates.
func UserTurn(session, text string) events.Command {
	return fresh(events.CommandTurn, session, events.Command{Role: events.RoleUser, Content: events.Text(text)})
}

// Edit makes a user's turn that replaces an earlier one, which is withdrawn with all that followed it.
func Edit(session, turnID, text string) events.Command {
	turn := UserTurn(session, text)
	turn.Replaces = turnID
	return turn
}

// Cancel stops the answer to a turn, if that is still the one being served. An empty
// turnID stands for whichever is.
func Cancel(session, turnID string) events.Command {
	return fresh(events.CommandCancel, session, events.Command{TurnID: turnID})
}

// Regenerate withdraws the session's last answer and asks the model for another.
func Regenerate(session string) events.Command {
	return fresh(events.CommandRegenerate, session, events.Command{})
}

// Unprompted makes a message from the assistant that no turn asked for, such as a
// reminder, for a channel to deliver. It needs a token of the worker scope.
func Unprompted(session, channel, text string) events.Command {
	return fresh(events.CommandTurn, session, events.Command{Role: events.RoleAssistant, Channel: channel, Content: events.Text(text)})
}

// HandToHuman stops the bot in a session, and asks for a person. The reason is for the agents.
func HandToHuman(session, reason string) events.Command {
	return fresh(events.CommandHandoff, session, events.Command{To: events.StateHuman, Reason: reason})
}

// HandToBot gives a session back to the bot, which answers any turn that is still unanswered.
func HandToBot(session, reason string) events.Command {
	return fresh(events.CommandHandoff, session, events.Command{To: events.StateBot, Reason: reason})
}

// HumanTurn makes a reply that the named person wrote, who thereby takes the session
// over. It needs a token of the agent scope.
func HumanTurn(session, name, text string) events.Command {
	return fresh(events.CommandTurn, session, events.Command{Role: events.RoleAssistant, Human: true, Name: name, Content: events.Text(text)})
}

// Approve lets the call of an approval-requested event run.
func Approve(session, callID string) events.Command {
	return fresh(events.CommandApprove, session, events.Command{CallID: callID, Approved: new(true)})
}

// Deny refuses the call of an approval-requested event. The model is told the reason.
func Deny(session, callID, reason string) events.Command {
	return fresh(events.CommandApprove, session, events.Command{CallID: callID, Approved: new(false), Reason: reason})
}

// ForgetTurn removes a turn from history, summaries and memory.
func ForgetTurn(session, turnID string) events.Command {
	return fresh(events.CommandForget, session, events.Command{TurnID: turnID})
}

// ForgetSession removes a whole session from history, summaries and memory. Its name is
// required here, so that a variable left empty cannot cost the default session.
func ForgetSession(session string) events.Command {
	return fresh(events.CommandForget, session, events.Command{All: true})
}

// ForgetMemory removes a memory that a window or a recalled event listed.
func ForgetMemory(memoryID string) events.Command {
	return fresh(events.CommandForget, "", events.Command{MemoryID: memoryID})
}

// ForgetProfileKey removes one preference from the user's profile.
func ForgetProfileKey(key string) events.Command {
	return fresh(events.CommandForget, "", events.Command{ProfileKey: key})
}
