package bench

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/turnfold/turnfold/events"
)

// child is "turnfold serve" in a process of its own, which can be weighed and killed.
type child struct {
	*clients
	args           []string
	dir, url, http string
	cmd            *exec.Cmd
	// log is shown if the measurement fails.
	log strings.Builder
	// startup is how long the last start took to be ready.
	startup time.Duration
}

func (b *run) withChild(ctx context.Context, idle time.Duration, use func(*child) error) error {
	return b.inFolder(func(dir string) (err error) {
		config := filepath.Join(dir, "turnfold.yaml")
		text := fmt.Sprintf("{processor: {fsync: %v}, conversation: {idleTimeoutMinutes: %f}}", b.Fsync, idle.Minutes())
		listen, listenErr := freeAddress()
		health, healthErr := freeAddress()
		if err := errors.Join(listenErr, healthErr, os.WriteFile(config, []byte(text), 0o600)); err != nil {
			return err
		}
		c := &child{dir: dir, url: "nats://" + listen, http: "http://" + health, args: []string{
			b.Executable, "serve", "--dir", dir, "--listen", listen, "--http", health, "--config", config, "--nats", "", "--log-level", "warn",
		}}
		defer func() {
			if c.kill(); err != nil {
				err = fmt.Errorf("%w\n%s", err, &c.log)
			}
		}()
		if err := c.start(ctx); err != nil {
			return err
		}
		if c.clients, err = connect(c.url, dir); err != nil {
			return err
		}
		defer c.close()
		return use(c)
	})
}

func freeAddress() (string, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	return listener.Addr().String(), listener.Close()
}

func (c *child) start(ctx context.Context) error {
	c.cmd = exec.CommandContext(ctx, c.args[0], c.args[1:]...)
	c.cmd.Stderr = &c.log
	begun := time.Now()
	if err := c.cmd.Start(); err != nil {
		return err
	}
	for ; ; time.Sleep(pollEvery) {
		_, err := c.get("/readyz")
		if c.startup = time.Since(begun); err == nil || ctx.Err() != nil || c.startup > 5*stallLimit {
			return err
		}
	}
}

func (c *child) kill() {
	if c.cmd.Process != nil {
		_, _ = c.cmd.Process.Kill(), c.cmd.Wait()
	}
}

func (c *child) get(path string) (string, error) {
	response, err := http.Get(c.http + path)
	if err != nil {
		return "", err
	}
	body, err := io.ReadAll(response.Body)
	if response.StatusCode != http.StatusOK {
		err = fmt.Errorf("%s: %s", path, body)
	}
	return string(body), errors.Join(err, response.Body.Close())
}

// metric returns a series' value, or 0 while it has none.
func (c *child) metric(series string) float64 {
	page, _ := c.get("/metrics")
	_, rest, _ := strings.Cut(page, "\n"+series+" ")
	number, _, _ := strings.Cut(rest, "\n")
	value, _ := strconv.ParseFloat(number, 64)
	return value
}

// peakMemory samples the resident size, in MiB, until the returned function is called.
func (c *child) peakMemory() func() float64 {
	var stopped atomic.Bool
	result := make(chan float64)
	go func() {
		peak := 0.0
		for ; !stopped.Load(); time.Sleep(250 * time.Millisecond) {
			peak = max(peak, c.metric("process_resident_memory_bytes")/(1<<20))
		}
		result <- peak
	}()
	return func() float64 { stopped.Store(true); return <-result }
}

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
	if err := b.withChild(ctx, neverIdle, func(c *child) (err error) {
		few, err = c.rate(ctx, b.chats().turns)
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
			{"all active", scattered(active.users, b.Sessions, b.Turns/10)},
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
		if err := c.await(ctx, "connections", 1, func() (uint64, error) { return 1, errors.Join(c.ops.Conn().Flush(), c.channel.Conn().Flush()) }); err != nil {
			return err
		}
		atLeast := after(time.Second)
		live, err := c.pace(ctx, endless(sessions, quietRate), quietRate, func() bool { return closing.Load() != 0 && atLeast() })
		if err != nil {
			return err
		}
		measure := fmt.Sprint(sessions, " sessions idle at once")
		b.figure(measure+", all closed", systemTurnfold, time.Duration(closing.Load()).Seconds(), "s")
		b.percentiles(measure+", live turns", live)
		return nil
	})
}
