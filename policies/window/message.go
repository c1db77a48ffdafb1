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

// The kinds of message. All after Result are Turnfold's own, in the user role.
const (
	User Kind = iota
	Assistant
	Result
	Memories
	// Note helps to read the window, and is never recorded.
	Note
	LateResult
	Passages
	// Remark tells of something that happened, and is recorded.
	Remark
)

var kindNames = [...]string{"user", "assistant", "tool", "memories", "note", "late-result", "context", "note"}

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

// answers reports whether messages of this kind make up the second half of an exchange.
func (k Kind) answers() bool { return k == Assistant || k == Result }

type flags uint8

const (
	recorded flags = 1 << iota // the record has it, and must not take it again
	hasMedia
	wasCut
	hasCalls
	resumed   // it came back with a parked topic
	callsLeft // calls that were made for this request have gone to the record
	shortID   // the result shows its call's id in nine characters
)

// Source is what is known of a message beside its text.
type Source struct {
	// ID is the command's id, and for a result the id that its call has in the window.
	ID      string `cbor:"2,keyasint,omitempty"`
	Speaker string `cbor:"3,keyasint,omitempty"`
	Time    int64  `cbor:"4,keyasint,omitempty"` // Unix nanoseconds
	// TurnID is the user turn that the message serves.
	TurnID string `cbor:"5,keyasint,omitempty"`
	// Human says that a person wrote an assistant message.
	Human bool `cbor:"6,keyasint,omitempty"`
	// Vector is a remote embedder's, and is stored. Local can be made again, and is not.
	Vector embedding.Vector `cbor:"7,keyasint,omitempty"`
	Local  embedding.Vector `cbor:"-"`
}

// Message is one message, ready to be copied into a request.
type Message struct {
	// JSON is empty for a result that has not come yet.
	JSON string `cbor:"1,keyasint,omitempty"`
	Source
	Rare   *rare `cbor:"8,keyasint,omitempty"`
	Tokens int32 `cbor:"9,keyasint,omitempty"`
	Topic  int32 `cbor:"10,keyasint,omitempty"`
	// ContentEnd is where the value of "content" ends in JSON.
	ContentEnd int32 `cbor:"11,keyasint,omitempty"`
	Kind       Kind  `cbor:"12,keyasint,omitempty"`
	Flags      flags `cbor:"13,keyasint,omitempty"`
	// Change and Score, in thousandths, are what the topic detector made of a user turn.
	Change topic.Change `cbor:"14,keyasint,omitempty"`
	Score  uint16       `cbor:"15,keyasint,omitempty"`

	derived derived
}

// derived is worked out from a message's JSON when first needed. Reset it when that changes.
type derived struct {
	hash                    uint64
	scanned, hasPlaceholder bool
}

// rare holds what few messages have. Replace it and never change it, since copies of a message share it.
type rare struct {
	// ProviderAt is where provider data starts in JSON.
	ProviderAt     int `cbor:"1,keyasint,omitempty"`
	ProviderTokens int `cbor:"2,keyasint,omitempty"`
	// An offloaded result shows the first Shown of its Whole bytes, or with Shown 0 some of its Gist.
	Shown     int      `cbor:"3,keyasint,omitempty"`
	Whole     int      `cbor:"4,keyasint,omitempty"`
	MemoryIDs []string `cbor:"5,keyasint,omitempty"`
	// Gist is an offloaded result as the record takes it.
	Gist string `cbor:"6,keyasint,omitempty"`
	// Unsigned says that the provider data is reasoning in plain text alone.
	Unsigned bool `cbor:"7,keyasint,omitempty"`
}

const contentKey = `,"content":`

func (m *Message) contentStart() int { return len(`{"role":""`+contentKey) + len(m.Kind.Role()) }

// content returns the JSON of the message's content: a string, an array or null.
func (m *Message) content() string { return m.JSON[m.contentStart():m.ContentEnd] }

// Text returns what the message says, without copying it unless it has escapes.
func (m *Message) Text() string {
	if m.JSON == "" {
		return ""
	}
	var text string
	switch content := m.content(); {
	case content[0] == '[':
		text = m.decode().Content.String()
	case content[0] != '"':
	case strings.IndexByte(content, '\\') < 0:
		text = content[1 : len(content)-1]
	default:
		unquoted, _ := jsontext.AppendUnquote(make([]byte, 0, len(content)), content) // encode wrote it
		text = string(unquoted)
	}
	if m.Human && strings.HasPrefix(text, humanStart) {
		_, text, _ = strings.Cut(text, "\n")
	}
	return text
}

// Calls returns the tool calls of an assistant message.
func (m *Message) Calls() []events.ToolCall {
	if m.Flags&hasCalls == 0 {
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
	if m.derived.hash == 0 {
		m.derived.hash = xxhash.Sum64String(m.JSON)
	}
	return m.derived.hash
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
