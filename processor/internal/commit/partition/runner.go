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
	callsAtOnce                   = 10 * time.Millisecond
	// releaseTimeout bounds a clean stop. What is left, the next owner refolds.
	releaseTimeout = 15 * time.Second
)

// ErrNotRunning means that the partition stopped before it could do what was asked.
var ErrNotRunning = errors.New("the partition is changing owners; try again")

// errReconnected ends an ownership so that the streams are compared again.
var errReconnected = errors.New("the connection to the broker was made anew")

// Runner drives a partition from NATS, from one claim to the first error.
type Runner struct {
	env           *Env
	index         int
	inbox, timers *store.JetStream
	queue         *queue
	calls         chan func(context.Context, *Partition) error
	done          chan struct{}
	// reconnects is the connection's count before the claim.
	reconnects uint64

	mu sync.Mutex
	// purgeable and taken are the Partition's, as of its last round.
	purgeable, taken uint64
	// advanced is closed and replaced after each round.
	advanced chan struct{}
}

// NewRunner returns a Runner that can be run once.
func NewRunner(env *Env, index int, inbox, timers *store.JetStream) *Runner {
	return &Runner{
		env: env, index: index, inbox: inbox, timers: timers, queue: newQueue(), reconnects: inbox.Reconnects(),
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
	p, err := Claim(ctx, r.env, r.index)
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

	filter, first, lag := p.subjects.Inbox+">", p.Taken()+1, p.Metrics.Lag.WithLabelValues(p.label)
	group, running := errgroup.WithContext(ctx)
	group.Go(func() error {
		return r.inbox.Follow(running, filter, first, func(m store.Message, behind uint64) error {
			lag.Set(float64(behind))
			return r.queue.push(running, m, behind)
		})
	})
	group.Go(func() error { return timers.Pump(running, r.timers, r.inbox, p.subjects, r.AwaitTaken) })
	group.Go(func() error { return r.purge(running, filter) })
	var failure error
	group.Go(func() error {
		failure = r.loop(running, writes, p)
		return failure
	})
	if err := group.Wait(); failure != nil || ctx.Err() == nil {
		return cmp.Or(failure, err)
	}
	if err := p.Release(writes); err != nil {
		return err
	}
	return r.inbox.Purge(writes, filter, p.Purgeable())
}

// loop returns nil when running ends, with the partition between commits.
func (r *Runner) loop(running, writes context.Context, p *Partition) error {
	ticker := time.NewTicker(periodicEvery)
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
		if err == nil {
			err = r.answerWaiting(writes, p)
		}
		msgs := r.queue.take()
		if err == nil && r.inbox.Reconnects() != r.reconnects {
			err = errReconnected
		}
		if err == nil && len(msgs) > 0 {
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

// answerWaiting runs the calls that wait, for a short while, so that they do not each wait for a commit.
func (r *Runner) answerWaiting(ctx context.Context, p *Partition) error {
	for began := time.Now(); time.Since(began) < callsAtOnce; {
		select {
		case call := <-r.calls:
			if err := call(ctx, p); err != nil {
				return err
			}
		default:
			return nil
		}
	}
	return nil
}

// Do runs call between two commits. An error from it ends the ownership.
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
	r.purgeable, r.taken = p.Purgeable(), p.taken
	close(r.advanced)
	r.advanced = make(chan struct{})
}

func (r *Runner) progress() (purgeable, taken uint64, advanced <-chan struct{}) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.purgeable, r.taken, r.advanced
}

// Backlog estimates how long the partition needs for the commands that wait. It is 0 while it keeps up.
func (r *Runner) Backlog() time.Duration { return r.queue.backlog() }

// AwaitTaken returns once the command at an inbox sequence has been published, ignored or held.
func (r *Runner) AwaitTaken(ctx context.Context, seq uint64) error {
	for {
		_, taken, advanced := r.progress()
		if taken >= seq {
			return nil
		}
		select {
		case <-advanced:
		case <-r.done:
			return ErrNotRunning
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
		purgeable, _, _ := r.progress()
		if purgeable == purged || r.inbox.Reconnects() != r.reconnects || r.queue.backlogged() && time.Since(last) < backlogPurgeEvery {
			continue
		}
		if err := r.inbox.Purge(ctx, filter, purgeable); err != nil {
			r.env.Log.Debug().Err(err).Msg("will purge the inbox again")
			continue
		}
		purged, last = purgeable, time.Now()
	}
}
