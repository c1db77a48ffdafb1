package worker_test

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/turnfold/turnfold/processor/internal/runners/worker"
)

const hello = `{"choices":[{"message":{"role":"assistant","content":"Halo"},"finish_reason":"stop"}]}`

func newModel(t *testing.T, endpoint worker.Endpoint, api http.HandlerFunc) *worker.Model {
	server := httptest.NewServer(api)
	t.Cleanup(server.Close)
	endpoint.URL = server.URL + endpoint.URL
	model, err := worker.NewModel(endpoint)
	if err != nil {
		t.Fatal(err)
	}
	return model
}

func TestRequest(t *testing.T) {
	for _, test := range []struct {
		endpoint      worker.Endpoint
		request, want string
	}{
		{
			worker.Endpoint{URL: "/v1/", Model: "small", APIKey: "key"}, `{"messages":[{"role":"user","content":"a"}]}`,
			`/v1/chat/completions Bearer key {"messages":[{"role":"user","content":"a"}],"model":"small"}`,
		},
		{
			worker.Endpoint{URL: "/v1/chat/completions?api-version=1", Model: "small", Extra: `{"temperature":null,"seed":1}`},
			`{"model":"own","messages":[],"temperature":0.4}`,
			`/v1/chat/completions?api-version=1  {"messages":[],"model":"own","seed":1}`,
		},
		{
			worker.Endpoint{}, `{"messages":[{"role":"assistant","tool_calls":[{"id":"1"},{"id":"2"}],"tool_calls_extra_content":[{"signed":1},null]}]}`,
			`/chat/completions  {"messages":[{"tool_calls":[{"extra_content":{"signed":1},"id":"1"},{"id":"2"}],"role":"assistant"}]}`,
		},
	} {
		sent := make(chan string, 1)
		model := newModel(t, test.endpoint, func(w http.ResponseWriter, r *http.Request) {
			body, _ := io.ReadAll(r.Body)
			sent <- fmt.Sprint(r.URL, " ", r.Header.Get("Authorization"), " ", string(body))
			_, _ = io.WriteString(w, hello)
		})
		if _, err := model.Complete(t.Context(), jsontext.Value(test.request)); err != nil {
			t.Fatal(err)
		}
		if got := <-sent; got != test.want {
			t.Errorf("\n got %s\nwant %s", got, test.want)
		}
	}
}

func TestAnswer(t *testing.T) {
	for message, want := range map[string]string{
		`"content":"a","reasoning_content":"hmm","tool_calls":null`:                                                       `a [] `,
		`"content":null,"refusal":"no"`:                                                                                   `no [] `,
		`"content":[{"type":"thinking"},{"type":"text","text":"a"}]`:                                                      `a [] `,
		`"content":"a","thinking_blocks":[{"signature":"s"}]`:                                                             `a [] {"thinking_blocks":[{"signature":"s"}]}`,
		`"tool_calls":[{"id":"c","function":{"name":"f","arguments":{}}}]`:                                                ` [{c  {f {}}}] `,
		`"reasoning_content":"hmm","tool_calls":[{"function":{"name":"f","arguments":"{"},"extra_content":{"signed":1}}]`: ` [{  {f {}}] {"reasoning_content":"hmm","tool_calls_extra_content":[{"signed":1}]}`,
	} {
		model := newModel(t, worker.Endpoint{}, func(w http.ResponseWriter, _ *http.Request) {
			_, _ = io.WriteString(w, `{"choices":[{"message":{`+message+`}}]}`)
		})
		answer, err := model.Complete(t.Context(), jsontext.Value("{}"))
		if got := fmt.Sprintf("%s %v %s", answer.Text, answer.ToolCalls, string(answer.ProviderData)); err != nil || got != want {
			t.Errorf("%s:\n got %s, %v\nwant %s", message, got, err, want)
		}
	}
}

func TestRetryAfterHoldsBackEveryRequest(t *testing.T) {
	for _, header := range [][2]string{{"Retry-After", "60"}, {"Retry-After-Ms", "60000"}, {"Retry-After", time.Now().Add(time.Minute).UTC().Format(http.TimeFormat)}} {
		var requests atomic.Int32
		model := newModel(t, worker.Endpoint{}, func(w http.ResponseWriter, _ *http.Request) {
			requests.Add(1)
			w.Header().Set(header[0], header[1])
			w.WriteHeader(http.StatusTooManyRequests)
		})
		if _, err := model.Complete(t.Context(), jsontext.Value("{}")); err == nil || !strings.Contains(err.Error(), "429") {
			t.Errorf("got %v", err)
		}
		ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
		_, _ = model.Complete(ctx, jsontext.Value("{}"))
		if cancel(); requests.Load() != 1 {
			t.Errorf("%v: %d requests", header, requests.Load())
		}
	}
}

func TestBadEndpoints(t *testing.T) {
	const url = "http://model.invalid"
	for _, endpoint := range []worker.Endpoint{{URL: "localhost:8080"}, {URL: url, Extra: "[]"}, {URL: url, Extra: `{"stream":true}`}} {
		if _, err := worker.NewModel(endpoint); err == nil {
			t.Errorf("%+v is accepted", endpoint)
		}
	}
}
