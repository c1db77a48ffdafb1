// Package nats_test loads the configuration in this folder into real servers.
package nats_test

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/rs/zerolog"

	"github.com/turnfold/turnfold/events"
	"github.com/turnfold/turnfold/events/client"
	"github.com/turnfold/turnfold/policies/identity"
	"github.com/turnfold/turnfold/policies/settings"
	"github.com/turnfold/turnfold/processor"
	"github.com/turnfold/turnfold/processor/admin"
)

const patience = 30 * time.Second

var services = []string{"channel", "worker", "tool", "agent", "ops"}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func load(t *testing.T, file string) *server.Options {
	for _, name := range append([]string{"processor", "route"}, services...) {
		t.Setenv("NATS_"+strings.ToUpper(name)+"_PASSWORD", name+"-secret")
	}
	t.Setenv("NATS_NAME", "test")
	t.Setenv("NATS_STORE_KEY", "store-secret")
	t.Setenv("NATS_STORE_DIR", "'"+t.TempDir()+"'")
	t.Setenv("NATS_ROUTES", `["nats://route:s@nats-1:6222", "nats://route:s@nats-2:6222", "nats://route:s@nats-3:6222"]`)
	return must(server.ProcessConfigFile(file))
}

// deployment is a server with server.conf and a processor on it.
type deployment struct {
	t        *testing.T
	url, dir string
}

func login(user string) nats.Option { return nats.UserInfo(user, user+"-secret") }

func deploy(t *testing.T, features ...string) *deployment {
	options := load(t, "server.conf")
	options.FeatureFlags = map[string]bool{}
	for _, feature := range features {
		options.FeatureFlags[feature] = true
	}
	options.Host, options.Port, options.NoSigs = "127.0.0.1", -1, true
	s := must(server.NewServer(options))
	s.Start()
	t.Cleanup(func() { s.Shutdown(); s.WaitForShutdown() })
	if !s.ReadyForConnections(patience) {
		t.Fatal("the server did not start")
	}
	d := &deployment{t: t, url: s.ClientURL(), dir: t.TempDir()}
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	service := must(processor.Start(ctx, processor.Options{
		Dir: d.dir, NATS: d.url, NATSOptions: []nats.Option{login("processor")},
		Settings: must(settings.Load("../configs/support.yaml")), Log: zerolog.Nop(),
	}))
	t.Cleanup(func() { _ = service.Close() })
	return d
}

func (d *deployment) connect(user string) *client.Client {
	kind, _ := identity.ParseService(user)
	token := must(admin.Mint(must(admin.SigningKey(d.dir)), admin.Grant{Services: []identity.Kind{kind}}, time.Hour))
	c := must(client.Connect(d.url, client.Options{Token: token}, login(user)))
	d.t.Cleanup(c.Close)
	return c
}

func TestClusterNodesAreDurableAndAuthenticated(t *testing.T) {
	o := load(t, "cluster.conf")
	if !o.SyncAlways || o.JetStreamKey == "" || len(o.Routes) != 3 || o.Cluster.Password == "" || len(o.Users) != 6 {
		t.Errorf("fsync %t, store key %q, routes %v, route password %q, %d users", o.SyncAlways, o.JetStreamKey, o.Routes, o.Cluster.Password, len(o.Users))
	}
}

func TestEachUserCanDoItsJob(t *testing.T) {
	t.Run("short acknowledgements", func(t *testing.T) { doEachJob(t, deploy(t)) })
	t.Run("long acknowledgements", func(t *testing.T) { doEachJob(t, deploy(t, server.FeatureFlagJsAckFormatV2)) })
}

