package journal

import "github.com/turnfold/turnfold/state"

// Rulebook is a SettingsHistory with the rules of the instance's start. Use SettingsHistory.
type Rulebook struct {
	*SettingsHistory
	Current *state.Rules
}

// WithoutEmbedder is [SettingsHistory.WithoutEmbedder].
func (b *Rulebook) WithoutEmbedder() *Rulebook {
	return &Rulebook{SettingsHistory: b.SettingsHistory.WithoutEmbedder()}
}
