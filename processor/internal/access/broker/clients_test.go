package broker_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/turnfold/turnfold/events"
	"github.com/turnfold/turnfold/policies/identity"
	"github.com/turnfold/turnfold/processor/internal/access/broker"
)

func TestServicesPullAndAckWithBothAPIs(t *testing.T) {
	f := start(t, options(t))
	for _, row := range []struct {
		kinds   []identity.Kind
		durable string
		carries events.Type
	}{
		{[]identity.Kind{identity.Worker}, "workers", events.Window},
		{[]identity.Kind{identity.Tool}, "tools", events.ToolAuthorized},
		{[]identity.Kind{identity.Channel}, "channel-default", events.Reply},
		{[]identity.Kind{identity.Agent}, "agents", events.Message},
		{[]identity.Kind{identity.Channel, identity.Worker}, "workers", events.Window},
		{[]identity.Kind{identity.Worker, identity.Tool, identity.Ops}, "tools", events.ToolAuthorized},
	} {
		c := f.dial(tokenOf(row.kinds...))
		must(c.SubscribeSync(ns.OutFilter("", row.kinds[0].Route(), ""))) // listening must not stop its pulls
		for range 3 {
			f.emit(row.carries, "route", "ayu")
		}
		consumer := must(c.js.Consumer(t.Context(), "TURNFOLD_OUT", row.durable))
		for m := range must(consumer.Fetch(2)).Messages() {
			if m.Subject() != ns.Out(row.carries, "route", "ayu") {
				t.Errorf("delivered as %s", m.Subject())
			}
			check(m.DoubleAck(t.Context()))
		}
		legacy := must(must(c.JetStream()).PullSubscribe(ns.OutFilter(row.carries, "", ""), row.durable))
		check(must(legacy.Fetch(1))[0].AckSync())
		if info := must(consumer.Info(t.Context())); info.NumAckPending != 0 || info.NumPending != 0 {
			t.Errorf("%s: %d unacknowledged, %d undelivered", row.durable, info.NumAckPending, info.NumPending)
		}
	}
}

func TestAConnectedWorkerReadsANarrowerDurableAddedLater(t *testing.T) {
	f := start(t, options(t))
	worker, tool, ops := f.dial(tokenOf(identity.Worker)), f.dial(tokenOf(identity.Tool)), f.dial(tokenOf(identity.Ops))
	must(ops.js.CreateConsumer(t.Context(), "TURNFOLD_OUT", jetstream.ConsumerConfig{Durable: "workers-support", FilterSubject: "turnfold.out.window.support.*"}))
	f.emit(events.Window, "support", "ayu")
	if tool.answered("$JS.API.CONSUMER.MSG.NEXT.TURNFOLD_OUT.workers-support", "1") {
		t.Error("a tool runner read a worker's durable")
	}
	check(must(must(worker.js.Consumer(t.Context(), "TURNFOLD_OUT", "workers-support")).Next()).DoubleAck(t.Context()))

	f.durable("tools-search", events.ToolAuthorized)
	eventually(t, "the processor's new durable is readable", func() bool {
		return tool.answered("$JS.API.CONSUMER.MSG.NEXT.TURNFOLD_OUT.tools-search", `{"batch":1,"no_wait":true}`)
	})
	if _, err := tool.js.Consumer(t.Context(), "TURNFOLD_OUT", "tools-misspelt"); !errors.Is(err, jetstream.ErrConsumerNotFound) {
		t.Errorf("a missing durable gives %v", err)
	}
}

func TestOperatorsReadEverythingWithConsumersOfTheirOwn(t *testing.T) {
	f := start(t, options(t))
	const count = 300 // of 32 KB each, which needs flow control
	for range count {
		must(f.js.Publish(t.Context(), ns.Out(events.Window, "support", "ayu"), make([]byte, 32<<10)))
	}
	c := f.dial(tokenOf(identity.Ops))
	for _, consumer := range []jetstream.Consumer{
		must(c.js.OrderedConsumer(t.Context(), "TURNFOLD_OUT", jetstream.OrderedConsumerConfig{})),
		must(c.js.CreateConsumer(t.Context(), "TURNFOLD_OUT", jetstream.ConsumerConfig{Durable: "audit", FilterSubject: "turnfold.out.>"})),
	} {
		messages := must(consumer.Messages())
		for range count {
			must(messages.Next(jetstream.NextMaxWait(patience)))
		}
		messages.Stop()
	}
	for _, style := range []nats.SubOpt{nats.OrderedConsumer(), nats.Durable("pushed"), nats.DeliverAll()} {
		sub := must(must(c.JetStream()).SubscribeSync("turnfold.out.>", style))
		for range count {
			if m := must(sub.NextMsg(patience)); m.Subject != "turnfold.out.window.support.ayu" {
				t.Fatalf("pushed as %s", m.Subject)
			}
		}
		check(sub.Unsubscribe())
	}
	select {
	case err := <-c.violations:
		t.Error(err)
	default:
	}
}

func publishBatch(c *client, size int, body []byte) string {
	id := nats.NewInbox()
	for i := 1; ; i++ {
		m := &nats.Msg{Subject: ns.In("ayu"), Data: body, Header: nats.Header{"Nats-Batch-Id": {id}, "Nats-Batch-Sequence": {fmt.Sprint(i)}}}
		if i == size {
			m.Header.Set("Nats-Batch-Commit", "1")
			return string(must(c.RequestMsg(m, patience)).Data)
		}
		check(c.PublishMsg(m))
	}
}

func TestPublishesAndBatchesAreAcknowledgedUnderFsync(t *testing.T) {
	o := options(t)
	o.Fsync = true
	f := start(t, o)
	c := f.dial(tokenOf(identity.User))
	must(must(c.JetStream()).Publish(ns.In("ayu"), nil))
	if ack := publishBatch(c, broker.MaxBatchMessages, []byte("turn")); !strings.Contains(ack, `"count":5000`) {
		t.Errorf("got %s", ack)
	}
	if got := must(f.in.GetMsg(t.Context(), 2)).Header.Get("Nats-Request-Info"); got != "" {
		t.Errorf("the import's header was stored: %s", got)
	}
}

// BenchmarkBatchPublish shows the cost of crossing accounts, per message.
func BenchmarkBatchPublish(b *testing.B) {
	for _, name := range []string{"imported", "direct"} {
		b.Run(name, func(b *testing.B) {
			f := start(b, options(b))
			c := &client{Conn: f.conn}
			if name == "imported" {
				c = f.dial(tokenOf(identity.Channel))
			}
			b.ResetTimer()
			for sent := 0; sent < b.N; sent += 500 {
				publishBatch(c, 500, make([]byte, 600))
			}
		})
	}
}
