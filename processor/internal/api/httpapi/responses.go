package httpapi

import (
	"cmp"
	"encoding/base64"
	"errors"
	"math"
	"net/http"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/turnfold/turnfold/events"
	"github.com/turnfold/turnfold/processor/internal/api/live"
)

func init() {
	register(
		route{pattern: "POST /v1/responses", handle: withChat((*chat).createResponse)},
		route{pattern: "GET /v1/responses/{id}", handle: withChat((*chat).getResponse)},
		route{pattern: "POST /v1/responses/{id}/cancel", handle: withChat((*chat).cancelResponse)},
	)
}

const responsePrefix = "resp_"

var errNoResponse = notFound("this user has no such response; it may have been edited away, forgotten or expired")

// responseName is what a response's id holds, so that no table is needed to find one.
type responseName struct {
	SessionID  string `json:"s"`
	CommandID  string `json:"c"`
	Background bool   `json:"b,omitzero"`
}

func (n responseName) id() string {
	encoded, _ := json.Marshal(n, lenient) // strings always encode
	return responsePrefix + base64.RawURLEncoding.EncodeToString(encoded)
}

func parseResponseID(id string) (name responseName, ok bool) {
	encoded, ok := strings.CutPrefix(id, responsePrefix)
	decoded, err := base64.RawURLEncoding.DecodeString(encoded)
	ok = ok && err == nil && json.Unmarshal(decoded, &name) == nil
	return name, ok && name.SessionID != "" && name.CommandID != ""
}

func (c *chat) createResponse() error {
	fields, err := c.readObject()
	if err != nil {
		return err
	}
	var streams, background bool
	var previous string
	var conversation conversationRef
	if err := cmp.Or(
		fields.take("stream", &streams, "true or false"), fields.take("background", &background, "true or false"),
		fields.take("previous_response_id", &previous, "a string"), fields.take("conversation", &conversation, "an id, or an object with one"),
	); err != nil {
		return err
	}
	commands, turn, err := c.responseCommands(fields)
	if err := cmp.Or(err, fields.refuseRest()); err != nil {
		return err
	}
	if err := c.chooseSession(string(conversation), previous, commands[len(commands)-1].ID); err != nil {
		return err
	}
	f, err := c.begin(commands...)
	if err != nil {
		return err
	}
	enc := newResponseEncoder(responseName{c.sessionID, f.ID, background}, f)
	enc.Model, enc.PreviousID = cmp.Or(turn.RequestType, defaultModel), orNull(previous)
	if turn.Metadata != nil {
		enc.Metadata = turn.Metadata
	}
	switch {
	case streams:
		c.streamResponse(f, enc, -1)
		return nil
	case background:
		return c.writeJSON(http.StatusOK, &enc.response)
	}
	updates, err := f.Collect(c.ctx, c.keepWaiting)
	if err != nil {
		return err
	}
	if result := updates[len(updates)-1].Result; result.Outcome == live.Failed {
		return failureOf(result)
	}
	return c.writeJSON(http.StatusOK, enc.whole(updates))
}

// chooseSession takes the conversation, or else that of the previous response, or else a new one.
func (c *chat) chooseSession(conversation, previous, commandID string) error {
	const param = "previous_response_id"
	switch {
	case conversation != "" && previous != "":
		return invalid(param, "send either conversation or previous_response_id, not both")
	case conversation != "":
		return c.useSession("conversation", conversation)
	case previous == "": // a repeat under the same key must find the same session
		c.sessionID = conversationPrefix + digest(c.userID, commandID)
		return nil
	}
	missing := refuse(http.StatusNotFound, "previous_response_not_found", "%s", errNoResponse.Message).about(param)
	name, ok := parseResponseID(previous)
	if !ok {
		return missing
	}
	c.sessionID = name.SessionID
	status, err := c.owner.Status(c.ctx, c.userID, c.sessionID)
	if err != nil || status.TurnID == name.CommandID || status.TurnID == commandID {
		return err
	}
	f, err := c.owner.Follow(c.ctx, c.key(name.CommandID), "")
	switch {
	case errors.Is(err, live.ErrUnknown):
		return missing
	case err == nil && status.TurnID != "" && status.TurnID != f.TurnID:
		return refuse(http.StatusConflict, "not-latest", "a conversation cannot branch; name its latest response, or send conversation").about(param)
	}
	return err
}

