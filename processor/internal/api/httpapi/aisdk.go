package httpapi

import (
	"cmp"
	"errors"
	"net/http"
	"slices"
	"strings"

	"github.com/turnfold/turnfold/events"
	"github.com/turnfold/turnfold/processor/internal/api/live"
	"github.com/turnfold/turnfold/processor/internal/query"
)

func init() {
	register(route{pattern: "POST /api/chat", handle: withChat((*chat).postChat), plainErrors: true, doc: operation{
		id: "chat", summary: "Send a message from the AI SDK's useChat",
		description: "Takes a new message, an edit, a regeneration or decisions on calls, and answers with a UI message stream.",
		params:      []parameter{userParameter, idempotencyParameter}, body: chatSchema, streams: true,
	}}, route{pattern: "GET /api/chat/{id}/stream", handle: withChat((*chat).resumeChat), plainErrors: true, doc: operation{
		id: "resumeChat", summary: "Resume a chat's answer", description: "Streams the unfinished answer from its start, if there is one.",
		params: []parameter{userParameter}, streams: true, mayBeEmpty: true,
	}}, route{pattern: "POST /api/chat/{id}/stop", handle: (*Server).stopChat, plainErrors: true, doc: operation{
		id: "stopChat", summary: "Stop a chat's answer", description: "The history keeps the text that was shown.",
		params: []parameter{userParameter, idempotencyParameter}, result: schemaOf[struct{}],
	}})
}

// versionMark joins a client's id for a message to what tells its versions apart, since
// useChat keeps the id through an edit and every turn needs a new one.
const versionMark = "~"

func (c *chat) postChat() error {
	fields, err := c.readObject()
	if err != nil {
		return err
	}
	asked, err := readChatRequest(fields)
	if err := cmp.Or(err, c.useSession("id", asked.ID)); err != nil {
		return err
	}
	enc := &chatEncoder{}
	var f *live.Follower
	if answered := asked.subject(); answered.Role == string(events.RoleAssistant) && asked.Trigger != regenerateTrigger {
		enc.messageID = answered.ID
		enc.decisions, err = answered.decisions()
		if err == nil {
			f, err = c.begin(slices.Clone(enc.decisions)...)
		}
	} else {
		f, err = c.sendMessage(asked, fields)
	}
	if err != nil {
		return err
	}
	c.streamChat(f, enc)
	return nil
}

// sendMessage handles a request that ends with a user's message, which may be new, edited, or in want of another answer.
func (c *chat) sendMessage(asked *chatRequest, fields object) (*live.Follower, error) {
	last := &asked.Messages[len(asked.Messages)-1]
	in, err := c.newInUIChat(asked)
	if err != nil {
		return nil, err
	}
	turn, err := c.userTurn(cmp.Or(last.ID, c.commandID()), in, fields)
	if err != nil {
		return nil, err
	}
	if asked.Trigger == regenerateTrigger || asked.MessageID != "" {
		earlier, latest, err := c.findUserMessage(last.ID)
		switch version := newVersion(last.ID, c.commandID()); {
		case err != nil:
			return nil, err
		case earlier == version: // a repeat under the same Idempotency-Key
			return c.owner.Follow(c.ctx, c.key(earlier), "")
		case latest && asked.Trigger == regenerateTrigger:
			return c.begin(events.Command{Type: events.CommandRegenerate, ID: c.commandID()})
		case earlier != "":
			turn.ID, turn.Replaces = version, earlier
		}
	} else if c.Header.Get(idempotencyHeader) != "" {
		turn.ID = c.commandID()
		return c.begin(turn)
	}
	f, err := c.begin(turn)
	if errors.Is(err, events.CodeIDReused) { // the client's ids may be unique only within a chat
		turn.ID = newVersion(last.ID, c.sessionID, turn.Content.String())
		return c.begin(turn)
	}
	return f, err
}

func clientID(turnID string) string {
	id, _, _ := strings.Cut(turnID, versionMark)
	return id
}

func newVersion(messageID string, differences ...string) string {
	return clientID(messageID) + versionMark + digest(differences...)
}

// findUserMessage returns the id of the turn that a client's message stands for, or "" if it never arrived.
func (c *chat) findUserMessage(messageID string) (turnID string, latest bool, err error) {
	later := 0
	item, err := live.FindItem(c.ctx, c.server.Queries, c.principal, c.key(""), func(item *query.Item) bool {
		if item.Role != events.RoleUser {
			return false
		}
		later++
		return item.ID == messageID || strings.HasPrefix(item.ID, clientID(messageID)+versionMark) && messageID != ""
	})
	if errors.Is(err, query.ErrNotFound) {
		return "", false, nil
	}
	if err != nil {
		return "", false, err
	}
	return item.ID, later == 1, nil
}

func (c *chat) resumeChat() error {
	if err := c.useSession("id", c.PathValue("id")); err != nil {
		return err
	}
	f, err := c.owner.Follow(c.ctx, c.key(""), "")
	if errors.Is(err, live.ErrUnknown) {
		c.w.WriteHeader(http.StatusNoContent)
		return nil
	}
	if err == nil {
		c.streamChat(f, &chatEncoder{})
	}
	return err
}

func (c *chat) streamChat(f *live.Follower, enc *chatEncoder) {
	c.w.Header().Set("X-Vercel-AI-UI-Message-Stream", "v1")
	enc.out, enc.messageID = c.openStream(), cmp.Or(enc.messageID, answerItemID(f.TurnID))
	enc.start(f.TurnID)
	c.stream(f, enc.out, enc)
}

func (s *Server) stopChat(r *request) error {
	user, session, err := r.userAndSession()
	if err != nil {
		return err
	}
	if err := s.cancel(r, user, session, ""); err != nil {
		return err
	}
	return r.writeJSON(http.StatusOK, struct{}{})
}
