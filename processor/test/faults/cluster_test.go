//go:build unix

package faults

import (
	"context"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

var (
	faultCount = flag.Int("faults", 5, "how many faults to cause; the kinds take turns")
	faultSeed  = flag.Uint64("seed", 1, "chooses the victims")
)

// cluster is three NATS servers and three instances.
type cluster struct {
	t                  *testing.T
	rng                *rand.Rand
	url                string
	js                 jetstream.JetStream
	servers, instances []*process
	load               *load
}

func TestClusterSurvivesFaults(t *testing.T) {
	if testing.Short() {
		t.Skip("starts six processes and waits for elections")
	}
	dir := t.TempDir()
	c := startCluster(t, dir)
	c.load = startLoad(t, c.url, dir, 100*time.Millisecond)
	c.load.awaitProgress()
	faults := []struct {
		name  string
		cause func() time.Duration
	}{
		{"instance paused", c.pauseInstance},
		{"instance killed", func() time.Duration { return c.bounceInstance(syscall.SIGKILL) }},
		{"stream leader killed", c.killLeader},
		{"instance stopped", func() time.Duration { return c.bounceInstance(syscall.SIGTERM) }},
		{"everything killed", c.killEverything},
	}
	for i := range *faultCount {
		fault := faults[i%len(faults)]
		t.Logf("%d. %s: every user served again after %v", i+1, fault.name, fault.cause())
		c.awaitHealthy()
		c.load.awaitProgress()
	}
	c.load.finish()
	t.Log(turnfold(t, "replay", "--verify", "--dir", dir, "--nats", c.url))
}

func startCluster(t *testing.T, dir string) *cluster {
	c := &cluster{t: t, rng: rand.New(rand.NewPCG(*faultSeed, 0))}
	routes := []string{freeAddress(), freeAddress(), freeAddress()}
	var urls []string
	for i, route := range routes {
		name, address, monitor := fmt.Sprint("nats", i), freeAddress(), freeAddress()
		config := write(dir, name+".conf", fmt.Sprintf(`
			server_name: %s, listen: %q, http: %q
			jetstream { store_dir: %q, sync_interval: always }
			cluster { name: faults, listen: %q, routes: ["nats://%s"] }`,
			name, address, monitor, t.TempDir(), route, strings.Join(routes, `", "nats://`)))
		c.servers = append(c.servers, launch(t, &process{
			name: name, args: os.Args[:1], env: []string{serverConfigEnv + "=" + config}, health: "http://" + monitor + "/healthz",
		}))
		urls = append(urls, "nats://"+address)
	}
	c.url = strings.Join(urls, ",")
	c.awaitHealthy()
	config := write(dir, "turnfold.yaml", settings)
	for i := range 3 {
		c.instances = append(c.instances, serve(t, fmt.Sprint("instance", i), dir, config, "--nats", c.url))
	}
	c.awaitHealthy()
	conn := must(nats.Connect(c.url, nats.MaxReconnects(-1), nats.ReconnectWait(100*time.Millisecond)))
	t.Cleanup(conn.Close)
	c.js = must(jetstream.New(conn))
	return c
}

func (c *cluster) awaitHealthy() {
	for _, p := range slices.Concat(c.servers, c.instances) {
		p.awaitHealthy()
	}
}

func (c *cluster) info(name string) (info *jetstream.StreamInfo) {
	await(c.t, name+" has a leader", func() bool {
		ctx, cancel := context.WithTimeout(c.t.Context(), time.Second)
		defer cancel()
		stream, err := c.js.Stream(ctx, name)
		if err == nil {
			info = stream.CachedInfo()
		}
		return err == nil && info.Cluster.Leader != ""
	})
	return info
}

// pauseInstance lets the others take over, then wakes an owner that does not know it.
func (c *cluster) pauseInstance() time.Duration {
	victim, window := c.instances[c.rng.IntN(len(c.instances))], c.info("TURNFOLD_OUT").Config.Duplicates
	victim.signal(syscall.SIGSTOP)
	defer victim.signal(syscall.SIGCONT)
	paused := time.Now()
	took := c.load.awaitProgress()
	for time.Since(paused) < 2*window {
		c.load.awaitProgress()
	}
	return took
}

func (c *cluster) bounceInstance(signal syscall.Signal) time.Duration {
	victim := c.instances[c.rng.IntN(len(c.instances))]
	defer victim.start()
	start := time.Now()
	victim.stop(signal)
	c.load.awaitProgress()
	return time.Since(start).Round(10 * time.Millisecond)
}

func (c *cluster) killLeader() time.Duration {
	streams := []string{"TURNFOLD_IN", "TURNFOLD_JOURNAL", "TURNFOLD_OUT", "TURNFOLD_TIMERS", "KV_TURNFOLD_SESSIONS", "KV_TURNFOLD_SECRETS", "KV_TURNFOLD_META"}
	leader := c.info(streams[c.rng.IntN(len(streams))]).Cluster.Leader
	victim := c.servers[slices.IndexFunc(c.servers, func(p *process) bool { return p.name == leader })]
	victim.stop(syscall.SIGKILL)
	defer victim.start()
	return c.load.awaitProgress()
}

func (c *cluster) killEverything() time.Duration {
	for _, p := range slices.Concat(c.servers, c.instances) {
		p.signal(syscall.SIGKILL)
	}
	start := time.Now()
	for _, group := range [][]*process{c.servers, c.instances} {
		for _, p := range group {
			p.stop(syscall.SIGKILL)
			p.start()
		}
		for _, p := range group {
			p.awaitHealthy()
		}
	}
	c.load.awaitProgress()
	return time.Since(start).Round(10 * time.Millisecond)
}
