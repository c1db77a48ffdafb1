package chatfile

import (
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/turnfold/turnfold/events"
)

// Known names the formats, for a message about a file that is in none of them.
const Known = "OpenAI, Anthropic, ShareGPT, LangChain and AI SDK messages, as JSON Lines or one JSON array"

// Envelope is what a record says beside its messages. Fill it with [Decode].
type Envelope struct {
	ID     jsontext.Value `json:"id"`
	Type   jsontext.Value `json:"type"`
	UserID jsontext.Value `json:"userId"`
	User   jsontext.Value `json:"user"`
	stamps

	SessionID      jsontext.Value `json:"sessionId"`
	ConversationID jsontext.Value `json:"conversationId"`
	ChatID         jsontext.Value `json:"chatId"`
	ThreadID       jsontext.Value `json:"threadId"`

	Messages      jsontext.Value `json:"messages"`
	Conversations jsontext.Value `json:"conversations"`
	System        jsontext.Value `json:"system"`
	Tools         jsontext.Value `json:"tools"`
	Functions     jsontext.Value `json:"functions"`

	// A record with one of these is a single message.
	Role jsontext.Value `json:"role"`
	From jsontext.Value `json:"from"`
}

// HasMessages reports whether the record is a conversation.
func (e *Envelope) HasMessages() bool { return first(e.Messages, e.Conversations) != nil }

// IsMessage reports whether the record is a single message, such as a row of a table.
func (e *Envelope) IsMessage() bool {
	kind := TextOf(e.Type)
	return !e.HasMessages() && (first(e.Role, e.From) != nil || roleNamed(kind) != "" || kind == "constructor" || isCallItem(kind))
}

// Owner returns the record's user, or "".
func (e *Envelope) Owner() string { return TextOf(first(e.UserID, e.User)) }

// Session returns the record's session, or "".
func (e *Envelope) Session() string {
	return TextOf(first(e.SessionID, e.ConversationID, e.ChatID, e.ThreadID))
}

// When returns the record's time. See [ParseTime].
func (e *Envelope) When(zone *time.Location) (time.Time, *events.Rejection) {
	return ParseTime(e.stamp(), zone)
}

func isBareMessage(value []byte) bool {
	var e Envelope
	return json.Unmarshal(value, &e, Options) == nil && e.IsMessage() && e.Owner() == ""
}

func holdsMessages(array []byte) bool {
	var elements []jsontext.Value
	return json.Unmarshal(array, &elements, Options) == nil && len(elements) > 0 && isBareMessage(elements[0])
}

// Message is a Chat Completions message. Its role may be system, and its ID and Time are
// the file's, so they may be missing.
type Message struct {
	events.PastMessage
	// Index is the place in the file's list, and -1 for a top-level system prompt. Part counts
	// from 0 where one of the file's messages makes several, as tool results often do.
	Index, Part int
	// Original is the file's message if it was in this form already, with whatever else it holds.
	Original jsontext.Value
	// Fault, unless nil, says why the message cannot be read. TimeFault is about its time alone.
	Fault, TimeFault *events.Rejection
}

// Conversation returns the messages of a record that [Envelope.HasMessages] or [Envelope.IsMessage].
func (e *Envelope) Conversation(record []byte, zone *time.Location) ([]Message, *events.Rejection) {
	list := []jsontext.Value{record}
	if e.HasMessages() {
		list = nil
		if json.Unmarshal(first(e.Messages, e.Conversations), &list, Options) != nil {
			return nil, invalid("messages must be an array of chat messages")
		}
	}
	c := converter{zone: zone}
	if !IsAbsent(e.System) {
		c.start(-1, &source{}, events.RoleSystem)
		c.changed = true
		c.content(e.System)
		c.end()
	}
	for i, message := range list {
		c.message(i, message)
	}
	return c.messages, nil
}

// Tool is a tool that a conversation was offered.
type Tool struct {
	Name, Description string
	// Parameters is a JSON Schema, or nil.
	Parameters jsontext.Value
}

// ToolsJSON returns the record's tools as it has them, or nil.
func (e *Envelope) ToolsJSON() jsontext.Value { return first(e.Tools, e.Functions) }

// ParseTools reads [Envelope.ToolsJSON]. It leaves out those without a name, which a provider runs itself.
func ParseTools(list jsontext.Value) (tools []Tool, rejection *events.Rejection) {
	type definition struct {
		Name        string         `json:"name"`
		Description string         `json:"description"`
		Parameters  jsontext.Value `json:"parameters"`
		InputSchema jsontext.Value `json:"inputSchema"`
	}
	var found []struct {
		definition
		Function *definition `json:"function"`
	}
	// ShareGPT files hold the list as a string.
	if text := textOrJSON(list); text != "" && json.Unmarshal([]byte(text), &found, Options) != nil {
		return nil, invalid("tools must be an array of tools, each with a name")
	}
	for _, tool := range found {
		if tool.Function != nil {
			tool.definition = *tool.Function
		}
		if tool.Name != "" {
			tools = append(tools, Tool{tool.Name, tool.Description, first(tool.Parameters, tool.InputSchema)})
		}
	}
	return tools, nil
}