func doEachJob(t *testing.T, d *deployment) {
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	var roles sync.WaitGroup
	defer roles.Wait()
	defer cancel()
	channel, worker, tool, ops := d.connect("channel"), d.connect("worker"), d.connect("tool"), d.connect("ops")
	start := func(run func() error) {
		roles.Go(func() {
			if err := run(); err != nil {
				t.Error(err)
			}
		})
	}
	start(func() error {
		return worker.Work(ctx, client.ConsumeOptions{}, func(_ context.Context, e *events.Event) (client.Answer, error) {
			if e.CauseID != e.TurnID {
				return client.Answer{Text: "done"}, nil
			}
			return client.Answer{ToolCalls: []events.ToolCall{{Function: events.FunctionCall{Name: "search_help", Arguments: `{"query":"q"}`}}}}, nil
		})
	})
	start(func() error {
		return tool.RunTools(ctx, client.ConsumeOptions{}, func(context.Context, *events.Event) (string, error) { return "found", nil })
	})
	start(func() error {
		return channel.Deliver(ctx, "default", client.ConsumeOptions{}, func(context.Context, *events.Event) error { return nil })
	})

	if reply, err := channel.Ask(ctx, "ayu", client.UserTurn("", "Halo")); err != nil || reply.Content != "done" {
		t.Fatalf("got %+v, %v", reply, err)
	}
	for _, c := range []*client.Client{worker.OnRoute(events.RouteWorker), tool.OnRoute(events.RouteTool), ops} {
		if _, err := c.Ask(ctx, "ayu", events.Command{Type: events.CommandRecall, Query: "Halo"}); err != nil {
			t.Error(err)
		}
	}
	js := must(jetstream.New(ops.Conn()))
	if _, err := must(js.OrderedConsumer(ctx, "TURNFOLD_OUT", jetstream.OrderedConsumerConfig{})).Next(); err != nil {
		t.Error(err)
	}
	must(must(jetstream.New(d.connect("processor").Conn())).Publish(ctx, "turnfold.out.message._agent.ayu", nil))
	desk := must(must(jetstream.New(d.connect("agent").Conn())).Consumer(ctx, "TURNFOLD_OUT", "agents"))
	if err := must(desk.Next()).DoubleAck(ctx); err != nil {
		t.Error(err)
	}
	for _, name := range []string{"workers", "tools", "channel-default"} {
		for must(js.Consumer(ctx, "TURNFOLD_OUT", name)).CachedInfo().AckFloor.Consumer == 0 {
			time.Sleep(5 * time.Millisecond)
		}
	}
}

// This fails when the table of events has a row that accounts.conf does not follow.
func TestEachUserHearsWhatTheTableOfEventsSays(t *testing.T) {
	d := deploy(t)
	home, ns := d.connect("processor").Conn(), events.DefaultNamespace
	for _, kind := range events.Services {
		conn, heard := d.connect(kind.String()).Conn(), make(chan *nats.Msg, 1000)
		var want, got []string
		for _, route := range []string{"default", events.RouteWorker, events.RouteTool, events.RouteOps, events.RouteAgent} {
			must(conn.ChanSubscribe(ns.OutFilter("", route, ""), heard))
			must(conn.ChanSubscribe(ns.Live(route, ""), heard))
			check(conn.Flush())
			for _, spec := range events.Events {
				subject := ns.Out(spec.Type, route, "ayu")
				if spec.Live {
					subject = ns.Live(route, "ayu")
				}
				check(home.Publish(subject, nil))
				if identity.KindsHear(identity.KindsOf(kind), spec.Type, route) {
					want = append(want, subject)
				}
			}
			check(home.Flush())
		}
		check(conn.Flush())
		for len(heard) > 0 {
			got = append(got, (<-heard).Subject)
		}
		if !slices.Equal(got, want) {
			t.Errorf("%s hears\n%v, want\n%v", kind, got, want)
		}
	}
}

// refused reports whether the server has complained about subject by the time that it answers a ping.
func refused(conn *nats.Conn, subject string) bool {
	return conn.Flush() == nil && errors.Is(conn.LastError(), nats.ErrPermissionViolation) && strings.Contains(conn.LastError().Error(), `"`+subject+`"`)
}

