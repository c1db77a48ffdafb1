package state

import (
	"fmt"
	"time"

	"github.com/turnfold/turnfold/events"
	"github.com/turnfold/turnfold/policies/embedding"
	"github.com/turnfold/turnfold/policies/persona"
	"github.com/turnfold/turnfold/policies/placeholders"
	"github.com/turnfold/turnfold/policies/recall"
	"github.com/turnfold/turnfold/policies/redaction"
	"github.com/turnfold/turnfold/policies/settings"
	"github.com/turnfold/turnfold/policies/tokens"
	"github.com/turnfold/turnfold/policies/window"
)

// Rules are settings made ready for the fold. They are immutable.
type Rules struct {
	settings *settings.Settings
	catalog  *persona.Catalog
	frames   map[*persona.Persona]*window.Frame
	// roomiest is the frame that a task is measured against before any persona is chosen.
	roomiest *window.Frame
	layout   window.Layout
	counter  *tokens.Counter
	// redactor is nil if redaction is off.
	redactor *redaction.Redactor
	kinds    *placeholders.Kinds
	// local is nil if vectors come with the input.
	local embedding.Local
	model string

	defaultChannel string
	// Durations, in nanoseconds like every time in the state.
	idle, toolTimeout, handoffTimeout, approvalTimeout int64
	// retention is that of memory, history of the transcript, and valueLife of originals.
	retention, history, valueLife period
}

// NewRules compiles settings. It calls the embedder only if it is an
// [embedding.Local]; any other gives its name, and its vectors come in
// [Input.Vector]. With a nil embedder only recorded vectors are used.
func NewRules(s *settings.Settings, embedder embedding.Embedder) (*Rules, error) {
	conversation := &s.Conversation
	r := &Rules{
		settings: s,
		layout: window.Layout{
			MaxTurns: conversation.History.MaxTurns, Step: conversation.History.Step,
			MemoriesFirst:    conversation.Retrieval.InjectBefore == settings.InjectBeforeHistory,
			AsksForSummaries: conversation.Summarizer == settings.SummarizerWorker,
		},
		defaultChannel:  s.Channels.Default(),
		idle:            int64(conversation.IdleTimeout()),
		toolTimeout:     int64(conversation.ToolTimeout()),
		retention:       newPeriod(s.Retention.Memory(), time.Minute),
		history:         newPeriod(s.Retention.History(), time.Hour),
		valueLife:       newPeriod(s.Privacy.ValueLife(), 10*time.Minute),
		handoffTimeout:  int64(conversation.HandoffTimeout()),
		approvalTimeout: int64(conversation.ApprovalTimeout()),
		kinds:           placeholders.NewKinds(nil),
	}
	if embedder != nil {
		r.model = embedder.Model()
		r.local, _ = embedder.(embedding.Local)
	}
	var err error
	r.counter, err = tokens.New(conversation.Window.Tokenizer)
	if err != nil {
		return nil, err
	}
	if s.Privacy.Redaction != settings.Off {
		patterns := make([]redaction.Pattern, len(s.Privacy.Patterns))
		for i, p := range s.Privacy.Patterns {
			patterns[i] = redaction.Pattern(p)
		}
		r.redactor, err = redaction.Compile(redaction.Options{Patterns: patterns, Names: s.Privacy.Names, Keep: s.Privacy.Keep})
		if err != nil {
			return nil, fmt.Errorf("privacy: %w", err)
		}
		r.kinds = placeholders.NewKinds(r.redactor.Kinds())
	}
	if r.keepsOriginals() {
		r.layout.PlaceholderHint, r.layout.HasPlaceholder = placeholders.Hint, r.kinds.In
	}
	if err := r.preparePersonas(); err != nil {
		return nil, err
	}
	return r, nil
}

func (r *Rules) preparePersonas() (err error) {
	r.catalog, err = persona.NewCatalog(r.settings)
	if err != nil {
		return err
	}
	r.frames = map[*persona.Persona]*window.Frame{}
	for _, p := range r.catalog.All() {
		for _, tool := range r.settings.Personas[p.Name].AllowedTools {
			if r.catalog.OfferedName(tool) == window.Reader {
				return fmt.Errorf("personas.%s.allowedTools: %s is the name of a built-in tool; rename yours", p.Name, tool)
			}
		}
		frame, err := window.NewFrame(window.Persona{
			Prompt: p.Prompt, Model: p.Model, SetTemperature: p.Temperature, MediaTokens: r.settings.Conversation.Window.MediaTokens, Tools: p.ToolsJSON,
			Budget: p.MaxTokens, Margin: r.settings.Conversation.Window.SafetyMargin,
		}, r.counter)
		if err != nil {
			return fmt.Errorf("personas.%s: %w", p.Name, err)
		}
		r.frames[p] = frame
		if r.roomiest == nil || frame.Spare() > r.roomiest.Spare() {
			r.roomiest = frame
		}
	}
	return nil
}

// TextToEmbed returns the masked text that a remote embedder should turn into
// [Input.Vector], or "" if the command needs none.
func (r *Rules) TextToEmbed(c *events.Command) string {
	const maxTokens = 512
	if r.local != nil {
		return ""
	}
	return r.counter.Head(r.mask(embeddedText(c)), maxTokens)
}

func embeddedText(c *events.Command) string {
	if c.Type == events.CommandTurn && c.Role != events.RoleTool {
		return c.Content.String()
	}
	return c.Query
}

func (r *Rules) persona(s *session) *persona.Persona {
	return r.catalog.Choose(s.Turn.Role, s.Turn.RequestType)
}

func timeOf(nanoseconds int64) time.Time { return time.Unix(0, nanoseconds).UTC() }

func speakerOf(hit *recall.Hit) string {
	switch {
	case hit.Speaker != "":
		return hit.Speaker
	case hit.FromUser:
		return string(events.RoleUser)
	default:
		return string(events.RoleAssistant)
	}
}
