package partition

import (
	"maps"
	"time"

	"github.com/turnfold/turnfold/events"
	"github.com/turnfold/turnfold/policies/identity"
	"github.com/turnfold/turnfold/processor/internal/storage/keyring"
)

// The rate limit counts what keeps other users waiting as several commands.
const (
	bytesPerCommand = 32 << 10
	erasureCost     = 20
)

// Each kind of sender gets this many rejections about one user. More refused commands are dropped.
const refusalBurst, refusalsPerSecond = 100, 1

// sweepEvery is how often full buckets are forgotten.
const sweepEvery = 10 * time.Second

// buckets are token buckets, each kept as the Unix time at which it is full again. They
// run on the broker's clock, so that a backlog refuses nobody, and are no part of the
// cache, so that an eviction refills none.
type buckets[Key comparable] struct {
	fullAt map[Key]float64
	swept  time.Time
}

// take removes cost tokens if there are so many, and returns how many are left.
func (b *buckets[Key]) take(key Key, now time.Time, cost, burst int, perSecond float64) (left float64, ok bool) {
	seconds := float64(now.UnixMicro()) / 1e6
	if now.Sub(b.swept) > sweepEvery {
		b.swept = now
		maps.DeleteFunc(b.fullAt, func(_ Key, fullAt float64) bool { return fullAt <= seconds })
	}
	const rounding = 1e-3
	missing := max(b.fullAt[key]-seconds, 0)*perSecond + float64(cost)
	if missing > float64(burst)+rounding {
		return 0, false
	}
	if b.fullAt == nil {
		b.fullAt = map[Key]float64{}
	}
	b.fullAt[key] = seconds + missing/perSecond
	return float64(burst) - missing + rounding, true
}

// refusalKey keeps a stranger's flood from using up the rejections that a user is owed.
type refusalKey struct {
	user     keyring.Ref
	verified bool
	sender   identity.Kind
}

// limitRate applies the user's rate limit. Workers, tool runners, agents and operators are never limited.
func (p *Partition) limitRate(a *arrival) *events.Rejection {
	in := &a.input
	if in.Sender.Kind != identity.User && in.Sender.Kind != identity.Channel {
		return nil
	}
	limits := &p.config.Settings.Limits
	cost := 1 + len(a.message.Data)/bytesPerCommand
	if in.Command.Type == events.CommandErase || in.Command.Type == events.CommandForget {
		cost = erasureCost
	}
	if _, ok := p.rates.take(a.user, in.Time, min(cost, limits.Burst), limits.Burst, limits.TurnsPerMinute/60); ok {
		return nil
	}
	return events.Reject(events.CodeRateLimited, "this user sent more than %v commands a minute; wait, then send it again", limits.TurnsPerMinute)
}

// mayReject reports whether a refused command gets its rejection.
func (p *Partition) mayReject(a *arrival) bool {
	in := &a.input
	if in.Sender.Kind == identity.Worker && in.Command.ReplyTo != "" { // a turn ends with it
		return true
	}
	left, ok := p.refusals.take(refusalKey{a.user, a.principal != nil, in.Sender.Kind}, in.Time, 1, refusalBurst, refusalsPerSecond)
	if ok && left < 1 {
		in.Rejection = events.Reject(in.Rejection.Code, "%s (so many of this user's commands are refused that only one a second is answered)", in.Rejection.Message)
	}
	return ok
}
