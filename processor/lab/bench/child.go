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
)

// child is "turnfold serve" in a process of its own, which can be weighed and killed.
type child struct {
	*clients
	args                []string
	dir, url, http, api string
	cmd                 *exec.Cmd
	// log is shown if the measurement fails.
	log strings.Builder
	// startup is how long the last start took to be ready.
	startup time.Duration
}

// withChild takes more settings as lines of YAML.
func (b *run) withChild(ctx context.Context, idle time.Duration, use func(*child) error, more ...string) error {
	return b.inFolder(func(dir string) (err error) {
		config := filepath.Join(dir, "turnfold.yaml")
		text := fmt.Sprintf("processor: {fsync: %v}\nconversation: {idleTimeoutMinutes: %f}\n%s", b.Fsync, idle.Minutes(), strings.Join(more, "\n"))
		listen, listenErr := freeAddress()
		health, healthErr := freeAddress()
		api, apiErr := freeAddress()
		if err := errors.Join(listenErr, healthErr, apiErr, os.WriteFile(config, []byte(text), 0o600)); err != nil {
			return err
		}
		c := &child{dir: dir, url: "nats://" + listen, http: "http://" + health, api: "http://" + api, args: []string{
			b.Executable, "serve", "--dir", dir, "--listen", listen, "--http", health, "--api", api, "--config", config, "--nats", "", "--log-level", "warn",
		}}
		defer func() {
			if c.kill(); err != nil {
				err = fmt.Errorf("%w\n%s", err, &c.log)
			}
		}()
		if err := c.start(ctx); err != nil {
			return err
		}
		c.clients, err = connect(c.url, dir)
		if err != nil {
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
		c.startup = time.Since(begun)
		if err == nil || ctx.Err() != nil || c.startup > 5*stallLimit {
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

// reconnected returns once the clients have found a child that was started again.
func (c *child) reconnected(ctx context.Context) error {
	return c.await(ctx, "connections", 1, func() (uint64, error) { return 1, errors.Join(c.ops.Conn().Flush(), c.channel.Conn().Flush()) })
}
