package client_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/turnfold/turnfold/events"
	"github.com/turnfold/turnfold/events/client"
)

type streamingModel = func(context.Context, *events.Event, *client.Stream) (client.Answer, error)

func workStreaming(b *broker, c *client.Client, options client.ConsumeOptions, m streamingModel) (stop func()) {
	return background(b.t, func(ctx context.Context) error { return c.WorkStreaming(ctx, options, m) })
}

// hearChunks plays the processor: it says which windows are awaited, and passes on the chunks.
func (b *broker) hearChunks(awaited func(cause string) bool) <-chan events.Chunk {
	chunks := make(chan events.Chunk, 1000)
	must(b.js.Conn().Subscribe(ns.Chunks(""), func(msg *nats.Msg) {
		var chunk events.Chunk
		must(0, json.Unmarshal(msg.Data, &chunk))
		switch {
		case msg.Header.Get(events.AuthorizationHeader) != "Bearer jwt":
		case chunk.Attempt == 0:
			_ = msg.Respond(must(json.Marshal(events.ChunkStatus{Awaited: awaited(chunk.ReplyTo)})))
		default:
			chunks <- chunk
		}
	}))
	must(0, b.js.Conn().Flush())
	return chunks
}

func always(string) bool { return true }

func TestChunksJoinToTheAnswerHoweverItIsCut(t *testing.T) {
	b := startBroker(t)
	chunks := b.hearChunks(always)
	text := "Terima kasih 👩‍💻 " + strings.Repeat("名", 20_000)
	b.emit(events.Event{Type: events.SummaryRequested, SessionID: "s", CauseID: "sum"})
	b.emit(window("s", "m"))
	first := make(chan events.Chunk, 1)
	workStreaming(b, b.connect(client.Options{}), client.ConsumeOptions{Concurrency: 1}, func(_ context.Context, e *events.Event, stream *client.Stream) (client.Answer, error) {
		if e.Type == events.Window {
			_, _ = stream.WriteString("withdrawn")
			first <- <-chunks // it comes while the model is still at work
			stream.Restart()
		}
		for i := range len(text) {
			_, _ = stream.Write([]byte{text[i]})
		}
		return client.Answer{Model: "small", FinishReason: "stop", Usage: events.Usage{PromptTokens: 3}}, nil
	})
	if got, want := <-first, (events.Chunk{SessionID: "s", ReplyTo: "m", Attempt: 1, Text: "withdrawn"}); got != want {
		t.Errorf("the first chunk is %+v", got)
	}
	for joined, index := "", 0; joined != text; index++ {
		chunk := <-chunks
		joined += chunk.Text
		if chunk.Attempt != 2 || chunk.Index != index || !strings.HasPrefix(text, joined) {
			t.Fatalf("chunk %d is %+v", index, chunk)
		}
	}
	if all := b.stored(2); all[0].Text != text || all[1].Content.Text != text || all[1].Model != "small" || all[1].FinishReason != "stop" || all[1].Usage.TotalTokens != 3 {
		t.Errorf("stored %.200v", all)
	}
}

func TestWindowsThatAreNotAwaitedCostNoModelCall(t *testing.T) {
	t.Parallel()
	b := startBroker(t)
	var cancelled atomic.Bool
	b.hearChunks(func(cause string) bool { return cause == "kept" || cause == "slow" && !cancelled.Load() })
	for _, cause := range []string{"old", "slow", "kept"} {
		b.emit(window("s", cause))
	}
	var called []string
	stop := workStreaming(b, b.connect(client.Options{}), client.ConsumeOptions{Concurrency: 1}, func(ctx context.Context, e *events.Event, _ *client.Stream) (client.Answer, error) {
		called = append(called, e.CauseID)
		if e.CauseID == "slow" {
			cancelled.Store(true)
			<-ctx.Done()
		}
		return client.Answer{Text: "ok"}, ctx.Err()
	})
	b.awaitAcks(events.WorkersConsumer)
	stop()
	expect(t, b.stored(0), "re:KEPT turn s kept: ok")
	if !slices.Equal(called, []string{"slow", "kept"}) {
		t.Errorf("the model was called for %v", called)
	}
}

