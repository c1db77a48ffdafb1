package settings_test

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/turnfold/turnfold/policies/settings"
)

const shop = `# A web shop
conversation:
  idleTimeoutMinutes: 0.05
  history: {maxTurns: 20}
  topicSwitch: {detection: off}
personas:
  support: &support
    systemPrompt: |
      Bantu pelanggan.
      Be brief.
    temperature: 0
    allowedTools: [read_ticket]
  admin:
    <<: *support
    allowedTools: [read_ticket, refund_order]
roles:
  lead: {persona: support, requestTypes: {refund: admin}, dataScope: all}
  customer: {persona: support}
tools:
  read_ticket:
    parameters: {type: object, properties: {id: {type: string, maxLength: 12}, all: {type: boolean}}}
    userArgument: user_id
`

func parse(t *testing.T, text string) *settings.Settings {
	t.Helper()
	s, err := settings.Parse("turnfold.yaml", []byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func TestAFileIsReadOverTheDefaults(t *testing.T) {
	s := parse(t, shop)
	c, admin := s.Conversation, s.Personas["admin"]
	got := []any{c.IdleTimeout(), c.History.Step, c.TopicSwitch.Detection, c.Window.MaxTokens, admin.SystemPrompt, *admin.Temperature, admin.AllowedTools, s.Roles[0].Name, string(s.Tools["read_ticket"].Parameters)}
	want := []any{3 * time.Second, 10, "off", 8000, "Bantu pelanggan.\nBe brief.\n", 0.0, []string{"read_ticket", "refund_order"}, "lead",
		`{"type":"object","properties":{"id":{"type":"string","maxLength":12},"all":{"type":"boolean"}}}`}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestEmptyFilesGiveTheDefaults(t *testing.T) {
	for _, text := range []string{"", "\n# nothing\n", "{}", "null", `{"privacy": null}`, "---\n", "conversation:\nauth: {issuers: []}\n"} {
		if got := parse(t, text).Recorded(); !bytes.Equal(got, settings.Default().Recorded()) {
			t.Errorf("%q gives %s", text, got)
		}
	}
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	want := parse(t, shop)
	for name, text := range map[string]string{
		"CRLF":        strings.ReplaceAll(shop, "\n", "\r\n"),
		"BOM":         "\uFEFF" + shop,
		"markers":     "---\n" + shop + "...\n",
		"letter case": strings.NewReplacer("detection: off", "detection: OFF", "dataScope: all", "dataScope: All").Replace(shop),
		"YAML 1.1":    strings.Replace(shop, "detection: off", "detection: false", 1),
	} {
		if diff := cmp.Diff(want, parse(t, text)); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
	for _, start := range []string{"", "\uFEFF"} {
		if got := parse(t, start+"{\n\t\"personas\": {\"a\": {\"description\": \"\\ud83d\\ude00 a\\/b\"}}}").Personas["a"].Description; got != "😀 a/b" {
			t.Errorf("JSON escapes give %q", got)
		}
	}
}

func TestRecordedHoldsOnlyWhatTheFoldUses(t *testing.T) {
	s := parse(t, "namespace: shop\nauth: {issuers: [{issuer: 'https://id.example.com', audience: a}]}\nprocessor: {partitions: 2}\nembedding: {provider: openai, model: m}")
	if !bytes.Equal(s.Recorded(), settings.Default().Recorded()) {
		t.Errorf("got %s", s.Recorded())
	}
}

func TestMistakesAreNamed(t *testing.T) {
	const issuers = "auth:\n  issuers:\n  - {issuer: 'https://a.example', audience: x"
	for text, want := range map[string]string{
		"conversation:\n  maxTurnPerSession: 5":        `:2: conversation: unknown key "maxTurnPerSession"; the nearest valid key is "maxTurnsPerSession"`,
		"{\n\"conversation\": {\n\"idleTimeout\": 5}}": `:3: conversation: unknown key "idleTimeout"; the nearest valid key is "idleTimeoutMinutes"`,
		"maxTokens: 5": "did you mean conversation.window.maxTokens?",
		"conversation: {idleTimeoutMinutes: 15m}":                                 "no unit",
		"conversation: {idleTimeoutMinutes: 0}":                                   "must be above 0",
		"conversation: {idleTimeoutMinutes: .inf}":                                "expected a number",
		"conversation: {window: {maxTokens: 8.000}}":                              "whole number",
		"conversation: {history: {maxTurns: 4, step: 5}}":                         "at most maxTurns",
		"conversation:\n  retrieval:\n    minScore: 70":                           ":3: conversation.retrieval.minScore: must be from 0 to 1",
		"conversation: {retrieval: {enabled: ya}}":                                "true or false",
		"privacy: {redaction: none}":                                              "one of placeholder, mask, off",
		"privacy: {patterns: [{name: a, regex: '('}]}":                            "not a valid RE2",
		"privacy: {patterns: [{name: a, regex: 'x*'}]}":                           "matches empty text",
		"privacy:\n patterns:\n - {name: a, regex: x}\n - {name: id_2, regex: x}": `:4: privacy.patterns[1]: pattern name "id_2"`,
		"// saved\n{\n \"auth\": {}\n}":                                           "not //",
		"auth:\n defaultRole:\u00A0 a\n # note\n defaultLocale: b":                "non-breaking",
		"privacy: {}\nprivacy: {}":                                                "already set on line 1",
		"privacy: {}\n---\nauth: {}":                                              "second YAML document",
		"auth:\n\tdefaultRole: a":                                                 "spaces, not tabs",
		"```yaml\nauth: {}\n```":                                                  "Markdown fence",
		"channels: [web":                                                          "not valid YAML",
		"channels: [_ops]":                                                        "cannot start with _",
		"- a":                                                                     "found a list",
		"namespace: a.b":                                                          "namespace: must",
		"personas: {a: {allowedTools: 'x, y'}}":                                   "not one name",
		"personas: {support: }\nroles:\n a: {persona: suport}":                    `:3: roles.a.persona: no persona is named "suport"; the nearest is "support"`,
		"tools: {a: {parameters: {required: id}}}":                                "tools.a.parameters: not a valid JSON Schema",
		"tools: {a: {parameters: {$ref: 'other.json'}}}":                          "not a usable JSON Schema",
		"tools: {a: {parameters: &a {not: *a}}}":                                  "nests deeper",
		"embedding: {url: 'https://a.example'}":                                   "no effect",
		"auth: {issuers: [{issuer: 'https://a.example'}]}":                        "audience: is required",
		issuers + ", algorithms: [none]}":                                         "expected one of RS256",
		issuers + ", algorithms: [RS256, HS256]}":                                 "need secretEnv",
		issuers + ", jwksUrl: 'http://a.example/keys'}":                           "allowHttp",
		issuers + "}\n  - {issuer: 'https://b.example', audience: x}":             ":4: auth.issuers[1].userPrefix: equal sub values",
	} {
		if _, err := settings.Parse("f.yaml", []byte(text)); err == nil || !strings.HasPrefix(err.Error(), "f.yaml:") || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}

func TestIssuersShareUsersBySayingSo(t *testing.T) {
	s := parse(t, `auth:
  issuers:
  - {issuer: 'https://a.example', audience: x, userPrefix: '', grantsScopes: true}
  - {issuer: 'http://127.0.0.1:1', audience: [x, y], userPrefix: '', grantsScopes: ['turnfold:worker']}`)
	if a, b := s.Auth.Issuers[0], s.Auth.Issuers[1]; len(a.GrantsScopes) != 5 || !cmp.Equal(b.GrantsScopes, settings.Scopes{"worker"}) {
		t.Errorf("scopes are %v and %v", a.GrantsScopes, b.GrantsScopes)
	}
}

func TestAModelsPathIsRelativeToTheFile(t *testing.T) {
	file := filepath.Join(t.TempDir(), "turnfold.yaml")
	if err := os.WriteFile(file, []byte("embedding: {provider: model2vec, path: model}"), 0o600); err != nil {
		t.Fatal(err)
	}
	if s, err := settings.Load(file); err != nil || s.Embedding.Path != filepath.Join(filepath.Dir(file), "model") {
		t.Errorf("got %+v, %v", s, err)
	}
}

func FuzzRecordedReadsBack(f *testing.F) {
	f.Add([]byte(shop))
	f.Add([]byte("channels: {web: {}, wa: {debounceSeconds: 0.5}}\npersonas: {a: {userContext: []}}"))
	f.Fuzz(func(t *testing.T, data []byte) {
		if s, err := settings.Parse("f", data); err == nil {
			read, err := settings.ParseRecorded(s.Recorded())
			if err != nil {
				t.Fatal(err)
			}
			if again := read.Recorded(); !bytes.Equal(again, s.Recorded()) {
				t.Errorf("%s became %s", s.Recorded(), again)
			}
		}
	})
}

func TestAMisspeltToolIsWarnedOf(t *testing.T) {
	got := parse(t, strings.Replace(shop, "  read_ticket:", "  read_tiket:", 1)).Warnings()
	if len(got) != 1 || !strings.Contains(got[0], `the nearest allowed tool is "read_ticket"`) || parse(t, shop).Warnings() != nil {
		t.Errorf("got %q", got)
	}
}
