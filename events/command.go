package events

import "github.com/go-json-experiment/json/jsontext"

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

	CommandCancel     CommandType = "cancel"
	CommandRegenerate CommandType = "regenerate"
	CommandHandoff    CommandType = "handoff"
	CommandApprove    CommandType = "approve"
	CommandForget     CommandType = "forget"
	CommandImport     CommandType = "import"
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

// State says who answers a session.
type State string

// The states of a session: with the bot, waiting for a person, or with one.
const (
	StateBot     State = "bot"
	StateWaiting State = "waiting"
	StateHuman   State = "human"
)

// Command is one request about one user, who is named by the subject. Type
// decides which of the other fields count.
type Command struct {
	// The cbor tag numbers a field in the journal, so a number is never changed or used
	// again. Before a field is stored, personal data in it becomes placeholders, unless
	// its redact tag says otherwise: "mask" for text whose values nobody needs again,
	// "unsigned" for all but what a provider has signed, and "none" for ids and fixed words.

	Type CommandType `json:"type" cbor:"1,keyasint,omitempty" redact:"none"`
	// ID makes retries safe: a repeat among the user's last 1,000 commands is ignored.
	ID string `json:"id" cbor:"2,keyasint,omitempty" redact:"none"`
	// SessionID names one conversation of the user.
	SessionID string `json:"sessionId,omitzero" cbor:"3,keyasint,omitempty" redact:"none"`

	// A turn is an OpenAI chat message.
	Role       Role      `json:"role,omitzero" cbor:"4,keyasint,omitempty" redact:"none"`
	Content    Content   `json:"content,omitzero" cbor:"5,keyasint,omitzero"`
	Name       string    `json:"name,omitzero" cbor:"6,keyasint,omitempty"`
	ToolCalls  ToolCalls `json:"tool_calls,omitempty" cbor:"7,keyasint,omitempty"`
	ToolCallID string    `json:"tool_call_id,omitzero" cbor:"8,keyasint,omitempty" redact:"none"`
	// Refusal is a model's reason for not answering. It stands in for blank content.
	Refusal string `json:"refusal,omitzero" cbor:"-" redact:"none"`

	// Claims is what a channel asserts about the user; nil if nothing.
	Claims *Claims `json:"claims,omitzero" cbor:"-" redact:"none"`
	// Channel routes the answers. Empty leaves the choice to the processor.
	Channel string `json:"channel,omitzero" cbor:"9,keyasint,omitempty" redact:"none"`
	// Metadata is a JSON object that events echo. The model never sees it.
	Metadata    jsontext.Value `json:"metadata,omitzero" cbor:"10,keyasint,omitempty"`
	RequestType string         `json:"requestType,omitzero" cbor:"11,keyasint,omitempty" redact:"mask"`
	Profile     Profile        `json:"profile,omitempty" cbor:"12,keyasint,omitempty"`
	// Replaces is the id of an earlier user turn, which is withdrawn with all that followed it.
	Replaces string `json:"replaces,omitzero" cbor:"13,keyasint,omitempty" redact:"none"`
	// Context is shown in this turn's windows alone. Only a channel may send it.
	Context Passages `json:"context,omitempty" cbor:"14,keyasint,omitempty"`
	// Timezone is an IANA name such as Asia/Jakarta. It lasts for the user.
	Timezone string `json:"timezone,omitzero" cbor:"15,keyasint,omitempty" redact:"none"`

	// ReplyTo is the causeId of the window or summary request being answered.
	ReplyTo string `json:"replyTo,omitzero" cbor:"16,keyasint,omitempty" redact:"none"`
	// ProviderData is a JSON object whose members, such as signed reasoning
	// blocks, go back to the model on this assistant message.
	ProviderData jsontext.Value `json:"providerData,omitzero" cbor:"17,keyasint,omitempty" redact:"unsigned"`
	// Human says that a person wrote this assistant turn, who takes the session over.
	Human bool `json:"human,omitzero" cbor:"18,keyasint,omitempty"`
	// Model, FinishReason and Usage are as the provider reported them.
	Model        string `json:"model,omitzero" cbor:"19,keyasint,omitempty" redact:"none"`
	FinishReason string `json:"finishReason,omitzero" cbor:"20,keyasint,omitempty" redact:"mask"`
	Usage        Usage  `json:"usage,omitzero" cbor:"21,keyasint,omitzero"`

	// Instructions and Plan belong to a task. Nil keeps the old text; "" clears it.
	Instructions *string `json:"instructions,omitzero" cbor:"22,keyasint,omitzero"`
	Plan         *string `json:"plan,omitzero" cbor:"23,keyasint,omitzero"`

	// Mode belongs to a reset.
	Mode Mode `json:"mode,omitzero" cbor:"24,keyasint,omitempty" redact:"none"`

	// Query, Limit and MinScore belong to a recall. A zero Limit or a nil
	// MinScore takes the configured value.
	Query    string   `json:"query,omitzero" cbor:"25,keyasint,omitempty" redact:"mask"`
	Limit    int      `json:"limit,omitzero" cbor:"26,keyasint,omitempty"`
	MinScore *float64 `json:"minScore,omitzero" cbor:"27,keyasint,omitzero"`

	// Text is a worker's summary. It may be blank.
	Text string `json:"text,omitzero" cbor:"28,keyasint,omitempty" redact:"mask"`
	// Reason says why a worker gave up, why a session is handed over, or why a call is approved or not.
	Reason string `json:"reason,omitzero" cbor:"29,keyasint,omitempty" redact:"mask"`
	// To says who answers after a handoff: human or bot.
	To State `json:"to,omitzero" cbor:"30,keyasint,omitempty" redact:"none"`
	// CallID and Approved decide one call that waits for approval.
	CallID   string `json:"callId,omitzero" cbor:"31,keyasint,omitempty" redact:"none"`
	Approved *bool  `json:"approved,omitzero" cbor:"32,keyasint,omitzero"`

	// TurnID names the turn to cancel or to forget.
	TurnID string `json:"turnId,omitzero" cbor:"33,keyasint,omitempty" redact:"none"`
	// MemoryID, ProfileKey and All name what else can be forgotten. All is the whole session.
	MemoryID   string `json:"memoryId,omitzero" cbor:"34,keyasint,omitempty" redact:"none"`
	ProfileKey string `json:"profileKey,omitzero" cbor:"35,keyasint,omitempty" redact:"mask"`
	All        bool   `json:"all,omitzero" cbor:"36,keyasint,omitempty"`

	// Messages belong to an import.
	Messages PastMessages `json:"messages,omitempty" cbor:"37,keyasint,omitempty"`
}
