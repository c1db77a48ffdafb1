//go:build unix

package faults

import (
	"context"
	"fmt"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/turnfold/turnfold/events"
	"github.com/turnfold/turnfold/events/client"
)

// settings make sessions close often, for idleness whenever a fault holds up their user.
const settings = `
conversation: {idleTimeoutMinutes: 0.03, maxTurnsPerSession: 20, topicSwitch: {detection: "off"}}
limits: {turnsPerMinute: 1000000}
`

const userCount = 32

// load sends numbered turns for each user, and audits the output as it is stored.
type load struct {
	t    *testing.T
	stop func()

	mu sync.Mutex
	// acked and windows count each user's turns.
	acked, windows [userCount]int
	seq            [userCount]uint64
	open, waiting  [userCount]bool
	closes         int
	wrong          error
}

func startLoad(t *testing.T, url, dir string, pace time.Duration) *load {
	token := func(scope string) string {
		return turnfold(t, "token", "--dir", dir, "--scope", scope, "--ttl", "24h")
	}
	quick := []nats.Option{nats.ReconnectWait(100 * time.Millisecond)}
	channel := must(client.Connect(url, client.Options{Token: token("channel")}, quick...))
	ops := must(client.Connect(url, client.Options{Token: token("ops")}, quick...))
	l := &load{t: t}

	sending, stopSending := context.WithCancel(t.Context())
	var senders, reader sync.WaitGroup
	l.stop = func() { stopSending(); senders.Wait() }
	for user := range userCount {
		senders.Go(func() { l.send(sending, channel, user, pace) })
	}
	reader.Go(func() { l.read(t.Context(), must(jetstream.New(ops.Conn()))) })
	t.Cleanup(func() {
		l.stop()
		reader.Wait()
		channel.Conn().Close()
		ops.Close()
	})
	return l
}

// send repeats each turn until the broker acknowledges it.
func (l *load) send(sending context.Context, channel *client.Client, user int, pace time.Duration) {
	ticker := time.NewTicker(pace)
	defer ticker.Stop()
	for n := 1; sending.Err() == nil; n++ {
		turn := client.UserTurn("", fmt.Sprintf("Where is order ORD-%d? Write to user%d@example.com", n, user))
		turn.ID = strconv.Itoa(n)
		for channel.Send(l.t.Context(), strconv.Itoa(user), turn) != nil {
			if <-ticker.C; l.t.Context().Err() != nil {
				return
			}
		}
		l.mu.Lock()
		l.acked[user] = n
		l.mu.Unlock()
		<-ticker.C
	}
}

// read follows the stream by sequence, so a redelivery is not taken for a duplicate.
func (l *load) read(ctx context.Context, js jetstream.JetStream) {
	ticker := time.NewTicker(100 * time.Millisecond)
	defer ticker.Stop()
	for next := uint64(1); ctx.Err() == nil; <-ticker.C {
		opening, cancel := context.WithTimeout(ctx, 2*time.Second)
		consumer, err := js.OrderedConsumer(opening, "TURNFOLD_OUT", jetstream.OrderedConsumerConfig{
			FilterSubjects: []string{"turnfold.out.>"}, DeliverPolicy: jetstream.DeliverByStartSequencePolicy,
			OptStartSeq: next, MaxResetAttempts: 1, InactiveThreshold: 10 * time.Second,
		})
		if cancel(); err != nil {
			continue
		}
		msgs, err := consumer.Messages(jetstream.PullHeartbeat(time.Second))
		if err != nil {
			continue
		}
		detach := context.AfterFunc(ctx, msgs.Stop)
		for m, err := msgs.Next(); err == nil; m, err = msgs.Next() {
			if seq := must(m.Metadata()).Sequence.Stream; seq >= next {
				next = seq + 1
				l.audit(must(events.DecodeEvent(m.Data())))
			}
		}
		detach()
		msgs.Stop()
	}
}

func (l *load) audit(e *events.Event) {
	l.mu.Lock()
	defer l.mu.Unlock()
	user := must(strconv.Atoi(e.UserID))
	l.seq[user]++
	switch {
	case l.wrong != nil:
	case e.Seq != l.seq[user]:
		l.wrong = fmt.Errorf("user %d: %s for %s has seq %d, want %d %s", user, e.Type, e.CauseID, e.Seq, l.seq[user], e.Message)
	case e.Type == events.Window && e.CauseID == strconv.Itoa(l.windows[user]+1):
		l.windows[user]++
		l.open[user], l.waiting[user] = true, true
	case e.Type == events.Failed && e.Reason == events.ReasonUnanswered && l.waiting[user]:
		l.waiting[user] = false
	case e.Type == events.Closed && l.open[user] && (!l.waiting[user] || e.Reason != events.ReasonIdle):
		l.closes++
		l.open[user] = false
	default:
		l.wrong = fmt.Errorf("user %d: unexpected %s for %s after %d windows", user, e.Type, e.CauseID, l.windows[user])
	}
}

// until waits for a condition on each user, and fails at the first wrong event.
func (l *load) until(what string, holds func(user int) bool) {
	l.t.Helper()
	await(l.t, what, func() bool {
		l.mu.Lock()
		defer l.mu.Unlock()
		if l.wrong != nil {
			l.t.Fatal(l.wrong)
		}
		for user := range userCount {
			if !holds(user) {
				return false
			}
		}
		return true
	})
}

// awaitProgress returns how long it took until every user had windows for new turns.
func (l *load) awaitProgress() time.Duration {
	l.t.Helper()
	start := time.Now()
	l.mu.Lock()
	before := l.acked
	l.mu.Unlock()
	l.until("every user gets new windows", func(user int) bool { return l.windows[user] > before[user]+1 })
	return time.Since(start).Round(10 * time.Millisecond)
}

// finish checks that each acknowledged turn has its window and each session its close.
func (l *load) finish() {
	l.t.Helper()
	l.stop()
	l.until("every session has closed", func(user int) bool { return l.windows[user] == l.acked[user] && !l.open[user] })
	turns := 0
	for _, n := range l.acked {
		turns += n
	}
	l.t.Logf("%d turns, each with one window, in order; %d sessions, each closed once", turns, l.closes)
}
