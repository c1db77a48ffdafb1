package events

import (
	"errors"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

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
	ID       string       `json:"id" cbor:"1,keyasint,omitempty" redact:"none"`
	Type     string       `json:"type,omitzero" cbor:"-" redact:"none"`
	Function FunctionCall `json:"function" cbor:"2,keyasint"`
}

// FunctionCall names a tool and its arguments.
type FunctionCall struct {
	Name string `json:"name" cbor:"1,keyasint,omitempty" redact:"mask"`
	// Arguments is JSON text as the model wrote it, so it may be malformed.
	Arguments string `json:"arguments" cbor:"2,keyasint,omitempty"`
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

// Passage is reference text for one turn, such as a page that a search found.
type Passage struct {
	Title string `json:"title,omitzero" cbor:"1,keyasint,omitempty"`
	Text  string `json:"text" cbor:"2,keyasint,omitempty"`
}

// Passages are the context of one turn.
type Passages []Passage

// UnmarshalJSONFrom reads at most [MaxPassages].
func (p *Passages) UnmarshalJSONFrom(dec *jsontext.Decoder) error {
	return decodeList(dec, (*[]Passage)(p), MaxPassages, errTooManyPassages)
}

var errTooManyPassages = Reject(CodeTooLarge, "context has more than %d passages; send fewer", MaxPassages)

// Usage is what one answer cost, as in Chat Completions.
type Usage struct {
	PromptTokens     int `json:"prompt_tokens" cbor:"1,keyasint,omitempty"`
	CompletionTokens int `json:"completion_tokens" cbor:"2,keyasint,omitempty"`
	// TotalTokens is the sum of those two, unless it is given.
	TotalTokens int               `json:"total_tokens" cbor:"3,keyasint,omitempty"`
	Prompt      PromptDetails     `json:"prompt_tokens_details,omitzero" cbor:"4,keyasint,omitzero"`
	Completion  CompletionDetails `json:"completion_tokens_details,omitzero" cbor:"5,keyasint,omitzero"`
}

// PromptDetails says how many of the prompt's tokens a provider's cache served.
type PromptDetails struct {
	CachedTokens int `json:"cached_tokens" cbor:"1,keyasint,omitempty"`
}

// CompletionDetails says how many of the answer's tokens were reasoning.
type CompletionDetails struct {
	ReasoningTokens int `json:"reasoning_tokens" cbor:"1,keyasint,omitempty"`
}

// Add counts another answer in.
func (u *Usage) Add(more Usage) {
	u.PromptTokens += more.PromptTokens
	u.CompletionTokens += more.CompletionTokens
	u.TotalTokens += more.TotalTokens
	u.Prompt.CachedTokens += more.Prompt.CachedTokens
	u.Completion.ReasoningTokens += more.Completion.ReasoningTokens
}

func (u *Usage) check() *Rejection {
	const most = 1_000_000_000
	for _, n := range [...]int{u.PromptTokens, u.CompletionTokens, u.TotalTokens, u.Prompt.CachedTokens, u.Completion.ReasoningTokens} {
		if n < 0 || n > most {
			return Reject(CodeInvalid, "each count in usage must be from 0 to %d", most)
		}
	}
	u.TotalTokens = max(u.TotalTokens, u.PromptTokens+u.CompletionTokens)
	return nil
}

// PastMessage is one message of a conversation that took place elsewhere.
type PastMessage struct {
	// ID must be the same each time that the message is imported.
	ID string `json:"id" cbor:"1,keyasint,omitempty" redact:"none"`
	// Time is when it was written. Without one, that is the time of the import.
	Time       time.Time `json:"time,omitzero" cbor:"2,keyasint,omitzero"`
	Role       Role      `json:"role" cbor:"3,keyasint,omitempty" redact:"none"`
	Content    Content   `json:"content,omitzero" cbor:"4,keyasint,omitzero"`
	Name       string    `json:"name,omitzero" cbor:"5,keyasint,omitempty" redact:"mask"`
	ToolCalls  ToolCalls `json:"tool_calls,omitempty" cbor:"6,keyasint,omitempty"`
	ToolCallID string    `json:"tool_call_id,omitzero" cbor:"7,keyasint,omitempty" redact:"none"`
}

// PastMessages are the messages of one import command, oldest first.
type PastMessages []PastMessage

// UnmarshalJSONFrom reads at most [MaxImportedMessages].
func (p *PastMessages) UnmarshalJSONFrom(dec *jsontext.Decoder) error {
	return decodeList(dec, (*[]PastMessage)(p), MaxImportedMessages,
		Reject(CodeTooLarge, "messages has more than %d entries; send them in several commands", MaxImportedMessages))
}
