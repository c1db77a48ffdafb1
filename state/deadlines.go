package state

import (
	"math"
	"slices"
	"time"

	"github.com/turnfold/turnfold/events"
	"github.com/turnfold/turnfold/policies/settings"
)

const never = math.MaxInt64

func after(t, duration int64) int64 { return t + min(duration, never-1-t) }

// deadline is a step that a session takes at a time, unless something else comes first.
type deadline struct {
	Kind stepKind `cbor:"1,keyasint,omitempty"`
	At   int64    `cbor:"2,keyasint,omitempty"`
	// Call is the hash of the call whose approval times out.
	Call uint64 `cbor:"3,keyasint,omitempty"`
}

// deadlines holds one for each approval, and at most one of each other kind.
type deadlines []deadline

func (d *deadlines) set(next deadline) {
	d.clear(next.Kind)
	*d = append(*d, next)
}

func (d *deadlines) clear(kind stepKind) {
	*d = slices.DeleteFunc(*d, func(old deadline) bool { return old.Kind == kind })
}

func (d deadlines) has(kind stepKind) bool {
	return slices.ContainsFunc(d, func(old deadline) bool { return old.Kind == kind })
}

// Deadline returns the earliest time at which a tick would do something, or the zero time if there is none.
func (r *Rules) Deadline(u *User) time.Time {
	if u.Empty() {
		return time.Time{}
	}
	_, first := r.firstDeadline(u)
	return timeOf(min(first.At, r.nextExpiry(u), r.nextValueExpiry(u)))
}

// firstDeadline returns the earliest deadline of any session.
func (r *Rules) firstDeadline(u *User) (of *session, first deadline) {
	first.At = never
	for _, s := range u.Sessions {
		if next := r.nextDeadline(s); next.At < first.At {
			of, first = s, next
		}
	}
	return of, first
}

// nextDeadline returns a session's earliest deadline. A window that is out is given up
// after the idle time. The session goes idle only while it waits for nothing else.
func (r *Rules) nextDeadline(s *session) deadline {
	if !s.isOpen() {
		return deadline{At: never}
	}
	idle, next := min(after(s.Active, r.idle), r.retention.expiry(s.Active)), deadline{At: never}
	switch {
	case s.Windows.Awaiting != "":
		next = deadline{Kind: stepFail, At: idle}
	case len(s.Deadlines) > 0:
	case r.settings.Conversation.OnIdle == settings.IdleKeep:
		next = deadline{Kind: stepCloseIdle, At: r.retention.expiry(s.Active)}
	default:
		next = deadline{Kind: stepCloseIdle, At: idle}
	}
	for _, d := range s.Deadlines {
		if d.At < next.At {
			next = d
		}
	}
	return next
}

// takeDueSteps does, in order, what has fallen due by the entry's time.
func (d *decider) takeDueSteps(a *applier) {
	u := d.u
	if u.DeadPlaceholders && d.recorded == nil {
		d.retireFormat1Placeholders(a)
	}
	for {
		s, first := d.firstDeadline(u)
		if first.At > d.e.At {
			d.takeExpiries(a, d.e.At)
			return
		}
		at := max(first.At, u.Now)
		d.takeExpiries(a, at-1)
		next := step{Kind: first.Kind, Episode: s.Episode, Time: at, Call: first.Call, OverBudget: d.overBudget(u, at, 0)}
		switch next.Kind {
		case stepCloseIdle:
			d.close(a, s, next)
		case stepFail:
			next.Reason = events.ReasonUnanswered
			a.take(next)
		default:
			a.take(next)
		}
	}
}

func (d *decider) takeExpiries(a *applier, now int64) {
	if d.nextExpiry(d.u) <= now {
		a.take(step{Kind: stepExpire, Time: now})
	}
	d.takeRecordedEnds(a, func(next step) bool { return next.Time <= now && next.Reason != endedEarly })
	if !d.u.Empty() && d.nextValueExpiry(d.u) <= now {
		a.take(d.expiredValues(now))
	}
}
