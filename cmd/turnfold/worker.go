package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/rs/zerolog"

	"github.com/turnfold/turnfold/events/client"
	"github.com/turnfold/turnfold/policies/identity"
	"github.com/turnfold/turnfold/processor"
)

const openAIURL = "https://api.openai.com/v1"

type workerCmd struct {
	connectFlags
	URL         string        `name:"url" env:"TURNFOLD_URL,OPENAI_BASE_URL" placeholder:"URL" help:"Base URL of an OpenAI-compatible API. The default is OpenAI's."`
	Model       string        `placeholder:"NAME" help:"Model for the personas that name none."`
	APIKeyEnv   string        `name:"api-key-env" default:"OPENAI_API_KEY" help:"Variable that holds the API key."`
	Extra       string        `placeholder:"JSON" help:"Object whose fields are set on every request; null removes one."`
	Timeout     time.Duration `default:"2m" help:"Time allowed for one request to the model."`
	Concurrency int           `default:"16" help:"Requests to the model at once."`
	Attempts    int           `default:"5" help:"Attempts at a window before the user is told that it failed."`
	Consumer    string        `default:"workers" help:"Durable consumer to take windows from."`
}

func (*workerCmd) Help() string {
	return `Start as many as you like: they share the windows, and take over those of one that dies.

Examples:

    OPENAI_API_KEY=... turnfold worker --model gpt-4.1-mini
    turnfold worker --url http://localhost:11434/v1 --model llama3.2
    turnfold worker --url http://localhost:8080/v1 --extra '{"max_tokens":300}'`
}

func (c *workerCmd) Run(ctx context.Context, log zerolog.Logger) error {
	endpoint := processor.Endpoint{URL: cmp.Or(c.URL, openAIURL), APIKey: strings.TrimSpace(os.Getenv(c.APIKeyEnv)), Model: c.Model, Extra: c.Extra, Timeout: c.Timeout}
	if c.URL == "" && endpoint.APIKey == "" {
		return exitWith(exitCannotRun, fmt.Errorf("no model to ask: set %s for OpenAI, or give another API's --url", c.APIKeyEnv))
	}
	if c.Concurrency < 1 || c.Attempts < 1 || c.Timeout <= 0 {
		return exitWith(exitCannotRun, errors.New("--concurrency, --attempts and --timeout must be above zero"))
	}
	model, err := processor.NewModel(endpoint)
	if err != nil {
		return exitWith(exitCannotRun, err)
	}
	sdk, err := c.connect(identity.Worker, log)
	if err != nil {
		return err
	}
	defer sdk.Close()
	log.Info().Str("model", c.Model).Int("concurrency", c.Concurrency).Msg("waiting for windows")
	err = processor.RunWorker(ctx, sdk, model, client.ConsumeOptions{Consumer: c.Consumer, Concurrency: c.Concurrency, MaxAttempts: c.Attempts}, log)
	if ctx.Err() != nil && errors.Is(err, context.Canceled) {
		return nil // stopped while it was starting
	}
	return err
}

// modelFlags are those of serve that start the built-in worker.
type modelFlags struct{}

func (f *modelFlags) workerOptions() processor.WorkerOptions { return processor.WorkerOptions{} }
