// Package persona chooses the system prompt and the tools for a user's role, and
// checks each tool call against them.
package persona

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/turnfold/turnfold/policies/settings"
)

const defaultPrompt = "You are a helpful assistant."

// Persona is a configured persona, ready for use. It must not be changed.
type Persona struct {
	Name        string
	Prompt      string
	Model       string   // empty: the worker's choice
	Temperature *float64 // nil: the provider's choice
	MaxTokens   int      // the window's budget: the persona's own, or else the conversation's
	ToolsJSON   []byte   // a request's "tools" array; nil if there are none

	userContext []string // nil: everything
	catalog     *Catalog
	tools       map[string]*tool // by offered name and by configured name
}

// Catalog holds every persona. It is safe for concurrent use.
type Catalog struct {
	personas map[string]*Persona
	roles    map[string]settings.Role
	offered  map[string]string // configured tool name to offered name
	fallback *Persona
}

// NewCatalog prepares the personas and compiles the schemas of their tools.
func NewCatalog(s *settings.Settings) (*Catalog, error) {
	configured := map[string]settings.Persona{settings.BuiltinPersona: {}}
	maps.Copy(configured, s.Personas)
	c := &Catalog{personas: map[string]*Persona{}, roles: map[string]settings.Role{}, offered: offeredNames(configured)}
	for _, role := range s.Roles {
		c.roles[role.Name] = role
	}
	tools := map[string]*tool{}
	for _, name := range slices.Sorted(maps.Keys(c.offered)) {
		t, err := newTool(name, c.offered[name], s.Tools[name])
		if err != nil {
			return nil, fmt.Errorf("tools.%s.%w", name, err)
		}
		tools[name] = t
	}
	for name, from := range configured {
		p := &Persona{
			Name:        name,
			Prompt:      cmp.Or(strings.TrimSpace(from.SystemPrompt), strings.TrimSpace(from.Description), defaultPrompt),
			Model:       from.Model,
			Temperature: from.Temperature,
			userContext: from.UserContext,
			MaxTokens:   cmp.Or(from.MaxTokens, s.Conversation.Window.MaxTokens),
			catalog:     c,
		}
		p.offer(from, tools)
		c.personas[name] = p
	}
	c.fallback = c.personas[cmp.Or(s.DefaultPersona, settings.BuiltinPersona)]
	if c.fallback == nil {
		return nil, fmt.Errorf("defaultPersona: no persona is named %q", s.DefaultPersona)
	}
	return c, nil
}

func (p *Persona) offer(from settings.Persona, all map[string]*tool) {
	p.tools = map[string]*tool{}
	var definitions []string
	for _, name := range from.AllowedTools {
		if t := all[name]; p.tools[name] == nil && !slices.Contains(from.DisallowedTools, name) {
			p.tools[name], p.tools[t.offered] = t, t
			definitions = append(definitions, t.definition)
		}
	}
	if len(definitions) > 0 {
		p.ToolsJSON = []byte("[" + strings.Join(definitions, ",") + "]")
	}
}

// Choose returns the persona for a turn. It is never nil. The request type comes
// from the user, so it selects only among the personas that the role lists.
func (c *Catalog) Choose(role, requestType string) *Persona {
	listed := c.roles[role]
	return cmp.Or(c.personas[cmp.Or(listed.RequestTypes[requestType], listed.Persona, role)], c.fallback)
}

// All returns the personas in order of name.
func (c *Catalog) All() []*Persona {
	return slices.SortedFunc(maps.Values(c.personas), func(a, b *Persona) int { return cmp.Compare(a.Name, b.Name) })
}

// DataScope says whose data a role's tool calls may touch.
func (c *Catalog) DataScope(role string) string {
	return cmp.Or(c.roles[role].DataScope, settings.ScopeOwn)
}
