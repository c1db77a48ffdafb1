package window

import (
	"slices"
	"strings"

	"github.com/cespare/xxhash/v2"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/turnfold/turnfold/events"
	"github.com/turnfold/turnfold/policies/embedding"
	"github.com/turnfold/turnfold/policies/topic"
)

// Kind says what a message is. The values are stored.
type Kind uint8

// The kinds of message. Notes and memories are Turnfold's own, in the user role.
const (
	User Kind = iota
	Assistant
	Result
	Memories
	Note
	LateResult
)

var kindNames = [...]string{"user", "assistant", "tool", "memories", "note", "late-result"}

func (k Kind) String() string { return kindNames[int(k)%len(kindNames)] }

// Role is the role that the message has in a request.
func (k Kind) Role() events.Role {
	switch k {
	case Assistant:
		return events.RoleAssistant
	case Result:
		return events.RoleTool
	default:
		return events.RoleUser
	}
}

// introduces reports whether messages of this kind belong to the user turn after them.
func (k Kind) introduces() bool { return k >= Memories }

type flags uint8

const (
	summarized flags = 1 << iota // it has left once, and must not be taken in again
	hasMedia
	wasCut
)

// Source is what long-term memory needs to know of a turn beside its text.
type Source struct {
	// ID is the command's id, and for a result the id that its call has in the window.
	ID      string
	Speaker string
	Time    int64 // Unix nanoseconds
	// Vector is a remote embedder's, and is stored. Local can be made again, and is not.
	Vector embedding.Vector
	Local  embedding.Vector `cbor:"-"`
}

// Message is one message, ready to be copied into a request.
type Message struct {
	_ struct{} `cbor:",toarray"`
	// JSON is empty for a result that has not come yet.
	JSON string
	Source
	Rare   *rare
	Tokens int32
	Topic  int32
	Kind   Kind
	Flags  flags
	// Change and Score, in thousandths, are what the topic detector made of a user turn.
	Change topic.Change
	Score  uint16

	hash uint64 // 0 until needed
}

// rare holds what few messages have.
type rare struct {
	// ReasoningAt is where provider data starts in JSON.
	ReasoningAt     int `cbor:"1,keyasint,omitempty"`
	ReasoningTokens int `cbor:"2,keyasint,omitempty"`
	// An offloaded result shows the first Shown of its Whole bytes.
	Shown     int      `cbor:"3,keyasint,omitempty"`
	Whole     int      `cbor:"4,keyasint,omitempty"`
	MemoryIDs []string `cbor:"5,keyasint,omitempty"`
}

const contentKey = `,"content":`

// Text returns the message's text, without copying it unless it has escapes.
func (m *Message) Text() string {
	_, content, _ := strings.Cut(m.JSON, contentKey)
	switch {
	case content == "" || content[0] == 'n':
		return ""
	case content[0] == '[':
		return m.decode().Content.String()
	}
	end := 1 + strings.IndexByte(content[1:], '"')
	if strings.IndexByte(content[:end], '\\') < 0 {
		return content[1:end]
	}
	for end = 1; content[end] != '"'; end++ {
		if content[end] == '\\' {
			end++
		}
	}
	text, _ := jsontext.AppendUnquote(make([]byte, 0, end), content[:end+1]) // encode wrote it
	return string(text)
}

// Calls returns the tool calls of an assistant message.
func (m *Message) Calls() []events.ToolCall {
	if m.Kind != Assistant {
		return nil
	}
	return m.decode().ToolCalls
}

// Media returns the message's pictures, recordings and files.
func (m *Message) Media() []events.Part {
	if m.Flags&hasMedia == 0 {
		return nil
	}
	return slices.DeleteFunc(m.decode().Content.Parts, func(p events.Part) bool { return p.Type == events.PartText })
}

func (m *Message) offloaded() bool { return m.Rare != nil && m.Rare.Whole > 0 }

func (m *Message) fingerprint() uint64 {
	if m.hash == 0 {
		m.hash = xxhash.Sum64String(m.JSON)
	}
	return m.hash
}

// dropReasoning removes provider data, whose signatures hold only for the exact prefix that the model saw.
func (m *Message) dropReasoning() {
	if m.Rare != nil && m.Rare.ReasoningAt > 0 {
		m.JSON = m.JSON[:m.Rare.ReasoningAt] + "}"
		m.Tokens -= int32(m.Rare.ReasoningTokens)
		m.Rare, m.hash = nil, 0
	}
}

// cost is what messages take of the two budgets: the model's and the broker's.
type cost struct{ tokens, bytes int }

func (m *Message) cost() cost { return cost{int(m.Tokens), len(m.JSON) + 1} }

func (c cost) plus(d cost) cost  { return cost{c.tokens + d.tokens, c.bytes + d.bytes} }
func (c cost) minus(d cost) cost { return cost{c.tokens - d.tokens, c.bytes - d.bytes} }

func (c cost) within(limit cost) bool { return c.tokens <= limit.tokens && c.bytes <= limit.bytes }

func costOf(messages []Message) cost {
	var total cost
	for i := range messages {
		total = total.plus(messages[i].cost())
	}
	return total
}
