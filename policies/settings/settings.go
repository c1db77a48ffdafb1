// Package settings reads Turnfold's configuration. Every key is optional, and
// every mistake is reported with its file, its line and what to write instead.
//
// The struct tags are the schema: json names a key, oneof lists its values, and
// min, above and max bound a number.
package settings

import (
	"time"

	"github.com/turnfold/turnfold/events"
)

// Settings is a whole configuration. It is not changed once it is in use.
type Settings struct {
	Namespace      events.Namespace     `json:"namespace,omitzero"`
	Conversation   Conversation         `json:"conversation"`
	Auth           Auth                 `json:"auth"`
	Channels       Channels             `json:"channels"`
	Privacy        Privacy              `json:"privacy"`
	Retention      Retention            `json:"retention"`
	Personas       map[string]Persona   `json:"personas,omitempty"`
	DefaultPersona string               `json:"defaultPersona"`
	Roles          Roles                `json:"roles,omitempty"`
	Tools          map[string]Tool      `json:"tools,omitempty"`
	Models         Models               `json:"models,omitempty"`
	MCPServers     map[string]MCPServer `json:"mcpServers,omitempty"`
	API            API                  `json:"api,omitzero"`
	Embedding      Embedding            `json:"embedding,omitzero"`
	Limits         Limits               `json:"limits,omitzero"`
	Processor      Processor            `json:"processor,omitzero"`
}

// The values of the keys that take one of a few words.
const (
	Off = "off" // topicSwitch.detection, privacy.redaction

	IdleSummarizeAndClose = "summarize-and-close"
	IdleClose             = "close"
	IdleKeep              = "keep"

	SummarizerExtractive = "extractive"
	SummarizerWorker     = "worker"

	HistorySlidingWindow = "sliding-window"

	InjectBeforeTurn    = "turn"
	InjectBeforeHistory = "history"

	DetectionAuto   = "auto"
	ActionSoftReset = "soft-reset"
	ActionHardReset = "hard-reset"
	ActionNone      = "none"

	RedactionPlaceholder = "placeholder"
	RedactionMask        = "mask"

	ExpiryDelete  = "delete"
	ExpiryArchive = "archive"

	ScopeOwn = "own"

	ProviderBuiltin   = "builtin"
	ProviderModel2Vec = "model2vec"
	ProviderOpenAI    = "openai"
)

// Conversation says how sessions run and how their windows are built.
type Conversation struct {
	MaxTurnsPerSession int     `json:"maxTurnsPerSession" min:"1" max:"1000000"`
	IdleTimeoutMinutes float64 `json:"idleTimeoutMinutes" above:"0" max:"52560000"`
	OnIdle             string  `json:"onIdle" oneof:"summarize-and-close close keep"`
	ToolTimeoutSeconds float64 `json:"toolTimeoutSeconds" above:"0" max:"3153600000"`
	// MaxStepsPerTurn is how many windows one user turn may take before it fails.
	MaxStepsPerTurn int `json:"maxStepsPerTurn" min:"1" max:"1000000"`
	// Timezone is that of users who have named none.
	Timezone               string      `json:"timezone"`
	HandoffTimeoutMinutes  float64     `json:"handoffTimeoutMinutes" above:"0" max:"52560000"`
	ApprovalTimeoutMinutes float64     `json:"approvalTimeoutMinutes" above:"0" max:"52560000"`
	Summarizer             string      `json:"summarizer" oneof:"extractive worker"`
	Window                 Window      `json:"window"`
	History                History     `json:"history"`
	Retrieval              Retrieval   `json:"retrieval"`
	TopicSwitch            TopicSwitch `json:"topicSwitch"`
}

// IdleTimeout is how long a session may be silent.
func (c *Conversation) IdleTimeout() time.Duration { return span(c.IdleTimeoutMinutes, time.Minute) }

// ToolTimeout is how long a tool call may go unanswered.
func (c *Conversation) ToolTimeout() time.Duration { return span(c.ToolTimeoutSeconds, time.Second) }

// HandoffTimeout is how long a user waits for a person before the bot takes the session back.
func (c *Conversation) HandoffTimeout() time.Duration {
	return span(c.HandoffTimeoutMinutes, time.Minute)
}

