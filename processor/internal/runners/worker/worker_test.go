package worker_test

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/rs/zerolog"

	"github.com/turnfold/turnfold/events/client"
	"github.com/turnfold/turnfold/policies/identity"
	"github.com/turnfold/turnfold/processor"
	"github.com/turnfold/turnfold/processor/internal/access/issuers"
	"github.com/turnfold/turnfold/processor/internal/runners/worker"
	"github.com/turnfold/turnfold/processor/internal/storage/keyfile"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func TestWhatTheUserHearsWhenTheModelFails(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	dir := t.TempDir()
	service := must(processor.Start(ctx, processor.Options{Dir: dir, Listen: "127.0.0.1:0", Log: zerolog.Nop()}))
	t.Cleanup(func() { _ = service.Close() })
	connect := func(grant issuers.Grant) *client.Client {
		c := must(client.Connect(service.URL(), client.Options{Token: must(issuers.Mint(must(keyfile.Signing(dir)), grant, time.Hour))}))
		t.Cleanup(c.Close)
		return c
	}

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
	model := newModel(t, worker.Endpoint{}, func(w http.ResponseWriter, _ *http.Request) {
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
	var working sync.WaitGroup
	defer working.Wait()
	defer cancel()
	sdk, user := connect(issuers.Grant{Services: []identity.Kind{identity.Worker}}), connect(issuers.Grant{User: "ayu"})
	working.Go(func() {
		if err := worker.Run(ctx, sdk, model, client.ConsumeOptions{MaxAttempts: 3, Backoff: time.Millisecond}, zerolog.Nop()); err != nil {
			t.Error(err)
		}
	})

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
		{status: 307, heard: "307", requests: 1},
		{status: 200, body: `{"choices":[{"message":{"content":""},"finish_reason":"length"}]}`, heard: "length", requests: 1},
	} {
		current.Store(&s)
		requests.Store(0)
		reply, err := user.Ask(ctx, "ayu", client.UserTurn("", "Apa kabar?"))
		heard := fmt.Sprint(err)
		if err == nil {
			heard = reply.Content
		}
		if !strings.Contains(heard, s.heard) || strings.Contains(heard, "SECRET") || requests.Load() != s.requests {
			t.Errorf("%+v: heard %q after %d requests", s, heard, requests.Load())
		}
	}
}
