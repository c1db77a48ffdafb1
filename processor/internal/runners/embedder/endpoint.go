package embedder

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/turnfold/turnfold/policies/embedding"
	"github.com/turnfold/turnfold/policies/settings"
)

const (
	openAIURL    = "https://api.openai.com/v1"
	openAIKeyEnv = "OPENAI_API_KEY"

	// batchSize suits self-hosted servers too, which take far fewer texts than OpenAI.
	batchSize       = 32
	parallelBatches = 8
	// maxTextBytes is about 512 tokens of prose. A text that is refused is cut to a
	// quarter, which no text can turn into that many, and again down to shortestTextBytes.
	maxTextBytes      = 2000
	shortestTextBytes = 25

	maxDimensions    = 8192
	maxResponseBytes = batchSize * maxDimensions * 40
)

// errRefused means that the endpoint did not take these texts, and may take others.
// One user's text must not pause it for everyone.
var errRefused = errors.New("check embedding.model and the model's input limit")

// endpoint embeds through an OpenAI-compatible API.
type endpoint struct {
	url, model, key string
	timeout         time.Duration
	client          *http.Client
	breaker         breaker
}

func newEndpoint(config settings.Embedding) (embedding.Embedder, error) {
	address, err := url.Parse(cmp.Or(config.URL, openAIURL))
	if err != nil {
		return nil, errors.New("embedding.url is not a URL")
	}
	switch path := strings.TrimRight(address.Path, "/"); {
	case path == "":
		address.Path = "/v1/embeddings"
	case strings.HasSuffix(path, "/embeddings"):
		address.Path = path
	default:
		address.Path = path + "/embeddings"
	}
	// OpenAI's key goes to no other host unless the settings say so.
	keyEnv := config.APIKeyEnv
	if keyEnv == "" && address.Scheme == "https" && address.Host == "api.openai.com" {
		keyEnv = openAIKeyEnv
	}
	key := strings.TrimSpace(os.Getenv(keyEnv))
	if keyEnv != "" && key == "" {
		return nil, fmt.Errorf("the embedding endpoint needs an API key: set the variable %s, or name another in embedding.apiKeyEnv", keyEnv)
	}
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.MaxIdleConnsPerHost = 8 * parallelBatches
	return &endpoint{
		url: address.String(), model: config.Model, key: key, timeout: config.Timeout(),
		client: &http.Client{
			Transport:     transport,
			CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		},
		breaker: breaker{now: time.Now},
	}, nil
}

// Model leaves the URL out, so that moving a server keeps its vectors in use.
func (e *endpoint) Model() string { return "openai:" + e.model }

// Embed is described at Open.
func (e *endpoint) Embed(ctx context.Context, texts []string) ([]embedding.Vector, error) {
	vectors := make([]embedding.Vector, len(texts))
	var wanted []int // the API refuses an empty text
	for i, text := range texts {
		if strings.TrimSpace(text) != "" {
			wanted = append(wanted, i)
		}
	}
	if len(wanted) == 0 {
		return vectors, nil
	}
	if err := e.breaker.admit(); err != nil {
		return vectors, err
	}
	timed, stop := context.WithTimeoutCause(ctx, e.timeout, fmt.Errorf("no answer within %v: check the endpoint, or raise embedding.timeoutSeconds", e.timeout))
	defer stop()
	failure, refusal := e.embedBatches(timed, texts, wanted, vectors)
	if !errors.Is(ctx.Err(), context.Canceled) {
		e.breaker.record(failure)
	}
	if err := cmp.Or(failure, refusal); err != nil {
		return vectors, fmt.Errorf("embedding endpoint: %w", err)
	}
	return vectors, nil
}

// embedBatches fills in the wanted vectors. A failure stops all batches, and a refusal only its own.
func (e *endpoint) embedBatches(ctx context.Context, texts []string, wanted []int, vectors []embedding.Vector) (failure, refusal error) {
	ctx, abort := context.WithCancelCause(ctx)
	defer abort(nil)
	var running sync.WaitGroup
	var mu sync.Mutex
	slots := make(chan struct{}, parallelBatches)
	for batch := range slices.Chunk(wanted, batchSize) {
		slots <- struct{}{}
		running.Go(func() {
			defer func() { <-slots }()
			err := e.embedBatch(ctx, texts, batch, vectors)
			mu.Lock()
			defer mu.Unlock()
			if errors.Is(err, errRefused) {
				refusal = err
			} else if err != nil {
				abort(err)
				failure = context.Cause(ctx)
			}
		})
	}
	running.Wait()
	return failure, refusal
}

