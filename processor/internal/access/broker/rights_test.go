package broker_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/turnfold/turnfold/events"
	"github.com/turnfold/turnfold/policies/identity"
)

var allKinds = append([]identity.Kind{identity.User}, events.Services...)

func TestWhoMayCallWhat(t *testing.T) {
	f := start(t, options(t))
	f.durable("workers-support", events.Window)
	f.durable("workersfoo", events.Window)
	must(f.js.CreateKeyValue(t.Context(), jetstream.KeyValueConfig{Bucket: "SESSIONS"}))
	for _, subject := range []string{"turnfold.ops.>", "turnfold.chunk.*", "turnfold.tools", "turnfold.query.*", "turnfold.turns.*"} {
		must(f.conn.Subscribe(subject, func(m *nats.Msg) { _ = m.Respond([]byte("done")) }))
	}
	f.emit(events.Window, "support", "ayu")

	const services, pull = "channel worker tool ops agent", `{"batch":1,"no_wait":true}`
	table := []struct{ subject, body, who string }{
		{"turnfold.in.ayu", "", "user " + services},
		{"turnfold.in.budi", "", services},
		{"turnfold.out.reply.default.ayu", "", ""},
		{"turnfold.live.default.ayu", "", ""},
		{"turnfold.tools", "", "tool"},
		{"turnfold.query.embedded", "", ""},
		{"turnfold.turns.embedded", "", ""},
		{"turnfold.chunk.ayu", "", "worker"},
		{"turnfold.ops.status", "", "ops"},
		{"$JS.API.CONSUMER.MSG.NEXT.TURNFOLD_OUT.agents", pull, "agent"},
		{"$JS.API.CONSUMER.DELETE.TURNFOLD_OUT.agents", "", ""},
		{"$KV.SESSIONS.ayu", "", ""},
		{"$SYS.REQ.ACCOUNT.PING.CONNZ", "", ""},
		{"_TURNFOLD_PROXY.STREAM.PURGE.TURNFOLD_OUT", "{}", ""},
		{"$JS.API.INFO", "", services},
		{"$JS.API.STREAM.NAMES", "", services},
		{"$JS.API.STREAM.INFO.TURNFOLD_OUT", "", services},
		{"$JS.API.STREAM.INFO.TURNFOLD_IN", "", "ops"},
		{"$JS.API.STREAM.INFO.KV_SESSIONS", "", ""},
		{"$JS.API.STREAM.CREATE.MINE", `{"name":"MINE"}`, ""},
		{"$JS.API.STREAM.PURGE.TURNFOLD_OUT", "", ""},
		{"$JS.API.STREAM.DELETE.TURNFOLD_OUT", "", ""},
		{"$JS.API.STREAM.SNAPSHOT.TURNFOLD_IN", "", ""},
		{"$JS.API.STREAM.MSG.GET.TURNFOLD_IN", `{"seq":1}`, ""},
		{"$JS.API.STREAM.MSG.GET.TURNFOLD_OUT", `{"seq":1}`, "ops"},
		{"$JS.API.DIRECT.GET.TURNFOLD_IN", `{"seq":1}`, ""},
		{"$JS.API.DIRECT.GET.TURNFOLD_OUT", `{"seq":1}`, "ops"},
		{"$JS.API.DIRECT.GET.TURNFOLD_OUT.turnfold.out.window.support.ayu", "", "worker ops"},
		{"$JS.API.DIRECT.GET.TURNFOLD_OUT.turnfold.out.*.*.ayu", "", "ops"},
		{"$JS.API.CONSUMER.CREATE.TURNFOLD_IN.mine", `{"stream_name":"TURNFOLD_IN"}`, ""},
		{"$JS.API.CONSUMER.CREATE.TURNFOLD_OUT.mine", `{"stream_name":"TURNFOLD_OUT","config":{"name":"mine"}}`, "ops"},
		{"$JS.API.CONSUMER.DELETE.TURNFOLD_OUT.mine", "", "ops"},
		{"$JS.API.CONSUMER.DELETE.TURNFOLD_OUT.workers", "", ""},
		{"$JS.API.CONSUMER.DELETE.TURNFOLD_OUT.channel-default", "", ""},
		{"$JS.API.CONSUMER.RESET.TURNFOLD_OUT.tools", "", ""},
		{"$JS.API.CONSUMER.INFO.TURNFOLD_OUT.workers", "", "worker ops"},
		{"$JS.API.CONSUMER.MSG.NEXT.TURNFOLD_OUT.workers", pull, "worker"},
		{"$JS.API.CONSUMER.MSG.NEXT.TURNFOLD_OUT.workers-support", pull, "worker"},
		{"$JS.API.CONSUMER.MSG.NEXT.TURNFOLD_OUT.workersfoo", pull, "ops"},
		{"$JS.API.CONSUMER.MSG.NEXT.TURNFOLD_OUT.tools", pull, "tool"},
		{"$JS.API.CONSUMER.MSG.NEXT.TURNFOLD_OUT.channel-default", pull, "channel"},
		{"$JS.ACK.TURNFOLD_OUT.workers.1.1.1.1.0", "+ACK", "worker"},
	}
	for _, kind := range allKinds {
		c := f.dial(tokenOf(kind))
		for _, row := range table {
			if want := slices.Contains(strings.Fields(row.who), kind.String()); c.answered(row.subject, row.body) != want {
				t.Errorf("%s on %s: want answered = %v", kind, row.subject, want)
			}
		}
	}
}

