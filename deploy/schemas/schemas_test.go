// Package schemas_test generates the JSON Schemas in this folder from the Go
// types. After a change to those, run: go test ./deploy/schemas -update
package schemas_test

import (
	"bytes"
	"flag"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/santhosh-tekuri/jsonschema/v6"
	"go.yaml.in/yaml/v4"

	"github.com/turnfold/turnfold/events"
	"github.com/turnfold/turnfold/policies/settings"
)

var update = flag.Bool("update", false, "rewrite the schemas")

// requires says which fields must be present when field has a value.
func requires(field, value string, fields ...string) schema {
	return schema{
		"if":   schema{"properties": schema{field: schema{"const": value}}, "required": []string{field}},
		"then": schema{"required": fields},
	}
}

func commandSchema(g *generator) schema {
	s := g.of(reflect.ValueOf(events.Command{SessionID: events.DefaultSession, Mode: events.ModeHard}), "")
	s["required"] = []string{"type", "id"}
	for name, rules := range map[string]schema{
		"id":         {"minLength": 1, "maxLength": events.MaxIDBytes},
		"sessionId":  {"maxLength": events.MaxIDBytes},
		"role":       {"enum": []events.Role{events.RoleUser, events.RoleAssistant, events.RoleTool}},
		"tool_calls": {"type": []string{"array", "null"}, "maxItems": events.MaxToolCalls},
		"refusal":    {"type": []string{"string", "null"}},
		"to":         {"enum": []events.State{events.StateHuman, events.StateBot}},
		"limit":      {"minimum": 0, "maximum": events.MaxRecallLimit},
		"minScore":   {"minimum": 0, "maximum": 1},
	} {
		maps.Copy(s["properties"].(schema)[name].(schema), rules)
	}
	task := requires("type", "task")
	task["then"] = schema{"anyOf": []schema{{"required": []string{"instructions"}}, {"required": []string{"plan"}}}}
	forget := requires("type", "forget")
	forget["then"] = schema{"oneOf": []schema{
		{"required": []string{"turnId"}}, {"required": []string{"memoryId"}}, {"required": []string{"profileKey"}}, {"required": []string{"all", "sessionId"}},
	}}
	s["allOf"] = []schema{
		requires("type", "turn", "role"), requires("role", "user", "content"), requires("role", "tool", "tool_call_id"),
		task, requires("type", "recall", "query"), requires("type", "summary", "replyTo"), requires("type", "fail", "replyTo"),
		requires("type", "handoff", "to"), requires("type", "approve", "callId", "approved"), requires("type", "import", "messages"), forget,
	}
	return s
}

// eventSchema requires of each type the fields that the encoder always writes.
func eventSchema(t *testing.T, g *generator) schema {
	s := g.of(reflect.ValueOf(events.Event{}), "")
	s["required"] = []string{"type"}
	var rules []schema
	for _, kind := range g.constants["Type"] {
		blank := events.Event{Type: events.Type(kind), Request: jsontext.Value("{}"), Arguments: jsontext.Value("{}")}
		var fields map[string]any
		if err := json.Unmarshal(blank.AppendJSON(nil), &fields); err != nil {
			t.Fatal(err)
		}
		rules = append(rules, requires("type", kind, slices.Sorted(maps.Keys(fields))...))
	}
	s["allOf"] = rules
	return s
}

func TestSchemasAreCurrent(t *testing.T) {
	protocol, config := newGenerator(t, "../../events"), newGenerator(t, "../../policies/settings")
	config.config = true
	for name, s := range map[string]schema{
		"command": commandSchema(protocol),
		"chunk":   protocol.of(reflect.ValueOf(events.Chunk{}), ""),
		"event":   eventSchema(t, protocol),
		"config":  config.of(reflect.ValueOf(*settings.Default()), ""),
	} {
		s["$schema"], s["title"] = "http://json-schema.org/draft-07/schema#", "Turnfold "+name
		want, err := json.Marshal(s, json.Deterministic(true), jsontext.WithIndent("  "))
		if err != nil {
			t.Fatal(err)
		}
		want = append(want, '\n')
		path := name + ".schema.json"
		if *update {
			if err := os.WriteFile(path, want, 0o644); err != nil {
				t.Fatal(err)
			}
		}
		if got, _ := os.ReadFile(path); !bytes.Equal(bytes.ReplaceAll(got, []byte("\r"), nil), want) {
			t.Errorf("%s is out of date; run: go test ./deploy/schemas -update", path)
		}
	}
}

