package worker_test

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/turnfold/turnfold/events"
	"github.com/turnfold/turnfold/events/client"
	"github.com/turnfold/turnfold/policies/settings"
	"github.com/turnfold/turnfold/processor/internal/runners/worker"
)

var marker = regexp.MustCompile(`@(\w+)`)

// lastMarker returns the last word after an @ in a request, with which tests tell their turns apart.
func lastMarker(r *http.Request) string {
	all := marker.FindAllSubmatch(must(io.ReadAll(r.Body)), -1)
	return string(all[len(all)-1][1])
}

func TestAGreedyUserDelaysAnotherByOneModelCallAtMost(t *testing.T) {
	t.Parallel()
	const concurrency = 4
	site := startSite(t, "")
	started, finish := make(chan string, 500), make(chan struct{})
	api := serveAPI(t, func(w http.ResponseWriter, r *http.Request) {
		started <- lastMarker(r)
		select {
		case <-finish:
			_, _ = io.WriteString(w, hello)
		case <-r.Context().Done():
		}
	})
	windows := site.watch("", events.Window)
	for i := range 400 {
		must(0, site.channel.SendAsync(site.ctx, "greedy", client.UserTurn(fmt.Sprint(i%200), "Halo @greedy"), func(error) {}))
	}
	for range 400 {
		next(site, windows)
	}
	site.work(worker.Options{Model: settings.Model{URL: api, Concurrency: concurrency}})
	for range concurrency {
		next(site, started)
	}
	site.send("budi", client.UserTurn("", "Halo @budi"))
	next(site, windows)
	// A subscriber hears a window a moment before it is stored.
	js := must(client.JetStream(site.connect(events.PartyWorker).Conn()))
	for seen := uint64(0); seen < 401; time.Sleep(time.Millisecond) {
		info := must(js.Consumer(site.ctx, events.DefaultNamespace.Stream("OUT"), events.WorkersConsumer)).CachedInfo()
		seen = info.Delivered.Consumer + info.NumPending
	}
	finish <- struct{}{}
	if got := next(site, started); got != "budi" {
		t.Errorf("the first free slot went to %s", got)
	}
}

func TestWindowsThatCannotBeAnsweredCostNoModelCall(t *testing.T) {
	t.Parallel()
	site := startSite(t, "conversation: {idleTimeoutMinutes: 0.001}")
	failures := site.watch("idle", events.Failed)
	site.send("idle", client.UserTurn("", "Halo @idle"))
	if e := next(site, failures); e.Reason != events.ReasonUnanswered {
		t.Errorf("the idle user heard %q", e.Reason)
	}
	site.write("")
	must(site.Reload(site.ctx))

	for session, then := range map[string]events.Command{
		"newer":   client.UserTurn("", "Halo @kept"),
		"reset":   {Type: events.CommandReset},
		"close":   {Type: events.CommandClose},
		"cancel":  client.Cancel("", ""),
		"handoff": client.HandToHuman("", ""),
	} {
		then.SessionID = session
		site.send("ayu", client.UserTurn(session, "Halo @"+session), then)
	}
	failed := client.UserTurn("failed", "Halo @failed")
	site.send("ayu", failed)
	must(0, site.connect(events.PartyWorker).Send(site.ctx, "ayu", events.Command{Type: events.CommandFail, SessionID: "failed", ReplyTo: failed.ID}))
	must(site.channel.Ask(site.ctx, "ayu", client.ForgetProfileKey("tone"))) // once it is answered, all before it is folded

	var mu sync.Mutex
	var called []string
	site.work(worker.Options{Model: settings.Model{Concurrency: 1, URL: serveAPI(t, func(w http.ResponseWriter, r *http.Request) {
		mu.Lock()
		defer mu.Unlock()
		called = append(called, lastMarker(r))
		_, _ = io.WriteString(w, hello)
	})}})
	site.hear("", "Halo @last")
	mu.Lock()
	defer mu.Unlock()
	if !slices.Equal(called, []string{"kept", "last"}) {
		t.Errorf("the model was called for %v", called)
	}
}

func TestAnAnswerStreamsUntilItIsCancelled(t *testing.T) {
	t.Parallel()
	site := startSite(t, "")
	hungUp := make(chan struct{})
	site.work(worker.Options{Model: settings.Model{URL: serveAPI(t, func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		for _, text := range []string{"Sent to [EMA", "IL_1], and "} {
			_, _ = fmt.Fprintf(w, "data: {\"choices\":[{\"delta\":{\"content\":%q}}]}\n\n", text)
			_ = http.NewResponseController(w).Flush()
		}
		<-r.Context().Done()
		close(hungUp)
	})}})
	shown := ""
	_, err := site.channel.AskStreaming(site.ctx, "ayu", client.UserTurn("", "Write to ayu@example.com"), func(e *events.Event) {
		shown += e.Text
		if strings.HasPrefix(shown, "Sent to ayu@example.com, and") {
			site.send("ayu", client.Cancel("", e.TurnID))
		}
	})
	if failed, ok := errors.AsType[*client.FailedError](err); !ok || failed.Reason != events.ReasonCancelled {
		t.Errorf("got %v after %q", err, shown)
	}
	next(site, hungUp)
}
