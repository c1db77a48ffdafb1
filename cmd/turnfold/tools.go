package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/signal"
	"syscall"

	"github.com/rs/zerolog"

	"github.com/turnfold/turnfold/events"
	"github.com/turnfold/turnfold/policies/settings"
	"github.com/turnfold/turnfold/processor"
	"github.com/turnfold/turnfold/processor/admin"
)

type toolsCmd struct {
	connectFlags
	Config    string `placeholder:"FILE" help:"Settings whose mcpServers and tool URLs to use. SIGHUP reads them again."`
	Runner    string `default:"default" placeholder:"NAME" help:"Name of this runner. Copies with the same servers and URLs share a name."`
	Retire    bool   `xor:"job" env:"-" help:"Make the processor forget this runner's tools, and exit."`
	SecretFor string `xor:"job" env:"-" placeholder:"URL" help:"Print the secret that signs the calls to this address, and exit."`
}

func (*toolsCmd) Help() string {
	return `Serve runs the same runner when its own configuration has mcpServers or tool URLs.

Examples:

    turnfold tools --config tools.yaml
    turnfold tools --secret-for https://shop.example/tools/find`
}

func (c *toolsCmd) Run(ctx context.Context, log zerolog.Logger) error {
	switch {
	case c.SecretFor != "":
		return c.printSecret()
	case c.Runner == "":
		return exitWith(exitCannotRun, errors.New("--runner cannot be empty"))
	case c.Retire:
		return c.retire(ctx, log)
	}
	hangups := make(chan os.Signal, 1)
	signal.Notify(hangups, syscall.SIGHUP)
	defer signal.Stop(hangups)
	runner, err := c.newRunner(log)
	if err != nil {
		return exitWith(exitCannotRun, err)
	}
	sdk, err := c.connect(events.PartyTool, log)
	if err != nil {
		return err
	}
	defer sdk.Close()

	stopped := make(chan error, 1)
	go func() { stopped <- runner.Run(ctx, sdk, processor.ToolReporter(sdk, c.Namespace)) }()
	for {
		select {
		case <-hangups:
			config, err := c.load()
			if err == nil {
				err = runner.Configure(config)
			}
			if err != nil {
				log.Error().Err(err).Msg("the old tools stay in use")
			} else {
				log.Info().Msg("configuration reloaded")
			}
		case err := <-stopped:
			return err
		}
	}
}

func (c *toolsCmd) load() (*settings.Settings, error) {
	config, err := settings.Load(c.Config)
	if err == nil && !processor.ToolRunnerNeeded(config) {
		err = errors.New("there is nothing to run: give a --config with mcpServers, or with a url under tools")
	}
	return config, err
}

func (c *toolsCmd) newRunner(log zerolog.Logger) (*processor.ToolRunner, error) {
	config, err := c.load()
	if err != nil {
		return nil, err
	}
	if c.Namespace == events.DefaultNamespace {
		c.Namespace = config.Namespace
	}
	key, err := admin.ExistingSigningKey(c.Dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	return processor.NewToolRunner(processor.ToolRunnerOptions{Name: c.Runner, SigningKey: key, Log: log}, config)
}

func (c *toolsCmd) retire(ctx context.Context, log zerolog.Logger) error {
	sdk, err := c.connect(events.PartyTool, log)
	if err != nil {
		return err
	}
	defer sdk.Close()
	return processor.RetireToolRunner(ctx, sdk, c.Namespace, c.Runner)
}

func (c *toolsCmd) printSecret() error {
	key, err := admin.ExistingSigningKey(c.Dir)
	if err != nil {
		return exitWith(exitCannotRun, fmt.Errorf("the secret comes from the signing key of turnfold serve; name its folder with --dir: %w", err))
	}
	secret, err := processor.ToolSecret(key, c.SecretFor)
	if err != nil {
		return exitWith(exitCannotRun, fmt.Errorf("--secret-for: %w", err))
	}
	_, err = fmt.Println(secret)
	return err
}
