package window

import (
	"cmp"
	"slices"
	"strings"
	"sync"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/turnfold/turnfold/events"
	"github.com/turnfold/turnfold/policies/tokens"
)

// What providers charge beyond the text, rounded up.
const (
	requestFraming  = 3
	messageFraming  = 4
	callFraming     = 6
	lowDetailTokens = 85
)

// DefaultMediaTokens is what a picture of 1024 by 1024 pixels costs at OpenAI.
// Audio and files, whose cost cannot be known here, count the same.
const DefaultMediaTokens = 765

// meter counts text with a tokenizer, and media at a flat rate.
type meter struct {
	*tokens.Counter
	mediaTokens int
}

const (
	maxNameBytes   = 64
	maxCallIDBytes = 40
)

// scratch holds buffers to write in, so that a message is allocated once, at its exact size.
var scratch = sync.Pool{New: func() any { return new([]byte) }}

// chat is the part of a message that the model sees.
type chat struct {
	Content    events.Content    `json:"content"`
	Name       string            `json:"name"`
	ToolCalls  []events.ToolCall `json:"tool_calls"`
	ToolCallID string            `json:"tool_call_id"`
}

func (m *Message) decode() chat {
	var c chat
	_ = json.Unmarshal([]byte(m.JSON), &c) // encode wrote it
	return c
}

// encode sets what the model sees of m, and counts it. Provider data stays.
func (m *Message) encode(c chat, counter meter) {
	providerData := m.providerData()
	buffer := scratch.Get().(*[]byte)
	defer scratch.Put(buffer)
	out := append(append((*buffer)[:0], `{"role":"`...), m.Kind.Role()...)
	out = append(out, `"`+contentKey...)
	if c.Content.IsZero() {
		out = append(out, "null"...)
	} else {
		out = c.Content.AppendJSON(out)
	}
	m.ContentEnd = int32(len(out))
	count := messageFraming + counter.Count(c.Content.Text)
	m.Flags &^= hasMedia | hasCalls
	for _, part := range c.Content.Parts {
		count += partTokens(part, counter)
		if part.Type != events.PartText {
			m.Flags |= hasMedia
		}
	}
	if c.Name != "" {
		out = events.AppendString(append(out, `,"name":`...), c.Name)
		count += 1 + counter.Count(c.Name)
	}
	if c.ToolCallID != "" {
		out = events.AppendString(append(out, `,"tool_call_id":`...), c.ToolCallID)
		count += counter.Count(c.ToolCallID)
	}
	if len(c.ToolCalls) > 0 {
		m.Flags |= hasCalls
		out = append(out, `,"tool_calls":[`...)
		for _, call := range c.ToolCalls {
			out = events.AppendString(append(out, `{"id":`...), call.ID)
			out = events.AppendString(append(out, `,"type":"function","function":{"name":`...), call.Function.Name)
			out = events.AppendString(append(out, `,"arguments":`...), call.Function.Arguments)
			out = append(out, "}},"...)
			count += callFraming + counter.Count(call.ID) + counter.Count(call.Function.Name) + counter.Count(call.Function.Arguments)
		}
		out[len(out)-1] = ']'
	}
	*buffer = append(out, '}')
	m.JSON, m.Tokens, m.derived = string(*buffer), int32(count), derived{}
	if providerData != nil {
		m.addProviderData(providerData, counter)
	}
}

func partTokens(part events.Part, counter meter) int {
	switch {
	case part.Type == events.PartText:
		return 1 + counter.Count(part.Text)
	case part.Image != nil && part.Image.Detail == "low":
		return lowDetailTokens
	default:
		return cmp.Or(counter.mediaTokens, DefaultMediaTokens)
	}
}

func textMessage(kind Kind, text string, counter meter) Message {
	m := Message{Kind: kind}
	m.encode(chat{Content: events.Text(text)}, counter)
	return m
}

// withoutMedia puts a few words in the place of each picture, recording and file.
func withoutMedia(content events.Content) events.Content {
	content.Parts = slices.Clone(content.Parts)
	for i, part := range content.Parts {
		switch part.Type {
		case events.PartImage:
			content.Parts[i] = events.Part{Type: events.PartText, Text: "[image omitted]"}
		case events.PartAudio:
			content.Parts[i] = events.Part{Type: events.PartText, Text: "[audio omitted]"}
		case events.PartFile:
			content.Parts[i] = events.Part{Type: events.PartText, Text: "[file omitted]"}
		}
	}
	return content
}

// safeName fits a name to the pattern that every provider accepts.
func safeName(name string) string {
	name = events.PlainName(name)
	return name[:min(len(name), maxNameBytes)]
}

// safeArguments returns a JSON object whatever the model wrote, since providers parse it.
func safeArguments(arguments string, counter meter) string {
	const quotedTokens = 48
	if strings.TrimSpace(arguments) == "" {
		return "{}"
	}
	if value := jsontext.Value(arguments); value.Kind() == '{' && value.IsValid() {
		return arguments
	}
	return string(events.AppendString([]byte(`{"malformed":`), counter.Head(arguments, quotedTokens))) + "}"
}
