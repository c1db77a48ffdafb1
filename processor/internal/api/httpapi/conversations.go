package httpapi

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/turnfold/turnfold/events"
	"github.com/turnfold/turnfold/processor/internal/api/live"
	"github.com/turnfold/turnfold/processor/internal/query"
)

func init() {
	register(
		route{pattern: "POST /v1/conversations", handle: withChat((*chat).createConversation)},
		route{pattern: "GET /v1/conversations/{id}", handle: (*Server).getConversation},
		route{pattern: "DELETE /v1/conversations/{id}", handle: (*Server).deleteConversation},
		route{pattern: "GET /v1/conversations/{id}/items", handle: (*Server).listItems},
		route{pattern: "GET /v1/models", handle: (*Server).listModels},
	)
}

const conversationPrefix = "conv_"

type conversation struct {
	ID        string         `json:"id"`
	Object    string         `json:"object"`
	CreatedAt int64          `json:"created_at"`
	Metadata  jsontext.Value `json:"metadata"`
}

func conversationOf(id string, created time.Time) *conversation {
	return &conversation{id, "conversation", created.Unix(), jsontext.Value("{}")}
}

// unusedID names a conversation that has no turn yet. Nothing is stored for one, so the id
// itself says when it was made and for whom. It is no secret and grants nothing.
func unusedID(userID string, created int64, nonce string) string {
	return fmt.Sprintf("%s%010d%s%s", conversationPrefix, created, nonce, digest(userID, nonce)[:12])
}

func (c *chat) createConversation() error {
	fields, err := c.readOptionalObject()
	now := time.Now()
	made := conversationOf(unusedID(c.userID, now.Unix(), rand.Text()[:16]), now)
	var metadata object
	if err := cmp.Or(err, fields.take("metadata", &metadata, "an object"), fields.refuseRest()); err != nil {
		return err
	}
	return c.writeJSON(http.StatusOK, tree{"id": made.ID, "object": made.Object, "created_at": made.CreatedAt, "metadata": metadata})
}

// findConversation also finds one that was made here and has no turn yet, unless it was deleted.
func (s *Server) findConversation(r *request, userID, id string) (*conversation, error) {
	found, err := s.Queries.Session(r.ctx, r.principal, userID, id)
	var created int64
	var nonce string
	_, _ = fmt.Sscanf(id, conversationPrefix+"%10d%16s", &created, &nonce) // what does not fit makes another id
	unused := id == unusedID(userID, created, nonce)
	switch {
	case err == nil && !found.CreatedAt.IsZero() && !unused:
		return conversationOf(id, found.CreatedAt), nil
	case err == nil:
		return conversationOf(id, time.Unix(created, 0)), nil
	case !errors.Is(err, query.ErrNotFound) || !unused:
		return nil, err
	}
	status, problem := live.Caller{Relay: s.Relay, Token: r.token}.Status(r.ctx, userID, id)
	if problem != nil || status.Deleted {
		return nil, cmp.Or(problem, err)
	}
	return conversationOf(id, time.Unix(created, 0)), nil
}

func (s *Server) getConversation(r *request) error {
	user, id, err := r.userAndSession()
	if err != nil {
		return err
	}
	found, err := s.findConversation(r, user, id)
	if err != nil {
		return err
	}
	return r.writeJSON(http.StatusOK, found)
}

func (s *Server) deleteConversation(r *request) error {
	user, id, err := r.userAndSession()
	if err != nil {
		return err
	}
	forget := &events.Command{Type: events.CommandForget, ID: r.commandID(), SessionID: id, All: true}
	if err := r.admit(user, forget); err != nil {
		return err
	}
	if _, err := s.findConversation(r, user, id); err != nil {
		return err
	}
	if err := s.commit(r, user, forget); err != nil && !errors.Is(err, events.CodeUnknownTurn) {
		return err
	}
	return r.writeJSON(http.StatusOK, tree{"id": id, "object": "conversation.deleted", "deleted": true})
}

type itemList struct {
	Object  string  `json:"object"`
	Data    []any   `json:"data"`
	FirstID *string `json:"first_id"`
	LastID  *string `json:"last_id"`
	HasMore bool    `json:"has_more"`
}

func (s *Server) listItems(r *request) error {
	user, id, badName := r.userAndSession()
	limit, badLimit := r.number("limit", 20, 1, 100)
	order, badOrder := r.choice("order", "desc", "asc")
	if err := cmp.Or(badName, badLimit, badOrder); err != nil {
		return err
	}
	after, err := s.cursorOf(r, live.Key{UserID: user, SessionID: id}, r.param("after"))
	if err != nil {
		return err
	}
	found, err := s.Queries.History(r.ctx, r.principal, user, query.HistoryRequest{SessionID: id, After: after, Limit: limit, Backward: order == "desc"})
	if errors.Is(err, query.ErrNotFound) {
		_, err = s.findConversation(r, user, id)
	}
	if err != nil {
		return err
	}
	items := itemList{Object: "list", HasMore: found.Next != ""}
	for i := range found.Data {
		m := &found.Data[i]
		items.LastID = new(itemID(m))
		items.FirstID = cmp.Or(items.FirstID, items.LastID)
		if m.Role == events.RoleUser {
			items.Data = append(items.Data, messageItem[inputPart]{"message", itemID(m), statusCompleted, m.Role, inputPartsOf(m.Content), ""})
		} else {
			items.Data = append(items.Data, outputMessage{"message", itemID(m), statusCompleted, m.Role, []outputText{textPart(m.Content.String())}, ""})
		}
	}
	return r.writeJSON(http.StatusOK, items)
}

// itemID is the id that a message had in its response's output.
func itemID(m *query.Item) string {
	if m.ReplyTo != "" {
		return answerItemID(m.ReplyTo)
	}
	return m.ID
}

// cursorOf turns an item's id into what the history takes as after.
func (s *Server) cursorOf(r *request, session live.Key, id string) (string, error) {
	if !strings.HasPrefix(id, answerPrefix) {
		return id, nil
	}
	item, err := live.FindItem(r.ctx, s.Queries, r.principal, session, func(m *query.Item) bool { return m.ID != m.Cursor && itemID(m) == id })
	if errors.Is(err, query.ErrNotFound) {
		return id, nil // the history says what is wrong
	}
	if err != nil {
		return "", err
	}
	return item.Cursor, nil
}

func (s *Server) listModels(r *request) error {
	if _, err := r.anyUser(); err != nil {
		return err
	}
	names, err := r.models()
	if err != nil {
		return err
	}
	models := make([]tree, len(names))
	for i, name := range names {
		models[i] = tree{"id": name, "object": "model", "created": 0, "owned_by": "turnfold"}
	}
	return r.writeJSON(http.StatusOK, tree{"object": "list", "data": models})
}