// validate checks YAML, and so JSON too.
func validate(t *testing.T, name, document string) error {
	t.Helper()
	compiled, err := jsonschema.NewCompiler().Compile(name + ".schema.json")
	if err != nil {
		t.Fatal(err)
	}
	var value any
	if err := yaml.Unmarshal([]byte(document), &value); err != nil {
		t.Fatal(err)
	}
	return compiled.Validate(value)
}

func TestCommandSchemaAgreesWithTheDecoder(t *testing.T) {
	for _, fields := range []string{
		`"type":"turn","role":"user","content":[{"type":"image_url","image_url":{"url":"https://a.example/u"}}],"profile":{"terse":true}`,
		`"type":"turn","role":"assistant","content":null,"refusal":null,"tool_calls":[{"id":"c","function":{"name":"f","arguments":"{}"}}]`,
		`"type":"turn","role":"tool","tool_call_id":"c"`, `"type":"task","plan":"p"`, `"type":"erase"`, `"type":"recall","query":"q"`,
		`"type":"turn","role":"system","content":"a"`, `"type":"turn","role":"user"`, `"type":"turn","role":"tool"`, `"type":"task"`,
		`"type":"reset","mode":"medium"`, `"type":"recall","query":"q","limit":101`, `"type":"fail"`, `"type":"dance"`,
		`"type":"cancel"`, `"type":"handoff","to":"bot"`, `"type":"handoff","to":"waiting"`, `"type":"approve","callId":"c"`, `"type":"approve","callId":"c","approved":false`,
		`"type":"forget"`, `"type":"forget","turnId":"t"`, `"type":"forget","turnId":"t","memoryId":"m"`, `"type":"forget","sessionId":"s","all":true`,
	} {
		body := `{"id":"1",` + fields + "}"
		_, rejection := events.DecodeCommand([]byte(body))
		if err := validate(t, "command", body); (err == nil) != (rejection == nil) {
			t.Errorf("%s: the schema says %v and the decoder says %v", body, err, rejection)
		}
	}
}

func TestEveryTypeHasItsRow(t *testing.T) {
	constants := newGenerator(t, "../../events").constants
	for _, name := range constants["Type"] {
		if events.Type(name).Spec() == nil {
			t.Errorf("events.Events lacks %s", name)
		}
	}
	for _, name := range constants["CommandType"] {
		if (&events.Command{Type: events.CommandType(name), Role: events.RoleUser}).Spec() == nil {
			t.Errorf("events.Commands lacks %s", name)
		}
	}
}

func TestEventSchema(t *testing.T) {
	reply := string((&events.Event{Type: events.Reply, Content: "a"}).AppendJSON(nil))
	if err := validate(t, "event", reply); err != nil {
		t.Error(err)
	}
	if validate(t, "event", strings.Replace(reply, `"reply"`, `"window"`, 1)) == nil {
		t.Error("a window without a request is valid")
	}
}

func TestExampleConfigsAreValid(t *testing.T) {
	paths, _ := filepath.Glob("../configs/*.yaml")
	if len(paths) == 0 {
		t.Fatal("no example configs")
	}
	for _, path := range paths {
		text, _ := os.ReadFile(path)
		if _, err := settings.Parse(path, text); err != nil {
			t.Error(err)
		}
		if err := validate(t, "config", string(text)); err != nil {
			t.Errorf("%s: %v", path, err)
		}
	}
	if validate(t, "config", "conversation: {idleTimeout: 5}") == nil {
		t.Error("an unknown key is valid")
	}
}