func TestWhoHearsWhat(t *testing.T) {
	f := start(t, options(t))
	emitted := strings.Fields(`window.p.ayu summary-requested.p.ayu tool-authorized.t.ayu tool-denied.t.ayu reply.c.ayu failed.c.ayu
		reset.c.ayu closed.c.ayu rejected.c.ayu recalled.c.ayu erased.c.ayu reply.c.budi rejected._worker.ayu recalled._worker.ayu recalled._tool.ayu erased._ops.ayu`)
	const conversation = "reply.c.ayu failed.c.ayu reset.c.ayu closed.c.ayu rejected.c.ayu "
	table := []struct {
		who           identity.Kind
		filter, hears string
	}{
		{identity.User, "out.*.*.ayu", conversation + "recalled.c.ayu erased.c.ayu"},
		{identity.User, "out.reply.c.ayu", "reply.c.ayu"},
		{identity.User, "out.reply.*.*", ""},
		{identity.User, "out.reply.c.budi", ""},
		{identity.User, "out.window.*.ayu", ""},
		{identity.User, "out.>", ""},
		{identity.Channel, "out.*.*.*", conversation + "erased.c.ayu reply.c.budi"},
		{identity.Channel, "out.reply.>", "reply.c.ayu reply.c.budi"},
		{identity.Channel, "in.*", ""},
		{identity.Worker, "out.*._worker.*", "rejected._worker.ayu recalled._worker.ayu"},
		{identity.Worker, "out.recalled.>", ""},
		{identity.Tool, "out.recalled._tool.>", "recalled._tool.ayu"},
		{identity.Tool, "out.recalled._worker.>", ""},
		{identity.Ops, "out.>", strings.Join(emitted, " ")},
		{identity.Ops, ">", ""},
	}
	for _, row := range table {
		c := f.dial(tokenOf(row.who))
		sub := must(c.SubscribeSync("turnfold." + row.filter))
		check(c.Flush())
		f.publish("turnfold.in.ayu", "")
		for _, subject := range emitted {
			f.publish("turnfold.out."+subject, "")
		}
		if got := strings.ReplaceAll(strings.Join(c.received(sub), " "), "turnfold.out.", ""); got != row.hears {
			t.Errorf("%s on %s hears %q, want %q", row.who, row.filter, got, row.hears)
		}
	}
}

// A client subscribes to every filter that could give it anything, and gets what identity.Hears allows.
func TestTheBrokerAgreesWithHears(t *testing.T) {
	f := start(t, options(t))
	routes := []string{"web", events.RouteWorker, events.RouteTool, events.RouteOps, events.RouteAgent}
	holders := [][]identity.Kind{{identity.User}}
	for i, kind := range events.Services {
		holders = append(holders, []identity.Kind{kind})
		for _, second := range events.Services[:i] {
			holders = append(holders, []identity.Kind{kind, second})
		}
	}
	for _, kinds := range holders {
		c, p := f.dial(tokenOf(kinds...)), &identity.Principal{Kinds: identity.KindsOf(kinds...), UserID: "ayu"}
		var subs []*nats.Subscription
		for _, route := range append([]string{""}, routes...) {
			for _, user := range []string{"", "ayu", "budi"} {
				subs = append(subs, must(c.SubscribeSync(ns.OutFilter("", route, user))), must(c.SubscribeSync(ns.Live(route, user))))
			}
		}
		check(c.Flush())
		var want []string
		for _, spec := range events.Events {
			for _, route := range routes {
				for _, user := range []string{"ayu", "budi"} {
					subject := ns.Out(spec.Type, route, user)
					if spec.Live {
						subject = ns.Live(route, user)
					}
					check(f.conn.Publish(subject, nil))
					if identity.Hears(p, spec.Type, route, user) {
						want = append(want, subject)
					}
				}
			}
		}
		check(f.conn.Flush())
		var got []string
		for _, sub := range subs {
			heard := c.received(sub)
			if len(slices.Compact(slices.Clone(heard))) != len(heard) {
				t.Errorf("%v hears events twice on %s", kinds, sub.Subject)
			}
			got = append(got, heard...)
		}
		slices.Sort(got)
		slices.Sort(want)
		got = slices.Compact(got)
		if !slices.Equal(got, want) {
			t.Errorf("%v hears\n%v, want\n%v", kinds, got, want)
		}
	}
}

