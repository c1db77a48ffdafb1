package main

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/rs/zerolog"

	"github.com/turnfold/turnfold/events"
	"github.com/turnfold/turnfold/events/client"
	"github.com/turnfold/turnfold/policies/settings"
	"github.com/turnfold/turnfold/processor"
)

type workerCmd struct {
	connectFlags
	Config      string        `placeholder:"FILE" help:"Settings whose models section to use. SIGHUP reads them again."`
	Model       string        `placeholder:"NAME" help:"Model for the personas that name none."`
	URL         string        `name:"url" placeholder:"URL" help:"Base URL of that model's API. The default is OPENAI_BASE_URL, or else OpenAI's."`
	ModelAPI    string        `name:"model-api" default:"chat" enum:"chat,responses,anthropic" help:"Format of that API: ${enum}."`
	APIKeyEnv   string        `name:"api-key-env" placeholder:"NAME" help:"Variable that holds that API's key. The default URL gets OPENAI_API_KEY, and any other gets none."`
	Extra       string        `placeholder:"JSON" help:"Object whose fields are set on every request to that model; null removes one."`
	Timeout     time.Duration `default:"2m" help:"How long a model may be silent."`
	Concurrency int           `default:"16" help:"Requests to each model at once."`
	Attempts    int           `default:"5" help:"Attempts at a window before the user is told that it failed."`
	Consumer    string        `default:"workers" help:"Durable consumer to take windows from."`
}

func (*workerCmd) Help() string {
	return `Start as many as you like: they share the windows, and take over those of one that dies.

Examples:

    OPENAI_API_KEY=... turnfold worker --model gpt-4.1-mini
    turnfold worker --url http://localhost:11434/v1 --model llama3.2
    turnfold worker --url http://localhost:8080/v1 --extra '{"max_tokens":300}'
    turnfold worker --config turnfold.yaml`
}

func (c *workerCmd) Run(ctx context.Context, log zerolog.Logger) error {
	hangups := make(chan os.Signal, 1)
	signal.Notify(hangups, syscall.SIGHUP)
	defer signal.Stop(hangups)
	worker, err := c.newWorker(log)
	if err != nil {
		return exitWith(exitCannotRun, err)
	}
	sdk, err := c.connect(events.PartyWorker, log)
	if err != nil {
		return err
	}
	defer sdk.Close()

	stopped := make(chan error, 1)
	go func() {
		stopped <- worker.Run(ctx, sdk, client.ConsumeOptions{
			Consumer: c.Consumer, MaxAttempts: c.Attempts, OnStart: func() { log.Info().Msg("waiting for windows") },
		})
	}()
	for {
		select {
		case <-hangups:
			if err := c.reload(worker); err != nil {
				log.Error().Err(err).Msg("the old models stay in use")
			} else {
				log.Info().Msg("configuration reloaded")
			}
		case err := <-stopped:
			if ctx.Err() != nil && errors.Is(err, context.Canceled) {
				return nil // stopped while it was starting
			}
			return err
		}
	}
}

func (c *workerCmd) newWorker(log zerolog.Logger) (*processor.Worker, error) {
	if c.Concurrency < 1 || c.Attempts < 1 || c.Timeout <= 0 {
		return nil, errors.New("--concurrency, --attempts and --timeout must be above zero")
	}
	config, err := settings.Load(c.Config)
	if err != nil {
		return nil, err
	}
	onlyConfigured := c.URL == "" && len(config.Models) > 0 && (c.Model == "" || config.Models.Index(c.Model) >= 0)
	if onlyConfigured && c.Extra+c.APIKeyEnv != "" {
		return nil, errors.New("--extra and --api-key-env do not apply to the models of --config; set extra and apiKeyEnv there")
	}
	return processor.NewWorker(processor.WorkerOptions{Always: len(config.Models) == 0, Model: settings.Model{
		API: c.ModelAPI, URL: c.URL, Model: c.Model, APIKeyEnv: c.APIKeyEnv, Extra: jsontext.Value(c.Extra),
		Concurrency: c.Concurrency, TimeoutSeconds: c.Timeout.Seconds(),
	}}, config, log)
}

func (c *workerCmd) reload(worker *processor.Worker) error {
	if c.Config == "" {
		return errors.New("there is no --config to read again")
	}
	config, err := settings.Load(c.Config)
	if err != nil {
		return err
	}
	if len(config.Models) == 0 {
		return errors.New(c.Config + " has no models section")
	}
	return worker.Configure(config)
}

// modelFlags are those of serve that start the built-in worker.
type modelFlags struct {
	Model       string `group:"Built-in worker" placeholder:"NAME" help:"Also answer windows, with this model."`
	ModelURL    string `name:"model-url" group:"Built-in worker" placeholder:"URL" help:"Base URL of the model's API. The default is OPENAI_BASE_URL, or else OpenAI's."`
	ModelAPI    string `name:"model-api" group:"Built-in worker" default:"chat" enum:"chat,responses,anthropic" help:"Format of that API: ${enum}."`
	ModelKeyEnv string `name:"model-key-env" group:"Built-in worker" placeholder:"NAME" help:"Variable that holds that API's key. The default URL gets OPENAI_API_KEY, and any other gets none."`
}

func (f *modelFlags) workerOptions() processor.WorkerOptions {
	return processor.WorkerOptions{Model: settings.Model{API: f.ModelAPI, URL: f.ModelURL, Model: f.Model, APIKeyEnv: f.ModelKeyEnv}}
}
