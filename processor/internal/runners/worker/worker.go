// Package worker answers windows and summary requests through an
// OpenAI-compatible Chat Completions endpoint.
package worker

import (
	"context"
	"time"

	"github.com/rs/zerolog"

	"github.com/turnfold/turnfold/events"
	"github.com/turnfold/turnfold/events/client"
)

// Run answers until ctx ends. The client needs a token of the worker scope.
func Run(ctx context.Context, c *client.Client, model *Model, options client.ConsumeOptions, log zerolog.Logger) error {
	// An answer is stored before it is judged, so only this shows that one was turned down.
	stop, err := c.OnRoute(events.RouteWorker).Listen("", []events.Type{events.Rejected}, func(e *events.Event) {
		level := zerolog.WarnLevel
		if e.Code == events.CodeSuperseded || e.Code == events.CodeAlreadyAnswered {
			level = zerolog.DebugLevel
		}
		log.WithLevel(level).Str("code", string(e.Code)).Str("reason", e.Message).Msg("an answer was rejected")
	})
	if err != nil {
		log.Warn().Err(err).Msg("rejected answers will not be logged")
	} else {
		defer stop()
	}

	options.SkipSuperseded = true
	return c.Work(ctx, options, func(ctx context.Context, e *events.Event) (client.Answer, error) {
		start := time.Now()
		answer, err := model.Complete(ctx, e.Request)
		if err == nil {
			log.Debug().Str("type", string(e.Type)).Str("event", e.ID).Int("tokens", e.Tokens.Total).
				Int("toolCalls", len(answer.ToolCalls)).Dur("took", time.Since(start)).Msg("answered")
		}
		return answer, err
	})
}
