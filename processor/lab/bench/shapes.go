package bench

import (
	"context"
	"errors"
	"sync"

	"github.com/turnfold/turnfold/events/client"
)

// measureShapes times traffic that is unlike short chats.
func (b *run) measureShapes(ctx context.Context) error {
	config, tools := b.settings(), toolTranscripts(max(1, b.Users/5))
	tools.allow(config)
	result, err := b.drain(ctx, config, turnfold, tools.turns)
	if err != nil {
		return err
	}
	b.figure("backlog, tools and a long prompt", systemTurnfold, result.perSecond, turnsPerSecond)

	const wordsIn100KB = 18_000
	result, err = b.drain(ctx, b.settings(), turnfold, chats{users: max(1, b.Users/50), last: 12, words: wordsIn100KB}.turns)
	if err != nil {
		return err
	}
	b.figure("backlog, 100 KB user turns", systemTurnfold, result.perSecond, turnsPerSecond)
	return errors.Join(b.measureBusyUser(ctx), b.measureAge(ctx))
}

// measureBusyUser times quiet users while one other sends all that it can.
func (b *run) measureBusyUser(ctx context.Context) error {
	return b.live(ctx, b.settings(), turnfold, func(r *rig) error {
		other, err := connect(r.broker.URL(), r.dir)
		if err != nil {
			return err
		}
		defer other.close()
		flooding, stop := context.WithCancel(ctx)
		var flood sync.WaitGroup
		defer flood.Wait()
		defer stop()
		flood.Go(func() {
			for n := 0; flooding.Err() == nil; n += 2 { // most are refused, by the rate limit or the inbox
				_ = other.channel.Send(flooding, "busy", client.UserTurn("", say(0, n, true, userWords)))
			}
		})
		quiet, err := r.pace(ctx, endless(0, quietRate), quietRate, after(b.Duration))
		if err == nil {
			b.percentiles("quiet users beside a busy one", quiet.all())
		}
		return err
	})
}

// measureAge compares users around their 5,000th turn with the same users around their 50th.
func (b *run) measureAge(ctx context.Context) error {
	config, users := b.settings(), max(1, b.Users/250) // few enough to fit in the cache
	config.Limits.Burst = 10_000                       // years of turns arrive within a minute
	return b.live(ctx, config, turnfold, func(r *rig) error {
		var rates []float64
		for _, exchanges := range [][2]int{{0, 100}, {100, 4750}, {4750, 5250}} {
			phase := chats{users: users, first: exchanges[0], last: exchanges[1]}
			if phase.first == 0 { // more users, so that both phases have as many turns
				phase.users *= 5
			}
			rate, err := r.rate(ctx, phase.turns)
			if err != nil {
				return err
			}
			rates = append(rates, rate)
		}
		b.figure("around a user's 50th turn", systemTurnfold, rates[0], turnsPerSecond)
		b.compared("around a user's 5,000th turn", systemTurnfold, rates[2], turnsPerSecond, "the 50th", rates[0])
		return nil
	})
}
