package state

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/turnfold/turnfold/events"
	"github.com/turnfold/turnfold/policies/placeholders"
	"github.com/turnfold/turnfold/policies/recall"
	"github.com/turnfold/turnfold/policies/redaction"
	"github.com/turnfold/turnfold/policies/settings"
)

// period is how long something is kept, in nanoseconds. It moves in steps, so that a
// user is not woken, and a long memory not searched, for each turn that expires.
type period struct{ length, step int64 }

func newPeriod(length, longestStep time.Duration) period {
	return period{int64(length), int64(min(max((length/1000).Truncate(time.Millisecond), time.Millisecond), longestStep))}
}

// expiry is when something of time t expires.
func (p period) expiry(t int64) int64 { return after(after(t-t%p.step, p.step), p.length) }

// cutoff is the time before which everything has expired by now.
func (p period) cutoff(now int64) int64 {
	cutoff := now - p.length
	return cutoff - cutoff%p.step
}

// nextExpiry is when retention next removes something.
func (r *Rules) nextExpiry(u *User) int64 {
	if u.Empty() {
		return never
	}
	if u.holdsNoText() {
		return r.retention.expiry(u.Active)
	}
	oldest, next := int64(never), int64(never)
	for _, s := range u.Sessions {
		if !s.isOpen() {
			oldest = min(oldest, s.Active)
		}
		oldest = min(oldest, cmp.Or(s.History.Oldest(), never))
	}
	if !u.memory.Empty() {
		oldest = min(oldest, u.memory.Oldest().UnixNano())
	}
	if !u.transcript.Empty() {
		next = r.history.expiry(u.transcript.Oldest())
	}
	return min(next, r.retention.expiry(oldest))
}

func (u *User) holdsNoText() bool {
	return len(u.Sessions) == 0 && u.memory.Empty() && u.transcript.Empty()
}

// expire drops whatever is past retention, and at last the user.
func (a *applier) expire(now int64) {
	u, cutoff := a.u, a.retention.cutoff(now)
	a.archive(u.memory.Expire(timeOf(cutoff)))
	u.transcript.Expire(a.history.cutoff(now))
	for _, s := range slices.Clone(u.Sessions) {
		if oldest := s.History.Oldest(); !s.isOpen() && s.Active < cutoff {
			u.dropSession(s)
		} else if oldest != 0 && oldest < cutoff {
			s.History.Expire(cutoff)
			u.results.keepOnly(s.ID, s.History.OffloadedIDs())
			s.measure()
		}
	}
	if u.holdsNoText() && u.Active < cutoff {
		u.core = core{Forgotten: u.Forgotten} // the journal may still hold what that hides
		u.originals.end(func(original) bool { return true })
	}
}

// archive writes expired turns with nothing that leads back to the user: no
// id, no speaker's name, no time of day and no placeholder's number.
func (a *applier) archive(expired []recall.Hit) {
	const shortestTellingID = 4
	if a.settings.Retention.OnExpiry != settings.ExpiryArchive {
		return
	}
	for _, hit := range expired {
		text := redaction.ReplacePlaceholders(hit.Text, func(token string) string {
			kind, _ := placeholders.Parse(token)
			return redaction.Mask(kind)
		})
		if len(a.u.id) >= shortestTellingID {
			text = strings.ReplaceAll(text, a.u.id, redaction.Mask("USER"))
		}
		hit.Speaker = ""
		line := hit.Time.UTC().AppendFormat(append(a.out.Expired, `{"day":"`...), time.DateOnly)
		line = events.AppendString(append(line, `","role":`...), speakerOf(&hit))
		a.out.Expired = append(events.AppendString(append(line, `,"text":`...), text), "}\n"...)
	}
}