// ApprovalTimeout is how long a call waits for approval before it is denied.
func (c *Conversation) ApprovalTimeout() time.Duration {
	return span(c.ApprovalTimeoutMinutes, time.Minute)
}

// Window is the token budget of one request.
type Window struct {
	MaxTokens int    `json:"maxTokens" min:"1" max:"10000000"`
	Tokenizer string `json:"tokenizer" oneof:"o200k_base cl100k_base"`
	// SafetyMargin is the share of MaxTokens left unused, for models that count differently.
	SafetyMargin float64 `json:"safetyMargin" min:"0" max:"0.9"`
	// MediaTokens is what a picture, a recording or a file counts as.
	MediaTokens int `json:"mediaTokens" min:"1" max:"1000000"`
}

// History says how many user turns a window keeps word for word.
type History struct {
	Mode     string `json:"mode" oneof:"sliding-window"`
	MaxTurns int    `json:"maxTurns" min:"1" max:"1000000"`
	// Step is how many turns are evicted at once. Parse makes it half of MaxTurns unless it is given.
	Step int `json:"step" min:"1" max:"1000000"`
}

// Retrieval controls recall from long-term memory.
type Retrieval struct {
	Enabled      bool    `json:"enabled"`
	MaxResults   int     `json:"maxResults" min:"0" max:"100"`
	MinScore     float64 `json:"minScore" min:"0" max:"1"`
	InjectBefore string  `json:"injectBefore" oneof:"turn history"`
	MaxMemories  int     `json:"maxMemories" min:"1" max:"100000"`
}

// TopicSwitch controls the detection of a change of subject, and what follows one.
type TopicSwitch struct {
	Detection   string  `json:"detection" oneof:"auto off"`
	Action      string  `json:"action" oneof:"soft-reset hard-reset none"`
	Sensitivity float64 `json:"sensitivity" min:"0" max:"1"`
}

// Privacy says what happens to personal data in text.
type Privacy struct {
	Redaction string    `json:"redaction" oneof:"placeholder mask off"`
	Patterns  []Pattern `json:"patterns,omitempty"`
	// ValueDays is how long the real value behind a placeholder is kept after its last use.
	ValueDays float64 `json:"valueDays" above:"0" max:"36500"`
	// Names also masks people's names.
	Names bool `json:"names"`
	// Keep lists values, or kinds such as ADDRESS, that are never masked.
	Keep []string `json:"keep,omitempty"`
}

// ValueLife is how long a real value is kept after its last use.
func (p *Privacy) ValueLife() time.Duration { return span(p.ValueDays, 24*time.Hour) }

// Pattern is a kind of personal data that the operator adds.
type Pattern struct {
	Name  string `json:"name"`
	Regex string `json:"regex"`
}

// Retention says how long each kind of record is kept.
type Retention struct {
	EventsHours float64 `json:"eventsHours" above:"0" max:"876000"`
	JournalDays float64 `json:"journalDays" above:"0" max:"36500"`
	MemoryDays  float64 `json:"memoryDays" above:"0" max:"36500"`
	HistoryDays float64 `json:"historyDays" above:"0" max:"36500"`
	OnExpiry    string  `json:"onExpiry" oneof:"delete archive"`
}

// Events is how long events stay in the output stream.
func (r *Retention) Events() time.Duration { return span(r.EventsHours, time.Hour) }

// Journal is how long a session can be replayed.
func (r *Retention) Journal() time.Duration { return span(r.JournalDays, 24*time.Hour) }

// Memory is how long a memory can be recalled.
func (r *Retention) Memory() time.Duration { return span(r.MemoryDays, 24*time.Hour) }

// History is how long a message stays in the transcript.
func (r *Retention) History() time.Duration { return span(r.HistoryDays, 24*time.Hour) }

// Embedding chooses the model that turns text into vectors.
type Embedding struct {
	Provider string `json:"provider" oneof:"builtin model2vec openai"`
	// Path is a Model2Vec folder. Load resolves it against the folder of the file.
	Path           string  `json:"path"`
	URL            string  `json:"url"`
	Model          string  `json:"model"`
	APIKeyEnv      string  `json:"apiKeyEnv"`
	TimeoutSeconds float64 `json:"timeoutSeconds" above:"0" max:"300"`
}

