package provider_test

import (
	"bytes"
	"flag"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/turnfold/turnfold/events"
	"github.com/turnfold/turnfold/events/client"
	"github.com/turnfold/turnfold/events/client/provider"
)

var serverURL = flag.String("server", "", "base URL of a running llama-server, such as http://127.0.0.1:8080/v1")

// writes counts the pieces of a streamed text.
type writes int

func (w *writes) Write(p []byte) (int, error) { *w++; return len(p), nil }

func TestAToolLoopWithARealServer(t *testing.T) {
	if *serverURL == "" {
		t.Skip("needs -server")
	}
	const (
		// A small model needs examples before it calls a tool.
		example = `{"role":"user","content":"Where is order ORD-N?"},{"role":"assistant","content":null,"tool_calls":` +
			`[{"id":"cN","type":"function","function":{"name":"find_order","arguments":"{\"id\":\"ORD-N\"}"}}]},` +
			`{"role":"tool","tool_call_id":"cN","content":"It ships today."},{"role":"assistant","content":"Your order ships today."},`
		closing = `],"tools":[{"type":"function","function":{"name":"find_order","description":"Look up an order",` +
			`"parameters":{"type":"object","properties":{"id":{"type":"string"}},"required":["id"]}}}]}`
	)
	opening := `{"temperature":0,"messages":[{"role":"system","content":"You look up orders."},` +
		strings.ReplaceAll(example, "N", "12") + strings.ReplaceAll(example, "N", "345") + `{"role":"user","content":"Where is order ORD-7731?"}`
	for _, format := range formats {
		t.Run(string(format), func(t *testing.T) {
			var pieces writes
			ask := func(messages string) client.Answer {
				options := provider.Options{Model: "local", Stream: true, Extra: map[string]jsontext.Value{"max_tokens": []byte("60"), "max_output_tokens": []byte("60")}}
				body := must(format.Request(&events.Event{Type: events.Window, Request: jsontext.Value(opening + messages + closing)}, options))
				response, err := http.Post(*serverURL+format.Path(), "application/json", bytes.NewReader(body))
				if err != nil {
					t.Fatal(err)
				}
				defer func() { _ = response.Body.Close() }()
				var raw bytes.Buffer
				answer, err := format.ReadAnswer(io.TeeReader(response.Body, &raw), &pieces)
				if err != nil || answer.Usage.PromptTokens == 0 || answer.Usage.CompletionTokens == 0 {
					t.Fatalf("%s, %v, %+v:\n%s", response.Status, err, answer, &raw)
				}
				t.Logf("%+v", answer)
				return answer
			}
			first := ask("")
			if len(first.ToolCalls) == 0 || first.ToolCalls[0].Function.Name != "find_order" || !jsontext.Value(first.ToolCalls[0].Function.Arguments).IsValid() {
				t.Fatal("no call")
			}
			call := first.ToolCalls[0]
			call.Type, pieces = "function", 0
			ask(fmt.Sprintf(`,{"role":"assistant","content":null,"tool_calls":[%s]},{"role":"tool","tool_call_id":%q,"content":"It ships on Friday."}`, must(json.Marshal(call)), call.ID))
			if pieces < 2 {
				t.Errorf("the text came in %d pieces", pieces)
			}
		})
	}
}
