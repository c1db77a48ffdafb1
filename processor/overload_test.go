package processor

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/turnfold/turnfold/events"
	"github.com/turnfold/turnfold/events/client"
)

// slowEmbedder holds up the fold: at first until filled is closed, and once it has a backlog, until released is.
func slowEmbedder(t *testing.T, hasBacklog func() bool, filled, released <-chan struct{}) string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var request struct {
			Input []string `json:"input"`
		}
		orPanic(0, json.UnmarshalRead(r.Body, &request))
		<-filled
		if hasBacklog() {
			<-released
		}
		_, _ = fmt.Fprintf(w, `{"data":[%s]}`, strings.Repeat(`,{"embedding":[1,0]}`, len(request.Input))[1:])
	}))
	t.Cleanup(server.Close)
	return server.URL
}

func TestOverloadRefusesNewTurnsAndEndsWithTheBacklog(t *testing.T) {
	const waiting = 4000
	var started atomic.Pointer[testInstance]
	filled, released := make(chan struct{}), make(chan struct{})
	fill, release := sync.OnceFunc(func() { close(filled) }), sync.OnceFunc(func() { close(released) })
	defer fill()
	defer release()
	embedder := slowEmbedder(t, func() bool { return started.Load().coordinator.Load().Backlog() > 0 }, filled, released)
	options := instanceOptions(t, fmt.Sprintf(`
processor: {partitions: 1, fsync: false, maxBacklogSeconds: 0.000001}
embedding: {provider: openai, url: %q, model: slow, timeoutSeconds: 300}`, embedder))
	options.API.Address = "127.0.0.1:0"
	i := startInstance(t, options)
	started.Store(i)
	channel, worker := i.outsider(events.PartyChannel), i.outsider(events.PartyWorker)
	var stored sync.WaitGroup
	send := func(user string) {
		stored.Add(1)
		orPanic(0, channel.SendAsync(t.Context(), user, client.UserTurn("", "Halo"), func(err error) {
			if err != nil {
				t.Error(err)
			}
			stored.Done()
		}))
	}
	for user := range waiting {
		send(fmt.Sprint("u", user))
	}
	stored.Wait()
	fill()

	// An empty object is rejected by the processor, so the attempts that are stored make no window.
	plain := orPanic(jetstream.New(channel.Conn()))
	var refusal *jetstream.APIError
	i.await("a refusal", func() bool {
		_, err := plain.Publish(t.Context(), events.DefaultNamespace.In("plain"), []byte("{}"))
		return errors.As(err, &refusal)
	})
	if refusal.Code != http.StatusTooManyRequests || !strings.Contains(refusal.Description, "overloaded") {
		t.Errorf("a plain publisher got %v", refusal)
	}
	request := orPanic(http.NewRequest(http.MethodPost, i.APIURL()+"/api/commands", strings.NewReader(`{"type":"turn","role":"user","content":"Halo"}`)))
	request.Header = http.Header{"Authorization": {events.BearerPrefix + channel.Token()}, "X-Turnfold-User": {"web"}, "Content-Type": {"application/json"}}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	body := string(orPanic(io.ReadAll(response.Body)))
	_ = response.Body.Close()
	if response.StatusCode != http.StatusTooManyRequests || response.Header.Get("Retry-After") == "" || !strings.Contains(body, `"overloaded"`) {
		t.Errorf("HTTP got %s: %s", response.Status, body)
	}
	ctx, cancel := context.WithTimeout(t.Context(), instancePatience)
	defer cancel()
	if err := worker.Send(ctx, "u0", events.Command{Type: events.CommandTurn, Role: events.RoleAssistant, Content: events.Text("Ya")}); err != nil {
		t.Errorf("a worker's answer was not taken: %v", err)
	}

	const late = 50
	for user := range late {
		send(fmt.Sprint("late", user))
	}
	release()
	stored.Wait()
	workers := orPanic(orPanic(jetstream.New(i.conn)).Consumer(ctx, "TURNFOLD_OUT", events.WorkersConsumer))
	i.await("every window, and no refusal", func() bool {
		return orPanic(workers.Info(ctx)).NumPending == waiting+late && !i.overloaded.Load()
	})
}
