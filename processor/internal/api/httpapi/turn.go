package httpapi

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"net/http"
	"strconv"
	"time"

	"github.com/turnfold/turnfold/events"
	"github.com/turnfold/turnfold/policies/identity"
	"github.com/turnfold/turnfold/processor/internal/api/live"
)

const (
	// commitTimeout is how long a request waits for its stored command to be folded.
	commitTimeout = 2 * time.Minute
	// workerGrace lets a worker restart before the streams that wait for it end.
	workerGrace = 8 * time.Second
)

var (
	errNotCommitted = refuse(http.StatusGatewayTimeout, "timeout", "the command is stored but has not been processed yet; read the history later")
	errWorkerGone   = refuse(http.StatusServiceUnavailable, "no-worker", "no worker is running any more; the turn is answered once one is, so resume or read the history then")
	errNoTurn       = refuse(http.StatusConflict, string(events.CodeIDReused),
		"the command left no turn to follow, as when its id was used for one that has since been withdrawn; read the history, and use a new id to send it again")
)

// chat is a request that reads or drives one session's answers. Only a user or a channel may make one.
type chat struct {
	*request
	server            *Server
	userID, sessionID string
	owner             live.Caller
	// workerMissed is when a worker was first found missing, while the answer was silent.
	workerMissed time.Time
}

// withChat adapts a handler of a chat, which it counts as one of its user's open streams.
func withChat(handle func(*chat) error) func(*Server, *request) error {
	return func(s *Server, r *request) error {
		if r.principal.Kinds&identity.KindsOf(identity.User, identity.Channel) == 0 {
			return forbidden("this route needs the user's own token, or the scope %s", identity.Channel.Scope())
		}
		user, err := r.user()
		if err != nil {
			return err
		}
		release, err := s.holdOpen(r, user)
		if err != nil {
			return err
		}
		defer release()
		return handle(&chat{request: r, server: s, userID: user, owner: live.Caller{Relay: s.Relay, Token: r.token}})
	}
}

func (c *chat) useSession(param, id string) error {
	if id == "" {
		return invalid(param, "%s is missing; it names the session, so keep it the same for one conversation", param)
	}
	c.sessionID = id
	return checkID(param, id)
}

func (c *chat) key(id string) live.Key {
	return live.Key{UserID: c.userID, SessionID: c.sessionID, ID: id}
}

// commit stores a command and waits until the processor has accepted or rejected it.
func (s *Server) commit(r *request, userID string, command *events.Command) error {
	command.Channel = events.APIChannel
	storedBefore := r.stored
	position, err := s.store(r, userID, command)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(r.ctx, commitTimeout)
	defer cancel()
	err = live.Caller{Relay: s.Relay, Token: r.token}.Outcome(ctx, userID, position)
	if _, rejected := errors.AsType[*events.Rejection](err); rejected {
		r.stored = storedBefore
	}
	if errors.Is(err, context.DeadlineExceeded) && r.ctx.Err() == nil {
		return errNotCommitted
	}
	return err
}

// begin sends commands in order, and follows the work that the last one starts.
func (c *chat) begin(commands ...events.Command) (*live.Follower, error) {
	for i := range commands {
		commands[i].SessionID = c.sessionID
		if err := c.admit(c.userID, &commands[i]); err != nil {
			return nil, err
		}
	}
	last := &commands[len(commands)-1]
	if !c.server.WorkerPresent(c.ctx) {
		// An earlier copy of the request may have its answer, and a person needs no worker.
		if f, err := c.owner.Follow(c.ctx, c.key(last.ID), ""); err == nil {
			return f, nil
		}
		if status, err := c.owner.Status(c.ctx, c.userID, c.sessionID); err != nil || status.State != events.StateWaiting && status.State != events.StateHuman {
			return nil, errNoWorker
		}
	}
	for i := range commands {
		if err := c.server.commit(c.request, c.userID, &commands[i]); err != nil {
			return nil, err
		}
	}
	f, err := c.owner.Follow(c.ctx, c.key(last.ID), "")
	if errors.Is(err, live.ErrUnknown) && last.Type == events.CommandRegenerate { // it leaves no mark in the history
		var status live.Status
		status, err = c.owner.Status(c.ctx, c.userID, c.sessionID)
		if err == nil {
			f, err = c.owner.Follow(c.ctx, c.key(last.ID), status.TurnID)
		}
	}
	if errors.Is(err, live.ErrUnknown) {
		return nil, errNoTurn
	}
	return f, err
}

