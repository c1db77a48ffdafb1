package state

import (
	"slices"
	"strings"
	"time"

	"github.com/turnfold/turnfold/events"
	"github.com/turnfold/turnfold/policies/recall"
	"github.com/turnfold/turnfold/policies/redaction"
	"github.com/turnfold/turnfold/policies/settings"
)

// period is how long something is kept, in nanoseconds. It moves in small steps, so
// that a long memory is not searched for expired turns at every command.
type period int64

func (p period) step() int64 {
	return int64(min(max(time.Duration(p/1000).Truncate(time.Millisecond), time.Millisecond), time.Minute))
}

// expiry is when something of time t expires.
func (p period) expiry(t int64) int64 { return after(after(t-t%p.step(), p.step()), int64(p)) }

// cutoff is the time before which everything has expired by now.
func (p period) cutoff(now int64) int64 {
	cutoff := now - int64(p)
	return cutoff - cutoff%p.step()
}

// nextExpiry is when retention next removes something.
func (r *Rules) nextExpiry(u *User) int64 {
	if u.Empty() {
		return never
	}
	if len(u.Sessions) == 0 && u.memory.Empty() {
		return r.retention.expiry(u.Active)
	}
	oldest := int64(never)
	for _, s := range u.Sessions {
		if !s.isOpen() {
			oldest = min(oldest, s.Active)
		}
	}
	if !u.memory.Empty() {
		oldest = min(oldest, u.memory.Oldest().UnixNano())
	}
	return r.retention.expiry(oldest)
}

// expire drops the memories and closed sessions that are past retention, and at last the user.
func (a *applier) expire(now int64) {
	u, cutoff := a.u, a.retention.cutoff(now)
	a.archive(u.memory.Expire(timeOf(cutoff)))
	u.Sessions = slices.DeleteFunc(u.Sessions, func(s *session) bool { return !s.isOpen() && s.Active < cutoff })
	if len(u.Sessions) == 0 && u.memory.Empty() && u.Active < cutoff {
		u.core = core{}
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
			kind, _ := parsePlaceholder(token)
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
