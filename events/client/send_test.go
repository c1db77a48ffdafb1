package client_test

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/turnfold/turnfold/events"
	"github.com/turnfold/turnfold/events/client"
)

// flood sends count turns, numbered by their ids, to the users in rotation.
// Its result waits for them all and gives each one's outcome.
func flood(t testing.TB, c *client.Client, count int, users ...string) func() []error {
	outcomes := make([]error, count)
	var all sync.WaitGroup
	all.Add(count)
	for i := range count {
		turn := client.UserTurn("", "Halo")
		turn.ID = strconv.Itoa(i)
		if err := c.SendAsync(t.Context(), users[i%len(users)], turn, func(err error) { outcomes[i] = err; all.Done() }); err != nil {
			t.Fatal(err)
		}
	}
	return func() []error { all.Wait(); return outcomes }
}

// checkOrder reads the inbox as the processor does, ignoring repeats.
func checkOrder(t *testing.T, all []stored, want int) {
	t.Helper()
	seen, last := map[string]bool{}, map[string]int{}
	for _, s := range all {
		if n := must(strconv.Atoi(s.ID)); !seen[s.ID] {
			if n < last[s.subject] {
				t.Fatalf("%s: %d is stored after %d", s.subject, n, last[s.subject])
			}
			seen[s.ID], last[s.subject] = true, n
		}
	}
	if len(seen) != want {
		t.Errorf("%d commands are stored, want %d", len(seen), want)
	}
}

func TestSendCarriesTheTokenAndAnID(t *testing.T) {
	b := startBroker(t)
	if err := b.connect(client.Options{}).WithToken("other").Send(t.Context(), "auth0|7", events.Command{Type: events.CommandClose}); err != nil {
		t.Fatal(err)
	}
	if got := b.stored(1)[0]; got.subject != "turnfold.in.auth0=7C7" || got.header.Get("Authorization") != "Bearer other" || got.ID == "" {
		t.Errorf("stored %+v", got)
	}
}

func TestLoadIsBatchedInOrder(t *testing.T) {
	for _, allowed := range []bool{true, false} {
		b := startBroker(t, func(c *jetstream.StreamConfig) { c.AllowAtomicPublish = allowed })
		if err := errors.Join(flood(t, b.connect(client.Options{}), 1500, "a", "b", "c")()...); err != nil {
			t.Fatal(err)
		}
		all := b.stored(1500)
		if checkOrder(t, all, 1500); len(all) != 1500 || batched(all) != allowed {
			t.Errorf("with batches allowed: %t, %d are stored and batched is %t", allowed, len(all), batched(all))
		}
	}
}

func TestOneUsersRefusalFailsNobodyElse(t *testing.T) {
	b := startBroker(t, func(c *jetstream.StreamConfig) { c.MaxMsgsPerSubject, c.DiscardNewPerSubject = 10, true })
	var users []string
	for i := range 100 {
		users = append(users, "greedy", fmt.Sprint("user", i))
	}
	for i, err := range flood(t, b.connect(client.Options{}), 200, users...)() {
		if refused := i%2 == 0 && i >= 20; errors.Is(err, client.ErrRefused) != refused || !refused && err != nil {
			t.Errorf("command %d of %s: %v", i, users[i], err)
		}
	}
	checkOrder(t, b.stored(110), 110)
}

func TestSendsOutlastARestart(t *testing.T) {
	t.Parallel()
	b := startBroker(t)
	wait := flood(t, b.connect(client.Options{}), 3000, "a", "b")
	b.stop()
	b.start()
	if err := errors.Join(wait()...); err != nil {
		t.Fatal(err)
	}
	checkOrder(t, b.stored(3000), 3000)
}

func TestCloseWaitsForQueuedCommands(t *testing.T) {
	b := startBroker(t)
	c := b.connect(client.Options{})
	flood(t, c, 100, "a")
	c.Close()
	checkOrder(t, b.stored(0), 100)
	if err := c.Send(t.Context(), "a", client.UserTurn("", "late")); !errors.Is(err, client.ErrClosed) {
		t.Errorf("after Close: %v", err)
	}
}

