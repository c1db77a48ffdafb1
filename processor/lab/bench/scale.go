package bench

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/turnfold/turnfold/events"
)

const neverIdle = 24 * time.Hour

func (b *run) measureStart(ctx context.Context) error {
	return b.withChild(ctx, neverIdle, func(c *child) error {
		b.figure("start to ready, empty folder", systemTurnfold, c.startup.Seconds(), "s")
		return nil
	})
}

// scattered gives a second exchange to users from first to end, spread evenly and out of order.
func scattered(first, end, exchanges int) workload {
	const stride = 7919 // a prime, so no user comes twice
	return func(yield func(turn) bool) {
		for t := range (chats{users: min(end-first, exchanges), first: 1, last: 2}).turns {
			n, _ := strconv.Atoi(t.command.ID)
			if !yield(message(first+t.user*stride%(end-first), n, userWords)) {
				return
			}
		}
	}
}

func (b *run) measureScale(ctx context.Context) error {
	var few float64
	var fewReads []float64
	if err := b.withChild(ctx, neverIdle, func(c *child) (err error) {
		few, err = c.rate(ctx, b.chats().turns)
		if err == nil {
			fewReads, err = c.timeReads(ctx, b.Users)
		}
		return err
	}); err != nil {
		return err
	}
	fewName, many := fmt.Sprint(b.Users, " sessions"), fmt.Sprint(b.Sessions, " sessions")
	b.figure(fewName, systemTurnfold, few, turnsPerSecond)
	return b.withChild(ctx, neverIdle, func(c *child) error {
		active := chats{users: min(b.Users, b.Sessions), first: 1, last: 1 + b.exchanges()}
		for _, phase := range []struct {
			name  string
			turns workload
		}{
			{"being opened", chats{users: b.Sessions, last: 1}.turns},
			{fmt.Sprint(active.users, " of them active"), active.turns},
			{"all active", scattered(active.users, b.Sessions, b.Turns/2)},
		} {
			memory := c.peakMemory()
			rate, err := c.rate(ctx, phase.turns)
			peak := memory()
			if err != nil {
				return err
			}
			b.compared(many+", "+phase.name, systemTurnfold, rate, turnsPerSecond, fewName, few)
			b.figure(many+", "+phase.name+", peak memory", systemTurnfold, peak, "MiB")
		}
		manyReads, err := c.timeReads(ctx, b.Sessions)
		if err != nil {
			return err
		}
		for i, read := range reads {
			b.compared(many+", "+read.name, systemTurnfold, manyReads[i], "ms", fewName, fewReads[i])
		}
		c.kill()
		if err := c.start(ctx); err != nil {
			return err
		}
		b.figure(many+", ready after SIGKILL", systemTurnfold, c.startup.Seconds(), "s")
		return nil
	})
}

// measureIdle lets sessions pass their deadline while the processor is down, so that
// all fall due at once, and times their closing from its start.
func (b *run) measureIdle(ctx context.Context) error {
	sessions := max(1, b.Sessions/10)
	idle := time.Duration(sessions)*400*time.Microsecond + time.Second // longer than opening them takes
	return b.withChild(ctx, idle, func(c *child) error {
		if _, err := c.rate(ctx, chats{users: sessions, last: 1}.turns); err != nil {
			return err
		}
		if err := errors.Join(c.cmd.Process.Signal(os.Interrupt), c.cmd.Wait()); err != nil {
			return err
		}
		time.Sleep(idle)
		begun := time.Now()
		if err := c.start(ctx); err != nil {
			return err
		}
		var closing atomic.Int64
		go func() {
			c.note(c.await(ctx, "closes", uint64(sessions), func() (uint64, error) {
				time.Sleep(10 * pollEvery)
				return uint64(c.metric(fmt.Sprintf("turnfold_events_total{type=%q}", events.Closed))), nil
			}))
			closing.Store(int64(time.Since(begun)))
		}()
		if err := c.reconnected(ctx); err != nil {
			return err
		}
		atLeast := after(time.Second)
		live, err := c.pace(ctx, endless(sessions, quietRate), quietRate, func() bool { return closing.Load() != 0 && atLeast() })
		if err != nil {
			return err
		}
		measure := fmt.Sprint(sessions, " sessions idle at once")
		b.figure(measure+", all closed", systemTurnfold, time.Duration(closing.Load()).Seconds(), "s")
		b.percentiles(measure+", live turns", live.all())
		return nil
	})
}
