package settings_test

import (
	"strings"
	"testing"

	"github.com/turnfold/turnfold/policies/settings"
)

func TestMistakesInToolsAndServersAreNamed(t *testing.T) {
	for config, want := range map[string]string{
		`mcpServers: {a: {}}`:                                        "mcpServers.a: needs either url, or command",
		`mcpServers: {a: {url: "localhost:9000"}}`:                   "mcpServers.a.url: expected an http",
		`mcpServers: {a: {url: "http://a", passEnv: [KEY]}}`:         "have no effect without command",
		`mcpServers: {a: {command: [x], passEnv: [TURNFOLD_TOKEN]}}`: "never passed to a child",
		`mcpServers: {a: {url: "http://a", apiKeyEnv: "sk-123"}}`:    "and not its value",
		`tools: {a: {url: "http://a", server: b}}`:                   "remove one of the two",
		`tools: {a: {secretEnv: KEY}}`:                               "has no effect without url",
		`tools: {a: {builtinRunner: true}}`:                          "unknown key",
	} {
		if _, err := settings.Parse("t.yaml", []byte(config)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gave %v, want %q", config, err, want)
		}
	}
}

func TestWhereAToolRunsIsNotRecorded(t *testing.T) {
	plain := parse(t, `tools: {a: {description: d}}`)
	placed := parse(t, "tools: {a: {description: d, url: 'http://a', secretEnv: KEY, idempotent: true, timeoutSeconds: 3}}\nmcpServers: {b: {command: [x], env: {KEY: v}}}")
	if string(plain.Recorded()) != string(placed.Recorded()) {
		t.Errorf("recorded %s", placed.Recorded())
	}
}
