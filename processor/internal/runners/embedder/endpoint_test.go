package embedder

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/turnfold/turnfold/policies/embedding"
	"github.com/turnfold/turnfold/policies/embedding/embeddingtest"
	"github.com/turnfold/turnfold/policies/settings"
)

// api answers as an embeddings endpoint does, with the built-in model and in
// reverse order. It refuses what real ones refuse.
func api(maxBytes int) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		var request struct {
			Input []string `json:"input"`
		}
		if err := json.UnmarshalRead(r.Body, &request); err != nil || len(request.Input) > 32 {
			http.Error(w, "bad batch", http.StatusRequestEntityTooLarge)
			return
		}
		var data []any
		for i, text := range slices.Backward(request.Input) {
			if text == "" || len(text) > maxBytes {
				http.Error(w, "cannot embed "+text, http.StatusBadRequest)
				return
			}
			values := make([]float32, embedding.Dimensions)
			for j, value := range embedding.Builtin().Vector(text) {
				values[j] = float32(value) / embedding.Unit
			}
			data = append(data, map[string]any{"index": i, "embedding": values})
		}
		_ = json.MarshalWrite(w, map[string]any{"data": data})
	}
}

func serve(t *testing.T, handler http.HandlerFunc) settings.Embedding {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return settings.Embedding{Provider: settings.ProviderOpenAI, URL: server.URL, Model: "small", TimeoutSeconds: 30}
}

func open(t *testing.T, config settings.Embedding) *endpoint {
	t.Helper()
	opened, err := Open(config)
	if err != nil {
		t.Fatal(err)
	}
	return opened.(*endpoint)
}

func TestTheEndpointPassesTheSharedSuite(t *testing.T) {
	embeddingtest.Run(t, open(t, serve(t, api(maxTextBytes))))
}

func TestManyTextsComeBackInOrder(t *testing.T) {
	texts := []string{"", " \n"}
	for i := range 500 {
		texts = append(texts, fmt.Sprint("invoice ", i, " \xff"))
	}
	vectors, err := open(t, serve(t, api(maxTextBytes))).Embed(t.Context(), texts)
	if err != nil || len(vectors) != len(texts) || vectors[0] != nil || vectors[1] != nil {
		t.Fatalf("%d vectors, %v", len(vectors), err)
	}
	for i := range 500 {
		if want := embedding.Builtin().Vector(fmt.Sprint("invoice ", i)); embedding.Similarity(vectors[i+2], want) < 0.97 {
			t.Fatalf("vector %d belongs to another text", i)
		}
	}
}

func TestWhereTheRequestGoesAndWithWhichKey(t *testing.T) {
	t.Setenv(openAIKeyEnv, "meant-for-openai")
	t.Setenv("OWN_KEY", "own\n")
	for _, test := range []struct{ path, keyEnv, want string }{
		{"", "", "/v1/embeddings "},
		{"/v1/", "OWN_KEY", "/v1/embeddings Bearer own"},
		{"/api/embeddings?version=2", "", "/api/embeddings?version=2 "},
	} {
		got := make(chan string, 1)
		config := serve(t, func(w http.ResponseWriter, r *http.Request) {
			got <- r.URL.String() + " " + r.Header.Get("Authorization")
			api(maxTextBytes)(w, r)
		})
		config.URL, config.APIKeyEnv = config.URL+test.path, test.keyEnv
		if _, err := open(t, config).Embed(t.Context(), []string{"parcel"}); err != nil {
			t.Fatal(err)
		}
		if got := <-got; got != test.want {
			t.Errorf("got %q, want %q", got, test.want)
		}
	}
}

func TestOpenNamesWhatIsMissing(t *testing.T) {
	t.Setenv("OWN_KEY", "")
	keyless := serve(t, api(maxTextBytes))
	keyless.APIKeyEnv = "OWN_KEY"
	for want, config := range map[string]settings.Embedding{
		"OWN_KEY":        keyless,
		"embedding.path": {Provider: settings.ProviderModel2Vec, Path: t.TempDir()},
	} {
		if _, err := Open(config); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want a word on %s", err, want)
		}
	}
}

func TestATextTooLongForTheModelIsCutFurther(t *testing.T) {
	vectors, err := open(t, serve(t, api(500))).Embed(t.Context(), []string{strings.Repeat("名前", 50000), "parcel"})
	if err != nil || vectors[0] == nil || vectors[1] == nil {
		t.Errorf("got %v", err)
	}
}

