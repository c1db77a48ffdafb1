//go:build unix

package upgrade

import (
	"flag"
	"fmt"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/rs/zerolog"

	"github.com/turnfold/turnfold/policies/settings"
	"github.com/turnfold/turnfold/processor"
	"github.com/turnfold/turnfold/processor/internal/logtest"
)

var earlier = flag.String("earlier", "", "a binary of an earlier release, to upgrade a cluster from")

func TestAClusterIsUpgradedOneInstanceAtATime(t *testing.T) {
	if *earlier == "" {
		t.Skip("only with -earlier")
	}
	broker := must(server.NewServer(&server.Options{Host: "127.0.0.1", Port: server.RANDOM_PORT, JetStream: true, StoreDir: t.TempDir(), NoSigs: true}))
	broker.Start()
	defer broker.Shutdown()
	broker.ReadyForConnections(time.Minute)
	dir := t.TempDir()
	var log logtest.Buffer
	defer func() {
		if t.Failed() || strings.Contains(log.String(), `"level":"error"`) {
			t.Error(log.String())
		}
	}()
	startEarlier := func() (stop func(syscall.Signal)) {
		health := freeAddress()
		process := exec.Command(*earlier, "serve", "--dir", dir, "--nats", broker.ClientURL(), "--http", health)
		process.Stderr = &log
		check(process.Start())
		stop = func(signal syscall.Signal) { _, _ = process.Process.Signal(signal), process.Wait() } // it may have ended
		t.Cleanup(func() { stop(syscall.SIGKILL) })
		awaitReady(t, health)
		return stop
	}
	startThis := func() *processor.Service {
		return must(processor.Start(t.Context(), processor.Options{Dir: dir, NATS: broker.ClientURL(), Settings: settings.Default(), Log: zerolog.New(&log)}))
	}

	stopFirst, stopSecond := startEarlier(), startEarlier()
	c, round := connect(t, broker.ClientURL(), dir), 0
	everyoneTalks := func() {
		round++
		for i := range 24 {
			user, id := fmt.Sprint("user", i), fmt.Sprint("m", round)
			window := c.say(user, "default", id, fmt.Sprintf("About order ORD-%d, write to %s@example.com", round, user))
			if reply := c.answer(user, "default", id, "Writing to [EMAIL_1]"); !strings.Contains(reply.Content, user+"@") || !strings.Contains(string(window.Request), "ORD-1,") {
				t.Fatalf("in round %d %s got %s and %q", round, user, window.Request, reply.Content)
			}
		}
	}
	everyoneTalks()
	first := startThis()
	everyoneTalks()
	stopFirst(syscall.SIGTERM)
	everyoneTalks()
	// What an upgraded instance leaves must go to another, and not to the one that cannot read it.
	second := startThis()
	defer func() { check(second.Close()) }()
	check(first.Close())
	everyoneTalks()
	stopSecond(syscall.SIGKILL)
	everyoneTalks()
}