// cancel stops a turn, or with "" the current one. If there is nothing to stop, that is no error.
func (s *Server) cancel(r *request, userID, sessionID, turnID string) error {
	err := s.commit(r, userID, &events.Command{Type: events.CommandCancel, ID: r.commandID(), SessionID: sessionID, TurnID: turnID})
	if errors.Is(err, events.CodeUnknownTurn) || errors.Is(err, events.CodeSuperseded) || errors.Is(err, events.CodeAlreadyAnswered) {
		return nil
	}
	return err
}

// decision makes an approve command. Its id follows from the call, so a repeat follows the first one's work.
func decision(callID string, approved bool, reason string) events.Command {
	return events.Command{Type: events.CommandApprove, ID: digest(callID, strconv.FormatBool(approved)), CallID: callID, Approved: &approved, Reason: reason}
}

// digest makes a short id of some texts.
func digest(texts ...string) string {
	var all []byte
	for _, text := range texts {
		all = events.AppendString(all, text)
	}
	sum := sha256.Sum256(all)
	return hex.EncodeToString(sum[:12])
}

// keepWaiting is asked while an answer is silent, and returns the reason to give up.
func (c *chat) keepWaiting(f *live.Follower) error {
	present := c.server.WorkerPresent
	if f.Abandoned {
		present = c.server.WorkerActive
	}
	switch {
	case present(c.ctx):
		c.workerMissed = time.Time{}
	case c.workerMissed.IsZero():
		c.workerMissed = time.Now()
	case time.Since(c.workerMissed) > workerGrace:
		return errWorkerGone
	}
	return c.server.stillTrusted(c.request)
}

// encoder writes a turn's progress in one protocol.
type encoder interface {
	update(live.Update)
	// fail ends the stream before the turn has ended.
	fail(*apiError)
}

// stream encodes a log until it ends or the reader leaves, which cancels nothing.
func (c *chat) stream(f *live.Follower, out *eventStream, enc encoder) {
	for out.flush() == nil {
		updates, err := f.Next(c.ctx)
		if distrust := c.server.stillTrusted(c.request); distrust != nil && err == nil {
			updates, err = nil, distrust
		}
		for _, u := range updates {
			c.workerMissed = time.Time{}
			enc.update(u)
		}
		if err == nil && len(updates) == 0 {
			err = c.keepWaiting(f)
		}
		if err != nil {
			enc.fail(c.server.explain(c.request, err))
		}
		if err != nil || len(updates) > 0 && updates[len(updates)-1].Kind == live.End {
			_ = out.flush() // the stream ends either way
			return
		}
	}
}

// failureOf says why a turn failed. A worker's reason is redacted already.
func failureOf(result *live.Result) *apiError {
	switch result.Reason {
	case events.ReasonOverBudget:
		return refuse(http.StatusTooManyRequests, result.Reason, "this user has used up limits.tokensPerDay; try again tomorrow")
	case events.ReasonUnanswered:
		return refuse(http.StatusGatewayTimeout, result.Reason, "no worker answered in time; send the message again")
	case events.ReasonTooManySteps:
		return refuse(http.StatusBadGateway, result.Reason, "the model kept calling tools without answering; rephrase the message")
	}
	return refuse(http.StatusBadGateway, "failed", "the model gave no answer: %s", result.Reason)
}

// ending tells a client what its protocol has no word for, such as a handoff.
type ending struct {
	Outcome live.Outcome `json:"outcome"`
	State   events.State `json:"state,omitzero"`
}

func endingOf(result *live.Result) *ending { return &ending{result.Outcome, result.State} }
