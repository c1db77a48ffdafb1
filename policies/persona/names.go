package persona

import (
	"fmt"
	"maps"
	"slices"

	"github.com/cespare/xxhash/v2"

	"github.com/turnfold/turnfold/events"
	"github.com/turnfold/turnfold/policies/settings"
)

const maxOfferedName = 64

// OfferedName returns the name under which a call belongs in a window. Every
// provider accepts it, even if the model made the tool up.
func (c *Catalog) OfferedName(name string) string {
	if offered, ok := c.offered[name]; ok {
		return offered
	}
	return acceptable(name)
}

// offeredNames gives each allowed tool one name for all personas, so that a
// history stays true when the persona changes.
func offeredNames(personas map[string]settings.Persona) map[string]string {
	offered, taken := map[string]string{}, map[string]bool{}
	for _, p := range personas {
		for _, name := range p.AllowedTools {
			offered[name], taken[name] = name, true
		}
	}
	for _, name := range slices.Sorted(maps.Keys(offered)) {
		candidate := acceptable(name)
		if candidate == name {
			continue
		}
		for salt := name; taken[candidate]; salt += "+" {
			candidate = fmt.Sprintf("%.55s_%08x", acceptable(name), uint32(xxhash.Sum64String(salt)))
		}
		offered[name], taken[candidate] = candidate, true
	}
	return offered
}

// acceptable keeps to [A-Za-z0-9_-]{1,64}, and starts with a letter or _ as Gemini requires.
func acceptable(name string) string {
	name = events.PlainName(name)
	if name == "" || name[0] <= '9' {
		name = "_" + name
	}
	return name[:min(len(name), maxOfferedName)]
}
