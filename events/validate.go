package events

import (
	"cmp"
	"slices"

	"github.com/go-json-experiment/json/jsontext"
)

// Validate checks a command and puts it in normal form: SessionID and a
// reset's Mode get their defaults, blank text parts go, Metadata and
// ProviderData become compact valid JSON or nil, and every field that does not
// belong to the type and role is cleared, so that nothing unchecked is stored.
func (c *Command) Validate() *Rejection {
	if !c.Type.known() {
		return Reject(CodeInvalid, "type must be turn, task, reset, close, recall, summary, fail or erase")
	}
	if isBlank(c.ID) {
		return Reject(CodeInvalid, "id is missing; give each command a unique string, and the same one on a retry")
	}
	c.keepOwnFields()
	if rejection := c.checkLengths(); rejection != nil {
		return rejection
	}
	if isServiceRoute(c.Channel) {
		return Reject(CodeInvalid, `channel cannot start with "_"; use one of the configured channels`)
	}
	if rejection := cmp.Or(
		normalizeObject("metadata", &c.Metadata, MaxMetadataBytes),
		normalizeObject("providerData", &c.ProviderData, MaxProviderDataBytes),
		c.Profile.check(),
		c.checkType(),
	); rejection != nil {
		return rejection
	}
	if size := c.size(); size > MaxCommandBytes {
		return commandTooLarge(size)
	}
	return nil
}

func (t CommandType) known() bool {
	switch t {
	case CommandTurn, CommandTask, CommandReset, CommandClose, CommandRecall, CommandSummary, CommandFail, CommandErase:
		return true
	}
	return false
}

func (c *Command) keepOwnFields() {
	own := Command{Type: c.Type, ID: c.ID, SessionID: cmp.Or(c.SessionID, DefaultSession)}
	switch c.Type {
	case CommandTurn:
		own.Role, own.Content, own.Name = c.Role, c.Content, c.Name
		switch c.Role {
		case RoleUser:
			own.Claims, own.Channel, own.Metadata = c.Claims, c.Channel, c.Metadata
			own.RequestType, own.Profile = c.RequestType, c.Profile
		case RoleAssistant:
			own.ToolCalls, own.ReplyTo, own.ProviderData = c.ToolCalls, c.ReplyTo, c.ProviderData
			if c.Refusal != "" && c.Content.IsBlank() {
				own.Content = Text(c.Refusal)
			}
		case RoleTool:
			own.ToolCallID = c.ToolCallID
		}
	case CommandTask:
		own.Instructions, own.Plan = c.Instructions, c.Plan
	case CommandReset:
		own.Channel, own.Mode = c.Channel, cmp.Or(c.Mode, ModeHard)
	case CommandClose, CommandErase:
		own.Channel = c.Channel
	case CommandRecall:
		own.Channel, own.Query, own.Limit, own.MinScore = c.Channel, c.Query, c.Limit, c.MinScore
	case CommandSummary:
		own.ReplyTo, own.Text = c.ReplyTo, c.Text
	case CommandFail:
		own.ReplyTo, own.Reason = c.ReplyTo, c.Reason
	}
	*c = own
}

func (c *Command) checkLengths() *Rejection {
	var claims Claims
	if c.Claims != nil {
		claims = *c.Claims
	}
	return cmp.Or(
		checkLength("id", len(c.ID), MaxIDBytes),
		checkLength("sessionId", len(c.SessionID), MaxIDBytes),
		checkLength("replyTo", len(c.ReplyTo), MaxIDBytes),
		checkLength("tool_call_id", len(c.ToolCallID), MaxToolCallIDBytes),
		checkLength("name", len(c.Name), MaxNameBytes),
		checkLength("channel", len(c.Channel), MaxNameBytes),
		checkLength("requestType", len(c.RequestType), MaxNameBytes),
		checkLength("claims.role", len(claims.Role), MaxNameBytes),
		checkLength("claims.locale", len(claims.Locale), MaxNameBytes),
		checkLength("reason", len(c.Reason), MaxReasonBytes),
	)
}

func checkLength(field string, length, limit int) *Rejection {
	if length > limit {
		return Reject(CodeTooLarge, "%s has %d bytes and the limit is %d; shorten it", field, length, limit)
	}
	return nil
}

// normalizeObject makes a raw value safe to copy into an event unchecked.
func normalizeObject(field string, value *jsontext.Value, limit int) *Rejection {
	if len(*value) == 0 || value.Kind() == 'n' {
		*value = nil
		return nil
	}
	compact, err := jsontext.AppendFormat(nil, *value, jsontext.AllowInvalidUTF8(true))
	if err != nil || value.Kind() != '{' {
		return Reject(CodeInvalid, "%s must be a JSON object", field)
	}
	*value = compact
	return checkLength(field, len(compact), limit)
}

