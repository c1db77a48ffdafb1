package httpapi

import (
	"cmp"
	"net/http"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/turnfold/turnfold/processor/internal/query"
)

var (
	limitParameter = parameter{name: "limit", description: "The most lines on a page; 50 unless given.",
		schema: &jsonschema.Schema{Type: "integer", Minimum: new(1.0), Maximum: new(float64(query.MaxLimit))}}
	afterParameter = parameter{name: "after", description: "The next of the page before."}
)

func oneOf(words ...any) *jsonschema.Schema { return &jsonschema.Schema{Type: "string", Enum: words} }

func init() {
	register(route{pattern: "GET /api/sessions", handle: (*Server).listSessions, doc: operation{
		id: "listSessions", summary: "List a user's sessions", description: "Newest first. next is null on the last page.",
		params: []parameter{userParameter, limitParameter, afterParameter}, result: schemaOf[page[query.Session]],
	}}, route{pattern: "GET /api/sessions/{id}", handle: (*Server).getSession, doc: operation{
		id: "getSession", summary: "Get a session", description: "With what it is doing now, and the calls that wait for approval.",
		params: []parameter{userParameter}, result: schemaOf[query.SessionDetail],
	}}, route{pattern: "GET /api/sessions/{id}/messages", handle: (*Server).listMessages, doc: operation{
		id: "listMessages", summary: "Read a session's history", description: "after also takes a message's id. next is null on the last page.",
		params: []parameter{
			userParameter, limitParameter, afterParameter,
			{name: "order", description: "Oldest first, or newest first.", schema: oneOf("asc", "desc")},
			{name: "show", description: "everything adds tool calls, results, handoffs, failures and closes.", schema: oneOf("messages", "everything")},
		},
		result: schemaOf[historyPage],
	}})
}

// page is part of a list.
type page[T any] struct {
	Data []T     `json:"data"`
	Next *string `json:"next"`
}

type historyPage struct {
	page[query.Item]
	Redacted bool `json:"redacted" jsonschema:"The texts hold placeholders in place of real values."`
}

// orNull makes null of an empty string.
func orNull(text string) *string {
	if text == "" {
		return nil
	}
	return &text
}

func (s *Server) listSessions(r *request) error {
	user, err := r.user()
	if err != nil {
		return err
	}
	limit, err := r.number("limit", query.DefaultLimit, 1, query.MaxLimit)
	if err != nil {
		return err
	}
	found, err := s.Queries.Sessions(r.ctx, r.principal, user, query.SessionsRequest{After: r.param("after"), Limit: limit})
	if err != nil {
		return err
	}
	return r.writeJSON(http.StatusOK, page[query.Session]{found.Data, orNull(found.Next)})
}

func (s *Server) getSession(r *request) error {
	user, session, err := r.userAndSession()
	if err != nil {
		return err
	}
	found, err := s.Queries.Session(r.ctx, r.principal, user, session)
	if err != nil {
		return err
	}
	return r.writeJSON(http.StatusOK, found)
}

func (s *Server) listMessages(r *request) error {
	user, session, err := r.userAndSession()
	if err != nil {
		return err
	}
	limit, badLimit := r.number("limit", query.DefaultLimit, 1, query.MaxLimit)
	order, badOrder := r.choice("order", "asc", "desc")
	show, badShow := r.choice("show", "messages", "everything")
	if err := cmp.Or(badLimit, badOrder, badShow); err != nil {
		return err
	}
	found, err := s.Queries.History(r.ctx, r.principal, user, query.HistoryRequest{
		SessionID: session, After: r.param("after"), Limit: limit, Backward: order == "desc", Everything: show == "everything",
	})
	if err != nil {
		return err
	}
	return r.writeJSON(http.StatusOK, historyPage{page[query.Item]{found.Data, orNull(found.Next)}, found.Redacted})
}
