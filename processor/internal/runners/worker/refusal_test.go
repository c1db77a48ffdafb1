package worker_test

import (
	"cmp"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/turnfold/turnfold/policies/settings"
	"github.com/turnfold/turnfold/processor/internal/runners/worker"
)

func TestWhatTheUserHearsWhenTheModelFails(t *testing.T) {
	site := startSite(t, "")

	// The API gives a scenario's response as often as it says, and then a good one.
	type scenario struct {
		status      int
		body        string
		retryAfter  string
		shouldRetry string
		times       int32
		heard       string
		requests    int32
	}
	var current atomic.Pointer[scenario]
	var requests atomic.Int32
	api := serveAPI(t, func(w http.ResponseWriter, _ *http.Request) {
		body := hello
		if s := current.Load(); requests.Add(1) <= cmp.Or(s.times, 99) {
			w.Header().Set("Retry-After", s.retryAfter)
			w.Header().Set("X-Should-Retry", s.shouldRetry)
			w.Header().Set("Location", "/elsewhere")
			w.WriteHeader(s.status)
			body = s.body
		}
		_, _ = io.WriteString(w, body)
	})
	site.work(worker.Options{Model: settings.Model{URL: api, TimeoutSeconds: 30}})

	for _, s := range []scenario{
		{status: 200, body: hello, heard: "Halo", requests: 1},
		{status: 429, retryAfter: "0.05", times: 2, heard: "Halo", requests: 3},
		{status: 200, body: `{"error":{"message":"SECRET"}}`, times: 1, heard: "Halo", requests: 2},
		{status: 529, body: "<html>SECRET", heard: "gave up after 3", requests: 3},
		{status: 429, body: `{"error":{"type":"insufficient_quota","code":"credit_balance_exhausted"}}`, heard: "credit_balance_exhausted", requests: 1},
		{status: 429, retryAfter: "86400", heard: "429", requests: 1},
		{status: 401, body: `{"error":{"message":"bad key SECRET","code":401}}`, heard: "API key", requests: 1},
		{status: 500, shouldRetry: "false", heard: "500", requests: 1},
		{status: 424, shouldRetry: "true", times: 1, heard: "Halo", requests: 2},
		{status: 400, body: `{"error":{"code":"unsupported_value","param":"temperature"}}`, heard: "--extra", requests: 1},
		{status: 422, body: `{"detail":[{"loc":["body","stream_options"]}]}`, times: 1, heard: "Halo", requests: 2},
		{status: 200, body: "data: {\"choices\":[{\"delta\":{\"content\":\"SECRET\"}}]}\n\n", times: 1, heard: "Halo", requests: 2},
		{status: 307, heard: "307", requests: 1},
		{status: 200, body: `{"choices":[{"message":{"content":""},"finish_reason":"length"}]}`, heard: "length", requests: 1},
	} {
		current.Store(&s)
		requests.Store(0)
		heard := site.hear("", "Apa kabar?")
		if !strings.Contains(heard, s.heard) || strings.Contains(heard, "SECRET") || requests.Load() != s.requests {
			t.Errorf("%+v: heard %q after %d requests", s, heard, requests.Load())
		}
	}
}