// Timeout is how long a turn waits for a remote embedder.
func (e *Embedding) Timeout() time.Duration { return span(e.TimeoutSeconds, time.Second) }

// Limits bounds what one user can send.
type Limits struct {
	TurnsPerMinute float64 `json:"turnsPerMinute" above:"0" max:"1000000000"`
	Burst          int     `json:"burst" min:"1" max:"1000000000"`
	WaitingPerUser int     `json:"waitingPerUser" min:"1" max:"1000000000"`
	// TokensPerDay bounds the usage that workers report for one user in a day; 0 is no limit.
	TokensPerDay int `json:"tokensPerDay" min:"0" max:"1000000000000"`
}

// Processor sizes the running service.
type Processor struct {
	Partitions         int     `json:"partitions" min:"1" max:"256"`
	Replicas           int     `json:"replicas" min:"0" max:"5"`               // 0: to suit the server
	CacheMegabytes     int     `json:"cacheMegabytes" min:"0" max:"10000000"`  // 0: to suit the machine
	DiskCacheMegabytes int     `json:"diskCacheMegabytes" min:"0" max:"16384"` // 0: none
	InboxMegabytes     int     `json:"inboxMegabytes" min:"1" max:"1000000000"`
	EventsMegabytes    int     `json:"eventsMegabytes" min:"0" max:"1000000000"` // 0: no cap
	MaxBacklogSeconds  float64 `json:"maxBacklogSeconds" min:"0" max:"1000000"`  // 0: no limit
	Fsync              bool    `json:"fsync"`
}

// MaxBacklog is how much work may wait before new turns are refused, or 0 for any amount.
func (p Processor) MaxBacklog() time.Duration {
	return time.Duration(p.MaxBacklogSeconds * float64(time.Second))
}

// BuiltinPersona names the persona that exists without being configured. It has no tools.
const BuiltinPersona = "default"

// Default returns the settings of an empty file.
func Default() *Settings {
	return &Settings{
		Namespace: "turnfold",
		Conversation: Conversation{
			MaxTurnsPerSession:     50,
			IdleTimeoutMinutes:     15,
			OnIdle:                 IdleSummarizeAndClose,
			ToolTimeoutSeconds:     300,
			MaxStepsPerTurn:        30,
			Timezone:               "UTC",
			HandoffTimeoutMinutes:  30,
			ApprovalTimeoutMinutes: 60,
			Summarizer:             SummarizerExtractive,
			Window:                 Window{MaxTokens: 8000, Tokenizer: "o200k_base", MediaTokens: 765},
			History:                History{Mode: HistorySlidingWindow, MaxTurns: 10, Step: 5},
			Retrieval:              Retrieval{Enabled: true, MaxResults: 5, MinScore: 0.7, InjectBefore: InjectBeforeTurn, MaxMemories: 10000},
			TopicSwitch:            TopicSwitch{Detection: DetectionAuto, Action: ActionSoftReset, Sensitivity: 0.5},
		},
		Auth:           Auth{DefaultRole: "user", DefaultLocale: "id", LeewaySeconds: 5},
		Channels:       Channels{{Name: events.DefaultChannel}},
		Privacy:        Privacy{Redaction: RedactionPlaceholder, ValueDays: 7},
		Retention:      Retention{EventsHours: 24, JournalDays: 30, MemoryDays: 365, HistoryDays: 90, OnExpiry: ExpiryDelete},
		DefaultPersona: BuiltinPersona,
		Embedding:      Embedding{Provider: ProviderBuiltin, TimeoutSeconds: 2},
		Limits:         Limits{TurnsPerMinute: 600, Burst: 500, WaitingPerUser: 10000},
		Processor:      Processor{Partitions: 8, DiskCacheMegabytes: 4096, InboxMegabytes: 4096, MaxBacklogSeconds: 3, Fsync: true},
	}
}

// span is never zero, which elsewhere would mean "no limit".
func span(count float64, unit time.Duration) time.Duration {
	return max(time.Duration(float64(count*float64(unit))+0.5), 1)
}
