package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/nats-io/nats.go/jetstream"
)

const (
	// smallestCap is what a stream is made with if it needs a cap. It is raised afterwards,
	// so that no stream reserves the room that another needs to exist at all.
	smallestCap = 1 << 20
	// An account that requires caps has a budget divided among the streams. It starts at
	// the smallest and doubles while the server has room, up to the account's own limit.
	smallestBudget, largestBudget = 16 << 20, 64 << 30
	// settleTime lets the writes that a cluster took before a pause reach the stream.
	settleTime = 100 * time.Millisecond
)

// budgetShares are percentages. The rest is left to the account's other streams.
var budgetShares = map[string]int64{
	"OUT": 28, "JOURNAL": 20, "SESSIONS": 20, "IN": 8, "SECRETS": 4, "TIMERS": 4, "META": 2, "ARCHIVE": 4,
}

// DeferredLimit is a lower limit that is not in force yet, because the broker would
// delete messages to meet it.
type DeferredLimit struct {
	Setting string
	Cause   string
}

// budget is how many bytes the streams of one replica may hold together.
func (p *Provisioner) budget() int64 {
	if p.account.MaxStore > 0 {
		return p.account.MaxStore
	}
	return largestBudget
}

// capOf returns the cap that a stream should have within a budget, or -1 for none.
func (p *Provisioner) capOf(suffix string, budget int64) int64 {
	size := int64(math.MaxInt64)
	switch {
	case suffix == "IN":
		size = int64(p.settings.Processor.InboxMegabytes) << 20
	case suffix == "OUT" && p.settings.Processor.EventsMegabytes > 0:
		size = int64(p.settings.Processor.EventsMegabytes) << 20
	case !p.account.MaxBytesRequired:
		return -1
	}
	if p.account.MaxBytesRequired || p.account.MaxStore > 0 && suffix == "IN" {
		size = min(size, max(budget/100*budgetShares[suffix], smallestCap))
	}
	if p.account.StoreMaxStreamBytes > 0 {
		size = min(size, p.account.StoreMaxStreamBytes)
	}
	return size
}

// limit is one number in a stream's configuration. -1 stands for no limit.
type limit struct {
	suffix string
	field  func(*jetstream.StreamConfig) *int64
	unit   string
	// measure returns how much of the limit is in use. It may return less if that is at most enough.
	measure func(ctx context.Context, stream jetstream.Stream, enough int64) (int64, error)
}

var waitingPerUser = limit{"IN", func(c *jetstream.StreamConfig) *int64 { return &c.MaxMsgsPerSubject }, "commands of one user", longestQueue}

func sizeOf(suffix string) limit {
	return limit{suffix, func(c *jetstream.StreamConfig) *int64 { return &c.MaxBytes }, "bytes", storedBytes}
}

func exceeds(a, b int64) bool { return b >= 0 && (a < 0 || a > b) }

// LowerLimits applies the settings that are lower than the streams' limits, as far as
// that removes no message. Call it again later for those that it defers.
func (p *Provisioner) LowerLimits(ctx context.Context) (deferred []DeferredLimit, err error) {
	for _, l := range []struct {
		limit
		setting string
		want    int64
	}{
		{waitingPerUser, "limits.waitingPerUser", int64(p.settings.Limits.WaitingPerUser)},
		{sizeOf("IN"), "processor.inboxMegabytes", int64(p.settings.Processor.InboxMegabytes) << 20},
		{sizeOf("OUT"), "processor.eventsMegabytes", cmp.Or(int64(p.settings.Processor.EventsMegabytes)<<20, -1)},
	} {
		used, err := p.lower(ctx, l.limit, l.want)
		if err != nil {
			return nil, fmt.Errorf("cannot apply %s: %w", l.setting, err)
		}
		if used > 0 && exceeds(used, l.want) {
			deferred = append(deferred, DeferredLimit{l.setting, fmt.Sprintf("%s holds %d %s, and the new limit is %d", p.config(l.suffix).Name, used, l.unit, l.want)})
		}
	}
	return deferred, nil
}

