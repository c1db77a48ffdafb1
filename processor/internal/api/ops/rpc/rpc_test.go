package rpc

import (
	"context"
	"errors"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"

	"github.com/turnfold/turnfold/policies/identity"
)

const (
	repeat  Verb[int, string, int]  = "repeat"
	endless Verb[None, string, int] = "endless"
)

type fixture struct {
	Caller
	server   *Server
	shutDown func()
	sent     atomic.Int64
	ended    chan struct{}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func serve(t *testing.T) *fixture {
	t.Parallel()
	broker := must(server.NewServer(&server.Options{DontListen: true, NoSigs: true}))
	broker.Start()
	t.Cleanup(broker.Shutdown)
	connect := func(options ...nats.Option) *nats.Conn {
		conn := must(nats.Connect("", append(options, nats.InProcessServer(broker))...))
		t.Cleanup(conn.Close)
		return conn
	}
	f := &fixture{Caller: Caller{Conn: connect(), Token: func() string { return "ops" }}, ended: make(chan struct{}, maxAnswers)}
	f.server = &Server{Conn: connect(nats.CustomInboxPrefix("_OWN")), Instance: "one", Verify: func(token string, _ time.Time) (*identity.Principal, error) {
		if token != "ops" {
			return nil, errors.New("the token has expired")
		}
		return &identity.Principal{Kinds: identity.KindsOf(identity.Ops)}, nil
	}}
	repeat.Handle(f.server, func(_ context.Context, size int, answer Answer[string]) (int, error) {
		return size, errors.Join(answer.Send(strings.Repeat("é", size)), answer.Send("last"))
	})
	endless.Handle(f.server, func(_ context.Context, _ None, answer Answer[string]) (int, error) {
		defer func() { f.ended <- struct{}{} }()
		for {
			if err := answer.Send(strings.Repeat("x", 1000)); err != nil {
				return 0, err
			}
			f.sent.Add(1000)
		}
	})
	ctx, stop := context.WithCancel(t.Context())
	wait := must(f.server.Serve(ctx))
	f.shutDown = func() { stop(); wait() }
	t.Cleanup(f.shutDown)
	return f
}

func TestAnItemMayBeLargerThanAMessage(t *testing.T) {
	f := serve(t)
	var items []string
	result, err := repeat.Call(t.Context(), f.Caller, 3<<20, func(item string) error {
		items = append(items, item)
		return nil
	})
	if err != nil || result != 3<<20 || len(items) != 2 || items[0] != strings.Repeat("é", 3<<20) || items[1] != "last" {
		t.Errorf("%d items, result %d, %v", len(items), result, err)
	}
}

func TestWorkKeepsPaceWithItsReaderAndStopsWithIt(t *testing.T) {
	f := serve(t)
	enough, read := errors.New("enough"), int64(0)
	_, err := endless.Call(t.Context(), f.Caller, None{}, func(item string) error {
		read += int64(len(item))
		if f.sent.Load()-read > 5*partBytes {
			t.Fatalf("%d bytes were sent and %d read", f.sent.Load(), read)
		}
		if read > 20*partBytes {
			return enough
		}
		return nil
	})
	if !errors.Is(err, enough) {
		t.Error(err)
	}
	<-f.ended
}

func TestAnAnswerThatIsCutShortIsAnError(t *testing.T) {
	for cause, cut := range map[string]func(*fixture, *atomic.Bool){
		"expired":      func(_ *fixture, expired *atomic.Bool) { expired.Store(true) },
		"run it again": func(f *fixture, _ *atomic.Bool) { f.shutDown() },
	} {
		t.Run(cause, func(t *testing.T) {
			f := serve(t)
			var expired atomic.Bool
			f.Token = func() string { return map[bool]string{false: "ops", true: "old"}[expired.Load()] }
			_, err := endless.Call(t.Context(), f.Caller, None{}, func(string) error {
				cut(f, &expired)
				return nil
			})
			if err == nil || !strings.Contains(err.Error(), cause) {
				t.Errorf("got %v", err)
			}
		})
	}
}

func TestRepliesGoOnlyToACallersInbox(t *testing.T) {
	f := serve(t)
	heard := must(f.Conn.SubscribeSync(">"))
	for _, reply := range []string{"$KV.TEST.key", "turnfold.out.reply.default.ayu", "_OWN.x", "_INBOX.mine"} {
		if err := f.Conn.PublishRequest("turnfold.ops.repeat", reply, nil); err != nil {
			t.Fatal(err)
		}
	}
	m := must(heard.NextMsg(time.Minute))
	for m.Subject == "turnfold.ops.repeat" {
		m = must(heard.NextMsg(time.Minute))
	}
	if m.Subject != "_INBOX.mine" {
		t.Errorf("a reply went to %s", m.Subject)
	}
}

func TestAnotherNamespaceOrReleaseIsNamed(t *testing.T) {
	f := serve(t)
	if _, err := Verb[None, None, None]("later").Call(t.Context(), f.Caller, None{}, nil); err == nil || !strings.Contains(err.Error(), "same release") {
		t.Errorf("got %v", err)
	}
	f.Namespace = "other"
	if _, err := repeat.Call(t.Context(), f.Caller, 1, nil); !errors.Is(err, ErrNoAnswer) || !IsTemporary(err) {
		t.Errorf("got %v", err)
	}
}
