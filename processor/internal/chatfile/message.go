package chatfile

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/turnfold/turnfold/events"
)

// source is a message of any format.
type source struct {
	ID   jsontext.Value `json:"id"`
	Type jsontext.Value `json:"type"`
	Name jsontext.Value `json:"name"`
	stamps
	Metadata jsontext.Value `json:"metadata"`

	// OpenAI and Anthropic.
	Role         jsontext.Value `json:"role"`
	Content      jsontext.Value `json:"content"`
	Refusal      jsontext.Value `json:"refusal"`
	ToolCalls    jsontext.Value `json:"tool_calls"`
	ToolCallID   jsontext.Value `json:"tool_call_id"`
	FunctionCall jsontext.Value `json:"function_call"`
	// ShareGPT.
	From  jsontext.Value `json:"from"`
	Value jsontext.Value `json:"value"`
	// LangChain, which wraps a message in data or kwargs.
	Data   jsontext.Value `json:"data"`
	Kwargs jsontext.Value `json:"kwargs"`
	Extra  jsontext.Value `json:"additional_kwargs"`
	// The AI SDK.
	Parts           jsontext.Value `json:"parts"`
	ToolInvocations jsontext.Value `json:"toolInvocations"`
}

// roleNamed returns the role that one of the formats has a word for, or "".
func roleNamed(word string) events.Role {
	switch strings.TrimSuffix(strings.TrimSuffix(strings.ToLower(strings.TrimSpace(word)), "chunk"), "message") {
	case "user", "human":
		return events.RoleUser
	case "assistant", "ai", "gpt", "chatgpt", "bing", "bard", "model", "bot", "function_call":
		return events.RoleAssistant
	case "tool", "function", "observation":
		return events.RoleTool
	case "system", "developer":
		return events.RoleSystem
	default:
		return ""
	}
}

// isCallItem reports whether a type is that of a Responses item that stands beside the messages.
func isCallItem(kind string) bool {
	return kind == "function_call" || kind == "function_call_output" || kind == "reasoning"
}

// converter turns a conversation's messages into Chat Completions ones.
type converter struct {
	zone     *time.Location
	messages []Message
	// open are the calls that have no result yet, oldest first.
	open []events.ToolCall

	// draft is being built from one of the file's messages, whose others start at begun.
	draft Message
	begun int
	// results follow the draft, and changed says that the file's message was in another form.
	results []events.PastMessage
	changed bool
}

func (c *converter) message(index int, raw jsontext.Value) {
	var m source
	if raw.Kind() != '{' || json.Unmarshal(raw, &m, Options) != nil {
		c.messages = append(c.messages, Message{Index: index, Fault: invalid("messages[%d] must be an object with a role and content", index)})
		return
	}
	word := m.unwrap()
	role := roleNamed(word)
	switch kind := TextOf(m.Type); {
	case isCallItem(kind) && IsAbsent(m.Role):
		c.start(index, &m, events.RoleAssistant)
		c.changed = true
		c.block(raw)
	case role == "":
		c.start(index, &m, role)
		c.fail("its role is missing or unknown; the known formats are %s", Known)
	case strings.EqualFold(word, "function_call"): // ShareGPT holds one call or several as JSON text
		c.start(index, &m, role)
		c.changed = true
		c.calls(jsontext.Value(textOrJSON(first(m.Value, m.Content))))
	default:
		c.start(index, &m, role)
		c.changed = TextOf(m.Role) != string(role) || first(m.Value, m.Parts, m.FunctionCall, m.Data, m.Kwargs, m.ToolInvocations) != nil
		c.body(&m)
	}
	c.end()
	if !c.changed && len(c.messages) == c.begun+1 {
		c.messages[c.begun].Original = raw
	}
}

// unwrap moves a LangChain message's fields to the top, and returns the word for its speaker.
func (m *source) unwrap() (speaker string) {
	kind := TextOf(m.Type)
	var class []string
	if kind == "constructor" && json.Unmarshal(m.ID, &class) == nil && len(class) > 0 {
		kind, m.ID = class[len(class)-1], nil
	}
	if inner := first(m.Data, m.Kwargs); inner.Kind() == '{' && first(m.Content, m.Parts) == nil {
		_ = json.Unmarshal(inner, m, Options) // any object fits
	}
	var extra source
	if m.Extra.Kind() == '{' && json.Unmarshal(m.Extra, &extra, Options) == nil {
		m.FunctionCall = first(m.FunctionCall, extra.FunctionCall)
		if IsAbsent(m.ToolCalls) || textOrJSON(m.ToolCalls) == "[]" {
			m.ToolCalls = extra.ToolCalls
		}
	}
	return cmp.Or(TextOf(first(m.Role, m.From)), kind)
}

func (c *converter) start(index int, m *source, role events.Role) {
	c.draft, c.begun = Message{Index: index, PastMessage: events.PastMessage{ID: TextOf(m.ID), Role: role, Name: TextOf(m.Name)}}, len(c.messages)
	at, fault := ParseTime(first(m.stamp(), stampIn(m.Metadata), stampIn(m.Extra)), c.zone)
	c.draft.Time = at
	if fault != nil {
		c.draft.TimeFault = invalid("messages[%d]: %s", index, fault.Message)
	}
}

