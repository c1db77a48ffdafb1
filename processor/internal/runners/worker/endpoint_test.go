package worker

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/turnfold/turnfold/events"
	"github.com/turnfold/turnfold/policies/settings"
)

// Nothing here is contacted: resolve only decides.
func TestAKeyGoesOnlyToItsOwnServer(t *testing.T) {
	t.Setenv("OPENAI_API_KEY", " openai\n")
	t.Setenv("ANTHROPIC_API_KEY", "anthropic")
	t.Setenv("ANTHROPIC_BASE_URL", "")
	t.Setenv("OWN", "own")
	for _, test := range []struct {
		baseURL string
		model   settings.Model
		want    string
	}{
		{"", settings.Model{}, "https://api.openai.com/v1/chat/completions openai"},
		{"", settings.Model{API: "responses", URL: "https://api.openai.com/v1/"}, "https://api.openai.com/v1/responses openai"},
		{"", settings.Model{API: "anthropic"}, "https://api.anthropic.com/v1/messages anthropic"},
		{"", settings.Model{URL: "http://api.openai.com/v1"}, "http://api.openai.com/v1/chat/completions "},
		{"", settings.Model{URL: "https://api.anthropic.com/v1"}, "https://api.anthropic.com/v1/chat/completions "},
		{"", settings.Model{URL: "http://a.invalid/v1/chat/completions?v=1"}, "http://a.invalid/v1/chat/completions?v=1 "},
		{"", settings.Model{URL: "http://a.invalid", API: "anthropic", APIKeyEnv: "OWN"}, "http://a.invalid/v1/messages own"},
		{"http://proxy.invalid/v1", settings.Model{}, "http://proxy.invalid/v1/chat/completions openai"},
		{"http://proxy.invalid/v1", settings.Model{URL: "https://api.openai.com/v1"}, "https://api.openai.com/v1/chat/completions "},
	} {
		t.Setenv("OPENAI_BASE_URL", test.baseURL)
		e, err := resolve(&test.model)
		if got := fmt.Sprint(e.url, " ", e.key); err != nil || got != test.want {
			t.Errorf("%+v: got %q, %v", test, got, err)
		}
	}
}

func TestBadModels(t *testing.T) {
	const url = "http://model.invalid"
	for _, m := range []settings.Model{{URL: "localhost:8080"}, {URL: url, Extra: []byte("[]")}, {URL: url, Extra: []byte(`{"stream":true}`)}} {
		if _, err := newModel(m); err == nil {
			t.Errorf("%+v is accepted", m)
		}
	}
}

func asker(t *testing.T, s settings.Model, api http.HandlerFunc) func(context.Context) error {
	server := httptest.NewServer(api)
	t.Cleanup(server.Close)
	s.URL = server.URL
	m, err := newModel(s)
	if err != nil {
		t.Fatal(err)
	}
	return func(ctx context.Context) error {
		_, err := m.ask(ctx, &events.Event{Request: []byte(`{"messages":[{"role":"user","content":"a"}]}`)}, "", nil)
		return err
	}
}

func TestRetryAfterHoldsBackEveryRequest(t *testing.T) {
	for _, header := range [][2]string{{"Retry-After", "60"}, {"Retry-After-Ms", "60000"}, {"Retry-After", time.Now().Add(time.Minute).UTC().Format(http.TimeFormat)}} {
		var requests atomic.Int32
		ask := asker(t, settings.Model{}, func(w http.ResponseWriter, _ *http.Request) {
			requests.Add(1)
			w.Header().Set(header[0], header[1])
			w.WriteHeader(http.StatusTooManyRequests)
		})
		if err := ask(t.Context()); err == nil || !strings.Contains(err.Error(), "429") {
			t.Errorf("got %v", err)
		}
		ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
		_ = ask(ctx)
		cancel()
		if requests.Load() != 1 {
			t.Errorf("%v: %d requests", header, requests.Load())
		}
	}
}

func TestAModelThatFallsSilentIsGivenUp(t *testing.T) {
	ask := asker(t, settings.Model{TimeoutSeconds: 0.3}, func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		_, _ = io.WriteString(w, "data: {}\n\n")
		_ = http.NewResponseController(w).Flush()
		<-r.Context().Done()
	})
	if err := ask(t.Context()); err == nil || !strings.Contains(err.Error(), "silent for 300ms") {
		t.Errorf("got %v", err)
	}
}

func TestFieldsThatAServerRefusesAreLeftOutFromThenOn(t *testing.T) {
	var requests atomic.Int32
	ask := asker(t, settings.Model{API: "responses"}, func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		body, _ := io.ReadAll(r.Body)
		for param, field := range map[string]string{"stream": `"stream":true`, "include": `"include"`} {
			if strings.Contains(string(body), field) {
				http.Error(w, `{"error":{"param":"`+param+`"}}`, http.StatusBadRequest)
				return
			}
		}
		_, _ = io.WriteString(w, `{"status":"completed","output":[{"type":"message","content":[{"text":"a"}]}]}`)
	})
	if err := errors.Join(ask(t.Context()), ask(t.Context())); err != nil || requests.Load() != 4 {
		t.Errorf("%v after %d requests", err, requests.Load())
	}
}
