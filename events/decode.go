package events

import (
	"bytes"
	"errors"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// Broken Unicode, such as half an emoji cut by JavaScript's slice, becomes
// U+FFFD rather than costing the turn. Names match in any case and with or
// without "_", since an ignored session_id would merge two conversations.
var commandOptions = json.JoinOptions(jsontext.AllowInvalidUTF8(true), json.MatchCaseInsensitiveNames(true))

// DecodeCommand decodes a body and calls [Command.Validate]. Unknown fields are
// ignored, because providers add them to chat messages. The result shares no
// memory with the body.
//
// With a rejection, the command holds only what addresses the rejected event:
// Type, Role, ID, SessionID, Channel and ReplyTo, each where it is readable and valid.
func DecodeCommand(body []byte) (Command, *Rejection) {
	var c Command
	body = bytes.TrimPrefix(body, []byte("\uFEFF"))
	rejection := c.decode(body)
	if rejection == nil {
		rejection = c.Validate()
	}
	if rejection != nil {
		return envelopeOf(body), rejection
	}
	return c, nil
}

// Encode returns the command as a message body.
func (c *Command) Encode() ([]byte, error) {
	return json.Marshal(c, jsontext.AllowInvalidUTF8(true))
}

func (c *Command) decode(body []byte) *Rejection {
	if len(body) > MaxCommandBytes {
		return commandTooLarge(len(body))
	}
	if nestedTooDeeply(body) {
		return Reject(CodeInvalid, "the JSON is nested more than %d levels deep; flatten it", MaxDepth)
	}
	if err := json.Unmarshal(body, c, commandOptions); err != nil {
		return explain(err)
	}
	return nil
}

func commandTooLarge(size int) *Rejection {
	return Reject(CodeTooLarge, "the command has %d bytes and the limit is %d; shorten it, or send media by URL", size, MaxCommandBytes)
}

// explain rewrites a decoder's error, which may quote the user's text.
func explain(err error) *Rejection {
	if rejection, ok := errors.AsType[*Rejection](err); ok {
		return rejection
	}
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		if errors.Is(err, jsontext.ErrDuplicateName) {
			return Reject(CodeInvalid, "a field is given twice, near byte %d; send each field once", syntax.ByteOffset)
		}
		return Reject(CodeInvalid, "the body is not valid JSON, near byte %d; send one JSON object in UTF-8", syntax.ByteOffset)
	}
	if semantic, ok := errors.AsType[*json.SemanticError](err); ok {
		// Only a field of Command can have the wrong type, so its name is not user text.
		for field := range semantic.JSONPointer.Tokens() {
			return Reject(CodeInvalid, "%.32s must be %s", field, shapeOf(field))
		}
	}
	return Reject(CodeInvalid, "a command must be one JSON object with a type and an id")
}

func shapeOf(field string) string {
	switch field {
	case "content":
		return `a string, null or an array of parts such as {"type":"text","text":"..."}`
	case "tool_calls":
		return `an array of {"id":"...","function":{"name":"...","arguments":"..."}}`
	case "claims":
		return "an object whose role and locale are strings"
	case "profile":
		return "an object whose values are strings, numbers or booleans"
	case "context":
		return `an array of {"title":"...","text":"..."}`
	case "usage":
		return `an object of whole numbers, such as {"prompt_tokens":9,"completion_tokens":5}`
	case "messages":
		return "an array of chat messages, each with an id and a time in RFC 3339"
	case "human", "approved", "all":
		return "true or false"
	case "limit":
		return "a whole number"
	case "minScore":
		return "a number"
	default:
		return "a string"
	}
}

// envelopeOf salvages the addressing fields of a rejected body.
func envelopeOf(body []byte) Command {
	var fields struct {
		Type      jsontext.Value `json:"type"`
		Role      jsontext.Value `json:"role"`
		ID        jsontext.Value `json:"id"`
		SessionID jsontext.Value `json:"sessionId"`
		Channel   jsontext.Value `json:"channel"`
		ReplyTo   jsontext.Value `json:"replyTo"`
	}
	_ = json.Unmarshal(body, &fields, commandOptions) // what came before a fault still counts
	within := func(value jsontext.Value, limit int) string {
		if text := textOf(value); value.Kind() == '"' && len(text) <= limit {
			return text
		}
		return ""
	}
	c := Command{
		ID:        within(fields.ID, MaxIDBytes),
		SessionID: within(fields.SessionID, MaxIDBytes),
		ReplyTo:   within(fields.ReplyTo, MaxIDBytes),
	}
	if channel := within(fields.Channel, MaxNameBytes); !isServiceRoute(channel) {
		c.Channel = channel
	}
	if t := CommandType(within(fields.Type, MaxNameBytes)); t.known() {
		c.Type = t
	}
	if role := Role(within(fields.Role, MaxNameBytes)); role == RoleUser || role == RoleAssistant || role == RoleTool {
		c.Role = role
	}
	return c
}

func nestedTooDeeply(body []byte) bool {
	if bytes.Count(body, []byte{'{'})+bytes.Count(body, []byte{'['}) <= MaxDepth {
		return false
	}
	dec := jsontext.NewDecoder(bytes.NewBuffer(body), commandOptions, jsontext.AllowDuplicateNames(true))
	for dec.StackDepth() <= MaxDepth {
		if _, err := dec.ReadToken(); err != nil {
			return false
		}
	}
	return true
}

// decodeList reads an array and stops at limit, so that a body full of "{}"
// cannot take a hundred times its size in memory.
func decodeList[T any](dec *jsontext.Decoder, list *[]T, limit int, tooMany *Rejection) error {
	*list = nil
	if dec.PeekKind() != '[' {
		return json.UnmarshalDecode(dec, list) // null, or the error for a wrong type
	}
	if _, err := dec.ReadToken(); err != nil {
		return err
	}
	for dec.PeekKind() != ']' {
		if len(*list) == limit {
			return tooMany
		}
		var item T
		if err := json.UnmarshalDecode(dec, &item); err != nil {
			return err
		}
		*list = append(*list, item)
	}
	_, err := dec.ReadToken()
	return err
}
