package client_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/turnfold/turnfold/events"
	"github.com/turnfold/turnfold/events/client"
)

type model = func(context.Context, *events.Event) (client.Answer, error)

func work(b *broker, c *client.Client, options client.ConsumeOptions, m model) (stop func()) {
	return background(b.t, func(ctx context.Context) error { return c.Work(ctx, options, m) })
}

func window(session, cause string) events.Event {
	return events.Event{Type: events.Window, SessionID: session, CauseID: cause}
}

func say(text string) model {
	return func(context.Context, *events.Event) (client.Answer, error) { return client.Answer{Text: text}, nil }
}

// stall is a model that reports each call and never answers.
func stall(started chan<- string) model {
	return func(ctx context.Context, e *events.Event) (client.Answer, error) {
		started <- e.CauseID
		<-ctx.Done()
		return client.Answer{}, ctx.Err()
	}
}

func expect(t *testing.T, all []stored, want ...string) {
	t.Helper()
	var got []string
	for _, s := range all {
		got = append(got, fmt.Sprintf("%s %s %s %s: %s", s.ID, s.Type, s.SessionID, s.ReplyTo+s.ToolCallID, s.Content.Text+s.Text+s.Reason))
	}
	if slices.Sort(got); !slices.Equal(got, want) {
		t.Errorf("stored:\n%s\nwant:\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
}

func TestWorkerAnswersRetriesAndGivesUp(t *testing.T) {
	b := startBroker(t)
	for _, cause := range []string{"blank", "broken", "fine", "flaky", "panic", "refused"} {
		b.emit(window("s", cause))
	}
	b.emit(events.Event{Type: events.SummaryRequested, SessionID: "s", CauseID: "sum"})
	b.emit(events.Event{Type: events.SummaryRequested, SessionID: "s", CauseID: "broken"})
	var flaky atomic.Int32
	work(b, b.connect(client.Options{}), client.ConsumeOptions{MaxAttempts: 3, Backoff: time.Millisecond}, func(_ context.Context, e *events.Event) (client.Answer, error) {
		switch {
		case e.CauseID == "blank":
			return client.Answer{}, nil
		case e.CauseID == "panic":
			panic("boom")
		case e.CauseID == "refused":
			return client.Answer{}, client.Permanent(errors.New("no credit"))
		case e.CauseID == "broken", e.CauseID == "flaky" && flaky.Add(1) < 3:
			return client.Answer{}, errors.New("dial secret-host")
		}
		return client.Answer{Text: "ok"}, nil
	})
	b.awaitAcks(events.WorkersConsumer)
	expect(t, b.stored(0),
		"re:BLANK fail s blank: the answer cannot be accepted: invalid: an assistant turn needs content or tool_calls; send a fail command if the model gave neither",
		"re:BROKEN fail s broken: gave up after 3 failed attempts",
		"re:FINE turn s fine: ok",
		"re:FLAKY turn s flaky: ok",
		"re:PANIC fail s panic: gave up after 3 failed attempts",
		"re:REFUSED fail s refused: no credit",
		"re:SUM summary s sum: ok",
	)
}

func TestAnswersCarryTheTraceOn(t *testing.T) {
	b := startBroker(t)
	e := window("s", "m")
	e.UserID = "ayu"
	must(b.js.PublishMsg(t.Context(), &nats.Msg{Subject: ns.Out(e.Type, "p", "ayu"), Data: e.AppendJSON(nil), Header: nats.Header{"traceparent": {"00-a-b-01"}}}))
	work(b, b.connect(client.Options{}), client.ConsumeOptions{}, func(ctx context.Context, _ *events.Event) (client.Answer, error) {
		return client.Answer{Text: client.Trace(ctx)}, nil
	})
	if got := b.stored(1)[0]; got.Content.Text != "00-a-b-01" || got.header.Get("traceparent") != got.Content.Text {
		t.Errorf("stored %+v", got)
	}
}

func TestRetryAfterDelaysTheNextAttempt(t *testing.T) {
	const delay = 200 * time.Millisecond
	b := startBroker(t)
	b.emit(window("s", "m"))
	attempts := make(chan time.Time, 2)
	work(b, b.connect(client.Options{}), client.ConsumeOptions{MaxAttempts: 2, Backoff: time.Millisecond}, func(context.Context, *events.Event) (client.Answer, error) {
		attempts <- time.Now()
		return client.Answer{}, client.RetryAfter(delay, errors.New("busy"))
	})
	if first, second := <-attempts, <-attempts; second.Sub(first) < delay {
		t.Errorf("retried after %v", second.Sub(first))
	}
}

func TestAWindowStaysWithASlowWorkerAndLeavesADeadOne(t *testing.T) {
	t.Parallel()
	b := startBroker(t)
	b.emit(window("s", "held"))
	b.emit(window("t", "left"))
	slow, started := b.connect(client.Options{}), make(chan string, 9)
	work(b, slow, client.ConsumeOptions{Concurrency: 1, Grace: time.Millisecond}, stall(started))
	<-started
	work(b, b.connect(client.Options{}), client.ConsumeOptions{}, say("ok"))

	b.stored(1)
	time.Sleep(3 * ackWait) // what is checked is that nothing happens
	expect(t, b.stored(1), "re:LEFT turn t left: ok")
	slow.Conn().Close()
	expect(t, b.stored(2), "re:HELD turn s held: ok", "re:LEFT turn t left: ok")
}

func TestStoppingFinishesOrHandsBack(t *testing.T) {
	b := startBroker(t)
	b.emit(window("s", "m"))
	c, started := b.connect(client.Options{}), make(chan string, 9)
	stop := work(b, c, client.ConsumeOptions{Grace: time.Millisecond, MaxAttempts: 1}, stall(started))
	<-started
	stop()
	expect(t, b.stored(0))

	background(t, func(ctx context.Context) error {
		ctx, stop := context.WithCancel(ctx)
		return c.Work(ctx, client.ConsumeOptions{}, func(ctx context.Context, _ *events.Event) (client.Answer, error) {
			stop()
			return client.Answer{Text: "finished"}, ctx.Err()
		})
	})
	expect(t, b.stored(1), "re:M turn s m: finished")
}

func TestWorkerOutlastsARestart(t *testing.T) {
	t.Parallel()
	b := startBroker(t)
	work(b, b.connect(client.Options{}), client.ConsumeOptions{}, say("ok"))
	b.emit(window("s", "before"))
	b.awaitAcks(events.WorkersConsumer)
	b.stop()
	b.start()
	b.eventually("the test has reconnected", b.js.Conn().IsConnected)
	b.emit(window("s", "after"))
	b.eventually("the window is answered", func() bool {
		return slices.ContainsFunc(b.stored(1), func(s stored) bool { return s.ReplyTo == "after" })
	})
}

func TestToolRunnerAlwaysGivesAResult(t *testing.T) {
	b := startBroker(t)
	for _, name := range []string{"huge", "missing", "read"} {
		b.emit(events.Event{Type: events.ToolAuthorized, SessionID: "s", CauseID: name, CallID: "c-" + name, Name: name})
	}
	c := b.connect(client.Options{})
	background(t, func(ctx context.Context) error {
		return c.RunTools(ctx, client.ConsumeOptions{}, func(_ context.Context, call *events.Event) (string, error) {
			switch call.Name {
			case "missing":
				return "", client.Permanent(errors.New(`no "such" order`))
			case "huge":
				return strings.Repeat("x", 1<<20), nil
			}
			return "found", nil
		})
	})
	expect(t, b.stored(3),
		`re:HUGE turn s c-huge: {"error":"the answer cannot be accepted: too-large: the command has 1048576 bytes and the limit is 819200; shorten it, or send media by URL"}`,
		`re:MISSING turn s c-missing: {"error":"no \"such\" order"}`,
		"re:READ turn s c-read: found",
	)
}

func TestDeliverRetriesUntilTheChannelTakesIt(t *testing.T) {
	b := startBroker(t)
	b.emit(events.Event{Type: events.Reply, Content: "Halo"})
	c := b.connect(client.Options{})
	var attempts atomic.Int32
	background(t, func(ctx context.Context) error {
		return c.Deliver(ctx, "web", client.ConsumeOptions{Backoff: time.Millisecond}, func(_ context.Context, e *events.Event) error {
			if attempts.Add(1) == 1 || e.Content != "Halo" {
				return errors.New("the platform is down")
			}
			return nil
		})
	})
	b.awaitAcks(events.ChannelConsumer("web"))
	if attempts.Load() != 2 {
		t.Errorf("%d attempts", attempts.Load())
	}
	if err := c.Deliver(t.Context(), "unknown", client.ConsumeOptions{}, nil); err == nil || !strings.Contains(err.Error(), "channel-unknown") {
		t.Errorf("an unknown channel gave %v", err)
	}
}