// findResponse follows the response that the path names.
func (c *chat) findResponse() (*live.Follower, *responseEncoder, error) {
	name, ok := parseResponseID(c.PathValue("id"))
	if !ok {
		return nil, nil, errNoResponse
	}
	c.sessionID = name.SessionID
	f, err := c.owner.Follow(c.ctx, c.key(name.CommandID), "")
	if errors.Is(err, live.ErrUnknown) {
		err = errNoResponse
	}
	return f, newResponseEncoder(name, f), err
}

func (c *chat) getResponse() error {
	streams, badStream := c.asksForStream()
	after, badAfter := c.number("starting_after", -1, -1, math.MaxInt32)
	if err := cmp.Or(badStream, badAfter); err != nil {
		return err
	}
	f, enc, err := c.findResponse()
	switch {
	case err != nil:
		return err
	case !streams:
		return c.writeResponse(f, enc)
	case !f.Original: // SDKs resume by number, and the numbers would now mean other events
		return refuse(http.StatusConflict, "cannot-replay", "this response can no longer be streamed as it first was; retrieve it without stream").about("stream")
	}
	c.streamResponse(f, enc, after)
	return nil
}

// asksForStream also looks in the body, which is where openai-go says so on a GET.
func (c *chat) asksForStream() (bool, error) {
	inQuery, badQuery := c.choice("stream", "false", "true")
	fields, err := c.readOptionalObject()
	streams := inQuery == "true"
	err = cmp.Or(badQuery, err, fields.take("stream", &streams, "true or false"))
	return streams, err
}

func (c *chat) writeResponse(f *live.Follower, enc *responseEncoder) error {
	updates, err := f.Collect(c.ctx, nil)
	if err != nil {
		return err
	}
	return c.writeJSON(http.StatusOK, enc.whole(updates))
}

func (c *chat) streamResponse(f *live.Follower, enc *responseEncoder, after int) {
	enc.start(c.openStream(), after)
	c.stream(f, enc.out, enc)
}

func (c *chat) cancelResponse() error {
	f, _, err := c.findResponse()
	if err != nil {
		return err
	}
	updates, err := f.Collect(c.ctx, nil)
	if err != nil {
		return err
	}
	if len(updates) == 0 || updates[len(updates)-1].Kind != live.End {
		if err := c.server.cancel(c.request, c.userID, c.sessionID, f.TurnID); err != nil {
			return err
		}
	}
	f, enc, err := c.findResponse()
	if err != nil {
		return err
	}
	return c.writeResponse(f, enc)
}

// responseCommands makes the decisions on calls, and then the user turn if the input has a message.
func (c *chat) responseCommands(fields object) (commands []events.Command, turn events.Command, err error) {
	in := &input{}
	var instructions string
	if err := fields.take("instructions", &instructions, "a string"); err != nil {
		return nil, turn, err
	}
	if err := in.addInstructions(c.request, "instructions", instructions); err != nil {
		return nil, turn, err
	}
	commands, err = c.readInput(fields, in)
	if err != nil {
		return nil, turn, err
	}
	turn, err = c.userTurn(c.commandID(), in, fields)
	switch {
	case len(in.parts) > 0:
		commands = append(commands, turn)
	case len(commands) == 0:
		err = invalid("input", "input needs the user's new message, or an mcp_approval_response")
	case c.Header.Get(idempotencyHeader) != "":
		commands[len(commands)-1].ID = turn.ID
	}
	return commands, turn, err
}
