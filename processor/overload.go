package processor

import (
	"context"
	"time"

	"github.com/rs/zerolog"

	"github.com/turnfold/turnfold/processor/internal/commit/coordinator"
)

const backlogCheckEvery = 50 * time.Millisecond

// shedOverload has new work refused from when the backlog passes its limit until it is down to half.
func (s *Service) shedOverload(running context.Context, c *coordinator.Coordinator) {
	limit := s.options.Settings.Processor.MaxBacklog()
	log := s.options.Log.Sample(&zerolog.BurstSampler{Burst: 1, Period: time.Minute})
	refuse := func(on bool) {
		if s.overloaded.Swap(on) == on {
			return
		}
		if on {
			log.Warn().Msg("overloaded: new turns are refused while the backlog is over processor.maxBacklogSeconds")
		}
		if s.broker == nil {
			return
		}
		if err := s.broker.RefuseNewWork(on); err != nil {
			s.options.Log.Error().Err(err).Msg("could not tell the broker of an overload")
		}
	}
	defer refuse(false)
	for tick := time.Tick(backlogCheckEvery); running.Err() == nil; <-tick {
		backlog := c.Backlog()
		s.metrics.Backlog.Set(backlog.Seconds())
		refuse(limit > 0 && (backlog > limit || s.overloaded.Load() && backlog > limit/2))
	}
}