// llama.cpp answers 500 to a text that does not fit its batch.
func TestATextThatGetsA500CostsNoOtherTextAnything(t *testing.T) {
	e := open(t, serve(t, func(w http.ResponseWriter, r *http.Request) {
		inner := httptest.NewRecorder()
		api(300)(inner, r)
		if inner.Code != http.StatusOK {
			w.WriteHeader(http.StatusInternalServerError)
		}
		_, _ = w.Write(inner.Body.Bytes())
	}))
	whole := strings.Repeat("parcel ", 35) + "refund my invoice"
	texts := append(slices.Repeat([]string{whole}, 20), strings.Repeat("long ", 1000))
	for range 2 {
		vectors, err := e.Embed(t.Context(), texts)
		if err != nil || vectors[20] == nil || embedding.Similarity(vectors[0], embedding.Builtin().Vector(whole)) < 0.99 {
			t.Fatalf("got %v", err)
		}
	}
}

func TestAnEndpointThatAnswers500ToEverythingIsPaused(t *testing.T) {
	e := open(t, serve(t, func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusInternalServerError) }))
	_, first := e.Embed(t.Context(), []string{"parcel"})
	if _, err := e.Embed(t.Context(), []string{"parcel"}); first == nil || !errors.Is(err, ErrPaused) {
		t.Errorf("got %v, then %v", first, err)
	}
}

func TestARefusedTextPausesNobody(t *testing.T) {
	e := open(t, serve(t, api(10)))
	texts := append(slices.Repeat([]string{"parcel"}, batchSize), "my secret diagnosis")
	vectors, err := e.Embed(t.Context(), texts)
	if err == nil || strings.Contains(err.Error(), "secret") || vectors[0] == nil || vectors[batchSize] != nil {
		t.Errorf("got %v", err)
	}
	if _, err := e.Embed(t.Context(), texts[:1]); err != nil {
		t.Error(err)
	}
}

func TestAFailingEndpointIsPausedAndTriedAgain(t *testing.T) {
	var down atomic.Bool
	var calls atomic.Int32
	e := open(t, serve(t, func(w http.ResponseWriter, r *http.Request) {
		if calls.Add(1); down.Load() {
			w.WriteHeader(http.StatusServiceUnavailable)
			return
		}
		api(maxTextBytes)(w, r)
	}))
	now := time.Unix(0, 0)
	e.breaker.now = func() time.Time { return now }
	for i, step := range []struct {
		after        time.Duration
		down, paused bool
	}{
		{0, true, false},
		{firstPause - 1, true, true},
		{1, true, false},
		{firstPause, false, true},
		{firstPause, false, false},
		{0, true, false},
		{firstPause, false, false},
	} {
		now = now.Add(step.after)
		down.Store(step.down)
		before := calls.Load()
		_, err := e.Embed(t.Context(), []string{"parcel"})
		if errors.Is(err, ErrPaused) != step.paused || (calls.Load() == before) != step.paused || (err != nil) != (step.down || step.paused) {
			t.Fatalf("step %d: %d calls, %v", i, calls.Load()-before, err)
		}
	}
}

func TestASilentEndpointCostsOneTimeout(t *testing.T) {
	release := make(chan struct{})
	defer close(release)
	config := serve(t, func(http.ResponseWriter, *http.Request) { <-release })
	config.TimeoutSeconds = 0.05
	e := open(t, config)

	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := e.Embed(cancelled, []string{"parcel"}); !errors.Is(err, context.Canceled) {
		t.Fatalf("got %v", err)
	}
	_, err := e.Embed(t.Context(), slices.Repeat([]string{"parcel"}, 1000))
	if err == nil || errors.Is(err, ErrPaused) || !strings.Contains(err.Error(), "embedding.timeoutSeconds") {
		t.Fatalf("got %v", err)
	}
	if _, err := e.Embed(t.Context(), []string{"parcel"}); !errors.Is(err, ErrPaused) {
		t.Errorf("got %v", err)
	}
}

func TestWrongAnswersAreErrors(t *testing.T) {
	for body, want := range map[string]string{
		`<html>`:                       "not a list of embeddings",
		`{"data":[{"embedding":[1]}]}`: "1 embeddings for 2 texts",
		`{"data":[{"index":1,"embedding":[1]},{"index":1,"embedding":[1]}]}`: "repeated index",
		`{"data":[{"embedding":[1]},{"index":7,"embedding":[1]}]}`:           "index, 7",
		`{"data":[{"embedding":[1]},{"embedding":[1,2]}]}`:                   "2 dimensions",
	} {
		if _, err := readVectors(strings.NewReader(body), 2); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gives %v", body, err)
		}
	}
}
