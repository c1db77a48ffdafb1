package settings_test

import (
	"strings"
	"testing"

	"github.com/turnfold/turnfold/policies/settings"
)

func TestMistakesInModels(t *testing.T) {
	for entry, want := range map[string]string{
		`{}`:                                 "needs the url",
		`{url: "localhost:8080"}`:            "http or https",
		`{model: m, api: gemini}`:            "anthropic",
		`{model: m, apiKeyEnv: sk-SECRET}`:   "not the key itself",
		`{model: m, fallback: spar}`:         `the nearest is "spare"`,
		`{model: m, fallback: main}`:         "itself",
		`{model: m, extra: [1]}`:             "must be an object",
		`{model: m, extra: {messages: []}}`:  "hold the conversation",
		`{model: m, extra: {stream: "yes"}}`: "only to false",
		`{model: m, concurrency: 0}`:         "concurrency",
	} {
		_, err := settings.Parse("f.yaml", []byte("models:\n  spare: {model: s}\n  main: "+entry))
		if err == nil || !strings.Contains(err.Error(), "f.yaml:3") || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "SECRET") {
			t.Errorf("%s: %v", entry, err)
		}
	}
}
