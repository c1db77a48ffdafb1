package main

import (
	"context"
	"os"

	"github.com/rs/zerolog"

	"github.com/turnfold/turnfold/processor/lab/offline"
)

type runCmd struct {
	Config string `placeholder:"FILE" help:"Configuration file."`
	File   string `arg:"" optional:"" default:"-" env:"-" help:"Commands or OpenAI transcripts as JSON Lines; - is standard input."`
}

func (c *runCmd) Help() string {
	return `Each line is a command with a userId and an optional time, or a transcript:

    {"type":"turn","userId":"ayu","role":"user","content":"Where is ORD-7731?"}
    {"messages":[{"role":"system","content":"Be brief."},{"role":"user","content":"Halo"}]}

The exit code is 1 if anything was rejected, and 2 if the file could not be run.`
}

func (c *runCmd) Run(ctx context.Context, log zerolog.Logger) error {
	config, in, err := openInput(c.Config, c.File)
	if err != nil {
		return exitWith(exitCannotRun, err)
	}
	defer func() { _ = in.Close() }()
	switch rejected, err := offline.Run(ctx, config, in, os.Stdout, log); {
	case err != nil:
		return exitWith(exitCannotRun, err)
	case rejected > 0:
		log.Warn().Int("count", rejected).Msg("some lines were rejected; each rejected event names its line")
		return exitWith(exitFailed, nil)
	default:
		return nil
	}
}
