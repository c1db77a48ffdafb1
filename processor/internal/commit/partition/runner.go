package partition

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/turnfold/turnfold/processor/internal/commit/timers"
	"github.com/turnfold/turnfold/processor/internal/storage/store"
)

const (
	// A purge reads every block that holds one of the partition's commands, so
	// under a backlog it is done seldom.
	purgeEvery, backlogPurgeEvery = time.Second, 30 * time.Second
	// releaseTimeout bounds a clean stop. What is left, the next owner refolds.
	releaseTimeout = 15 * time.Second
)

// ErrNotRunning means that the partition stopped before it could do what was asked.
var ErrNotRunning = errors.New("the partition is changing owners; try again")

// Runner is one tenure of a partition on NATS.
type Runner struct {
	env           *Env
	index         int
	inbox, timers *store.JetStream
	queue         *queue
	calls         chan func(context.Context, *Partition) error
	done          chan struct{}

	mu sync.Mutex
	// unfinished and taken are the Partition's, as of its last round.
	unfinished, taken uint64
	// advanced is closed and replaced after each round.
	advanced chan struct{}
}

// NewRunner prepares a tenure.
func NewRunner(env *Env, index int, inbox, timers *store.JetStream) *Runner {
	return &Runner{
		env: env, index: index, inbox: inbox, timers: timers, queue: newQueue(),
		calls: make(chan func(context.Context, *Partition) error), done: make(chan struct{}), advanced: make(chan struct{}),
	}
}

// Run claims the partition, calls claimed, and processes commands until an error,
// or until ctx ends: then it finishes the commit in hand and saves every user.
func (r *Runner) Run(ctx context.Context, claimed func()) error {
	defer close(r.done)
	if err := r.env.Ring.Follow(ctx, r.env.Streams.Meta, store.Names{Namespace: r.env.Settings.Namespace}); err != nil {
		return err
	}
	if observer := r.env.Observer; observer != nil {
		observer.Claimed(r.index)
		defer observer.Lost(r.index)
	}
	p, err := Claim(ctx, r.env, r.index, func(ctx context.Context) (uint64, error) {
		state, err := r.inbox.State(ctx)
		return state.LastSeq, err
	})
	if err != nil {
		return err
	}
	defer p.Metrics.Lag.DeleteLabelValues(p.label)
	defer p.Metrics.Held.DeleteLabelValues(p.label)
	defer p.Metrics.CacheBytes.DeleteLabelValues(p.label)
	r.report(p)
	claimed()

	// Writes outlive ctx, so that a stop never cuts a commit short.
	writes, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(releaseTimeout, cancel) })()

	filter, first, lag := p.subjects.Inbox+">", p.Unfinished(), p.Metrics.Lag.WithLabelValues(p.label)
	group, running := errgroup.WithContext(ctx)
	group.Go(func() error {
		return r.inbox.Follow(running, filter, first, func(m store.Message, behind uint64) error {
			lag.Set(float64(behind))
			return r.queue.push(running, m, behind)
		})
	})
	group.Go(func() error { return timers.Pump(running, r.timers, r.inbox, p.subjects, r.awaitTaken) })
	group.Go(func() error { return r.purge(running, filter) })
	var failure error
	group.Go(func() error {
		failure = r.loop(running, writes, p)
		return failure
	})
	if err := group.Wait(); failure != nil || ctx.Err() == nil {
		return cmp.Or(failure, err)
	}
	return errors.Join(p.Release(writes), r.inbox.Purge(writes, filter, p.Unfinished()))
}

// loop returns nil when running ends, with the partition between commits.
func (r *Runner) loop(running, writes context.Context, p *Partition) error {
	ticker := time.NewTicker(tidyEvery)
	defer ticker.Stop()
	for running.Err() == nil {
		var err error
		select {
		case <-running.Done():
		case <-ticker.C:
		case <-r.queue.filled:
		case call := <-r.calls:
			err = call(writes, p)
		}
		if msgs := r.queue.take(); err == nil && len(msgs) > 0 {
			err = p.Process(writes, msgs)
		}
		if err != nil {
			return err
		}
		r.report(p)
		if err := p.Maintain(writes); err != nil {
			return err
		}
	}
	return nil
}

// Do runs call between two commits. An error from it ends the tenure.
func (r *Runner) Do(ctx context.Context, call func(context.Context, *Partition) error) error {
	result := make(chan error, 1)
	select {
	case r.calls <- func(writes context.Context, p *Partition) error {
		err := call(writes, p)
		result <- err
		return err
	}:
		return <-result
	case <-r.done:
		return ErrNotRunning
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (r *Runner) report(p *Partition) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.unfinished, r.taken = p.Unfinished(), p.taken
	close(r.advanced)
	r.advanced = make(chan struct{})
}

func (r *Runner) progress() (unfinished, taken uint64, advanced <-chan struct{}) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.unfinished, r.taken, r.advanced
}

func (r *Runner) awaitTaken(ctx context.Context, seq uint64) error {
	for {
		_, taken, advanced := r.progress()
		if taken >= seq {
			return nil
		}
		select {
		case <-advanced:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// purge removes finished commands, which hold raw text and tokens, from the inbox.
func (r *Runner) purge(ctx context.Context, filter string) error {
	// A purge holds up publishers, so each partition has its own part of the second.
	phase := purgeEvery * time.Duration(r.index) / time.Duration(r.env.Settings.Processor.Partitions)
	var purged uint64
	for last := time.Now(); ; {
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(time.Until(time.Now().Add(-phase).Truncate(purgeEvery).Add(purgeEvery + phase))):
		}
		unfinished, _, _ := r.progress()
		if unfinished == purged || r.queue.backlogged() && time.Since(last) < backlogPurgeEvery {
			continue
		}
		if err := r.inbox.Purge(ctx, filter, unfinished); err != nil {
			r.env.Log.Debug().Err(err).Msg("will purge the inbox again")
			continue
		}
		purged, last = unfinished, time.Now()
	}
}
