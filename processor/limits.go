package processor

import (
	"context"
	"time"

	"github.com/turnfold/turnfold/processor/internal/storage/store"
)

const limitsEvery = 5 * time.Second

// keepLimits lowers the streams' limits to the settings: before it returns where that removes
// nothing, and otherwise in the background, as soon as it does.
func (s *Service) keepLimits(ctx, running context.Context) error {
	provisioner, err := store.NewProvisioner(ctx, s.conn, s.options.Settings)
	if err != nil {
		return err
	}
	settled := s.lowerLimits(ctx, provisioner)
	s.background.Go(func() {
		ticker := time.NewTicker(limitsEvery)
		defer ticker.Stop()
		for {
			select {
			case <-running.Done():
				return
			case <-ticker.C:
			}
			// Once settled it stops, or instances whose settings differ would undo each other's limits.
			if settled {
				_ = provisioner.Resume(running) // an absent broker is reported elsewhere
			} else {
				settled = s.lowerLimits(running, provisioner)
			}
		}
	})
	return nil
}

func (s *Service) lowerLimits(ctx context.Context, provisioner *store.Provisioner) (settled bool) {
	deferred, err := provisioner.LowerLimits(ctx)
	if err != nil {
		if ctx.Err() == nil {
			s.options.Log.Warn().Err(err).Msg("could not lower a limit; will try again")
		}
		return false
	}
	s.mu.Lock()
	before := len(s.deferredLimits)
	s.deferredLimits = deferred
	s.mu.Unlock()
	switch {
	case before == 0:
		for _, limit := range deferred {
			s.options.Log.Warn().Str("setting", limit.Setting).Msg("the old limit stays until the new one would remove nothing: " + limit.Cause)
		}
	case len(deferred) == 0:
		s.options.Log.Info().Msg("the lower limits are in force")
	}
	return len(deferred) == 0
}

func (s *Service) limitsNotInForce() []store.DeferredLimit {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.deferredLimits
}
