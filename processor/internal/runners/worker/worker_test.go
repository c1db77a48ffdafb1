package worker_test

import (
	"fmt"
	"io"
	"net/http"
	"sync/atomic"
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/turnfold/turnfold/events/client"
)

// describeRequest answers, in the format that the path asks for, with what it was sent.
func describeRequest(w http.ResponseWriter, r *http.Request) {
	var request struct {
		Model string `json:"model"`
		Seed  int    `json:"seed"`
	}
	must(0, json.UnmarshalRead(r.Body, &request))
	text := fmt.Sprintf("%s %s %d key=%s%s", r.URL.Path, request.Model, request.Seed, r.Header.Get("Authorization"), r.Header.Get("X-Api-Key"))
	_, _ = fmt.Fprintf(w, map[string]string{
		"/v1/chat/completions": `{"choices":[{"message":{"content":%q},"finish_reason":"stop"}]}`,
		"/v1/responses":        `{"status":"completed","output":[{"type":"message","content":[{"type":"output_text","text":%q}]}]}`,
		"/v1/messages":         `{"content":[{"type":"text","text":%q}],"stop_reason":"end_turn"}`,
	}[r.URL.Path], text)
}

func TestPersonasChooseAmongTheModelsOfEachReload(t *testing.T) {
	t.Setenv("OPENAI_API_KEY", "vendor")
	t.Setenv("ANTHROPIC_API_KEY", "vendor")
	t.Setenv("OWN", "mine")
	api := serveAPI(t, describeRequest)
	const personas = `
personas: {plain: {}, deep: {model: thinker}, wide: {model: writer}, odd: {model: unlisted}}
roles: {user: {persona: plain, requestTypes: {deep: deep, wide: wide, odd: odd}}}
`
	site := startSite(t, personas)
	reload := func(first string) {
		site.write(personas + fmt.Sprintf(`models:
  first: {url: %[1]s/v1, model: %[2]s, extra: {seed: 7}}
  thinker: {api: anthropic, url: %[1]s, model: b, apiKeyEnv: OWN}
  writer: {api: responses, url: %[1]s/v1/responses, model: c}`, api, first))
		must(site.Reload(site.ctx))
	}
	expect := func(requestType, want string) {
		t.Helper()
		if got := site.hear(requestType, "Apa kabar?"); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
	reload("a")
	expect("", "/v1/chat/completions a 7 key=")
	expect("deep", "/v1/messages b 0 key=mine")
	expect("wide", "/v1/responses c 0 key=")
	expect("odd", "/v1/chat/completions a 7 key=")
	reload("newer")
	expect("", "/v1/chat/completions newer 7 key=")
}

func TestAFallbackAnswersForAModelThatFails(t *testing.T) {
	var requests atomic.Int32
	failing := serveAPI(t, func(w http.ResponseWriter, _ *http.Request) {
		if requests.Add(1) == 1 {
			_, _ = io.WriteString(w, "data: {\"choices\":[{\"delta\":{\"content\":\"half\"}}]}\n\n")
			return
		}
		w.Header().Set("Retry-After", "200")
		w.WriteHeader(http.StatusTooManyRequests)
	})
	spare := serveAPI(t, func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, `{"model":"spare-1","content":[{"type":"text","text":"whole"}],"stop_reason":"max_tokens","usage":{"input_tokens":5,"output_tokens":2}}`)
	})
	site := startSite(t, fmt.Sprintf("models: {main: {url: %q, fallback: spare}, spare: {api: anthropic, url: %q, fallback: main}}", failing, spare))
	for range 3 {
		reply := must(site.channel.Ask(site.ctx, "ayu", client.UserTurn("", "Apa kabar?")))
		if reply.Content != "whole" {
			t.Errorf("got %+v", reply)
		}
	}
	if requests.Load() != 2 {
		t.Errorf("the failing model got %d requests, though it asked for a pause at the second", requests.Load())
	}
}
