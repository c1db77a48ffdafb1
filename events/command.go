package events

import (
	"errors"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// CommandType says what a command asks for.
type CommandType string

// The command types.
const (
	CommandTurn    CommandType = "turn"
	CommandTask    CommandType = "task"
	CommandReset   CommandType = "reset"
	CommandClose   CommandType = "close"
	CommandRecall  CommandType = "recall"
	CommandSummary CommandType = "summary"
	CommandFail    CommandType = "fail"
	CommandErase   CommandType = "erase"
)

// Role is the speaker of a chat message.
type Role string

// The roles. RoleSystem appears in windows only: no command may use it.
const (
	RoleUser      Role = "user"
	RoleAssistant Role = "assistant"
	RoleTool      Role = "tool"
	RoleSystem    Role = "system"
)

// Mode is the depth of a reset.
type Mode string

// A hard reset drops the session's history; a soft one parks its current topic.
const (
	ModeHard Mode = "hard"
	ModeSoft Mode = "soft"
)

// Command is one request about one user, who is named by the subject. Type
// decides which of the other fields count.
type Command struct {
	Type CommandType `json:"type"`
	// ID makes retries safe: a repeat among the user's last 1,000 commands is ignored.
	ID string `json:"id"`
	// SessionID names one conversation of the user.
	SessionID string `json:"sessionId,omitzero"`

	// A turn is an OpenAI chat message.
	Role       Role      `json:"role,omitzero"`
	Content    Content   `json:"content,omitzero"`
	Name       string    `json:"name,omitzero"`
	ToolCalls  ToolCalls `json:"tool_calls,omitempty"`
	ToolCallID string    `json:"tool_call_id,omitzero"`
	// Refusal is a model's reason for not answering. It stands in for blank content.
	Refusal string `json:"refusal,omitzero"`

	// Claims is what a channel asserts about the user; nil if nothing.
	Claims *Claims `json:"claims,omitzero"`
	// Channel routes the answers. Empty leaves the choice to the processor.
	Channel string `json:"channel,omitzero"`
	// Metadata is a JSON object that events echo. The model never sees it.
	Metadata    jsontext.Value `json:"metadata,omitzero"`
	RequestType string         `json:"requestType,omitzero"`
	Profile     Profile        `json:"profile,omitempty"`

	// ReplyTo is the causeId of the window or summary request being answered.
	ReplyTo string `json:"replyTo,omitzero"`
	// ProviderData is a JSON object whose members, such as signed reasoning
	// blocks, go back to the model on this assistant message.
	ProviderData jsontext.Value `json:"providerData,omitzero"`

	// Instructions and Plan belong to a task. Nil keeps the old text; "" clears it.
	Instructions *string `json:"instructions,omitzero"`
	Plan         *string `json:"plan,omitzero"`

	Mode Mode `json:"mode,omitzero"`

	// Query, Limit and MinScore belong to a recall. A zero Limit or a nil
	// MinScore takes the configured value.
	Query    string   `json:"query,omitzero"`
	Limit    int      `json:"limit,omitzero"`
	MinScore *float64 `json:"minScore,omitzero"`

	// Text is a worker's summary. It may be blank.
	Text string `json:"text,omitzero"`
	// Reason says why a worker gave up.
	Reason string `json:"reason,omitzero"`
}

// Claims is a user's role and locale, as a channel's token vouches for them.
type Claims struct {
	Role   string `json:"role,omitzero"`
	Locale string `json:"locale,omitzero"`
}

// Profile holds a few preferences of a user, such as tone.
type Profile map[string]string

// UnmarshalJSONFrom also takes numbers and booleans, as their text, and leaves out nulls.
func (p *Profile) UnmarshalJSONFrom(dec *jsontext.Decoder) error {
	var members map[string]jsontext.Value
	if err := json.UnmarshalDecode(dec, &members); err != nil || members == nil {
		return err
	}
	*p = make(Profile, len(members))
	for key, value := range members {
		switch value.Kind() {
		case '{', '[':
			return errors.New("a preference must be a string, a number or a boolean")
		case 'n':
		default:
			(*p)[key] = textOf(value)
		}
	}
	return nil
}

// ToolCalls are the calls of one assistant turn.
type ToolCalls []ToolCall

// UnmarshalJSONFrom reads at most [MaxToolCalls].
func (t *ToolCalls) UnmarshalJSONFrom(dec *jsontext.Decoder) error {
	return decodeList(dec, (*[]ToolCall)(t), MaxToolCalls, errTooManyCalls)
}

var errTooManyCalls = Reject(CodeTooLarge, "the turn has more than %d tool calls; send fewer", MaxToolCalls)

// ToolCall is a model's request to run a tool.
type ToolCall struct {
	// ID is the model's own id. It may be empty or repeated.
	ID       string       `json:"id"`
	Type     string       `json:"type,omitzero"`
	Function FunctionCall `json:"function"`
}

// FunctionCall names a tool and its arguments.
type FunctionCall struct {
	Name string `json:"name"`
	// Arguments is JSON text as the model wrote it, so it may be malformed.
	Arguments string `json:"arguments"`
}

// UnmarshalJSONFrom also takes arguments as an object, which some providers send.
func (f *FunctionCall) UnmarshalJSONFrom(dec *jsontext.Decoder) error {
	var call struct {
		Name      string         `json:"name"`
		Arguments jsontext.Value `json:"arguments"`
	}
	if err := json.UnmarshalDecode(dec, &call); err != nil {
		return err
	}
	*f = FunctionCall{Name: call.Name, Arguments: textOf(call.Arguments)}
	return nil
}

// textOf gives a JSON string's text, "" for null, and any other value as JSON.
func textOf(value jsontext.Value) string {
	switch value.Kind() {
	case 0, 'n':
		return ""
	case '"':
		text, _ := jsontext.AppendUnquote(nil, value) // fails only on bad Unicode, which it replaces
		return string(text)
	default:
		_ = value.Format(jsontext.AllowInvalidUTF8(true)) // the decoder has checked the syntax
		return string(value)
	}
}
