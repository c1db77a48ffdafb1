package live

import (
	"context"
	"time"

	"github.com/turnfold/turnfold/events"
	"github.com/turnfold/turnfold/processor/internal/commit/partition"
	"github.com/turnfold/turnfold/state"
)

const (
	// pollFor is how long the owner keeps a question before it answers that nothing is new.
	pollFor = 2 * time.Second
	// checkAfter is the silence after which a log is compared with its session's state.
	checkAfter = 5 * time.Second
	// pageBytes keeps an answer under the broker's payload limit.
	pageBytes = 512 << 10
)

// question is what a reader asks of a user's owner. It asks for a log's updates, unless
// Position or Status is set.
type question struct {
	Key
	// TurnID names the turn to rebuild the log from, if its ID leaves no mark in the history.
	TurnID string
	// After counts the updates that the reader has of Version.
	Version uint64
	After   int
	// Now asks for an answer without waiting.
	Now bool
	// Position asks what became of the command with that inbox sequence.
	Position uint64
	// Status asks for the session's.
	Status bool
}

// answer is the owner's. With no field set, nothing has happened yet.
type answer struct {
	// Moved says that the instance does not own the user, and Problem that it failed otherwise.
	Moved   bool
	Problem string

	Unknown bool
	Header  *Header
	// Updates follow the question's After, or start from the first if the version differs.
	Updates []Update
	// More says that further updates were left out for their size.
	More      bool
	Abandoned bool

	Settled   bool
	Rejection *events.Rejection
	Status    Status
}

// Status is a session's state at its owner.
type Status struct {
	state.Progress
	// Deleted says that the session was lately forgotten as a whole.
	Deleted bool
}

func (r *Relay) answer(ctx context.Context, q *question) (answer, error) {
	index := r.partitionOf(q.UserID)
	sh := &r.shards[index]
	switch {
	case !sh.claimed.Load():
		return answer{}, partition.ErrNotRunning
	case q.Position != 0:
		return r.outcome(ctx, index, q)
	case q.Status:
		return r.status(ctx, sh, q)
	}
	return r.updates(ctx, sh, q)
}

func (r *Relay) outcome(ctx context.Context, index int, q *question) (answer, error) {
	sh, runner := &r.shards[index], r.partitions.Runner(index)
	if runner == nil {
		return answer{}, partition.ErrNotRunning
	}
	polling, cancel := context.WithTimeout(ctx, pollFor)
	defer cancel()
	if err := runner.AwaitTaken(polling, q.Position); err != nil {
		if polling.Err() != nil {
			return answer{}, ctx.Err()
		}
		return answer{}, err
	}
	sh.mu.Lock()
	defer sh.mu.Unlock()
	a := answer{Settled: true}
	if found := sh.rejections[q.Position]; found.userID == q.UserID {
		a.Rejection = found.Rejection
	}
	return a, nil
}

func (r *Relay) status(ctx context.Context, sh *shard, q *question) (a answer, err error) {
	err = r.read(ctx, q.UserID, func(u *state.User, _ *state.Rules) { a.Status.Progress = progressOf(u, q.SessionID) })
	sh.mu.Lock()
	defer sh.mu.Unlock()
	s := sh.find(q.UserID, q.SessionID)
	a.Status.Deleted = s != nil && !s.deleted.IsZero()
	return a, err
}

func (r *Relay) updates(ctx context.Context, sh *shard, q *question) (answer, error) {
	sh.mu.Lock()
	l := sh.log(q.Key)
	sh.mu.Unlock()
	if l == nil {
		var err error
		l, err = r.rebuild(ctx, sh, q)
		if l == nil {
			return answer{Unknown: true}, err
		}
	}
	a, changed := sh.page(l, q)
	if changed == nil {
		return a, nil
	}
	timer := time.NewTimer(pollFor)
	defer timer.Stop()
	select {
	case <-changed:
	case <-timer.C:
		r.check(ctx, sh, l)
	case <-ctx.Done():
		return answer{}, ctx.Err()
	}
	a, _ = sh.page(l, q)
	return a, nil
}

// page answers from a log. If the reader should wait, it also returns what to wait on.
func (sh *shard) page(l *turnLog, q *question) (a answer, changed <-chan struct{}) {
	sh.mu.Lock()
	defer sh.mu.Unlock()
	header := l.Header
	a.Header, a.Updates = &header, l.updates
	a.Abandoned = l.session.draft.abandoned()
	if q.Version == l.Version {
		a.Updates = l.updates[min(max(q.After, 0), len(l.updates)):]
	}
	size := 0
	for i, u := range a.Updates {
		size += updateOverhead + len(u.MessageID) + len(u.Text)
		if u.Call != nil {
			size += len(u.Call.Arguments)
		}
		if size > pageBytes && i > 0 {
			a.Updates, a.More = a.Updates[:i], true
			break
		}
	}
	if len(a.Updates) > 0 || q.Version != l.Version || q.Now {
		return a, nil
	}
	if l.changed == nil {
		l.changed = make(chan struct{})
	}
	return a, l.changed
}

// check ends a silent log whose session is no longer working, so that no reader waits for
// ever on an ending that gave no event.
func (r *Relay) check(ctx context.Context, sh *shard, l *turnLog) {
	sh.mu.Lock()
	s, silent := l.session, time.Since(l.active) > checkAfter
	if silent {
		l.active = time.Now()
	}
	sh.mu.Unlock()
	if !silent {
		return
	}
	_ = r.read(ctx, s.userID, func(u *state.User, _ *state.Rules) { // it is tried again later
		if progress := progressOf(u, s.id); !progress.Working {
			sh.mu.Lock()
			defer sh.mu.Unlock()
			sh.endAll(s, idleResult(progress, time.Now()))
		}
	})
}

// idleResult says why a session that owes an answer is not working on it.
func idleResult(progress state.Progress, now time.Time) Result {
	switch {
	case progress.State == events.StateWaiting || progress.State == events.StateHuman:
		return Result{Outcome: HandedOff, State: progress.State, Time: now}
	case progress.Approvals > 0:
		return Result{Outcome: AwaitingApproval, Time: now}
	}
	return Result{Outcome: Superseded, Time: now}
}
