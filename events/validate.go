package events

import (
	"cmp"
	"reflect"

	"github.com/go-json-experiment/json/jsontext"
)

// Validate checks a command and puts it in normal form: SessionID and a
// reset's Mode get their defaults, blank text parts go, Metadata and
// ProviderData become compact valid JSON or nil, and every field that does not
// belong to the type and role is cleared, so that nothing unchecked is stored.
func (c *Command) Validate() *Rejection {
	spec := c.Spec()
	switch {
	case !c.Type.known():
		return Reject(CodeInvalid, "type must be one of %s", commandTypes())
	case isBlank(c.ID):
		return Reject(CodeInvalid, "id is missing; give each command a unique string, and the same one on a retry")
	case spec == nil:
		return Reject(CodeInvalid, "role must be user, assistant or tool; instructions go in a task command")
	}
	fields := reflect.ValueOf(c).Elem()
	for _, i := range spec.foreign {
		fields.Field(i).SetZero()
	}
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
		c.Content.normalize(),
	); rejection != nil {
		return rejection
	}
	if spec.check != nil {
		if rejection := spec.check(c); rejection != nil {
			return rejection
		}
	}
	c.SessionID = cmp.Or(c.SessionID, DefaultSession)
	if size := c.Size(); size > MaxCommandBytes {
		return commandTooLarge(size)
	}
	return nil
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
		checkLength("replaces", len(c.Replaces), MaxIDBytes),
		checkLength("turnId", len(c.TurnID), MaxIDBytes),
		checkLength("memoryId", len(c.MemoryID), MaxIDBytes),
		checkLength("model", len(c.Model), MaxIDBytes),
		checkLength("tool_call_id", len(c.ToolCallID), MaxToolCallIDBytes),
		checkLength("callId", len(c.CallID), MaxToolCallIDBytes),
		checkLength("name", len(c.Name), MaxNameBytes),
		checkLength("channel", len(c.Channel), MaxNameBytes),
		checkLength("requestType", len(c.RequestType), MaxNameBytes),
		checkLength("timezone", len(c.Timezone), MaxNameBytes),
		checkLength("finishReason", len(c.FinishReason), MaxNameBytes),
		checkLength("profileKey", len(c.ProfileKey), MaxNameBytes),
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

// Size counts the bytes of the fields that can be long. It can pass the body's
// length, because a broken byte decodes to three.
func (c *Command) Size() int {
	size := c.Content.Size() + c.ToolCalls.size() + len(c.Metadata) + len(c.ProviderData) + len(c.Query) + len(c.Text)
	for _, text := range []*string{c.Instructions, c.Plan} {
		if text != nil {
			size += len(*text)
		}
	}
	for _, passage := range c.Context {
		size += len(passage.Title) + len(passage.Text)
	}
	for i := range c.Messages {
		m := &c.Messages[i]
		size += len(m.ID) + len(m.Name) + m.Content.Size() + m.ToolCalls.size() + len(m.ToolCallID)
	}
	return size
}

func (t ToolCalls) size() (size int) {
	for _, call := range t {
		size += len(call.ID) + len(call.Function.Name) + len(call.Function.Arguments)
	}
	return size
}
