package settings

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"
)

// NoServer as a tool's Server keeps it from every MCP server that offers a tool of that name.
const NoServer = "none"

// Tool describes a tool to the model and constrains its arguments.
type Tool struct {
	Description  string         `json:"description,omitempty"`
	Parameters   jsontext.Value `json:"parameters,omitzero"` // a JSON Schema, in the file's order
	UserArgument string         `json:"userArgument,omitempty"`
	// Approval names who must approve each call before it runs.
	Approval string `json:"approval,omitempty" oneof:"agent user"`

	// URL is an HTTP endpoint to which the built-in tool runner posts the calls.
	URL string `json:"url,omitempty"`
	// SecretEnv names the variable that holds the secret with which those are signed.
	SecretEnv string `json:"secretEnv,omitempty"`
	// Server names the MCP server that runs the tool, where its name alone leaves a doubt.
	Server string `json:"server,omitempty"`
	// Idempotent says whether a call may be repeated when its outcome is unknown. Nil leaves that to an MCP server's hints.
	Idempotent *bool `json:"idempotent,omitzero"`
	// TimeoutSeconds bounds one call. The default is conversation.toolTimeoutSeconds.
	TimeoutSeconds float64 `json:"timeoutSeconds,omitzero" above:"0" max:"86400"`
	// BuiltinRunner says that the built-in tool runner takes the calls. A running processor sets it, and no file.
	BuiltinRunner bool `json:"-"`
}

// Timeout bounds one call, or is 0 if that is not set.
func (t *Tool) Timeout() time.Duration {
	if t.TimeoutSeconds == 0 {
		return 0
	}
	return span(t.TimeoutSeconds, time.Second)
}

// recorded returns what the fold depends on, without any address or secret.
func (t *Tool) recorded() Tool {
	return Tool{Description: t.Description, Parameters: t.Parameters, UserArgument: t.UserArgument, Approval: t.Approval}
}

// MCPServer is a server of tools for the built-in tool runner. It has a URL or a Command.
type MCPServer struct {
	URL string `json:"url,omitempty"`
	// APIKeyEnv names the variable that holds the bearer token for URL.
	APIKeyEnv string   `json:"apiKeyEnv,omitempty"`
	Command   []string `json:"command,omitempty"`
	// Env sets variables for Command, and PassEnv names those that it inherits.
	Env     map[string]string `json:"env,omitempty"`
	PassEnv []string          `json:"passEnv,omitempty"`
}

// AllowedTools lists, in order of name, the tools that any persona allows.
func (s *Settings) AllowedTools() (names []string) {
	for _, p := range s.Personas {
		names = append(names, p.AllowedTools...)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func (d *decoder) checkTools(s *Settings) {
	for name, tool := range s.Tools {
		key := "tools." + name
		if _, err := tool.Schema(); err != nil {
			d.fail(key+".parameters", "%v", err)
		}
		switch {
		case tool.URL != "" && !isWebURL(tool.URL):
			d.fail(key+".url", "expected an http or https URL")
		case tool.URL != "" && tool.Server != "":
			d.fail(key+".server", "a tool runs at its url or on an MCP server; remove one of the two")
		case tool.URL == "" && tool.SecretEnv != "":
			d.fail(key+".secretEnv", "has no effect without url")
		case tool.SecretEnv != "":
			d.checkVariable(key+".secretEnv", tool.SecretEnv)
		}
	}
	for name, server := range s.MCPServers {
		d.checkMCPServer(name, server)
	}
}

func (d *decoder) checkMCPServer(name string, server MCPServer) {
	key := "mcpServers." + name
	d.checkName(key, name)
	switch {
	case name == NoServer:
		d.fail(key, "this name is reserved; choose another")
	case (server.URL == "") == (len(server.Command) == 0):
		d.fail(key, "needs either url, or command as in [python, server.py]")
	case server.URL != "" && !isWebURL(server.URL):
		d.fail(key+".url", "expected an http or https URL, such as http://127.0.0.1:9000/mcp")
	case server.URL != "" && len(server.Env)+len(server.PassEnv) > 0:
		d.fail(key, "env and passEnv have no effect without command; a server at a url gets its key by apiKeyEnv")
	case server.URL == "" && server.APIKeyEnv != "":
		d.fail(key+".apiKeyEnv", "has no effect without url; name the variable under passEnv")
	case server.APIKeyEnv != "":
		d.checkVariable(key+".apiKeyEnv", server.APIKeyEnv)
	}
	for variable := range maps.Keys(server.Env) {
		d.checkVariable(key+".env."+variable, variable)
	}
	for i, variable := range server.PassEnv {
		d.checkVariable(indexed(key+".passEnv", i), variable)
		if strings.HasPrefix(strings.ToUpper(variable), "TURNFOLD_") {
			d.fail(indexed(key+".passEnv", i), "Turnfold's own variables are never passed to a child process")
		}
	}
}

func (d *decoder) checkVariable(key, name string) {
	if !variableName.MatchString(name) {
		d.fail(key, "expected the name of an environment variable, such as SHOP_KEY, and not its value")
	}
}
