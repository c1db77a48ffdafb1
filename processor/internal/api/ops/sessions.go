package ops

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/rs/zerolog"

	"github.com/turnfold/turnfold/events"
	"github.com/turnfold/turnfold/processor/internal/api/ops/rpc"
	"github.com/turnfold/turnfold/processor/internal/query"
	"github.com/turnfold/turnfold/processor/internal/query/replay"
	"github.com/turnfold/turnfold/state"
)

// recentUsers is how many users a limited list looks at, beyond one for each session asked for.
const recentUsers = 10_000

// The calls about sessions.
const (
	ListSessions rpc.Verb[ListRequest, Session, Listing]                 = "session-list"
	ShowSession  rpc.Verb[SessionRequest, state.SessionView, UserTotals] = "session-show"
)

// ListRequest is the request of [ListSessions].
type ListRequest struct {
	User string `json:"user,omitzero"`
	// Session looks for one id among all users.
	Session string `json:"session,omitzero"`
	Closed  bool   `json:"closed,omitzero"`
	// Limit asks for that many of the most recently active. With 0, all come, in no order.
	Limit int `json:"limit,omitzero"`
}

// MarshalZerologObject describes the request in the audit log.
func (r ListRequest) MarshalZerologObject(e *zerolog.Event) { audit(e, r.User, r.Session) }

// Session is a line of a list. It holds no text of the conversation.
type Session struct {
	UserID     string    `json:"userId"`
	SessionID  string    `json:"sessionId"`
	Open       bool      `json:"open"`
	Role       string    `json:"role"`
	Persona    string    `json:"persona"`
	Channel    string    `json:"channel"`
	UserTurns  int       `json:"userTurns"`
	Tokens     int       `json:"tokens"`
	LastActive time.Time `json:"lastActive"`
	// State says who answers.
	State events.State `json:"state"`
	// Waiting is "approval", "tool" or "worker" while one of those is owed.
	Waiting string `json:"waiting,omitzero"`
}

// Listing is the result of [ListSessions].
type Listing struct {
	// More means that the list stopped early, so there may be other sessions.
	More bool `json:"more"`
}

func (s *Service) listSessions(ctx context.Context, r ListRequest, answer rpc.Answer[Session]) (listing Listing, err error) {
	var found []Session
	looked := 0
	recent := r.Limit > 0 && r.Session == ""
	visit := func(states []*state.User) error {
		for _, u := range states {
			found = appendSessions(found, u.ID(), s.Env.History.Current().Rules.DescribeSessions(u, r.Session), r.Closed)
		}
		looked += len(states)
		if r.Limit > 0 && len(found) > r.Limit || recent && looked >= recentUsers+r.Limit {
			listing.More = true
			return replay.ErrEnough
		}
		if r.Limit > 0 {
			return ctx.Err()
		}
		defer func() { found = found[:0] }()
		return sendAll(answer, found)
	}
	switch {
	case r.User != "":
		var view state.View
		view, err = s.Queries.View(ctx, query.Operator, r.User, r.Session)
		found = appendSessions(nil, r.User, view.Sessions, r.Closed)
	case recent:
		err = s.Recent(ctx, visit)
	default:
		err = s.Everyone(ctx, visit, answer.Progress)
	}
	if err != nil {
		return listing, explain(err)
	}
	slices.SortFunc(found, func(a, b Session) int { return b.LastActive.Compare(a.LastActive) })
	if r.Limit > 0 && len(found) > r.Limit {
		found, listing.More = found[:r.Limit], true
	}
	return listing, sendAll(answer, found)
}

func sendAll[Item any](answer rpc.Answer[Item], items []Item) error {
	for _, item := range items {
		if err := answer.Send(item); err != nil {
			return err
		}
	}
	return nil
}

func appendSessions(list []Session, userID string, views []state.SessionView, closed bool) []Session {
	for _, v := range views {
		if !v.Open && !closed {
			continue
		}
		line := Session{userID, v.SessionID, v.Open, v.Role, v.Persona, v.Channel, v.UserTurns, v.Tokens.Total, v.LastActive, v.State, ""}
		switch {
		case len(v.Approvals) > 0:
			line.Waiting = "approval"
		case len(v.OpenCalls) > 0:
			line.Waiting = "tool"
		case v.Awaiting != "":
			line.Waiting = "worker"
		}
		list = append(list, line)
	}
	return list
}

// explain tells an operator what to do about an error of the query layer.
func explain(err error) error {
	switch {
	case errors.Is(err, query.ErrQuarantined):
		return errors.New(`the user's state cannot be read; "turnfold replay --rebuild --user ID" restores it`)
	case errors.Is(err, query.ErrUnavailable):
		return rpc.Temporary(err)
	default:
		return err
	}
}

// UserTotals is what a user's sessions have used together, as in [state.View].
type UserTotals struct {
	Usage       map[string]events.Usage `json:"usage,omitempty"`
	TokensToday int                     `json:"tokensToday,omitzero"`
}

// SessionRequest is the request of [ShowSession], whose one item is the session, redacted.
type SessionRequest struct {
	User    string `json:"user"`
	Session string `json:"session"`
}

// MarshalZerologObject describes the request in the audit log.
func (r SessionRequest) MarshalZerologObject(e *zerolog.Event) { audit(e, r.User, r.Session) }

var errNoSession = errors.New(`there is no such session; "turnfold session list --closed" shows those there are`)

func (s *Service) showSession(ctx context.Context, r SessionRequest, answer rpc.Answer[state.SessionView]) (UserTotals, error) {
	view, err := s.Queries.View(ctx, query.Operator, r.User, r.Session)
	switch {
	case err != nil:
		return UserTotals{}, explain(err)
	case r.Session == "" || len(view.Sessions) == 0:
		return UserTotals{}, errNoSession
	}
	return UserTotals{view.Usage, view.TokensToday}, answer.Send(view.Sessions[0])
}

// FindSession returns the session with an id. Without a user it reads all users, and
// fails if more than one has such a session.
func FindSession(ctx context.Context, c rpc.Caller, user, id string) (Session, error) {
	var found []Session
	listing, err := ListSessions.Call(ctx, c, ListRequest{User: user, Session: id, Closed: true, Limit: 1}, func(s Session) error {
		found = append(found, s)
		return nil
	})
	switch {
	case err != nil:
		return Session{}, err
	case len(found) == 0 || id == "":
		return Session{}, errNoSession
	case listing.More:
		return Session{}, fmt.Errorf("several users have a session %q; say whose with --user", id)
	}
	return found[0], nil
}
