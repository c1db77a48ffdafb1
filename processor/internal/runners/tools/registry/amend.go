package registry

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/turnfold/turnfold/policies/persona"
	"github.com/turnfold/turnfold/policies/settings"
	"github.com/turnfold/turnfold/processor/internal/runners/tools"
	"github.com/turnfold/turnfold/state"
)

var builtinTools = []string{persona.HandoffTool, persona.RememberTool, persona.ForgetTool, persona.SearchMemoryTool}

// amendment adds the known tools to one version of the settings.
type amendment struct {
	*Known
	s *settings.Settings
	// active are the servers that the settings or a runner name, and endpoints the tools that have a URL at a runner.
	active, endpoints []string
	warnings          []string
}

// Amend marks the allowed tools that the built-in runner takes, and gives them the schemas of
// their MCP servers. A tool that cannot be offered is disallowed, so that settings which
// compile still do. It changes the entries of s.Tools and replaces s.Personas.
func (k *Known) Amend(s *settings.Settings) (warnings []string) {
	a := &amendment{Known: k, s: s, active: slices.Collect(maps.Keys(s.MCPServers))}
	for _, sources := range k.runners {
		a.active, a.endpoints = append(a.active, sources.Servers...), append(a.endpoints, sources.Endpoints...)
	}
	slices.Sort(a.active)
	a.active = slices.Compact(a.active)
	s.Personas = maps.Clone(s.Personas)
	for _, name := range s.AllowedTools() {
		a.amendTool(name)
	}
	for _, name := range slices.Sorted(maps.Keys(s.Personas)) {
		a.fitBudget(name)
	}
	return a.warnings
}

func (a *amendment) warn(tool, format string, args ...any) {
	a.warnings = append(a.warnings, "tools."+tool+": "+fmt.Sprintf(format, args...))
}

func (a *amendment) amendTool(name string) {
	tool := a.s.Tools[name]
	if tool.URL != "" || tool.Server == "" && slices.Contains(a.endpoints, name) {
		if tool.Parameters == nil && slices.Contains(builtinTools, name) { // or it would count as the built-in one
			tool.Parameters = []byte(`{"type":"object"}`)
		}
		tool.BuiltinRunner = true
		a.s.Tools[name] = tool
		return
	}
	server := cmp.Or(tool.Server, a.chooseServer(name, tool))
	if server == "" || server == settings.NoServer {
		return
	}
	tool.Server, tool.BuiltinRunner = server, true
	a.s.Tools[name] = tool

	from, isListed := a.servers[server][name]
	tool.Description = cmp.Or(tool.Description, from.Offer.Description)
	problem := ""
	if tool.Parameters == nil {
		tool.Parameters, problem = from.Offer.Parameters, from.Offer.Problem
	}
	switch {
	case !slices.Contains(a.active, server):
		problem = "no runner has that server"
	case !isListed || from.Gone:
		problem = "the server does not list it"
	case problem == "":
		problem = compileProblem(name, tool)
	}
	if problem == "" {
		a.s.Tools[name] = tool
		return
	}
	a.warn(name, "this tool of the MCP server %s is not offered to the model: %s", server, problem)
	for p := range a.s.Personas {
		a.disallow(p, name)
	}
}

// chooseServer returns the server that has listed a tool for longest, so that no server takes
// over another's calls by changing its list. It returns "" if no server is to run the tool.
func (a *amendment) chooseServer(name string, tool settings.Tool) string {
	if tool.Server != "" {
		return ""
	}
	var offering []string
	dropped := ""
	for _, server := range a.active {
		switch from, isListed := a.servers[server][name]; {
		case !isListed:
		case from.Gone:
			dropped = server
		case from.Added && tool.Parameters != nil:
			a.warn(name, "the MCP server %s has added a tool of this name, which does not replace yours; to use it, set server: %[1]s", server)
		default:
			offering = append(offering, server)
		}
	}
	slices.SortStableFunc(offering, func(x, y string) int { return cmp.Compare(a.servers[x][name].Since, a.servers[y][name].Since) })
	isBuiltin := slices.Contains(builtinTools, name) && tool.Parameters == nil && tool.UserArgument == ""
	switch {
	case len(offering) == 0 && !isBuiltin && tool.Parameters == nil:
		return dropped
	case len(offering) == 0:
		return ""
	case isBuiltin:
		a.warn(name, "the built-in tool is used, and not that of the MCP server %s; to use that one, set server: %[1]s", offering[0])
		return ""
	case len(offering) > 1:
		a.warn(name, "the MCP servers %s all have this tool, and the first runs it; to choose, set server", strings.Join(offering, ", "))
	}
	return offering[0]
}

func compileProblem(name string, tool settings.Tool) string {
	if tool.Parameters == nil {
		return "it has no schema"
	}
	_, err := persona.NewCatalog(&settings.Settings{
		Personas: map[string]settings.Persona{settings.BuiltinPersona: {AllowedTools: []string{name}}},
		Tools:    map[string]settings.Tool{name: tool},
	})
	if err != nil {
		return err.Error()
	}
	return ""
}

func (a *amendment) disallow(name, tool string) {
	p := a.s.Personas[name]
	if slices.Contains(p.AllowedTools, tool) {
		p.DisallowedTools = append(slices.Clone(p.DisallowedTools), tool)
		a.s.Personas[name] = p
	}
}

// fitBudget takes a persona's largest MCP tools from it until its window has room for a conversation.
func (a *amendment) fitBudget(name string) {
	p := a.s.Personas[name]
	size := func(tool string) int { return len(a.s.Tools[tool].Description) + len(a.s.Tools[tool].Parameters) }
	fromServers := slices.DeleteFunc(slices.Clone(p.AllowedTools), func(tool string) bool {
		return !a.s.Tools[tool].BuiltinRunner || a.s.Tools[tool].Server == "" || slices.Contains(p.DisallowedTools, tool)
	})
	slices.SortStableFunc(fromServers, func(x, y string) int { return cmp.Compare(size(y), size(x)) })
	for _, tool := range fromServers {
		alone := *a.s
		alone.Personas, alone.DefaultPersona = map[string]settings.Persona{name: a.s.Personas[name]}, name
		_, err := state.NewRules(&alone, nil)
		if err == nil {
			return
		}
		a.warn(tool, "this tool of the MCP server %s is not offered to the model: %v", a.s.Tools[tool].Server, err)
		a.disallow(name, tool)
	}
}

// Assign returns what amended settings give the built-in runners to do.
func Assign(s *settings.Settings) tools.Assignment {
	assignment := tools.Assignment{Tools: map[string]string{}, TimeoutSeconds: s.Conversation.ToolTimeoutSeconds}
	for name, tool := range s.Tools {
		if tool.BuiltinRunner {
			assignment.Tools[name] = tool.Server
		}
	}
	return assignment
}
