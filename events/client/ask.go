package client

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/nats-io/nuid"

	"github.com/turnfold/turnfold/events"
)

// FailedError means that no reply to a turn will come.
type FailedError struct{ Reason string }

func (e *FailedError) Error() string { return "no reply will come: " + e.Reason }

// HandoffError means that the session now waits for a person, and the model has not said
// goodbye. [Client.Deliver] and [Client.Listen] get the person's reply when it comes.
type HandoffError struct{ Event *events.Event }

func (*HandoffError) Error() string { return "the session waits for a person" }

// ApprovalError means that the turn goes on once the user has decided on some tool calls.
type ApprovalError struct {
	// Requests are approval-requested events. Send [Approve] or [Deny] for each, the
	// last one with Ask, which then returns the reply.
	Requests []*events.Event
}

func (e *ApprovalError) Error() string {
	return "a call of " + e.Requests[0].Name + " waits for the user's approval"
}

// togetherWithin is how long Ask waits for the other events of one answer: more approval
// requests, or the reply that comes with a handoff.
const togetherWithin = 100 * time.Millisecond

// Ask sends a command and returns the event that answers it: the final reply to a user
// turn, a regenerate or a user's approve, or else recalled, forgotten, erased or imported.
// All the turns of a burst get the same reply. While a person has the session, Ask waits
// for that person's reply.
//
// A rejected event comes back as an [events.Rejection], and a failed one as a [FailedError].
// A turn that stops for a person gives a [HandoffError] or an [ApprovalError].
//
// Give ctx a deadline. No answer comes for a repeated id, or for a turn whose window a
// newer turn of its session overtakes, and one sent while the connection is down
// is missed. A channel that must not miss any uses [Client.Deliver].
func (c *Client) Ask(ctx context.Context, user string, command events.Command) (*events.Event, error) {
	return c.AskStreaming(ctx, user, command, nil)
}

// AskStreaming is [Client.Ask], and meanwhile calls hear, on the caller's goroutine, with the
// turn's deltas, interim replies and approval-requested events. The deltas are those of a
// [Draft]: one with Index 0 starts the text anew, and they join to the reply that follows
// them, even if the worker does not stream.
//
// It does not end for an approval: have hear send [Approve] or [Deny], now or later.
// Ending ctx cancels nothing; send [Cancel] for that.
func (c *Client) AskStreaming(ctx context.Context, user string, command events.Command, hear func(*events.Event)) (*events.Event, error) {
	command.ID = cmp.Or(command.ID, nuid.Next())
	required, optional := answerTypes(&command, hear != nil)
	if required == nil {
		return nil, events.Reject(events.CodeInvalid, "only a user turn, regenerate, approve, recall, forget, erase and import have an answer; use Send for other commands")
	}
	if user == "" {
		return nil, errBadUser
	}

	heard, done := make(chan *events.Event), make(chan struct{})
	defer close(done)
	stop, err := c.listen(user, required, optional, func(e *events.Event) {
		if Concerns(e, &command) {
			select {
			case heard <- e:
			case <-done:
			}
		}
	})
	if err != nil {
		return nil, err
	}
	defer stop()
	if err := c.Send(ctx, user, command); err != nil {
		return nil, err
	}
	return c.awaitAnswer(ctx, heard, hear)
}

// answerTypes returns the types of event to listen for, or nil if the command has no answer.
func answerTypes(command *events.Command, streaming bool) (required, optional []events.Type) {
	if answer, direct := directAnswers[command.Type]; direct {
		return []events.Type{events.Rejected, answer}, nil
	}
	isUserTurn := command.Type == events.CommandTurn && command.Role == events.RoleUser
	if !isUserTurn && command.Type != events.CommandRegenerate && command.Type != events.CommandApprove {
		return nil, nil
	}
	optional = []events.Type{events.Handoff, events.ApprovalRequested}
	if streaming {
		optional = append(optional, events.Delta)
	}
	return []events.Type{events.Rejected, events.Reply, events.Failed}, optional
}

var directAnswers = map[events.CommandType]events.Type{
	events.CommandRecall: events.Recalled, events.CommandForget: events.Forgotten,
	events.CommandErase: events.Erased, events.CommandImport: events.Imported,
}

// Concerns reports whether an event of the same user answers a command, or belongs to the
// turn that the command started or set going again. The command must have its id.
func Concerns(e *events.Event, command *events.Command) bool {
	switch e.Type {
	case events.Reply, events.Failed, events.Delta, events.Handoff, events.ApprovalRequested, events.Message:
		return servesTurnOf(e, command)
	default:
		return e.CauseID == command.ID
	}
}

func servesTurnOf(e *events.Event, command *events.Command) bool {
	switch {
	case command.Type == events.CommandRegenerate || command.Type == events.CommandApprove:
		// These two do not know the id of the turn that they continue.
		return e.SessionID == cmp.Or(command.SessionID, events.DefaultSession)
	case command.Role == events.RoleUser:
		return e.TurnID == command.ID || slices.Contains(e.EarlierTurnIDs, command.ID)
	default:
		return e.CauseID == command.ID
	}
}

func (c *Client) awaitAnswer(ctx context.Context, heard <-chan *events.Event, hear func(*events.Event)) (*events.Event, error) {
	var draft Draft
	var approvals ApprovalError
	// stop is the error to return when stopping fires, unless a reply comes first.
	var stop error
	var stopping <-chan time.Time
	for {
		select {
		case e := <-heard:
			if delta := draft.Add(e); delta != nil && hear != nil {
				hear(delta)
			}
			forUser := e.Type == events.ApprovalRequested && e.Approver == events.ApproverUser
			switch {
			case e.Type == events.Handoff && e.State == events.StateWaiting:
				stop, stopping = &HandoffError{e}, time.After(togetherWithin)
			case forUser && hear == nil:
				approvals.Requests = append(approvals.Requests, e)
				stop, stopping = &approvals, time.After(togetherWithin)
			case (forUser || e.Interim) && hear != nil:
				hear(e)
			case e.Interim, e.Type == events.Delta, e.Type == events.Handoff, e.Type == events.ApprovalRequested:
			default:
				return outcome(e)
			}
		case <-stopping:
			return nil, stop
		case <-ctx.Done():
			return nil, fmt.Errorf("await the answer: %w", context.Cause(ctx))
		case <-time.After(time.Second):
			if c.conn.IsClosed() {
				return nil, closedError(c.conn)
			}
		}
	}
}

func outcome(e *events.Event) (*events.Event, error) {
	switch e.Type {
	case events.Rejected:
		return nil, e.Rejection()
	case events.Failed:
		return nil, &FailedError{Reason: e.Reason}
	default:
		return e, nil
	}
}
