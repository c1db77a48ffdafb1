package broker_test

import (
	"bytes"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/rs/zerolog"

	"github.com/turnfold/turnfold/events"
	"github.com/turnfold/turnfold/policies/identity"
	"github.com/turnfold/turnfold/policies/settings"
	"github.com/turnfold/turnfold/processor/internal/access/broker"
	"github.com/turnfold/turnfold/processor/internal/access/issuers"
	"github.com/turnfold/turnfold/processor/internal/logtest"
)

const (
	ns       = events.DefaultNamespace
	patience = 20 * time.Second
)

var signingKey = bytes.Repeat([]byte{1}, 32)

// fixture is a broker with the streams and durables that the processor would create.
type fixture struct {
	testing.TB
	*broker.Broker
	conn    *nats.Conn
	js      jetstream.JetStream
	in, out jetstream.Stream
	log     *logtest.Buffer
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func options(t testing.TB) broker.Options {
	return broker.Options{
		Dir: t.TempDir(), Listen: "127.0.0.1:0", Channels: []string{"default"}, StoreKey: bytes.Repeat([]byte{2}, 32),
		Verifier: must(issuers.New(t.Context(), settings.Auth{}, signingKey, zerolog.Nop())), Log: zerolog.Nop(),
	}
}

func start(t testing.TB, o broker.Options) *fixture {
	f := &fixture{TB: t, log: &logtest.Buffer{}}
	o.Log = zerolog.New(f.log)
	f.Broker = must(broker.Start(o))
	t.Cleanup(f.Close)
	f.conn = must(f.Connect(nats.NoReconnect()))
	t.Cleanup(f.conn.Close)
	f.js = must(jetstream.New(f.conn))
	stream := func(name, subjects string) jetstream.Stream {
		return must(f.js.CreateStream(t.Context(), jetstream.StreamConfig{Name: name, Subjects: []string{subjects}, AllowAtomicPublish: true, AllowDirect: true}))
	}
	f.in, f.out = stream("TURNFOLD_IN", "turnfold.in.*"), stream("TURNFOLD_OUT", "turnfold.out.>")
	f.durable("workers", events.Window)
	f.durable("tools", events.ToolAuthorized)
	f.durable("agents", events.Message)
	f.durable("channel-default", events.Reply)
	return f
}

func (f *fixture) durable(name string, carries events.Type) {
	must(f.out.CreateConsumer(f.Context(), jetstream.ConsumerConfig{Durable: name, FilterSubject: ns.OutFilter(carries, "", "")}))
}

func (f *fixture) emit(t events.Type, route, user string) {
	f.publish(ns.Out(t, route, user), string(t))
}

// publish returns once the message is stored and passed on to subscribers, which can be later.
func (f *fixture) publish(subject, body string) {
	must(f.js.Publish(f.Context(), subject, []byte(body)))
	check(f.conn.Flush())
}

func userToken(id string) string {
	return must(issuers.Mint(signingKey, issuers.Grant{User: id}, time.Hour))
}

// tokenOf gives the user ayu's token for identity.User.
func tokenOf(kinds ...identity.Kind) string {
	if kinds[0] == identity.User {
		return userToken("ayu")
	}
	return must(issuers.Mint(signingKey, issuers.Grant{Services: kinds}, time.Hour))
}

// client is an outside connection with a library's default settings.
type client struct {
	*nats.Conn
	js         jetstream.JetStream
	violations chan error
}

func (f *fixture) dial(token string, opts ...nats.Option) *client {
	c := &client{violations: make(chan error, 100)}
	report := nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) { c.violations <- err })
	c.Conn = must(nats.Connect(f.URL(), append(opts, nats.Token(token), nats.Timeout(patience), report)...))
	f.Cleanup(c.Close)
	c.js = must(jetstream.New(c.Conn))
	return c
}

// answered reports whether a request reached anyone, without waiting out a timeout.
func (c *client) answered(subject, body string) bool {
	replies := make(chan *nats.Msg, 10)
	sub := must(c.ChanSubscribe(nats.NewInbox(), replies))
	defer func() { _ = sub.Unsubscribe() }()
	check(c.PublishRequest(subject, sub.Subject, []byte(body)))
	select {
	case reply := <-replies:
		return reply.Header.Get("Status") != "503"
	case <-c.violations: //nolint:errcheck // any violation is the refusal
		return false
	case <-time.After(patience):
		panic("neither an answer nor a refusal on " + subject)
	}
}

// received lists the subjects of what the server has sent to a subscription so far.
func (c *client) received(sub *nats.Subscription) (subjects []string) {
	check(c.Flush())
	for count, _, _ := sub.Pending(); count > 0; count-- {
		subjects = append(subjects, must(sub.NextMsg(patience)).Subject)
	}
	return subjects
}

func eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("timed out waiting until", what)
		}
	}
}
