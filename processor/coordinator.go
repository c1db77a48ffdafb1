package processor

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/turnfold/turnfold/processor/internal/commit/lease"
	"github.com/turnfold/turnfold/processor/internal/commit/partition"
	"github.com/turnfold/turnfold/processor/internal/storage/store"
)

// A partition that keeps failing is claimed again after a pause that doubles between these.
const shortestPause, longestPause = 50 * time.Millisecond, 2 * time.Second

var errStarting = errors.New("starting")

// coordinator runs the partitions that belong to this instance.
type coordinator struct {
	env     *partition.Env
	streams *store.Streams
	conn    *nats.Conn
	holder  lease.Holder
	// changed asks for a round at once.
	changed chan struct{}

	mu       sync.Mutex
	tenures  map[int]*tenure
	troubles map[int]trouble
	roster   lease.Roster
	// leaseErr is why the last renewal failed.
	leaseErr error
	// started is closed once the instance has had its whole share.
	started chan struct{}
}

type tenure struct {
	runner  *partition.Runner
	stop    context.CancelFunc
	claimed bool
}

// trouble is a partition's last failure.
type trouble struct {
	// err is cleared when the partition is claimed again.
	err     error
	pause   time.Duration
	retryAt time.Time
}

func newCoordinator(env *partition.Env, streams *store.Streams, conn *nats.Conn, instance string) *coordinator {
	return &coordinator{
		env: env, streams: streams, conn: conn,
		holder:  lease.Holder{Meta: streams.Meta, Names: store.Names{Namespace: env.Settings.Namespace}, Instance: instance},
		changed: make(chan struct{}, 1), started: make(chan struct{}),
		tenures: map[int]*tenure{}, troubles: map[int]trouble{},
	}
}

// run returns after ctx has ended and every partition has been handed over.
func (c *coordinator) run(ctx context.Context) {
	if sub, err := c.conn.Subscribe(c.holder.Names.Roster(), func(m *nats.Msg) {
		if string(m.Data) != c.holder.Instance {
			c.nudge()
		}
	}); err == nil { // without it, changes are seen at the next renewal
		defer func() { _ = sub.Unsubscribe() }()
	}
	ticker := time.NewTicker(lease.RenewEvery)
	defer ticker.Stop()
	var announced string
	for stopping := ctx.Done(); ; {
		running, leaving := c.running(), ctx.Err() != nil
		roster, err := c.holder.Renew(context.WithoutCancel(ctx), running, leaving)
		if share := fmt.Sprint(running, leaving); err == nil && share != announced {
			announced = share
			_ = c.conn.Publish(c.holder.Names.Roster(), []byte(c.holder.Instance))
		}
		if leaving && len(running) == 0 {
			return
		}
		c.reconcile(ctx, roster, err)
		select {
		case <-ticker.C:
		case <-c.changed:
		case <-stopping:
			stopping = nil
		}
	}
}

func (c *coordinator) nudge() {
	select {
	case c.changed <- struct{}{}:
	default:
	}
}

func (c *coordinator) running() []int {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Sorted(maps.Keys(c.tenures))
}

// reconcile starts and stops partitions to match the roster.
func (c *coordinator) reconcile(ctx context.Context, roster lease.Roster, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if err != nil && c.leaseErr == nil {
		c.env.Log.Warn().Err(err).Msg("waiting for the broker")
	}
	if c.leaseErr = err; err != nil {
		return
	}
	c.roster = roster
	self := c.holder.Instance
	for index := range c.env.Settings.Processor.Partitions {
		mine, current := roster.Owner(index) == self, c.tenures[index]
		taken := slices.ContainsFunc(roster.Runs(index), func(instance string) bool { return instance != self })
		switch {
		case !mine:
			delete(c.troubles, index)
			if current != nil {
				current.stop()
			}
		case current == nil && !taken && ctx.Err() == nil && !time.Now().Before(c.troubles[index].retryAt):
			c.start(ctx, index)
		}
	}
	c.env.Metrics.Partitions.Set(float64(len(c.tenures)))
	c.updateStarted()
}

func (c *coordinator) start(ctx context.Context, index int) {
	ctx, stop := context.WithCancel(ctx)
	t := &tenure{runner: partition.NewRunner(c.env, index, c.streams.Inbox, c.streams.Timers), stop: stop}
	c.tenures[index] = t
	c.nudge() // so that the lease lists it
	go func() {
		defer stop()
		err := t.runner.Run(ctx, func() { c.claimed(index, t) })
		if ctx.Err() != nil {
			if err != nil && !errors.Is(err, context.Canceled) {
				c.env.Log.Warn().Err(err).Int("partition", index).Msg("partition handed over unsaved; its next owner refolds the journal's tail")
			}
			err = nil
		}
		c.ended(index, err)
	}()
}

func (c *coordinator) claimed(index int, t *tenure) {
	c.mu.Lock()
	defer c.mu.Unlock()
	t.claimed = true
	if last := c.troubles[index]; last.err != nil {
		c.env.Log.Info().Int("partition", index).Msg("partition resumed")
		last.err = nil
		c.troubles[index] = last
	}
	c.updateStarted()
}

func (c *coordinator) ended(index int, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.tenures, index)
	c.nudge()
	if err == nil {
		return
	}
	c.env.Metrics.Interruptions.Inc()
	last := c.troubles[index]
	if last.err == nil || last.err.Error() != err.Error() {
		c.env.Log.Warn().Err(err).Int("partition", index).Msg("partition waits, and resumes by itself")
	}
	pause := shortestPause
	if time.Since(last.retryAt) < 5*longestPause {
		pause = min(2*last.pause, longestPause)
	}
	c.troubles[index] = trouble{err, pause, time.Now().Add(pause)}
	time.AfterFunc(pause, c.nudge)
}

func (c *coordinator) updateStarted() {
	for index := range c.env.Settings.Processor.Partitions {
		if t := c.tenures[index]; c.roster.Owner(index) == c.holder.Instance && (t == nil || !t.claimed) {
			return
		}
	}
	select {
	case <-c.started:
	default:
		close(c.started)
	}
}

// problem returns why the instance is not working, or nil.
func (c *coordinator) problem() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.conn.IsConnected() {
		return errors.New("the broker is away")
	}
	if c.leaseErr != nil {
		return c.leaseErr
	}
	for _, index := range slices.Sorted(maps.Keys(c.troubles)) {
		if err := c.troubles[index].err; err != nil {
			return fmt.Errorf("partition %d waits: %w", index, err)
		}
	}
	select {
	case <-c.started:
		return nil
	default:
		return errStarting
	}
}

// Roster returns the leases as of the last renewal.
func (c *coordinator) Roster() lease.Roster {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.roster
}

// Runner returns a partition's runner if this instance has it, or nil.
func (c *coordinator) Runner(index int) *partition.Runner {
	c.mu.Lock()
	defer c.mu.Unlock()
	if t := c.tenures[index]; t != nil {
		return t.runner
	}
	return nil
}
