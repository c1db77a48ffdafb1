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
	p.arrivals = slices.Grow(p.arrivals[:0], len(msgs))[:len(msgs)]
	defer clear(p.arrivals)
	refs := make([]keyring.Ref, 0, len(msgs))
	for i, m := range msgs {
		a := &p.arrivals[i]
		if p.admit(m, a); a.tick != nil {
			refs = append(refs, a.tick.Users...)
		} else {
			refs = append(refs, a.user)
		}
	}
	if p.Remote != nil {
		p.embedRemotely(ctx, p.arrivals)
	}
	if err := p.load(ctx, refs); err != nil {
		return err
	}
	for i := range p.arrivals {
		a := &p.arrivals[i]
		if err := p.take(ctx, a); err != nil {
			return err
		}
		p.read, p.taken = max(p.read, a.message.Seq), max(p.taken, a.message.Seq)
		if p.open.erasure != nil || p.open.forgetting != nil { // these must end their commit
			if err := p.commit(ctx); err != nil {
				return err
			}
		}
	}
	p.endHolds()
	if err := p.commit(ctx); err != nil {
		return err
	}
	for _, ref := range refs {
		p.dropClosedOriginals(p.cache.slots[ref])
	}
	return nil
}

// take skips, holds or folds one message.
func (p *Partition) take(ctx context.Context, a *arrival) error {
	seq := a.message.Seq
	h := p.holds.byUser[a.user]
	switch {
	case seq <= p.taken && (h == nil || seq < h.from):
		return nil
	case a.tick != nil:
		return p.wake(ctx, a)
	case a.undecided || h != nil && len(h.waiting) > 0:
		return p.holds.add(a.user, a.message)
	}
	p.Metrics.Commands.Inc()
	s := p.cache.slots[a.user]
	if a.input.Rejection == nil {
		a.input.Rejection = p.limit(s, a)
	}
	if c := &a.input.Command; c.Type == events.CommandCancel && a.input.Rejection == nil && p.Observer != nil {
		a.input.Partial = p.Observer.Partial(a.userID, c.SessionID)
	}
	err := p.fold(ctx, s, a.userID, a.input)
	if h != nil {
		h.from = seq + 1
	}
	return err
}

// wake lets the users of a tick settle what has fallen due.
func (p *Partition) wake(ctx context.Context, a *arrival) error {
	now := a.input.Time
	p.Metrics.TimersFired.Add(float64(len(a.tick.Users)))
	for _, ref := range a.tick.Users {
		s := p.cache.slots[ref]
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
func (p *Partition) fold(ctx context.Context, s *slot, userID string, in state.Input) error {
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
	if in.Rejection == nil && !s.Secrets.Aside {
		if err := p.buckets.AttachFor(ctx, p.sessions.Fresh(), s.User, &in.Command); err != nil {
			return err
		}
		p.checkDamage(s)
	}
	rules := p.config.Rules
	var out state.Outcome
	if !s.Secrets.Aside {
		user, err := s.Begin(userID)
		if err == nil {
			err = users.Safely(func() { out = rules.Apply(user, in) })
		}
		if err != nil {
			p.setAside(s, err)
		}
	}
	if s.Secrets.Aside {
		if in.Tick {
			return nil
		}
		if in.Rejection == nil && !erases {
			in.Rejection = events.Reject(events.CodeUnavailable, "this user's data needs an operator; send it again later")
		}
		out = rules.Apply(state.NewUser(userID, s.Secrets.Seq), in)
	}
	if out.Entry != nil {
		if err := p.record(ctx, s, &out, in.Time); err != nil {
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
func (p *Partition) schedule(s *slot, now time.Time) {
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
func (p *Partition) arm(s *slot, deadline, now time.Time) {
	s.Armed = slices.DeleteFunc(s.Armed, func(due int64) bool { return due <= now.UnixMilli() })
	if due := timers.Round(deadline, now); len(s.Armed) == 0 || due < s.Armed[0] {
		s.Armed = slices.Insert(s.Armed, 0, due)
		p.unarmed[due] = append(p.unarmed[due], s.Ref)
		p.Metrics.TimersArmed.Inc()
	}
}

// dropClosedOriginals forgets the real values of closed sessions. Every event that
// could need them must be published.
func (p *Partition) dropClosedOriginals(s *slot) {
	if s.State != nil && s.State.DropEndedOriginals() {
		p.secretsChanged(s)
	}
}
