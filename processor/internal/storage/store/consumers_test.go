package store_test

import (
	"slices"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/turnfold/turnfold/events"
)

func TestAnUpgradeAddsNewEventsAndKeepsPositionAndTuning(t *testing.T) {
	s := startServer(t, "jetstream {}")
	s.provision("")
	out, ns := s.stream("TURNFOLD_OUT"), events.DefaultNamespace
	// As the first release made it, after an operator took out "closed" and raised the wait.
	old := []string{ns.OutFilter(events.Reply, "default", ""), ns.OutFilter(events.Rejected, "default", "")}
	noError(t, out.DeleteConsumer(t.Context(), "channel-default"))
	consumer, err := out.CreateConsumer(t.Context(), jetstream.ConsumerConfig{Durable: "channel-default", FilterSubjects: old, AckWait: time.Hour})
	noError(t, err)
	publish := func(kind events.Type, body string) {
		_, err := s.js.Publish(t.Context(), ns.Out(kind, "default", "ayu"), []byte(body))
		noError(t, err)
	}
	take := func(want string) {
		t.Helper()
		m, err := consumer.Next(jetstream.FetchMaxWait(serverPatience))
		noError(t, err)
		noError(t, m.DoubleAck(t.Context()))
		if string(m.Data()) != want {
			t.Fatalf("got %q, want %q", m.Data(), want)
		}
	}
	publish(events.Reply, "read")
	publish(events.Reply, "unread")
	take("read")

	s.provision("")
	publish(events.Closed, "unwanted")
	publish(events.Handoff, "new")
	take("unread")
	take("new")
	info, err := consumer.Info(t.Context())
	noError(t, err)
	if info.Config.AckWait != time.Hour {
		t.Errorf("the wait is now %s", info.Config.AckWait)
	}

	info.Config.FilterSubjects = old
	_, err = out.UpdateConsumer(t.Context(), info.Config)
	noError(t, err)
	s.provision("")
	info, err = consumer.Info(t.Context())
	noError(t, err)
	if !slices.Equal(info.Config.FilterSubjects, old) {
		t.Errorf("a restart undid the operator's filters: %v", info.Config.FilterSubjects)
	}
}
