package state

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/turnfold/turnfold/policies/settings"
)

const never = math.MaxInt64

func after(t, duration int64) int64 { return t + min(duration, never-1-t) }

// deadline is a step that a session takes at a time, unless something else comes first.
type deadline struct {
	Kind stepKind `cbor:"1,keyasint,omitempty"`
	At   int64    `cbor:"2,keyasint,omitempty"`
}

// deadlines holds at most one of each kind.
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
	return timeOf(min(first.At, r.nextExpiry(u)))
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

// nextDeadline returns a session's earliest deadline. A session goes idle only while it waits for nothing else.
func (r *Rules) nextDeadline(s *session) deadline {
	if !s.isOpen() {
		return deadline{At: never}
	}
	if len(s.Deadlines) > 0 {
		return slices.MinFunc(s.Deadlines, func(a, b deadline) int { return cmp.Compare(a.At, b.At) })
	}
	idle := deadline{Kind: stepCloseIdle, At: r.retention.expiry(s.Active)}
	if r.settings.Conversation.OnIdle != settings.IdleKeep {
		idle.At = min(idle.At, after(s.Active, r.idle))
	}
	return idle
}

// dueStep returns the first thing that has fallen due by the entry's time.
func (d *decider) dueStep() (step, bool) {
	s, first := d.firstDeadline(d.u)
	at, expiresBy := max(first.At, d.u.Now), d.e.At
	if first.At <= d.e.At {
		expiresBy = at - 1
	}
	expiry := step{Kind: stepExpire, Time: expiresBy, Seq: d.u.seq}
	if d.nextExpiry(d.u) <= expiresBy && !d.tookLast(expiry) {
		return expiry, true
	}
	if first.At > d.e.At {
		return step{}, false
	}
	return step{Kind: first.Kind, Episode: s.Episode, Time: at}, true
}

// tookLast keeps a step that removed nothing from being taken for ever.
func (d *decider) tookLast(next step) bool {
	n := len(d.e.Steps)
	return n > 0 && d.e.Steps[n-1].Kind == next.Kind && d.e.Steps[n-1].Time == next.Time
}
