package settings

import "github.com/go-json-experiment/json/jsontext"

// Tool describes a tool to the model and constrains its arguments.
type Tool struct {
	Description  string         `json:"description,omitempty"`
	Parameters   jsontext.Value `json:"parameters,omitzero"` // a JSON Schema, in the file's order
	UserArgument string         `json:"userArgument,omitempty"`
	// Approval names who must approve each call before it runs.
	Approval string `json:"approval,omitempty" oneof:"agent user"`
	// URL is an HTTP endpoint to which the built-in tool runner posts the calls.
	URL string `json:"url,omitempty"`
}

// recorded returns what the fold depends on, without any address or secret.
func (t Tool) recorded() Tool {
	return Tool{Description: t.Description, Parameters: t.Parameters, UserArgument: t.UserArgument, Approval: t.Approval}
}

// MCPServer is a server of tools for the built-in tool runner.
type MCPServer struct {
	URL     string   `json:"url,omitempty"`
	Command []string `json:"command,omitempty"`
}

func (d *decoder) checkTools(s *Settings) {
	for name, tool := range s.Tools {
		if _, err := tool.Schema(); err != nil {
			d.fail("tools."+name+".parameters", "%v", err)
		}
	}
}
