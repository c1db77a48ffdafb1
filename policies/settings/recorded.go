package settings

import (
	"fmt"
	"math"

	"github.com/go-json-experiment/json"

	"github.com/turnfold/turnfold/events"
)

const recordedVersion = 2

// recorded is the stored form of the settings. Every value in it is resolved, and it is
// read without defaults, so that a new default never changes what the journal replays.
type recorded struct {
	Version  int       `json:"version"`
	Settings *Settings `json:"settings"`
}

// Recorded returns, as canonical JSON for [ParseRecorded], the settings that
// the fold depends on. It holds no secret and no address.
func (s *Settings) Recorded() []byte {
	r := Settings{
		Conversation: s.Conversation, Channels: s.Channels, Privacy: s.Privacy, Retention: s.Retention,
		Personas: s.Personas, DefaultPersona: s.DefaultPersona, Roles: s.Roles, Tools: map[string]Tool{},
		Auth:   Auth{DefaultRole: s.Auth.DefaultRole, DefaultLocale: s.Auth.DefaultLocale},
		Limits: Limits{TokensPerDay: s.Limits.TokensPerDay},
	}
	for name, tool := range s.Tools {
		r.Tools[name] = tool.recorded()
	}
	data, err := json.Marshal(recorded{recordedVersion, &r}, json.Deterministic(true))
	if err != nil {
		panic(fmt.Sprintf("settings that Parse would refuse: %v", err))
	}
	return data
}

// ParseRecorded reads what [Settings.Recorded] returned, in this release or an earlier one.
func ParseRecorded(data []byte) (*Settings, error) {
	var r recorded
	switch err := json.Unmarshal(data, &r); {
	case err != nil:
		return nil, fmt.Errorf("the recorded settings are damaged: %w", err)
	case r.Version > recordedVersion:
		return nil, fmt.Errorf("the recorded settings have format %d, which is from a later release", r.Version)
	case r.Settings == nil:
		return parseFormat1(data)
	}
	return r.Settings, nil
}

// parseFormat1 gives the keys that format 1 lacks fixed values, which do not follow the defaults.
func parseFormat1(data []byte) (*Settings, error) {
	old := struct {
		Settings
		Channels []string `json:"channels"`
	}{Settings: Settings{
		Namespace: events.DefaultNamespace,
		Conversation: Conversation{
			MaxStepsPerTurn: math.MaxInt32, Timezone: "UTC", HandoffTimeoutMinutes: 30, ApprovalTimeoutMinutes: 60,
			Window: Window{MediaTokens: 765},
		},
		Privacy: Privacy{ValueDays: 7},
	}}
	if err := json.Unmarshal(data, &old); err != nil {
		return nil, fmt.Errorf("the recorded settings are damaged: %w", err)
	}
	old.Retention.HistoryDays = min(90, old.Retention.MemoryDays)
	for _, name := range old.Channels {
		old.Settings.Channels = append(old.Settings.Channels, Channel{Name: name})
	}
	return &old.Settings, nil
}
