package store

import (
	"context"
	"slices"
	"time"

	"github.com/nats-io/nats.go/jetstream"
)

// longestPause is how long a stream may be paused before its instance is taken to have died.
const longestPause = 3 * time.Second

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
