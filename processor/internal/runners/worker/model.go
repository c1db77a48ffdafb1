package worker

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/turnfold/turnfold/events"
	"github.com/turnfold/turnfold/events/client"
	"github.com/turnfold/turnfold/events/client/provider"
	"github.com/turnfold/turnfold/policies/settings"
)

const (
	defaultConcurrency = 16
	defaultTimeout     = 2 * time.Minute
	// A call that keeps sending may last this many timeouts.
	timeoutsPerCall = 10
	// A stream spends some hundred bytes on each token.
	maxResponseBytes = 64 << 20
	maxErrorBytes    = 64 << 10
)

var httpClient = func() *http.Client {
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.MaxIdleConnsPerHost = transport.MaxIdleConns
	// Conversations and keys go to the configured address and nowhere else.
	return &http.Client{Transport: transport, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
}()

type extraFields = map[string]jsontext.Value

// model is one entry of the settings, ready to be asked. It is safe for concurrent use.
type model struct {
	settings.Model
	endpoint
	// extra holds the extra fields, and those that undo what the server has refused.
	extra atomic.Pointer[extraFields]
	// calls holds a token for each request under way.
	calls chan struct{}

	mu sync.Mutex
	// pausedUntil holds back every request, since Retry-After speaks for the whole account.
	pausedUntil time.Time
}

// newModel checks a model's settings without contacting it.
func newModel(s settings.Model) (*model, error) {
	e, err := resolve(&s)
	if err != nil {
		return nil, err
	}
	extra, err := s.ExtraFields()
	if err != nil {
		return nil, err
	}
	m := &model{Model: s, endpoint: e, calls: make(chan struct{}, cmp.Or(s.Concurrency, defaultConcurrency))}
	m.extra.Store(&extra)
	return m, nil
}

// ask posts a window once, for the model with the provider's name given. Its errors tell
// [client.Client.Work] whether and when to retry, and hold none of the conversation's text.
func (m *model) ask(ctx context.Context, window *events.Event, name string, live io.Writer) (client.Answer, error) {
	if err := m.missingKey(); err != nil {
		return client.Answer{}, client.Permanent(err)
	}
	select {
	case m.calls <- struct{}{}:
		defer func() { <-m.calls }()
	case <-ctx.Done():
		return client.Answer{}, ctx.Err()
	}
	for delay := m.paused(); delay > 0; delay = m.paused() {
		select {
		case <-time.After(delay):
		case <-ctx.Done():
			return client.Answer{}, ctx.Err()
		}
	}

	extra := m.extra.Load()
	for retried := false; ; retried = true {
		answer, err := m.post(ctx, window, provider.Options{Model: name, Stream: (*extra)["stream"] == nil, Extra: *extra}, live)
		refused, ok := errors.AsType[*refusedFieldError](err)
		if ok && (*extra)[refused.name] == nil {
			amended := extraFields{refused.name: refused.instead}
			maps.Copy(amended, *extra)
			extra = &amended
			continue
		}
		if retried && err == nil {
			m.extra.Store(extra)
		}
		answer.Model = cmp.Or(answer.Model, name)
		return answer, err
	}
}

func (m *model) post(ctx context.Context, window *events.Event, options provider.Options, live io.Writer) (client.Answer, error) {
	body, err := m.format.Request(window, options)
	if err != nil {
		return client.Answer{}, err
	}
	timeout := cmp.Or(m.Timeout(), defaultTimeout)
	ctx, stop := context.WithTimeoutCause(ctx, timeoutsPerCall*timeout, fmt.Errorf("it has not finished after %s", timeoutsPerCall*timeout))
	defer stop()
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	silence := time.AfterFunc(timeout, func() { cancel(fmt.Errorf("it was silent for %s", timeout)) })
	defer silence.Stop()

	request, err := http.NewRequestWithContext(ctx, http.MethodPost, m.url.String(), bytes.NewReader(body))
	if err != nil {
		return client.Answer{}, err
	}
	m.setHeaders(request.Header)
	response, err := httpClient.Do(request)
	if failed, ok := errors.AsType[*url.Error](err); ok {
		err = failed.Err // without the URL, whose query may hold a key
	}
	if err != nil {
		return client.Answer{}, fmt.Errorf("reach the model at %s: %w", m.url.Host, err)
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode != http.StatusOK {
		body, _ = io.ReadAll(io.LimitReader(response.Body, maxErrorBytes)) // the status says enough without it
		return client.Answer{}, m.refusal(response, body)
	}
	watched := watchedReader{http.MaxBytesReader(nil, response.Body, maxResponseBytes), func() { silence.Reset(timeout) }}
	answer, err := m.format.ReadAnswer(watched, live)
	if err == nil {
		// Reading to the end lets the connection serve the next call.
		silence.Reset(50 * time.Millisecond)
		_, _ = io.Copy(io.Discard, response.Body)
	}
	return answer, err
}

// watchedReader calls heard after each read.
type watchedReader struct {
	io.Reader
	heard func()
}

func (r watchedReader) Read(p []byte) (int, error) {
	defer r.heard()
	return r.Reader.Read(p)
}

func (m *model) pauseFor(delay time.Duration) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if until := time.Now().Add(delay); until.After(m.pausedUntil) {
		m.pausedUntil = until
	}
}

// paused returns how much longer the provider wants no requests.
func (m *model) paused() time.Duration {
	m.mu.Lock()
	defer m.mu.Unlock()
	return max(time.Until(m.pausedUntil), 0)
}
