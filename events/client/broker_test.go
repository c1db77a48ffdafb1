package client_test

import (
	"cmp"
	"context"
	"errors"
	"net"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/turnfold/turnfold/events"
	"github.com/turnfold/turnfold/events/client"
)

const (
	ns      = events.DefaultNamespace
	ackWait = 600 * time.Millisecond
	// patience bounds every wait for a condition.
	patience = 20 * time.Second
)

// broker is a NATS server with Turnfold's streams and no processor: the test plays that part.
type broker struct {
	t       testing.TB
	options server.Options
	server  *server.Server
	js      jetstream.JetStream
	inbox   jetstream.Stream
	seq     uint64
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func startBroker(t testing.TB, adjust ...func(*jetstream.StreamConfig)) *broker {
	onlyAyu := &server.Permissions{
		Publish:   &server.SubjectPermission{Allow: []string{ns.In("ayu")}},
		Subscribe: &server.SubjectPermission{Allow: []string{"_INBOX.>", ns.OutFilter("", "", "ayu")}},
	}
	b := &broker{t: t, options: server.Options{
		Host: "127.0.0.1", Port: -1, JetStream: true, StoreDir: t.TempDir(), NoSigs: true, NoAuthUser: "all",
		Users: []*server.User{{Username: "all"}, {Username: "ayu", Password: "p", Permissions: onlyAyu}},
	}}
	b.start()
	b.options.Port = b.server.Addr().(*net.TCPAddr).Port
	t.Cleanup(b.stop)
	conn := must(nats.Connect(b.server.ClientURL(), nats.ReconnectWait(10*time.Millisecond), nats.MaxReconnects(-1)))
	t.Cleanup(conn.Close)
	b.js = must(jetstream.New(conn))

	inbox := jetstream.StreamConfig{Name: ns.Stream("IN"), Subjects: []string{"turnfold.in.*"}, AllowAtomicPublish: true, Discard: jetstream.DiscardNew}
	for _, f := range adjust {
		f(&inbox)
	}
	b.inbox = must(b.js.CreateStream(t.Context(), inbox))
	out := must(b.js.CreateStream(t.Context(), jetstream.StreamConfig{Name: ns.Stream("OUT"), Subjects: []string{"turnfold.out.>"}, AllowDirect: true}))
	for name, filters := range map[string][]string{
		events.WorkersConsumer:        {ns.OutFilter(events.Window, "", ""), ns.OutFilter(events.SummaryRequested, "", "")},
		events.ToolsConsumer:          {ns.OutFilter(events.ToolAuthorized, "", "")},
		events.ChannelConsumer("web"): {ns.OutFilter(events.Reply, "web", "")},
	} {
		must(out.CreateConsumer(t.Context(), jetstream.ConsumerConfig{Durable: name, FilterSubjects: filters, AckWait: ackWait}))
	}
	return b
}

func (b *broker) start() {
	b.server = must(server.NewServer(b.options.Clone()))
	b.server.Start()
	if !b.server.ReadyForConnections(patience) {
		b.t.Fatal("the server did not start")
	}
}

func (b *broker) stop() {
	b.server.Shutdown()
	b.server.WaitForShutdown()
}

func (b *broker) connect(options client.Options) *client.Client {
	options.Token = "jwt"
	c := must(client.Connect(b.server.ClientURL(), options, nats.UserInfo("all", ""), nats.ReconnectWait(10*time.Millisecond)))
	b.t.Cleanup(c.Close)
	return c
}

// emit publishes an event whose id is its cause's in upper case, about the user ayu unless it names another.
func (b *broker) emit(e events.Event) {
	b.seq++
	e.ID, e.UserID, e.Seq = strings.ToUpper(e.CauseID), cmp.Or(e.UserID, "ayu"), b.seq
	must(b.js.Publish(context.Background(), ns.Out(e.Type, "web", e.UserID), e.AppendJSON(nil)))
}

type stored struct {
	events.Command
	subject string
	header  nats.Header
}

// stored waits until the inbox holds at least count commands, and returns all that it holds.
func (b *broker) stored(count int) (all []stored) {
	b.eventually("commands are stored", func() bool {
		for {
			msg, err := b.inbox.GetMsg(b.t.Context(), uint64(len(all)+1))
			if err != nil {
				return errors.Is(err, jetstream.ErrMsgNotFound) && len(all) >= count
			}
			command, rejection := events.DecodeCommand(msg.Data)
			if rejection != nil {
				b.t.Fatal(rejection)
			}
			all = append(all, stored{command, msg.Subject, msg.Header})
		}
	})
	return all
}

func (b *broker) awaitAcks(consumer string) {
	b.eventually("every event is acknowledged", func() bool {
		info := must(b.js.Consumer(b.t.Context(), ns.Stream("OUT"), consumer)).CachedInfo()
		return info.NumPending == 0 && info.NumAckPending == 0
	})
}

func (b *broker) eventually(what string, holds func() bool) {
	b.t.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			b.t.Fatal("timed out waiting until " + what)
		}
	}
}

// background runs a role until the test ends or stop is called.
func background(t testing.TB, run func(context.Context) error) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	done := make(chan struct{})
	go func() {
		defer close(done)
		if err := run(ctx); err != nil && !errors.Is(err, client.ErrClosed) {
			t.Error(err)
		}
	}()
	stop = func() { cancel(); <-done }
	t.Cleanup(stop)
	return stop
}

func batched(all []stored) bool {
	return slices.ContainsFunc(all, func(s stored) bool { return s.header.Get("Nats-Batch-Id") != "" })
}
