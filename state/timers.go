package state

import (
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/turnfold/turnfold/events"
	"github.com/turnfold/turnfold/policies/settings"
)

const never = math.MaxInt64

// step is something that happened to a session before an entry's command.
type step struct {
	kind stepKind
	run  uint64
	time int64
	// seq is the user's last event before it, which a replay that lacks other sessions cannot count.
	seq uint64
}

type stepKind uint8

// The values are stored.
const (
	timeOutCalls stepKind = iota
	closeIdle
	closeFull
	closeCrowded
)

// Deadline returns the earliest time at which a tick would do something, or the zero time if there is none.
func (r *Rules) Deadline(u *User) time.Time {
	if u.Empty() {
		return time.Time{}
	}
	_, due := r.nextDue(u)
	return timeOf(min(due, r.expiry(u.oldest())))
}

// nextDue returns the open session that times out or closes first.
func (r *Rules) nextDue(u *User) (first *session, due int64) {
	due = never
	for _, s := range u.Sessions {
		if at := r.due(s); at < due {
			first, due = s, at
		}
	}
	return first, due
}

func (r *Rules) due(s *session) int64 {
	switch {
	case !s.Open:
		return never
	case s.CallDeadline != 0:
		return s.CallDeadline
	case r.settings.Conversation.OnIdle == settings.IdleKeep:
		return r.expiry(s.Active)
	default:
		return min(after(s.Active, r.idle), r.expiry(s.Active))
	}
}

func after(t, duration int64) int64 { return t + min(duration, never-1-t) }

// settle does, in order, what fell due up to the entry's time.
func (f *fold) settle() {
	now := f.e.Time.UnixNano()
	for s, due := f.nextDue(f.u); due <= now; s, due = f.nextDue(f.u) {
		kind := closeIdle
		if s.CallDeadline != 0 {
			kind = timeOutCalls
		}
		f.adapt()
		f.step(step{kind: kind, run: s.Run, time: max(due, f.u.Now)}, s)
	}
	f.expire(now)
	f.e.commandSeq = f.u.seq
}

// makeRoom closes other sessions while the user has too many beside the one that is in use.
func (f *fold) makeRoom(inUse *session) {
	limit := maxOpenSessions
	if f.e.opens {
		limit--
	}
	for s := f.u.excess(true, limit); s != nil && s != inUse; s = f.u.excess(true, limit) {
		f.step(step{kind: closeCrowded, run: s.Run, time: f.e.Time.UnixNano()}, s)
	}
}

func (f *fold) replayStep(recorded step) {
	f.u.seq = recorded.seq
	if s := f.u.run(recorded.run); s.isOpen() {
		f.step(recorded, s)
	} else {
		f.out.Incomplete = true
	}
}

func (f *fold) step(next step, s *session) {
	if f.mode != replaying {
		next.seq = f.u.seq
		f.e.steps = append(f.e.steps, next)
	}
	f.expire(next.time - 1)
	f.now, f.u.Now = next.time, max(f.u.Now, next.time)
	// A timer's cause is unlike any before it, so a worker's replyTo names its window alone.
	f.cause = "timer-" + strconv.FormatUint(f.u.seq+1, 10)
	switch next.kind {
	case timeOutCalls:
		f.timeOut(s)
	case closeIdle:
		f.close(s, events.ReasonIdle)
	case closeFull:
		f.cause = f.e.Command.ID
		f.close(s, events.ReasonMaxTurns)
	case closeCrowded:
		f.cause = f.e.Command.ID
		f.close(s, events.ReasonMaxSessions)
	}
}

// Retention moves in small steps, so that a long memory is not searched for expired turns at every command.
func (r *Rules) retentionStep() int64 {
	return int64(min(max(time.Duration(r.retention/1000).Truncate(time.Millisecond), time.Millisecond), time.Minute))
}

// expiry is when something of time t expires.
func (r *Rules) expiry(t int64) int64 {
	step := r.retentionStep()
	return after(after(t-t%step, step), r.retention)
}

// oldest returns the time of what will expire first, open sessions apart.
func (u *User) oldest() int64 {
	if len(u.Sessions) == 0 && u.memory.Empty() {
		return u.Active
	}
	oldest := int64(never)
	for _, s := range u.Sessions {
		if !s.Open {
			oldest = min(oldest, s.Active)
		}
	}
	if !u.memory.Empty() {
		oldest = min(oldest, u.memory.Oldest().UnixNano())
	}
	return oldest
}

// expire drops the memories and closed sessions that are past retention, and at last the user.
func (f *fold) expire(now int64) {
	u := f.u
	if u.Empty() || f.expiry(u.oldest()) > now {
		return
	}
	if f.mode != replaying {
		f.e.expired = true
	}
	cutoff := now - f.retention
	cutoff -= cutoff % f.retentionStep()
	f.archive(u.memory.Expire(timeOf(cutoff)))
	u.Sessions = slices.DeleteFunc(u.Sessions, func(s *session) bool { return !s.Open && s.Active < cutoff })
	if len(u.Sessions) == 0 && u.memory.Empty() && u.Active < cutoff {
		u.record = record{}
	}
}
