// Package worker is the built-in worker: it answers windows and summary requests with
// the models of the settings and of the command line.
package worker

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/rs/zerolog"

	"github.com/turnfold/turnfold/events"
	"github.com/turnfold/turnfold/events/client"
	"github.com/turnfold/turnfold/events/client/provider"
	"github.com/turnfold/turnfold/policies/settings"
)

// Options are what the command line says about models.
type Options struct {
	// Model, if it has a model or a URL, is the default and comes before those of the
	// settings. If its model is the name of one of those, that one is the default. Its
	// concurrency and timeout also serve the others that have none.
	Model settings.Model
	// Always uses Model even without a model or a URL, if the settings have no other.
	Always bool
}

// Worker answers windows. Its models can be replaced while it runs.
type Worker struct {
	options Options
	log     zerolog.Logger
	models  atomic.Pointer[models]
}

// New makes a worker with the models of s. It fails if the command line's model lacks its key.
func New(options Options, s *settings.Settings, log zerolog.Logger) (*Worker, error) {
	w := &Worker{options: options, log: log}
	w.models.Store(&models{})
	if err := w.Configure(s); err != nil {
		return nil, err
	}
	return w, nil
}

// Check returns the error that Configure would.
func (w *Worker) Check(s *settings.Settings) error {
	_, err := newModels(&w.options, s, w.models.Load())
	return err
}

// Configure replaces the models. Calls under way finish with the old ones.
func (w *Worker) Configure(s *settings.Settings) error {
	previous := w.models.Load()
	set, err := newModels(&w.options, s, previous)
	if err != nil {
		return err
	}
	for _, m := range set.all {
		switch missing := m.missingKey(); {
		case previous.named(m.Name) == m:
		case missing != nil && m.Name == "":
			return fmt.Errorf("no model to ask: %w", missing)
		case missing != nil:
			w.log.Warn().Str("model", m.Name).Msg(missing.Error())
		case m.APIKeyEnv != "" && m.key == "":
			w.log.Warn().Str("model", m.Name).Str("variable", m.APIKeyEnv).Msg("the key's variable is not set, so requests carry no key")
		}
	}
	for name, persona := range s.Personas {
		if len(set.all) > 0 && set.all[0].Name != "" && persona.Model != "" && set.named(persona.Model) == nil {
			w.log.Warn().Str("persona", name).Str("uses", set.all[0].Name).Msg("the persona's model is not a name in the models section")
		}
	}
	w.models.Store(set)
	return nil
}

// HasModels reports whether there is a model to ask. Without one, Run takes no windows.
func (w *Worker) HasModels() bool { return len(w.models.Load().all) > 0 }

// Run answers until ctx ends. The client needs a token of the worker scope.
func (w *Worker) Run(ctx context.Context, c *client.Client, options client.ConsumeOptions) error {
	// An answer is stored before it is judged, so only this shows that one was turned down.
	stop, err := c.OnRoute(events.RouteWorker).Listen("", []events.Type{events.Rejected}, func(e *events.Event) {
		level := zerolog.WarnLevel
		if e.Code == events.CodeSuperseded || e.Code == events.CodeAlreadyAnswered {
			level = zerolog.DebugLevel
		}
		w.log.WithLevel(level).Str("code", string(e.Code)).Str("reason", e.Message).Msg("an answer was rejected")
	})
	if err != nil {
		w.log.Warn().Err(err).Msg("rejected answers will not be logged")
	} else {
		defer stop()
	}
	options.Pools = modelPools{w}
	return c.WorkStreaming(ctx, options, w.answer)
}

// modelPools gives each model its own concurrency.
type modelPools struct{ *Worker }

func (p modelPools) Sizes() map[string]int { return p.models.Load().sizes }

func (p modelPools) Of(window *events.Event) string {
	set := p.models.Load()
	if len(set.all) == 1 {
		return set.all[0].Name
	}
	if chain := set.choose(window); chain != nil {
		return chain[0].Name
	}
	return ""
}

// answer asks the window's model and, as long as they fail, its fallbacks.
func (w *Worker) answer(ctx context.Context, window *events.Event, stream *client.Stream) (client.Answer, error) {
	chain := w.models.Load().choose(window)
	if chain == nil {
		return client.Answer{}, errors.New("this worker has no models any longer")
	}
	var failure error
	for i, c := range chain {
		hasFallback, start := i < len(chain)-1, time.Now()
		if hasFallback && c.paused() > 0 {
			failure = errors.New("the model's API has asked for a pause")
			continue
		}
		stream.Restart()
		answer, err := c.ask(ctx, window, c.providerName, stream)
		if err == nil {
			w.log.Debug().Str("type", string(window.Type)).Str("event", window.ID).Str("model", answer.Model).Int("tokens", window.Tokens.Total).
				Int("toolCalls", len(answer.ToolCalls)).Dur("took", time.Since(start)).Msg("answered")
			return answer, nil
		}
		// A fallback is for a model that fails, and not for one that declines.
		if ctx.Err() != nil || errors.Is(err, provider.ErrFiltered) {
			return client.Answer{}, err
		}
		if len(chain) > 1 {
			w.log.Warn().Err(err).Str("model", c.Name).Str("event", window.ID).Bool("fallback", hasFallback).Msg("a model failed")
		}
		// The window is tried again if any of the models may yet answer it.
		if failure == nil || client.IsPermanent(failure) && !client.IsPermanent(err) {
			failure = err
		}
	}
	return client.Answer{}, failure
}
