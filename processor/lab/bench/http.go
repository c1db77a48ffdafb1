package bench

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/go-json-experiment/json"
	"golang.org/x/sync/errgroup"

	"github.com/turnfold/turnfold/events"
	"github.com/turnfold/turnfold/policies/identity"
	"github.com/turnfold/turnfold/processor/internal/access/issuers"
)

const (
	// httpUsers chat side by side, httpLanes of them at a time when the rate is measured.
	httpUsers, httpLanes = 500, 64
	openStreams          = 2000
	tokenPause           = time.Second / 25
)

var httpClient = &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: openStreams}}

// endpoint is a server of the HTTP API, or a peer that speaks its Chat Completions.
type endpoint struct{ url, token string }

func (c *child) endpoint(kind identity.Kind) endpoint {
	return endpoint{c.api, c.mint(issuers.Grant{Services: []identity.Kind{kind}})}
}

func (e endpoint) do(ctx context.Context, method, path string, user int, body []byte, read func(io.Reader) error) error {
	request, err := http.NewRequestWithContext(ctx, method, e.url+path, bytes.NewReader(body))
	if err != nil {
		return err
	}
	request.Header = http.Header{
		"Authorization": {events.BearerPrefix + e.token}, "Content-Type": {"application/json"},
		"X-Turnfold-User": {userID(user)}, "X-Turnfold-Session": {events.DefaultSession},
	}
	response, err := httpClient.Do(request)
	if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode != http.StatusOK {
		refusal, _ := io.ReadAll(response.Body)
		return fmt.Errorf("%s %s: %s: %s", method, path, response.Status, refusal)
	}
	return read(response.Body)
}

// chat sends a user's nth question, and passes on each piece of the answer as it comes.
func (e endpoint) chat(ctx context.Context, user, n int, piece func(text string) error) error {
	body := fmt.Appendf(nil, `{"model":"default","stream":true,"messages":[{"role":"user","content":%s}]}`, events.AppendString(nil, say(user, 2*n, true, userWords)))
	return e.do(ctx, http.MethodPost, "/v1/chat/completions", user, body, func(stream io.Reader) error {
		answered := false
		for lines := bufio.NewScanner(stream); lines.Scan(); {
			var chunk struct {
				Choices []struct {
					Delta struct {
						Content string `json:"content"`
					} `json:"delta"`
				} `json:"choices"`
			}
			switch data, isData := bytes.CutPrefix(lines.Bytes(), []byte("data: ")); {
			case !isData:
			case string(data) == "[DONE]" && answered:
				_, err := io.Copy(io.Discard, stream) // so that the connection is used again
				return err
			case json.Unmarshal(data, &chunk) != nil || chunk.Choices == nil:
				return fmt.Errorf("the stream has %.300s", data)
			case len(chunk.Choices) > 0 && chunk.Choices[0].Delta.Content != "":
				answered = true
				if err := piece(chunk.Choices[0].Delta.Content); err != nil {
					return err
				}
			}
		}
		return errors.New("a stream ended early")
	})
}

// samples collects latencies from many goroutines.
type samples struct {
	mu  sync.Mutex
	all latencies
}

func (s *samples) add(d time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.all = append(s.all, d)
}

func (s *samples) sorted() latencies { return slices.Sorted(slices.Values(s.all)) }

// firstTokens starts chats at a steady rate, whatever the answers do, and times each to its first token.
func (e endpoint) firstTokens(ctx context.Context, perSecond int, duration time.Duration) (latencies, error) {
	var measured samples
	group, ctx := errgroup.WithContext(ctx)
	start := time.Now()
	for n := 0; time.Since(start) < duration && ctx.Err() == nil; n++ {
		time.Sleep(time.Until(start.Add(time.Duration(n) * time.Second / time.Duration(perSecond))))
		group.Go(func() error {
			sent := time.Now()
			first := sync.OnceFunc(func() { measured.add(time.Since(sent)) })
			return e.chat(ctx, httpUsers+n%(5*httpUsers), n, func(string) error { first(); return nil })
		})
	}
	err := group.Wait()
	return measured.sorted(), err
}