func TestAStreamingWorkersWindowsOutliveItWithoutTheAckWait(t *testing.T) {
	t.Parallel()
	b := startBroker(t)
	config := must(b.js.Consumer(t.Context(), ns.Stream("OUT"), events.WorkersConsumer)).CachedInfo().Config
	config.AckWait = time.Hour
	must(b.js.UpdateConsumer(t.Context(), ns.Stream("OUT"), config))
	chunks := b.hearChunks(always)
	b.emit(window("s", "m"))
	dying := b.connect(client.Options{})
	workStreaming(b, dying, client.ConsumeOptions{Grace: time.Millisecond}, func(ctx context.Context, _ *events.Event, stream *client.Stream) (client.Answer, error) {
		_, _ = stream.WriteString("half")
		<-ctx.Done()
		return client.Answer{}, errors.New("dead")
	})
	before := <-chunks
	dying.Conn().Close()
	workStreaming(b, b.connect(client.Options{}), client.ConsumeOptions{}, func(_ context.Context, _ *events.Event, stream *client.Stream) (client.Answer, error) {
		_, err := stream.WriteString("whole")
		return client.Answer{}, err
	})
	expect(t, b.stored(1), "re:M turn s m: whole")
	if after := <-chunks; after.Attempt <= before.Attempt || after.Index != 0 {
		t.Errorf("%+v follows %+v", after, before)
	}
}

func TestAGreedyUserDelaysAnotherByOneCallAtMost(t *testing.T) {
	for _, concurrency := range []int{1, 8} {
		b := startBroker(t)
		started, finish := make(chan string, 500), make(chan struct{})
		work(b, b.connect(client.Options{}), client.ConsumeOptions{Concurrency: concurrency, MaxAttempts: 1}, func(_ context.Context, e *events.Event) (client.Answer, error) {
			started <- e.UserID
			<-finish
			return client.Answer{Text: "ok"}, nil
		})
		release := sync.OnceFunc(func() { close(finish) })
		t.Cleanup(release)
		for i := range 400 {
			b.emit(window(fmt.Sprint(i%200), fmt.Sprint("greedy", i)))
		}
		for range concurrency {
			<-started
		}
		// At first the other user is behind the whole backlog, and later the worker holds it.
		for i := range 3 {
			b.emit(events.Event{Type: events.Window, UserID: "budi", CauseID: fmt.Sprint("other", i)})
			b.eventually("the consumer has the window", func() bool {
				info := must(b.js.Consumer(t.Context(), ns.Stream("OUT"), events.WorkersConsumer)).CachedInfo()
				return info.Delivered.Stream+info.NumPending == b.seq
			})
			for _, want := range []string{"budi", "ayu"} {
				finish <- struct{}{}
				if got := <-started; got != want {
					t.Fatalf("concurrency %d, round %d: the free slot went to %s", concurrency, i, got)
				}
			}
		}
		release()
		b.awaitAcks(events.WorkersConsumer)
		if info := must(b.inbox.Info(t.Context(), jetstream.WithSubjectFilter(ns.In("ayu")))); info.State.Subjects[ns.In("ayu")] < 400 {
			t.Errorf("the greedy user got %v answers", info.State.Subjects)
		}
	}
}

type poolPerSession map[string]int

func (poolPerSession) Of(e *events.Event) string { return e.SessionID }
func (p poolPerSession) Sizes() map[string]int   { return p }

func TestAFullPoolHoldsUpNoOther(t *testing.T) {
	b := startBroker(t)
	for i := range 20 {
		b.emit(events.Event{Type: events.Window, UserID: fmt.Sprint("user", i), SessionID: "slow", CauseID: "slow"})
	}
	b.emit(window("quick", "m"))
	started := make(chan string, 20)
	options := client.ConsumeOptions{Pools: poolPerSession{"slow": 2, "quick": 1}, Grace: time.Millisecond}
	work(b, b.connect(client.Options{}), options, func(ctx context.Context, e *events.Event) (client.Answer, error) {
		if e.SessionID == "slow" {
			return stall(started)(ctx, e)
		}
		return client.Answer{Text: "ok"}, nil
	})
	expect(t, b.stored(1), "re:M turn quick m: ok")
	if len(started) > 2 {
		t.Errorf("%d calls run in a pool of 2", len(started))
	}
}

func TestAWorkerKeepsWithinAManagedConsumersLimits(t *testing.T) {
	b := startBroker(t)
	config := must(b.js.Consumer(t.Context(), ns.Stream("OUT"), events.WorkersConsumer)).CachedInfo().Config
	config.MaxRequestBatch, config.MaxRequestExpires = 2, time.Second
	must(b.js.UpdateConsumer(t.Context(), ns.Stream("OUT"), config))
	for i := range 20 {
		b.emit(window("s", fmt.Sprint(i)))
	}
	work(b, b.connect(client.Options{OnError: func(err error) { t.Error(err) }}), client.ConsumeOptions{}, say("ok"))
	b.stored(20)
}
