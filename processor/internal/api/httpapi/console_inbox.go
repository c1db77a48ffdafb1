package httpapi

import (
	"cmp"
	"errors"
	"net/http"
	"time"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/turnfold/turnfold/processor/internal/query"
	"github.com/turnfold/turnfold/processor/internal/query/replay"
)

func init() {
	register(route{pattern: "GET /api/inbox", handle: (*Server).listInbox, doc: operation{
		id: "listInbox", summary: "List sessions across users", description: "For agents and operators, and redacted for both. " +
			"A page of recent sessions can be short or empty and still have a next.",
		params: []parameter{
			{name: "queue", description: "Sessions that wait for a person or an approval, that a person has, or that had a message lately.",
				schema: oneOf("waiting", "human", "recent")},
			{name: "search", description: "Only sessions whose id, or whose user's id, holds this."},
			limitParameter, afterParameter,
		},
		result: schemaOf[page[query.InboxLine]],
	}}, route{pattern: "GET /api/user", handle: (*Server).getUser, doc: operation{
		id: "getUser", summary: "Get a user's profile, usage and memories", description: "Agents and operators get placeholders.",
		params: []parameter{userParameter, {name: "search", description: "Only memories that hold each of these words."}, limitParameter, afterParameter},
		result: schemaOf[query.User],
	}}, route{pattern: "GET /api/sessions/{id}/window", handle: forOperators((*Server).getWindow), doc: operation{
		id: "getWindow", summary: "Get the window behind an answer", description: "For operators. The last of the session's windows that fits " +
			"the parameters, redacted as the model got it. 410 means that it may hold text that was forgotten.",
		params: []parameter{
			userParameter,
			{name: "causeId", description: "The answer's replyTo."},
			{name: "turnId", description: "The turn that the answer serves."},
			{name: "until", description: "The answer's time.", schema: &jsonschema.Schema{Type: "string", Format: "date-time"}},
		},
		result: schemaOf[query.Window],
	}})
}

func (s *Server) listInbox(r *request) error {
	limit, badLimit := r.number("limit", query.DefaultLimit, 1, query.MaxLimit)
	queue, badQueue := r.choice("queue", string(query.QueueWaiting), string(query.QueueHuman), string(query.QueueRecent))
	if err := cmp.Or(badLimit, badQueue); err != nil {
		return err
	}
	found, err := s.Queries.Inbox(r.ctx, r.principal, query.InboxRequest{Queue: query.Queue(queue), Search: r.param("search"), After: r.param("after"), Limit: limit})
	if err != nil {
		return err
	}
	return r.writeJSON(http.StatusOK, page[query.InboxLine]{found.Data, orNull(found.Next)})
}

func (s *Server) getUser(r *request) error {
	user, badUser := r.user()
	limit, badLimit := r.number("limit", query.DefaultLimit, 1, query.MaxLimit)
	if err := cmp.Or(badUser, badLimit); err != nil {
		return err
	}
	found, err := s.Queries.User(r.ctx, r.principal, user, query.UserRequest{Search: r.param("search"), After: r.param("after"), Limit: limit})
	if err != nil {
		return err
	}
	return r.writeJSON(http.StatusOK, found)
}

func (s *Server) getWindow(r *request) error {
	user, session, err := r.userAndSession()
	if err != nil {
		return err
	}
	selection := replay.WindowSelection{SessionID: session, CauseID: r.param("causeId"), TurnID: r.param("turnId")}
	if until := r.param("until"); until != "" {
		selection.Until, err = time.Parse(time.RFC3339Nano, until)
		if err != nil {
			return invalid("until", "until must be a time such as 2026-03-01T09:30:02Z")
		}
	}
	found, err := s.Queries.Window(r.ctx, r.principal, user, selection)
	if errors.Is(err, query.ErrForgotten) {
		return refuse(http.StatusGone, "forgotten", "%s", err)
	}
	if err != nil {
		return err
	}
	s.audit(r, user, session).Msg("window shown")
	return r.writeJSON(http.StatusOK, found)
}