func (p Profile) check() *Rejection {
	if len(p) > MaxProfileEntries {
		return Reject(CodeTooLarge, "profile has %d entries and the limit is %d; send fewer", len(p), MaxProfileEntries)
	}
	var longestKey, longestValue int
	for key, value := range p {
		longestKey, longestValue = max(longestKey, len(key)), max(longestValue, len(value))
	}
	return cmp.Or(
		checkLength("a profile key", longestKey, MaxNameBytes),
		checkLength("a profile value", longestValue, MaxProfileValueBytes),
	)
}

func (c *Command) checkType() *Rejection {
	switch c.Type {
	case CommandTurn:
		return cmp.Or(c.Content.normalize(), c.checkTurn())
	case CommandTask:
		if c.Instructions == nil && c.Plan == nil {
			return Reject(CodeInvalid, "a task needs instructions, a plan or both")
		}
	case CommandReset:
		if c.Mode != ModeHard && c.Mode != ModeSoft {
			return Reject(CodeInvalid, "mode must be hard or soft")
		}
	case CommandRecall:
		return c.checkRecall()
	case CommandSummary, CommandFail:
		if c.ReplyTo == "" {
			return Reject(CodeInvalid, "replyTo is missing; set it to the causeId of the event being answered")
		}
	}
	return nil
}

func (c *Command) checkTurn() *Rejection {
	switch c.Role {
	case RoleUser:
		if c.Content.IsBlank() {
			return Reject(CodeInvalid, "content is blank; a user turn needs text or media")
		}
	case RoleAssistant:
		if c.Content.IsBlank() && len(c.ToolCalls) == 0 {
			return Reject(CodeInvalid, "an assistant turn needs content or tool_calls; send a fail command if the model gave neither")
		}
		return checkToolCalls(c.ToolCalls)
	case RoleTool:
		if c.ToolCallID == "" {
			return Reject(CodeInvalid, "tool_call_id is missing; set it to the callId of the tool-authorized event")
		}
	default:
		return Reject(CodeInvalid, "role must be user, assistant or tool; instructions go in a task command")
	}
	return nil
}

func checkToolCalls(calls []ToolCall) *Rejection {
	if len(calls) > MaxToolCalls {
		return errTooManyCalls
	}
	for i, call := range calls {
		if call.Function.Name == "" || call.Type != "" && call.Type != "function" {
			return Reject(CodeInvalid, "tool_calls[%d] must have the type function and a function.name", i)
		}
		if rejection := cmp.Or(
			checkLength("a tool call's id", len(call.ID), MaxToolCallIDBytes),
			checkLength("a tool's name", len(call.Function.Name), MaxNameBytes),
		); rejection != nil {
			return rejection
		}
	}
	return nil
}

func (c *Command) checkRecall() *Rejection {
	switch {
	case isBlank(c.Query):
		return Reject(CodeInvalid, "query is blank; say what to recall")
	case c.Limit < 0 || c.Limit > MaxRecallLimit:
		return Reject(CodeInvalid, "limit must be from 1 to %d", MaxRecallLimit)
	case c.MinScore != nil && !(*c.MinScore >= 0 && *c.MinScore <= 1):
		return Reject(CodeInvalid, "minScore must be from 0 to 1")
	}
	return nil
}

// normalize keeps, of each part, the field that its type names.
func (c *Content) normalize() *Rejection {
	if len(c.Parts) == 0 {
		c.Parts = nil
		return nil
	}
	if len(c.Parts) > MaxParts {
		return errTooManyParts
	}
	parts := make([]Part, len(c.Parts))
	for i, p := range c.Parts {
		parts[i].Type = p.Type
		switch {
		case p.Type == PartText:
			parts[i].Text = p.Text
		case p.Type == "refusal":
			parts[i] = Part{Type: PartText, Text: p.Refusal}
		case p.Type == PartImage && p.Image != nil && p.Image.URL != "":
			parts[i].Image = p.Image
		case p.Type == PartAudio && p.Audio != nil && p.Audio.Data != "" && p.Audio.Format != "":
			parts[i].Audio = p.Audio
		case p.Type == PartFile && p.File != nil && (p.File.ID != "" || p.File.Data != ""):
			parts[i].File = p.File
		default:
			return Reject(CodeInvalid, "content[%d] must be of the type text, image_url (with url), input_audio (with data and format) or file (with file_id or file_data); reasoning blocks go in providerData", i)
		}
	}
	*c = Content{}
	if parts = slices.DeleteFunc(parts, func(p Part) bool { return p.isBlank() }); len(parts) > 0 {
		c.Parts = parts
	}
	return nil
}

// size counts the fields that can be long. It can pass the body's length,
// because a broken byte decodes to three.
func (c *Command) size() int {
	size := c.Content.Size() + len(c.Metadata) + len(c.ProviderData) + len(c.Query) + len(c.Text)
	for _, call := range c.ToolCalls {
		size += len(call.ID) + len(call.Function.Name) + len(call.Function.Arguments)
	}
	for _, text := range []*string{c.Instructions, c.Plan} {
		if text != nil {
			size += len(*text)
		}
	}
	return size
}