func TestNoUserCanDoMore(t *testing.T) {
	d := deploy(t)
	if _, err := nats.Connect(d.url); !errors.Is(err, nats.ErrAuthorization) {
		t.Errorf("without a password: %v", err)
	}
	// Each subject, and the users that may use it.
	publishers := map[string]string{
		"turnfold.in.ayu":                                                 "channel worker tool agent ops",
		"turnfold.tools":                                                  "tool",
		"turnfold.chunk.ayu":                                              "worker",
		"turnfold.live.default.ayu":                                       "",
		"$JS.API.CONSUMER.MSG.NEXT.TURNFOLD_OUT.agents":                   "agent ops",
		"turnfold.ops.status":                                             "ops",
		"$JS.API.CONSUMER.MSG.NEXT.TURNFOLD_OUT.workers":                  "worker ops",
		"$JS.API.CONSUMER.MSG.NEXT.TURNFOLD_OUT.tools":                    "tool ops",
		"$JS.API.CONSUMER.MSG.NEXT.TURNFOLD_OUT.channel-default":          "channel ops",
		"$JS.API.DIRECT.GET.TURNFOLD_OUT.turnfold.out.window.support.ayu": "worker",
		"$JS.API.CONSUMER.CREATE.TURNFOLD_OUT.mine":                       "ops",
		"$JS.API.CONSUMER.DELETE.TURNFOLD_OUT.workers":                    "ops",
		"$JS.API.DIRECT.GET.TURNFOLD_OUT.turnfold.out.reply.default.ayu":  "",
		"$JS.API.CONSUMER.CREATE.TURNFOLD_IN.mine":                        "",
		"$JS.API.STREAM.MSG.GET.TURNFOLD_IN":                              "",
		"$JS.API.STREAM.PURGE.TURNFOLD_OUT":                               "",
		"$JS.API.STREAM.DELETE.TURNFOLD_JOURNAL":                          "",
		"$KV.TURNFOLD_SECRETS.0.ayu":                                      "",
		"turnfold.out.tool-authorized.refund_order.ayu":                   "",
		"turnfold.journal.0":                                              "",
	}
	subscribers := map[string]string{
		"turnfold.out.reply.default.ayu":    "channel ops",
		"turnfold.out.window.support.ayu":   "ops",
		"turnfold.out.tool-authorized.*.*":  "ops",
		"turnfold.out.recalled._worker.ayu": "worker ops",
		"turnfold.out.recalled._tool.ayu":   "tool ops",
		"turnfold.replay.>":                 "ops",
		"turnfold.in.*":                     "",
		"_TURNFOLD.>":                       "",
		">":                                 "",
	}
	for _, user := range services {
		conn := d.connect(user).Conn()
		expect := func(action, subject, allowed string, err error) {
			if may := slices.Contains(strings.Fields(allowed), user); err != nil || refused(conn, subject) == may {
				t.Errorf("%s may %s %s: want %t (%v)", user, action, subject, may, err)
			}
		}
		for subject, allowed := range publishers {
			expect("publish to", subject, allowed, conn.Publish(subject, nil))
		}
		for subject, allowed := range subscribers {
			_, err := conn.SubscribeSync(subject)
			expect("subscribe to", subject, allowed, err)
		}
	}
}

func TestRepliesStayInTheCallersAccount(t *testing.T) {
	d := deploy(t)
	const forged = "turnfold.out.reply.default.forged"
	home := must(jetstream.New(d.connect("processor").Conn()))
	out := must(home.Stream(t.Context(), "TURNFOLD_OUT"))
	overheard := must(d.connect("tool").Conn().SubscribeSync("_INBOX.>"))
	channel := d.connect("channel").Conn()
	answer := must(channel.SubscribeSync(forged))
	if err := channel.PublishRequest("turnfold.in.ayu", forged, nil); err != nil {
		t.Fatal(err)
	}
	must(answer.NextMsg(patience))
	must(channel.Request("turnfold.in.ayu", nil, patience))

	if _, err := out.GetLastMsgForSubject(t.Context(), forged); !errors.Is(err, jetstream.ErrMsgNotFound) {
		t.Errorf("a chosen reply subject reached a stream: %v", err)
	}
	if msg, err := overheard.NextMsg(100 * time.Millisecond); err == nil {
		t.Errorf("a tool runner heard %s", msg.Subject)
	}
}