func (c *converter) fail(format string, args ...any) {
	place := fmt.Sprintf("messages[%d]", c.draft.Index)
	if c.draft.Index < 0 {
		place = "system"
	}
	c.draft.Fault = cmp.Or(c.draft.Fault, invalid("%s: %s", place, fmt.Sprintf(format, args...)))
}

func (c *converter) body(m *source) {
	content := first(m.Parts, m.Content, m.Value, m.Refusal)
	if c.draft.Role == events.RoleTool && (!IsAbsent(m.ToolCallID) || !holdsResults(content)) {
		c.changed = c.changed || IsAbsent(m.ToolCallID)
		c.result(TextOf(m.ToolCallID), c.draft.Name, content)
		return
	}
	c.content(content)
	c.calls(m.ToolCalls)
	c.calls(m.FunctionCall)
	var invocations []block
	if IsAbsent(m.Parts) && !IsAbsent(m.ToolInvocations) && json.Unmarshal(m.ToolInvocations, &invocations, Options) == nil {
		for i := range invocations {
			c.invocation(&invocations[i])
		}
	}
}

// calls adds one call or a list of them.
func (c *converter) calls(value jsontext.Value) {
	if IsAbsent(value) {
		return
	}
	if value.Kind() != '[' {
		value = slices.Concat([]byte("["), value, []byte("]"))
	}
	var list []block
	if json.Unmarshal(value, &list, Options) != nil {
		c.fail("a tool call must be a JSON object with a name and arguments")
	}
	for i := range list {
		call := &list[i]
		if call.Function == nil {
			c.changed = true
		} else {
			call.Function.ID, call = call.ID, call.Function
		}
		c.call(TextOf(call.ID), TextOf(call.Name), call.arguments())
	}
}

// call returns the call's id, which it makes up for a format that has none.
func (c *converter) call(id, name string, arguments jsontext.Value) string {
	// LangChain repeats the calls that a message's content holds.
	if c.changed && id != "" && slices.ContainsFunc(c.draft.ToolCalls, func(call events.ToolCall) bool { return call.ID == id }) {
		return id
	}
	if id == "" {
		id, c.changed = fmt.Sprintf("call_%d_%d", c.draft.Index, len(c.draft.ToolCalls)), true
	}
	call := events.ToolCall{ID: id, Type: "function", Function: events.FunctionCall{Name: name, Arguments: cmp.Or(textOrJSON(arguments), "{}")}}
	c.draft.ToolCalls = append(c.draft.ToolCalls, call)
	c.open = append(c.open[max(0, len(c.open)-events.MaxToolCalls):], call)
	return id
}

// result adds a tool's message. Without an id it answers the oldest open call of that name.
func (c *converter) result(id, name string, content jsontext.Value) {
	at := slices.IndexFunc(c.open, func(call events.ToolCall) bool {
		return call.ID == id || id == "" && (name == "" || call.Function.Name == name)
	})
	if at >= 0 {
		id, name = c.open[at].ID, c.open[at].Function.Name
		c.open = slices.Delete(c.open, at, at+1)
	}
	c.results = append(c.results, events.PastMessage{Role: events.RoleTool, ToolCallID: id, Name: name, Content: resultContent(content)})
}

// flush ends the draft. An assistant's results come after it, and a user's before what the user wrote.
func (c *converter) flush() {
	spoken := c.draft.PastMessage
	if parts := spoken.Content.Parts; c.changed && len(parts) == 1 && parts[0].Type == events.PartText {
		spoken.Content = events.Text(parts[0].Text)
	}
	all := c.results
	switch {
	case spoken.Content.IsBlank() && len(spoken.ToolCalls) == 0 && (c.changed || len(all) > 0):
	case spoken.Role == events.RoleAssistant:
		all = slices.Insert(all, 0, spoken)
	default:
		all = append(all, spoken)
	}
	for _, past := range all {
		m := c.draft
		past.ID, past.Time = m.ID, m.Time
		m.PastMessage, m.Part = past, len(c.messages)-c.begun
		c.messages = append(c.messages, m)
	}
	c.draft.Content, c.draft.ToolCalls, c.results = events.Content{}, nil, nil
}

func (c *converter) end() {
	c.flush()
	if c.draft.Fault != nil {
		c.messages, c.changed = append(c.messages[:c.begun], c.draft), true
		return
	}
	// Responses and ShareGPT list each of an answer's calls by itself.
	if at := c.begun; c.changed && at > 0 && len(c.messages) == at+1 && c.messages[at].Content.IsZero() && len(c.messages[at].ToolCalls) > 0 {
		if before := &c.messages[at-1]; before.Role == events.RoleAssistant && before.Fault == nil {
			before.ToolCalls, before.Original, c.messages = append(before.ToolCalls, c.messages[at].ToolCalls...), nil, c.messages[:at]
		}
	}
}