// embedBatch embeds all of a batch that the endpoint takes. Servers refuse a text that is
// too long in many ways, llama.cpp with a 500, so a word that any model takes tells
// whether the fault is the endpoint's.
func (e *endpoint) embedBatch(ctx context.Context, texts []string, batch []int, vectors []embedding.Vector) error {
	refusal := e.request(ctx, texts, batch, maxTextBytes, vectors)
	if !errors.Is(refusal, errRefused) {
		return refusal
	}
	if err := e.request(ctx, []string{"hello"}, []int{0}, maxTextBytes, make([]embedding.Vector, 1)); err != nil {
		return errors.New(err.Error()) // no refusal any more
	}
	batch = slices.SortedFunc(slices.Values(batch), func(a, b int) int { return len(texts[a]) - len(texts[b]) })
	if err := e.embedApart(ctx, texts, batch, vectors); err != nil {
		return refusal // also for a timeout, which the retries caused
	}
	return nil
}

// embedApart halves a refused batch, shortest texts first, and cuts only those that are refused alone.
func (e *endpoint) embedApart(ctx context.Context, texts []string, batch []int, vectors []embedding.Vector) (err error) {
	if len(batch) == 1 {
		err = errRefused
		for limit := min(len(texts[batch[0]]), maxTextBytes) / 4; errors.Is(err, errRefused) && limit >= shortestTextBytes; limit /= 4 {
			err = e.request(ctx, texts, batch, limit, vectors)
		}
		return err
	}
	for half := range slices.Chunk(batch, (len(batch)+1)/2) {
		halfErr := e.request(ctx, texts, half, maxTextBytes, vectors)
		if errors.Is(halfErr, errRefused) {
			halfErr = e.embedApart(ctx, texts, half, vectors)
		}
		err = cmp.Or(err, halfErr)
	}
	return err
}

// request embeds the first limit bytes of the texts at the batch's positions.
func (e *endpoint) request(ctx context.Context, texts []string, batch []int, limit int, vectors []embedding.Vector) error {
	input := make([]string, len(batch))
	for i, at := range batch {
		text := strings.TrimSpace(texts[at])
		input[i] = cmp.Or(strings.ToValidUTF8(text[:min(len(text), limit)], ""), "?")
	}
	body, err := json.Marshal(struct {
		Model string   `json:"model"`
		Input []string `json:"input"`
	}{e.model, input})
	if err != nil {
		return err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, e.url, bytes.NewReader(body))
	if err != nil {
		return errors.New("embedding.url is not a URL")
	}
	request.Header.Set("Content-Type", "application/json")
	if e.key != "" {
		request.Header.Set("Authorization", "Bearer "+e.key)
	}
	response, err := e.client.Do(request)
	if err != nil {
		return cmp.Or(errors.Unwrap(err), err) // without the URL, whose query may hold a key
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode != http.StatusOK {
		return statusError(response.StatusCode)
	}
	got, err := readVectors(io.LimitReader(response.Body, maxResponseBytes), len(batch))
	for i, vector := range got {
		vectors[batch[i]] = vector
	}
	return err
}

// statusError leaves the response's body out, since servers quote the input in it.
func statusError(code int) error {
	status := strings.TrimSpace(fmt.Sprint("HTTP ", code, " ", http.StatusText(code)))
	switch {
	case code == http.StatusBadRequest || code == http.StatusRequestEntityTooLarge || code == http.StatusUnprocessableEntity,
		code == http.StatusInternalServerError:
		return fmt.Errorf("%s: %w", status, errRefused)
	case code == http.StatusUnauthorized || code == http.StatusForbidden:
		return fmt.Errorf("%s: check the key in the variable that embedding.apiKeyEnv names", status)
	case code == http.StatusNotFound || code/100 == 3:
		return fmt.Errorf("%s: check embedding.url and embedding.model", status)
	}
	return errors.New(status)
}

func readVectors(body io.Reader, n int) ([]embedding.Vector, error) {
	var answer struct {
		Data []struct {
			Index     int       `json:"index"`
			Embedding []float32 `json:"embedding"`
		} `json:"data"`
	}
	if err := json.UnmarshalRead(body, &answer); err != nil {
		return nil, errors.New("the answer is not a list of embeddings: check embedding.url")
	}
	if len(answer.Data) != n {
		return nil, fmt.Errorf("the answer has %d embeddings for %d texts", len(answer.Data), n)
	}
	numbered := false // some servers leave the index out
	for _, item := range answer.Data {
		numbered = numbered || item.Index != 0
	}
	vectors, seen := make([]embedding.Vector, n), make([]bool, n)
	for at, item := range answer.Data {
		if numbered {
			at = item.Index
		}
		if at < 0 || at >= n || seen[at] {
			return nil, fmt.Errorf("the answer has a wrong or repeated index, %d", at)
		}
		if size := len(item.Embedding); size == 0 || size > maxDimensions || size != len(answer.Data[0].Embedding) {
			return nil, fmt.Errorf("an embedding has %d dimensions, but all must have the same number, from 1 to %d", size, maxDimensions)
		}
		vectors[at], seen[at] = embedding.Quantize(item.Embedding), true
	}
	return vectors, nil
}
