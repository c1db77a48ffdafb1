package processor

import "github.com/turnfold/turnfold/processor/internal/runners/worker"

// Endpoint is a model's API.
type Endpoint = worker.Endpoint

// The built-in worker, for running it apart from a Service.
var (
	NewModel  = worker.NewModel
	RunWorker = worker.Run
)