func TestAwkwardUserIDsAreNoWildcards(t *testing.T) {
	f := start(t, options(t))
	for _, id := range []string{"*", ">", "a.b@example.com", "auth0|7", "名前"} {
		c := f.dial(userToken(id))
		if !c.answered(ns.In(id), "") || c.answered(ns.In("budi"), "") {
			t.Errorf("%q must publish on its own subject only", id)
		}
	}
}

func TestInboxesArePrivate(t *testing.T) {
	f := start(t, options(t))
	var listeners []*client
	var subs []*nats.Subscription
	for _, kind := range allKinds {
		c := f.dial(tokenOf(kind))
		listeners, subs = append(listeners, c), append(subs, must(c.SubscribeSync("_INBOX.>")))
		check(c.Flush())
	}
	f.emit(events.Window, "support", "budi")
	must(f.dial(userToken("budi")).js.Publish(t.Context(), ns.In("budi"), nil))
	must(must(f.dial(tokenOf(identity.Worker)).js.Consumer(t.Context(), "TURNFOLD_OUT", "workers")).Next())
	must(f.in.GetMsg(t.Context(), 1))
	for i, c := range listeners {
		if got := c.received(subs[i]); got != nil {
			t.Errorf("%s overheard %v", allKinds[i], got)
		}
	}
}

func TestAReplySubjectWritesNothing(t *testing.T) {
	f := start(t, options(t))
	kv := must(f.js.CreateKeyValue(t.Context(), jetstream.KeyValueConfig{Bucket: "SESSIONS"}))
	must(kv.PutString(t.Context(), "budi", "intact"))
	for _, kind := range allKinds {
		c := f.dial(tokenOf(kind))
		for _, reply := range []string{"$KV.SESSIONS.budi", "turnfold.out.reply.default.budi", "turnfold.in.budi"} {
			check(c.PublishRequest(ns.In("ayu"), reply, nil))
		}
		// Acknowledgements are sent in order, so the second round trip follows anything that the others caused.
		must(c.js.Publish(t.Context(), ns.In("ayu"), nil))
		must(c.js.Publish(t.Context(), ns.In("ayu"), nil))
	}
	if got := string(must(kv.Get(t.Context(), "budi")).Value()); got != "intact" {
		t.Errorf("the key now holds %q", got)
	}
	if _, err := f.in.GetLastMsgForSubject(t.Context(), ns.In("budi")); err == nil {
		t.Error("an acknowledgement landed in another user's inbox")
	}
	if stored := must(f.out.Info(t.Context())).State.Msgs; stored != 0 {
		t.Errorf("%d forged events", stored)
	}
}

func TestAPushConsumerDeliversToInboxesOnly(t *testing.T) {
	f := start(t, options(t))
	c := f.dial(tokenOf(identity.Ops))
	for _, field := range []string{"deliver_subject", "DELIVER_SUBJECT"} {
		body := fmt.Sprintf(`{"stream_name":"TURNFOLD_OUT","config":{%q:"$KV.SESSIONS.budi"}}`, field)
		answer := must(c.Request("$JS.API.CONSUMER.CREATE.TURNFOLD_OUT", []byte(body), patience))
		if !strings.Contains(string(answer.Data), "must deliver to a subject under _INBOX.") {
			t.Errorf("got %s", answer.Data)
		}
	}
}

func TestAWorkersLookUpReadsWindowsOnly(t *testing.T) {
	f := start(t, options(t))
	f.emit(events.Reply, "default", "ayu")
	f.emit(events.Window, "support", "ayu")
	c := f.dial(tokenOf(identity.Worker))
	for _, body := range []string{`{"seq":1}`, `{"last_by_subj":"turnfold.out.reply.*.*"}`, `{"multi_last":["turnfold.out.>"]}`} {
		answer := must(c.Request("$JS.API.DIRECT.GET.TURNFOLD_OUT.turnfold.out.window.support.ayu", []byte(body), patience))
		if string(answer.Data) == "reply" {
			t.Errorf("%s read a reply", body)
		}
	}
	last := must(must(c.js.Stream(t.Context(), "TURNFOLD_OUT")).GetLastMsgForSubject(t.Context(), ns.OutFilter(events.Window, "", "ayu")))
	if last.Sequence != 2 {
		t.Errorf("the last window is %d, want 2", last.Sequence)
	}
}