func TestSendNamesTheCause(t *testing.T) {
	b := startBroker(t)
	quick := client.Options{SendTimeout: 500 * time.Millisecond}
	conn := must(nats.Connect(b.server.ClientURL(), nats.UserInfo("ayu", "p"), nats.ErrorHandler(func(*nats.Conn, *nats.Subscription, error) {})))
	defer conn.Close()
	ayu, turn := client.New(conn, quick), client.UserTurn("", "Halo")
	defer ayu.Close()
	quick.Namespace = "elsewhere"
	_, listening := ayu.Listen("budi", nil, func(*events.Event) {})
	for name, test := range map[string][2]error{
		"a blank turn":           {ayu.Send(t.Context(), "ayu", client.UserTurn("", " ")), events.CodeInvalid},
		"no user":                {ayu.Send(t.Context(), "", turn), events.CodeInvalid},
		"a body that swells":     {ayu.Send(t.Context(), "ayu", client.UserTurn("", strings.Repeat(`"`, 450<<10))), events.CodeTooLarge},
		"another user's inbox":   {ayu.Send(t.Context(), "budi", turn), events.CodeForbidden},
		"another user's replies": {listening, events.CodeForbidden},
		"no processor":           {b.connect(quick).Send(t.Context(), "ayu", turn), client.ErrUnconfirmed},
	} {
		if !errors.Is(test[0], test[1]) {
			t.Errorf("%s: got %v, want %v", name, test[0], test[1])
		}
	}
}

func TestAskReturnsItsOwnFinalAnswer(t *testing.T) {
	b := startBroker(t)
	c := b.connect(client.Options{})
	asked := 0
	ask := func(answers ...events.Event) (answer *events.Event, err error) {
		ctx, cancel := context.WithTimeout(t.Context(), patience)
		defer cancel()
		turn := client.UserTurn("", "Halo")
		turn.ID = "mine"
		var asking sync.WaitGroup
		asking.Go(func() { answer, err = c.Ask(ctx, "ayu", turn) })
		asked++
		b.stored(asked)
		for _, e := range answers {
			b.emit(e)
		}
		asking.Wait()
		return answer, err
	}

	reply, err := ask(
		events.Event{Type: events.Reply, TurnID: "other", CauseID: "mine", Content: "not mine"},
		events.Event{Type: events.Reply, TurnID: "mine", Content: "one moment", Interim: true},
		events.Event{Type: events.Reply, TurnID: "mine", Content: "done"},
	)
	if err != nil || reply.Content != "done" {
		t.Errorf("got %+v, %v", reply, err)
	}
	if _, err := ask(events.Event{Type: events.Rejected, CauseID: "mine", Code: events.CodeRateLimited}); !errors.Is(err, events.CodeRateLimited) {
		t.Errorf("a rejected turn gave %v", err)
	}
	_, err = ask(events.Event{Type: events.Failed, TurnID: "mine", Reason: "no model"})
	if failed, ok := errors.AsType[*client.FailedError](err); !ok || failed.Reason != "no model" {
		t.Errorf("a failed turn gave %v", err)
	}
}

func TestTheServerIsNotImported(t *testing.T) {
	imports, err := exec.Command("go", "list", "-deps", ".").Output()
	if err != nil || strings.Contains(string(imports), "nats-server") {
		t.Errorf("%v\n%s", err, imports)
	}
}

func BenchmarkSendAsync(b *testing.B) {
	c := startBroker(b).connect(client.Options{})
	users := make([]string, 1000)
	for i := range users {
		users[i] = fmt.Sprint("user", i)
	}
	b.ResetTimer()
	if err := errors.Join(flood(b, c, b.N, users...)()...); err != nil {
		b.Fatal(err)
	}
}

func TestStoreNamesEachCommandsPlace(t *testing.T) {
	b := startBroker(t)
	c := b.connect(client.Options{})
	places := make([]uint64, 200)
	var all sync.WaitGroup
	for i := range places {
		all.Go(func() { places[i] = must(c.Store(t.Context(), "ayu", client.UserTurn("", fmt.Sprint(i)))) })
	}
	all.Wait()
	stored := b.stored(len(places))
	for i, seq := range places {
		if got := stored[seq-1].Content.Text; got != fmt.Sprint(i) {
			t.Errorf("the place of command %d holds %s", i, got)
		}
	}
}

func TestRightsFromBeforeStreamingStillServeAsk(t *testing.T) {
	b := startBroker(t)
	c := must(client.Connect(b.server.ClientURL(), client.Options{}, nats.UserInfo("ayu", "p")))
	t.Cleanup(c.Close)
	var asking sync.WaitGroup
	defer asking.Wait()
	turn := client.UserTurn("", "Halo")
	asking.Go(func() {
		shown := ""
		if _, err := c.AskStreaming(t.Context(), "ayu", turn, func(e *events.Event) { shown += e.Text }); err != nil || shown != "whole" {
			t.Errorf("showed %q, %v", shown, err)
		}
	})
	b.stored(1)
	b.emit(events.Event{Type: events.Reply, TurnID: turn.ID, Content: "whole"})
}
