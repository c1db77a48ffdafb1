package processor

import (
	"context"

	"github.com/turnfold/turnfold/processor/internal/runners/worker"
)

// WorkerOptions name a model for the built-in worker, beside those of the settings.
type WorkerOptions struct{}

func (s *Service) startWorker(_, _ context.Context) error { return nil }

// Endpoint is a model's API.
type Endpoint = worker.Endpoint

// The built-in worker, for running it apart from a Service.
var (
	NewModel  = worker.NewModel
	RunWorker = worker.Run
)
