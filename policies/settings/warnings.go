package settings

import (
	"fmt"
	"slices"
)

// Warnings lists what is valid but probably not meant. A misspelt tool name
// matters most: it leaves a tool allowed, or without its userArgument.
func (s *Settings) Warnings() (warnings []string) {
	var allowed []string
	for _, p := range s.Personas {
		allowed = append(allowed, p.AllowedTools...)
	}
	slices.Sort(allowed)
	unused := func(key, tool string) {
		if slices.Contains(allowed, tool) {
			return
		}
		warning := fmt.Sprintf("%s: no persona allows %q, so this has no effect", key, tool)
		if len(allowed) > 0 {
			warning += fmt.Sprintf("; the nearest allowed tool is %q", nearest(tool, allowed))
		}
		warnings = append(warnings, warning)
	}
	for name := range s.Tools {
		unused("tools."+name, name)
	}
	for name, p := range s.Personas {
		for _, tool := range p.DisallowedTools {
			unused("personas."+name+".disallowedTools", tool)
		}
	}
	if s.Privacy.Redaction == Off {
		warnings = append(warnings, "privacy.redaction: personal data goes to the model and into the journal as it was typed")
	}
	if !s.Processor.Fsync {
		warnings = append(warnings, "processor.fsync: a power loss can take acknowledged turns with it")
	}
	slices.Sort(warnings)
	return warnings
}
