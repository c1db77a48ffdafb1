// Package coordinator runs the partitions that belong to an instance, claims them again
// after an error, and applies retention to the streams.
package coordinator

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/rs/zerolog"

	"github.com/turnfold/turnfold/processor/internal/commit/lease"
	"github.com/turnfold/turnfold/processor/internal/commit/partition"
	"github.com/turnfold/turnfold/processor/internal/storage/store"
	"github.com/turnfold/turnfold/state"
)

// A partition that keeps failing is claimed again after a pause that doubles between these.
const shortestPause, longestPause = 50 * time.Millisecond, 2 * time.Second

// ErrStarting means that the instance has not yet had its whole share of the partitions.
var ErrStarting = errors.New("starting")

// Coordinator runs the partitions that belong to this instance.
type Coordinator struct {
	env     *partition.Env
	streams *store.Streams
	conn    *nats.Conn
	holder  lease.Holder
	// changed asks for a round at once.
	changed chan struct{}
	// dropped is what reportDropped has reported, by stream, and reported after how many connections.
	dropped  map[string]uint64
	reported uint64

	mu       sync.Mutex
	owned    map[int]*ownership
	troubles map[int]trouble
	roster   lease.Roster
	// declined are the partitions in which this instance met a later format.
	declined []int
	// leaseErr is why the last renewal failed.
	leaseErr error
	// started is closed once the instance has had its whole share.
	started chan struct{}
}

type ownership struct {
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

// New returns a Coordinator for the instance of that name, which must be a valid subject token.
func New(env *partition.Env, streams *store.Streams, conn *nats.Conn, instance string) *Coordinator {
	return &Coordinator{
		env: env, streams: streams, conn: conn,
		holder:  lease.Holder{Meta: streams.Meta, Journal: streams.Journal, Names: store.Names{Namespace: env.Settings.Namespace}, Instance: instance},
		changed: make(chan struct{}, 1), started: make(chan struct{}),
		owned: map[int]*ownership{}, troubles: map[int]trouble{}, dropped: map[string]uint64{},
	}
}

// Run returns after ctx has ended and every partition has been handed over.
func (c *Coordinator) Run(ctx context.Context) {
	var upkeep sync.WaitGroup
	defer upkeep.Wait()
	upkeep.Go(func() { c.trim(ctx) })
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
		own := c.lease(ctx)
		roster, err := c.holder.Renew(context.WithoutCancel(ctx), own)
		if share := fmt.Sprint(own); err == nil && share != announced {
			announced = share
			_ = c.conn.Publish(c.holder.Names.Roster(), []byte(c.holder.Instance))
		}
		if own.Leaving && len(own.Partitions) == 0 {
			return
		}
		if err == nil {
			c.reportAfterRestarts(ctx) // before a partition can purge the proof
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

func (c *Coordinator) nudge() {
	select {
	case c.changed <- struct{}{}:
	default:
	}
}

func (c *Coordinator) lease(ctx context.Context) lease.Lease {
	c.mu.Lock()
	defer c.mu.Unlock()
	return lease.Lease{Partitions: slices.Sorted(maps.Keys(c.owned)), Declines: slices.Clone(c.declined), Leaving: ctx.Err() != nil}
}

// reconcile starts and stops partitions to match the roster.
func (c *Coordinator) reconcile(ctx context.Context, roster lease.Roster, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.env.DiskProblem() != nil {
		for _, current := range c.owned {
			current.stop()
		}
		return
	}
	if err != nil && c.leaseErr == nil {
		c.env.Log.Warn().Err(err).Msg("waiting for the broker")
	}
	c.leaseErr = err
	if err != nil {
		return
	}
	c.roster = roster
	self := c.holder.Instance
	for index := range c.env.Settings.Processor.Partitions {
		mine, current := roster.Owner(index) == self, c.owned[index]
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
	c.env.Metrics.Partitions.Set(float64(len(c.owned)))
	c.updateStarted()
}

func (c *Coordinator) start(ctx context.Context, index int) {
	ctx, stop := context.WithCancel(ctx)
	t := &ownership{runner: partition.NewRunner(c.env, index, c.streams.Inbox, c.streams.Timers), stop: stop}
	c.owned[index] = t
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

func (c *Coordinator) claimed(index int, t *ownership) {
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

func (c *Coordinator) ended(index int, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.owned, index)
	c.nudge()
	if err == nil {
		return
	}
	c.env.Metrics.Interruptions.Inc()
	last := c.troubles[index]
	if last.err == nil || last.err.Error() != err.Error() {
		c.explain(index, err)
	}
	if errors.Is(err, state.ErrLaterFormat) && !slices.Contains(c.declined, index) {
		c.declined = append(c.declined, index)
	}
	pause := shortestPause
	if time.Since(last.retryAt) < 5*longestPause {
		pause = min(2*last.pause, longestPause)
	}
	c.troubles[index] = trouble{err, pause, time.Now().Add(pause)}
	time.AfterFunc(pause, c.nudge)
}

func (c *Coordinator) explain(index int, err error) {
	level, text := zerolog.WarnLevel, "partition waits, and resumes by itself"
	if _, lost := errors.AsType[*partition.Loss](err); lost {
		level, text = zerolog.ErrorLevel, "partition stopped, and needs an operator"
	} else if errors.Is(err, state.ErrLaterFormat) {
		text = "partition left to an instance of a later release, and waits if there is none"
	}
	c.env.Log.WithLevel(level).Err(err).Int("partition", index).Msg(text)
}

func (c *Coordinator) updateStarted() {
	for index := range c.env.Settings.Processor.Partitions {
		if t := c.owned[index]; c.roster.Owner(index) == c.holder.Instance && (t == nil || !t.claimed) {
			return
		}
	}
	select {
	case <-c.started:
	default:
		close(c.started)
	}
}

// Instance returns the instance's name.
func (c *Coordinator) Instance() string { return c.holder.Instance }

// Started is closed once the instance has had its whole share.
func (c *Coordinator) Started() <-chan struct{} { return c.started }

// Problem returns why the instance is not working, or nil.
func (c *Coordinator) Problem() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if err := c.env.DiskProblem(); err != nil {
		return err
	}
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
		return ErrStarting
	}
}

// Roster returns the leases as of the last renewal.
func (c *Coordinator) Roster() lease.Roster {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.roster
}

// Backlog returns the longest [partition.Runner.Backlog] that more than half of this instance's
// partitions have. One user is in one partition, and so cannot raise it.
func (c *Coordinator) Backlog() time.Duration {
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.owned) == 0 {
		return 0
	}
	var backlogs []time.Duration
	for _, t := range c.owned {
		backlogs = append(backlogs, t.runner.Backlog())
	}
	slices.Sort(backlogs)
	return backlogs[(len(backlogs)-1)/2]
}

// Runner returns a partition's runner if this instance has it, or nil.
func (c *Coordinator) Runner(index int) *partition.Runner {
	c.mu.Lock()
	defer c.mu.Unlock()
	if t := c.owned[index]; t != nil {
		return t.runner
	}
	return nil
}
