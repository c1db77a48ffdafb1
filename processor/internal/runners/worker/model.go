package worker

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/turnfold/turnfold/events/client"
)

const maxResponseBytes = 8 << 20

// Endpoint says where a model is and how to ask it.
type Endpoint struct {
	// URL is the API's base, such as https://api.openai.com/v1, or the whole Chat Completions URL.
	URL    string
	APIKey string
	// Model serves the personas that name none.
	Model string
	// Extra is a JSON object whose members are set on every request, or removed from it if null.
	Extra string
	// Timeout bounds one request. The default is two minutes.
	Timeout time.Duration
}

// Model is a Chat Completions endpoint. It is safe for concurrent use.
type Model struct {
	endpoint Endpoint
	extra    object
	http     *http.Client

	mu sync.Mutex
	// quietUntil holds back every request, since Retry-After speaks for the whole account.
	quietUntil time.Time
}

// NewModel checks an endpoint's settings without contacting it.
func NewModel(endpoint Endpoint) (*Model, error) {
	address, err := url.Parse(endpoint.URL)
	if err != nil || address.Host == "" || address.Scheme != "http" && address.Scheme != "https" {
		return nil, errors.New("the model's URL must look like https://api.openai.com/v1 or http://localhost:11434/v1")
	}
	const path = "/chat/completions"
	address.Path = strings.TrimSuffix(strings.TrimRight(address.Path, "/"), path) + path
	endpoint.URL = address.String()

	var extra object
	if err := json.Unmarshal([]byte(cmp.Or(endpoint.Extra, "{}")), &extra); err != nil {
		return nil, fmt.Errorf(`extra request fields must be a JSON object such as {"max_tokens":500}: %w`, err)
	}
	if extra["messages"] != nil || extra["stream"] != nil {
		return nil, errors.New("extra request fields cannot set messages or stream")
	}

	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.MaxIdleConnsPerHost = transport.MaxIdleConns
	return &Model{endpoint: endpoint, extra: extra, http: &http.Client{
		Transport: transport,
		Timeout:   cmp.Or(endpoint.Timeout, 2*time.Minute),
		// Conversations go to the configured address and nowhere else.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}, nil
}

// Complete posts an event's request once. Its errors tell [client.Client.Work]
// whether and when to retry, and hold none of the conversation's text.
func (m *Model) Complete(ctx context.Context, request jsontext.Value) (client.Answer, error) {
	body, err := m.requestBody(request)
	if err != nil {
		return client.Answer{}, client.Permanent(errors.New("the event holds no valid request"))
	}
	if err := m.awaitQuiet(ctx); err != nil {
		return client.Answer{}, err
	}
	post, err := http.NewRequestWithContext(ctx, http.MethodPost, m.endpoint.URL, bytes.NewReader(body))
	if err != nil {
		return client.Answer{}, err
	}
	post.Header.Set("Content-Type", "application/json")
	if m.endpoint.APIKey != "" {
		post.Header.Set("Authorization", "Bearer "+m.endpoint.APIKey)
	}
	response, err := m.http.Do(post)
	if failed, ok := errors.AsType[*url.Error](err); ok {
		err = failed.Err // without the URL, whose query may hold a key
	}
	if err != nil {
		return client.Answer{}, fmt.Errorf("reach the model at %s: %w", post.URL.Host, err)
	}
	defer func() { _ = response.Body.Close() }()

	body, err = io.ReadAll(http.MaxBytesReader(nil, response.Body, maxResponseBytes))
	if err != nil {
		return client.Answer{}, fmt.Errorf("read the model's response, of at most %d bytes: %w", maxResponseBytes, err)
	}
	if response.StatusCode != http.StatusOK {
		return client.Answer{}, m.refusal(response, body)
	}
	return parseAnswer(body)
}

func (m *Model) beQuietFor(delay time.Duration) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if until := time.Now().Add(delay); until.After(m.quietUntil) {
		m.quietUntil = until
	}
}

func (m *Model) awaitQuiet(ctx context.Context) error {
	for {
		m.mu.Lock()
		delay := time.Until(m.quietUntil)
		m.mu.Unlock()
		if delay <= 0 {
			return nil
		}
		select {
		case <-time.After(delay):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}
