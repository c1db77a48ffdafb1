package offline

import (
	"maps"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/turnfold/turnfold/events"
	"github.com/turnfold/turnfold/policies/embedding"
	"github.com/turnfold/turnfold/policies/settings"
	"github.com/turnfold/turnfold/processor/internal/chatfile"
	"github.com/turnfold/turnfold/state"
)

// maxToolSets bounds the cache, since some files have other tools on every line.
const maxToolSets = 256

// toolRules makes the rules for transcripts that bring their own tools.
type toolRules struct {
	settings *settings.Settings
	embedder embedding.Embedder
	// plain are the rules of the settings alone, and compiled those with each list of tools.
	plain    *state.Rules
	compiled map[string]*state.Rules
}

// of returns rules under which every persona may call a transcript's tools, except those
// that it disallows. A tool that the settings define keeps that definition.
func (t *toolRules) of(list jsontext.Value) (*state.Rules, *events.Rejection) {
	if rules := t.compiled[string(list)]; rules != nil {
		return rules, nil
	}
	tools, rejection := chatfile.ParseTools(list)
	if rejection != nil || len(tools) == 0 {
		return t.plain, rejection
	}
	s := *t.settings
	s.Tools, s.Personas = map[string]settings.Tool{}, map[string]settings.Persona{settings.BuiltinPersona: {}}
	var names []string
	for _, tool := range tools {
		s.Tools[tool.Name] = settings.Tool{Description: tool.Description, Parameters: tool.Parameters}
		names = append(names, tool.Name)
	}
	maps.Copy(s.Tools, t.settings.Tools)
	maps.Copy(s.Personas, t.settings.Personas)
	for name, persona := range s.Personas {
		persona.AllowedTools = slices.Concat(persona.AllowedTools, names)
		s.Personas[name] = persona
	}
	rules, err := state.NewRules(&s, t.embedder)
	if err != nil {
		return nil, events.Reject(events.CodeInvalid, "the transcript's tools cannot be offered: %v", err)
	}
	if t.compiled == nil || len(t.compiled) == maxToolSets {
		t.compiled = map[string]*state.Rules{}
	}
	t.compiled[string(list)] = rules
	return rules, nil
}
