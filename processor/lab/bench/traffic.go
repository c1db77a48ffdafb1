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

// pace sends turns at a steady rate, whatever the answers do, until done.
func (c *clients) pace(ctx context.Context, turns workload, perSecond float64, done func() bool) (latencies, error) {
	var mu sync.Mutex
	var measured latencies
	sent := map[cause]time.Time{}
	stop, err := c.watch(ctx, jetstream.DeliverNewPolicy, func(window cause) {
		mu.Lock()
		defer mu.Unlock()
		if at, ok := sent[window]; ok {
			measured = append(measured, time.Since(at))
		}
	})
	if err != nil {
		return nil, err
	}
	defer stop()
	start, n := time.Now(), 0.0
	for t := range turns {
		if done() {
			break
		}
		time.Sleep(time.Until(start.Add(time.Duration(n / perSecond * float64(time.Second)))))
		if n++; t.command.Role == events.RoleUser {
			mu.Lock()
			sent[t.cause()] = time.Now()
			mu.Unlock()
		}
		if err := c.send(ctx, t); err != nil {
			return nil, err
		}
	}
	err = c.await(ctx, "windows", uint64(len(sent)), func() (uint64, error) {
		mu.Lock()
		defer mu.Unlock()
		return uint64(len(measured)), nil
	})
	mu.Lock()
	defer mu.Unlock()
	return slices.Sorted(slices.Values(measured)), err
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
