package partition

import (
	"context"
	"slices"
	"time"

	"github.com/turnfold/turnfold/events"
	"github.com/turnfold/turnfold/processor/internal/commit/timers"
	"github.com/turnfold/turnfold/processor/internal/storage/keyring"
	"github.com/turnfold/turnfold/processor/internal/storage/store"
	"github.com/turnfold/turnfold/processor/internal/storage/users"
	"github.com/turnfold/turnfold/state"
)

// heldTickDelay is how long a timer is put off for a user whose commands are held.
const heldTickDelay = 5 * time.Second

// Process folds inbox messages, given in stream order, and returns once their
// events are published. Messages that already took effect are skipped.
func (p *Partition) Process(ctx context.Context, msgs []store.Message) error {
	p.config = p.History.Current()
	for _, m := range msgs {
		if m.Seq <= p.taken {
			continue
		}
		if err := p.admit(m); err != nil {
			return err
		}
	}
	return p.foldArrivals(ctx)
}

// foldArrivals loads, folds and commits p.arrivals, and empties it.
func (p *Partition) foldArrivals(ctx context.Context) error {
	refs := make([]keyring.Ref, 0, len(p.arrivals))
	for i := range p.arrivals {
		if a := &p.arrivals[i]; a.step == foldIt {
			refs = append(refs, a.user)
		} else {
			refs = append(refs, a.tick.Users...)
		}
	}
	if err := p.load(ctx, refs); err != nil {
		return err
	}
	if p.Remote != nil {
		p.embedRemotely(ctx)
	}
	for i := range p.arrivals {
		if err := p.take(ctx, &p.arrivals[i]); err != nil {
			return err
		}
		if p.open.erasure != nil || p.open.forgetting != nil { // these must end their commit
			if err := p.commit(ctx); err != nil {
				return err
			}
		}
	}
	clear(p.arrivals)
	p.arrivals = p.arrivals[:0]
	if err := p.commit(ctx); err != nil {
		return err
	}
	for _, ref := range refs {
		p.dropClosedOriginals(p.cache.users[ref])
	}
	return p.endHolds(ctx)
}

// take adds one arrival to the open commit.
func (p *Partition) take(ctx context.Context, a *arrival) (err error) {
	switch a.step {
	case foldIt:
		s := p.cache.users[a.user]
		if p.Observer != nil && a.input.Rejection == nil {
			p.Observer.Folding(p.index, p.config.Rules, s.State, &a.input)
		}
		err = p.fold(ctx, s, a.userID, a.input)
	case wakeUsers:
		err = p.wake(ctx, a)
	case holdIt:
		h := p.holds.byUser[a.user]
		h.waiting = append(h.waiting, a.message)
	}
	if a.wasHeld {
		p.holds.byUser[a.user].pop()
	} else {
		p.taken, p.takenTime = a.message.Seq, max(p.takenTime, a.message.Time.UnixNano())
	}
	return err
}

// wake lets the users of a tick settle what has fallen due.
func (p *Partition) wake(ctx context.Context, a *arrival) error {
	now := a.message.Time.UTC()
	p.Metrics.TimersFired.Add(float64(len(a.tick.Users)))
	for _, ref := range a.tick.Users {
		s := p.cache.users[ref]
		s.Armed = slices.DeleteFunc(s.Armed, func(due int64) bool { return due == a.tick.Due })
		var err error
		switch {
		case p.holds.byUser[ref] != nil: // their next turn may be waiting
			p.arm(s, now.Add(heldTickDelay), now)
		case s.State == nil:
		case s.State.Empty() && !now.Before(p.retireAt(s)):
			err = p.retire(ctx, s)
		default:
			err = p.fold(ctx, s, s.State.ID(), state.Input{Time: now, Tick: true})
		}
		if err != nil {
			return err
		}
	}
	p.open.usedTimers = true
	return nil
}

// fold applies one input to a user and adds the result to the open commit.
func (p *Partition) fold(ctx context.Context, s *cached, userID string, in state.Input) error {
	erases := in.Rejection == nil && in.Command.Type == events.CommandErase
	forgets := in.Rejection == nil && in.Command.Type == events.CommandForget
	if forgets && s.State != nil { // what has fallen due may quote the text
		if err := p.fold(ctx, s, userID, state.Input{Time: in.Time, Tick: true}); err != nil {
			return err
		}
	}
	if erases || forgets {
		// It gets a commit to itself: the events before it must be stored before they can
		// be removed, and they still need the user's originals.
		if err := p.commit(ctx); err != nil {
			return err
		}
	}
	if in.Rejection == nil && !s.Secrets.Quarantine {
		if err := p.buckets.AttachFor(ctx, p.sessions.Fresh(), s.User, &in.Command); err != nil {
			return err
		}
		if err := p.checkDamage(ctx, s); err != nil {
			return err
		}
	}
	rules := p.config.Rules
	var out state.Outcome
	if !s.Secrets.Quarantine {
		user, err := s.Begin(userID)
		if err == nil {
			err = users.Safely(func() { out = rules.Apply(user, in) })
		}
		if err != nil {
			p.quarantine(s, err)
		}
	}
	if s.Secrets.Quarantine {
		if in.Tick {
			return nil
		}
		if in.Rejection == nil && !erases {
			in.Rejection = events.Reject(events.CodeUnavailable, "this user's data needs an operator; send it again later")
		}
		seq := s.Secrets.Seq
		if erases { // the state that knew it cannot be read
			published, err := LastPublished(ctx, p.Env, p.index, userID)
			if err != nil {
				return err
			}
			seq = max(seq, published)
		}
		out = rules.Apply(state.NewUser(userID, seq), in)
	}
	if out.Entry != nil {
		if err := p.record(ctx, s, &out, &in); err != nil {
			return err
		}
	}
	if s.Active == 0 { // one who was only refused or ignored leaves nothing behind
		s.State = nil
	}
	p.schedule(s, in.Time)
	return nil
}

// schedule makes sure that a timer fires no later than the user's next deadline.
func (p *Partition) schedule(s *cached, now time.Time) {
	if s.State == nil {
		return
	}
	deadline := p.config.Rules.Deadline(s.State)
	if s.State.Empty() {
		deadline = p.retireAt(s)
	}
	if !deadline.IsZero() {
		p.arm(s, deadline, now)
	}
}

// arm sets a timer unless an earlier one will fire first, and arm again then.
func (p *Partition) arm(s *cached, deadline, now time.Time) {
	s.Armed = slices.DeleteFunc(s.Armed, func(due int64) bool { return due <= now.UnixMilli() })
	if due := timers.Round(deadline, now); len(s.Armed) == 0 || due < s.Armed[0] {
		s.Armed = slices.Insert(s.Armed, 0, due)
		p.unarmed[due] = append(p.unarmed[due], s.Ref)
		p.Metrics.TimersArmed.Inc()
	}
}

// dropClosedOriginals forgets the real values of closed sessions. Every event that
// could need them must be published.
func (p *Partition) dropClosedOriginals(s *cached) {
	if s.State != nil && s.State.DropEndedOriginals() {
		p.secretsChanged(s)
	}
}