// chatRate has each user hold a chat of some exchanges, and returns the whole answers a second.
func (e endpoint) chatRate(ctx context.Context, users, exchanges int) (float64, error) {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(httpLanes)
	start := time.Now()
	for user := range users {
		group.Go(func() (err error) {
			for n := 0; n < exchanges && err == nil; n++ {
				err = e.chat(ctx, user, n, func(string) error { return nil })
			}
			return err
		})
	}
	err := group.Wait()
	return float64(users*exchanges) / time.Since(start).Seconds(), err
}

// withModel runs a child whose built-in worker asks a model of [startModel].
func (b *run) withModel(ctx context.Context, pause time.Duration, use func(c *child, modelURL string) error) error {
	model := startModel(pause)
	defer model.Close()
	models := fmt.Sprintf("models: {bench: {url: %q, model: bench, concurrency: %d}}", model.URL, openStreams)
	return b.withChild(ctx, neverIdle, func(c *child) error { return use(c, model.URL) }, models)
}

func (b *run) compareHTTP(ctx context.Context) error {
	base, err := b.textbookLatency(ctx)
	if err != nil {
		return err
	}
	return b.withModel(ctx, 0, func(c *child, modelURL string) error {
		api, users := c.endpoint(identity.Channel), min(b.Users, httpUsers)
		rate, err := api.chatRate(ctx, users, b.exchanges())
		if err != nil {
			return err
		}
		first, err := api.firstTokens(ctx, quietRate, b.Duration)
		if err != nil {
			return err
		}
		for _, percentile := range []int{50, 99} {
			measure := fmt.Sprintf("request to first token at %d/s, p%d", quietRate, percentile)
			b.compared(measure, systemTurnfold, first.milliseconds(percentile), "ms", systemTextbook, base.milliseconds(percentile))
		}
		const measure, unit = "whole streamed chats over HTTP", "chats/s"
		if b.Peer == "" {
			b.figure(measure, systemTurnfold, rate, unit)
			return nil
		}
		c.kill()
		return b.withPeerServer(ctx, modelURL, func(peer endpoint) error {
			peerRate, err := peer.chatRate(ctx, users, b.exchanges())
			if err == nil {
				b.figure(measure, systemPeerServer, peerRate, unit)
				b.compared(measure, systemTurnfold, rate, unit, systemPeerServer, peerRate)
			}
			return err
		})
	})
}

// measureStreams opens the streams over two seconds. Each then lasts ten.
func (b *run) measureStreams(ctx context.Context) error {
	return b.withModel(ctx, tokenPause, func(c *child, _ string) error {
		var delays samples
		api, streams := c.endpoint(identity.Channel), min(b.Users, openStreams)
		group, ctx := errgroup.WithContext(ctx)
		for user := range streams {
			time.Sleep(time.Millisecond)
			group.Go(func() error {
				return api.chat(ctx, user, 0, func(text string) error {
					for token := range strings.FieldsSeq(text) {
						sent, err := readStamp(token)
						if err != nil {
							return err
						}
						delays.add(time.Since(sent))
					}
					return nil
				})
			})
		}
		if err := group.Wait(); err != nil {
			return err
		}
		b.percentiles(fmt.Sprint("delay of a token, ", streams, " streams"), delays.sorted())
		return nil
	})
}

// reads are the pages that people wait for.
var reads = []struct {
	name, path string
	reader     identity.Kind
}{
	{"a page of history", "/api/sessions/" + events.DefaultSession + "/messages", identity.Channel},
	{"a user's sessions", "/api/sessions", identity.Channel},
	{"the console's inbox, waiting", "/api/inbox?queue=waiting", identity.Agent},
	{"the console's inbox, recent", "/api/inbox?queue=recent", identity.Agent},
}

// timeReads returns the median milliseconds of each of the reads, about users spread over all.
func (c *child) timeReads(ctx context.Context, users int) (medians []float64, err error) {
	const tries = 51
	for i, read := range reads {
		var times samples
		for try := range tries {
			start := time.Now()
			user := (try*users/tries + i) % users // each read meets users whom no other has loaded
			if err := c.endpoint(read.reader).do(ctx, http.MethodGet, read.path, user, nil, func(page io.Reader) error {
				_, err := io.Copy(io.Discard, page)
				return err
			}); err != nil {
				return nil, err
			}
			times.add(time.Since(start))
		}
		medians = append(medians, times.sorted().milliseconds(50))
	}
	return medians, nil
}
