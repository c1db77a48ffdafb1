package store

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

const (
	// longestPause is how long a stream may be paused before its instance is taken to have died.
	longestPause = 3 * time.Second
	// lockLife is how long the lock on changes outlasts an instance that died with it.
	lockLife = 10 * time.Second
)

// change calls apply with a stream's current configuration if needed says so. An update
// replaces the whole configuration, so one instance at a time may make one: a stale copy
// could bring back a lower limit, and the broker would delete what is over it.
func (p *Provisioner) change(ctx context.Context, suffix string, needed func(jetstream.StreamConfig) bool, apply func(jetstream.Stream) error) error {
	stream, err := p.unpaused(ctx, suffix)
	if err != nil || !needed(stream.CachedInfo().Config) {
		return err
	}
	if suffix == "META" { // it holds the lock, and must be able to grow when it is full
		return apply(stream)
	}
	unlock, err := p.lock(ctx)
	if err != nil {
		return err
	}
	defer unlock()
	stream, err = p.unpaused(ctx, suffix)
	if err != nil || !needed(stream.CachedInfo().Config) {
		return err
	}
	return apply(stream)
}

func (p *Provisioner) lock(ctx context.Context) (unlock func(), err error) {
	meta, err := p.Meta(ctx)
	if err != nil {
		return nil, err
	}
	held := Message{Subject: p.names.Meta("changing-limits"), Header: nats.Header{nats.MsgTTLHdr: {lockLife.String()}}}
	for ; ; time.Sleep(settleTime) {
		seq, err := meta.Append(ctx, Guard{Subject: held.Subject}, held)
		if !errors.Is(err, ErrConflict) {
			return func() { _ = meta.Purge(context.WithoutCancel(ctx), held.Subject, seq+1) }, err // or else it expires
		}
	}
}

// paused returns a configuration under which a stream takes no message: nobody publishes to its one subject.
func (p *Provisioner) paused(config jetstream.StreamConfig) jetstream.StreamConfig {
	config.Subjects = []string{p.names.Namespace.String() + ".paused." + config.Name}
	return config
}

func (p *Provisioner) isPaused(stream jetstream.Stream) bool {
	config := stream.CachedInfo().Config
	return slices.Equal(config.Subjects, p.paused(config).Subjects)
}

// unpaused returns a stream once no other instance has it paused. It ends a pause that lasts too long.
func (p *Provisioner) unpaused(ctx context.Context, suffix string) (jetstream.Stream, error) {
	standard := p.config(suffix)
	for began := time.Now(); ; time.Sleep(settleTime) {
		stream, err := p.js.Stream(ctx, standard.Name)
		if err != nil || !p.isPaused(stream) {
			return stream, err
		}
		if time.Since(began) > longestPause {
			config := stream.CachedInfo().Config
			config.Subjects = standard.Subjects
			return p.js.UpdateStream(ctx, config)
		}
	}
}

// Resume ends the pause of a stream whose instance died while it lowered a limit.
func (p *Provisioner) Resume(ctx context.Context) error {
	for _, suffix := range []string{"IN", "OUT"} {
		if _, err := p.unpaused(ctx, suffix); err != nil {
			return err
		}
	}
	return nil
}
