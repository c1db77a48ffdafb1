package processor

import (
	"context"
	"sync"
	"time"

	"github.com/turnfold/turnfold/events"
	"github.com/turnfold/turnfold/events/client"
	"github.com/turnfold/turnfold/policies/settings"
	"github.com/turnfold/turnfold/processor/internal/runners/worker"
)

// WorkerOptions name a model for the built-in worker, beside those of the settings.
type WorkerOptions = worker.Options

// Worker is the built-in worker.
type Worker = worker.Worker

// NewWorker makes a built-in worker to run apart from a Service.
var NewWorker = worker.New

// startWorker runs the built-in worker from the moment that it has a model, which a reload may bring.
func (s *Service) startWorker(ctx, running context.Context) error {
	log := s.options.Log.With().Str("part", "worker").Logger()
	w, err := worker.New(s.options.Worker, s.Settings(), log)
	if err != nil {
		return err
	}
	needed, working := make(chan struct{}), make(chan struct{})
	need := sync.OnceFunc(func() { close(needed) })
	s.checkReload(w.Check)
	s.onReload(func(reloaded *settings.Settings) {
		if err := w.Configure(reloaded); err != nil {
			log.Error().Err(err).Msg("the old models stay in use")
		} else if w.HasModels() {
			need()
		}
	})
	s.background.Go(func() {
		select {
		case <-needed:
			s.runWorker(running, w, sync.OnceFunc(func() { close(working) }))
		case <-running.Done():
		}
	})
	if !w.HasModels() {
		return nil
	}
	need()
	select {
	case <-working:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// runWorker tries again until running ends, since the broker may be electing a leader.
func (s *Service) runWorker(running context.Context, w *Worker, started func()) {
	var sdk *client.Client
	for running.Err() == nil {
		var err error
		if sdk == nil {
			sdk, err = s.clientFor(events.PartyWorker)
		}
		if err == nil {
			err = w.Run(running, sdk, client.ConsumeOptions{OnStart: started})
		}
		if err != nil && running.Err() == nil {
			s.options.Log.Warn().Err(err).Msg("the built-in worker will start again")
		}
		select {
		case <-time.After(time.Second):
		case <-running.Done():
		}
	}
}
