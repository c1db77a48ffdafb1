package bench

import (
	"context"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/turnfold/turnfold/events"
	"github.com/turnfold/turnfold/events/client"
)

// latencies are times from publishing a turn to receiving its window, ascending.
type latencies []time.Duration

func (l latencies) milliseconds(percentile int) float64 {
	return l[(len(l)-1)*percentile/100].Seconds() * 1000
}

// paced has the latencies of a run's turns, by the second in which they were due.
type paced []latencies

func (p paced) all() latencies { return slices.Sorted(slices.Values(slices.Concat(p...))) }

// worstSecond is the highest p99 of any one second, in milliseconds.
func (p paced) worstSecond() (worst float64) {
	for _, second := range p {
		if len(second) > 0 {
			worst = max(worst, paced{second}.all().milliseconds(99))
		}
	}
	return worst
}

// pace sends turns at a steady rate, whatever the answers do, until done. A turn that cannot
// be sent on time is timed from when it was due, so a sender that is slowed hides nothing.
func (c *clients) pace(ctx context.Context, turns workload, perSecond float64, done func() bool) (paced, error) {
	var mu sync.Mutex
	var measured paced
	var sent, heard atomic.Uint64
	var start time.Time
	waiting := map[cause]time.Time{}
	stop, err := c.watch(ctx, jetstream.DeliverNewPolicy, func(window cause) {
		mu.Lock()
		defer mu.Unlock()
		if due, ok := waiting[window]; ok {
			delete(waiting, window)
			second := int(due.Sub(start) / time.Second)
			for len(measured) <= second {
				measured = append(measured, nil)
			}
			measured[second] = append(measured[second], time.Since(due))
			heard.Add(1)
		}
	})
	if err != nil {
		return nil, err
	}
	defer stop()
	start = time.Now()
	n := 0.0
	for t := range turns {
		if done() {
			break
		}
		due := start.Add(time.Duration(n / perSecond * float64(time.Second)))
		if early := time.Until(due); early > 0 {
			time.Sleep(early)
			due = time.Now()
		}
		if n++; t.command.Role == events.RoleUser {
			mu.Lock()
			waiting[t.cause()] = due
			mu.Unlock()
			sent.Add(1)
		}
		if err := c.send(ctx, t); err != nil {
			return nil, err
		}
	}
	err = c.await(ctx, "windows", sent.Load(), func() (uint64, error) { return heard.Load(), nil })
	mu.Lock()
	defer mu.Unlock()
	return slices.Clone(measured), err
}

func after(d time.Duration) func() bool {
	end := time.Now().Add(d)
	return func() bool { return time.Now().After(end) }
}

// converse has each user send a turn as soon as a worker has answered the last, and
// returns the turns a second, the worker's included.
func (c *clients) converse(ctx context.Context, users, exchanges int) (float64, error) {
	ctx, cancel := context.WithCancel(ctx)
	var background sync.WaitGroup
	defer background.Wait()
	defer cancel()
	parse := func(e *events.Event) (user, n int) {
		user, _ = strconv.Atoi(e.UserID[1:])
		n, _ = strconv.Atoi(e.TurnID)
		return user, n
	}
	background.Go(func() {
		c.note(c.worker.Work(ctx, client.ConsumeOptions{Concurrency: users}, func(_ context.Context, window *events.Event) (client.Answer, error) {
			user, n := parse(window)
			return client.Answer{Text: say(user, n+1, false, assistantWords)}, nil
		}))
	})
	due := make(chan turn, users)
	for user := range users {
		due <- message(user, 0, userWords)
	}
	var replies atomic.Uint64
	stop, err := c.channel.Listen("", []events.Type{events.Reply}, func(reply *events.Event) {
		if user, n := parse(reply); n+2 < 2*exchanges {
			due <- message(user, n+2, userWords)
		}
		replies.Add(1)
	})
	if err != nil {
		return 0, err
	}
	defer stop()
	start := time.Now()
	background.Go(func() {
		for {
			select {
			case t := <-due:
				c.note(c.send(ctx, t))
			case <-ctx.Done():
				return
			}
		}
	})
	err = c.await(ctx, "replies", uint64(users*exchanges), func() (uint64, error) { return replies.Load(), nil })
	return float64(2*users*exchanges) / time.Since(start).Seconds(), err
}