// raiseLimits applies the settings that are higher than the streams' limits, within what the account and the server allow.
func (p *Provisioner) raiseLimits(ctx context.Context) error {
	if _, err := p.raise(ctx, waitingPerUser, int64(p.settings.Limits.WaitingPerUser)); err != nil {
		return err
	}
	if p.account.MaxBytesRequired {
		return p.growTogether(ctx)
	}
	return errors.Join(p.growAlone(ctx, "OUT"), p.growAlone(ctx, "IN"))
}

// growAlone raises a cap as far as it fits. The server reserves the whole cap, which a small disk may not have.
func (p *Provisioner) growAlone(ctx context.Context, suffix string) error {
	for size := p.capOf(suffix, p.budget()); ; size /= 4 {
		if fits, err := p.raise(ctx, sizeOf(suffix), size); fits || err != nil || size < smallestCap {
			return err
		}
	}
}

// growTogether raises all caps in step, so that they keep their shares if the server runs out of room.
func (p *Provisioner) growTogether(ctx context.Context) error {
	for budget := int64(smallestBudget); ; budget *= 2 {
		budget = min(budget, p.budget())
		for _, suffix := range []string{"META", "TIMERS", "SECRETS", "IN", "SESSIONS", "JOURNAL", "OUT"} {
			if fits, err := p.raise(ctx, sizeOf(suffix), p.capOf(suffix, budget)); !fits {
				return err
			}
		}
		if budget == p.budget() {
			return nil
		}
	}
}

// raise sets a limit to want if it is lower. fits is false if the server lacks the room.
func (p *Provisioner) raise(ctx context.Context, l limit, want int64) (fits bool, err error) {
	isLower := func(config jetstream.StreamConfig) bool { return exceeds(want, *l.field(&config)) }
	err = p.change(ctx, l.suffix, isLower, func(stream jetstream.Stream) error {
		config := stream.CachedInfo().Config
		*l.field(&config) = want
		_, err := p.js.UpdateStream(ctx, config)
		return err
	})
	if hasCode(err, storageExceeded) {
		return false, nil
	}
	return err == nil, err
}

// lower sets a limit to want if it is higher and the stream's use is within want, and returns that use.
func (p *Provisioner) lower(ctx context.Context, l limit, want int64) (used int64, err error) {
	isHigher := func(config jetstream.StreamConfig) bool { return exceeds(*l.field(&config), want) }
	err = p.change(ctx, l.suffix, isHigher, func(stream jetstream.Stream) (err error) {
		used, err = p.lowerIfItFits(ctx, stream, l, want)
		return err
	})
	return used, err
}

// lowerIfItFits pauses the stream between the count and the change, because the broker deletes
// whatever is over a new limit. Publishers find no responder meanwhile, and try again.
func (p *Provisioner) lowerIfItFits(ctx context.Context, stream jetstream.Stream, l limit, want int64) (used int64, err error) {
	config := stream.CachedInfo().Config
	used, err = l.measure(ctx, stream, want)
	if err != nil || used > want {
		return used, err
	}

	defer func() {
		_, resumeErr := p.js.UpdateStream(context.WithoutCancel(ctx), config)
		err = errors.Join(err, resumeErr)
	}()
	if _, err := p.js.UpdateStream(ctx, p.paused(config)); err != nil {
		return 0, err
	}
	for before := uint64(math.MaxUint64); stream.CachedInfo().State.LastSeq != before; {
		before = stream.CachedInfo().State.LastSeq
		time.Sleep(settleTime)
		used, err = l.measure(ctx, stream, want)
		if err != nil || used > want {
			return used, err
		}
		if !p.isPaused(stream) {
			return 0, errors.New("the count took so long that another instance ended the pause")
		}
	}
	*l.field(&config) = want
	return used, nil
}

func storedBytes(ctx context.Context, stream jetstream.Stream, _ int64) (int64, error) {
	info, err := stream.Info(ctx)
	if err != nil {
		return 0, err
	}
	return int64(info.State.Bytes), nil
}

func longestQueue(ctx context.Context, stream jetstream.Stream, enough int64) (longest int64, err error) {
	info, err := stream.Info(ctx)
	if err != nil || int64(info.State.Msgs) <= enough {
		return 0, err
	}
	info, err = stream.Info(ctx, jetstream.WithSubjectFilter(">"))
	if err != nil {
		return 0, err
	}
	for _, count := range info.State.Subjects {
		longest = max(longest, int64(count))
	}
	return longest, nil
}
