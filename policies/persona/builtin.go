package persona

import (
	"cmp"

	"github.com/turnfold/turnfold/policies/settings"
)

// The tools that Turnfold answers itself, where a persona allows them.
const (
	HandoffTool      = "handoff_to_human"
	RememberTool     = "remember"
	ForgetTool       = "forget"
	SearchMemoryTool = "search_memory"
)

var builtins = map[string]settings.Tool{
	HandoffTool: {
		Description: "Hand the conversation to a person, when the user asks for one or you cannot help. Tell the user in the same message; you will not speak again until it is handed back.",
		Parameters:  []byte(`{"type":"object","properties":{"reason":{"type":"string","description":"Why, for the person who takes over."}}}`),
	},
	RememberTool: {
		Description: "Keep a lasting fact or preference of the user for all later conversations. The same key replaces its value.",
		Parameters:  []byte(`{"type":"object","properties":{"key":{"type":"string"},"value":{"type":"string"}},"required":["key","value"]}`),
	},
	ForgetTool: {
		Description: "Remove a fact that was kept with remember.",
		Parameters:  []byte(`{"type":"object","properties":{"key":{"type":"string"}},"required":["key"]}`),
	},
	SearchMemoryTool: {
		Description: "Search what was said in earlier conversations with this user.",
		Parameters:  []byte(`{"type":"object","properties":{"query":{"type":"string"}},"required":["query"]}`),
	},
}

// withBuiltin returns the built-in tool of that name, unless the settings define one of their own. They may reword its description.
func withBuiltin(name string, configured settings.Tool) (settings.Tool, bool) {
	builtin, ok := builtins[name]
	if !ok || configured.Parameters != nil || configured.UserArgument != "" {
		return configured, false
	}
	builtin.Description, builtin.Approval = cmp.Or(configured.Description, builtin.Description), configured.Approval
	return builtin, true
}
