// Command turnfold keeps the conversation state of LLM agents: it runs the
// processor, and the tools that talk to it.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime/debug"
	"slices"
	"syscall"
	"time"

	"github.com/alecthomas/kong"
	"github.com/mattn/go-isatty"
	"github.com/rs/zerolog"
)

// cli lists the commands. Each has a Run method, whose parameters may be a
// context.Context, which a signal cancels, and a zerolog.Logger.
type cli struct {
	// Commands, in the order of --help.
	Demo       demoCmd       `cmd:"" help:"Play a short support chat through a real broker and show each event."`
	Serve      serveCmd      `cmd:"" help:"Run the processor, with its own NATS server or yours."`
	Run        runCmd        `cmd:"" help:"Fold a file of commands without a broker, and print the events."`
	Worker     workerCmd     `cmd:"" help:"Answer windows through a model's API."`
	Tools      toolsCmd      `cmd:"" help:"Run tool calls on MCP servers and HTTP endpoints."`
	Chat       chatCmd       `cmd:"" help:"Chat in the terminal as a user."`
	Console    consoleCmd    `cmd:"" help:"Print a link that signs you in to the web console."`
	Tail       tailCmd       `cmd:"" help:"Show events as they happen."`
	Status     statusCmd     `cmd:"" help:"Show partitions, owners, lag and timers."`
	Doctor     doctorCmd     `cmd:"" help:"Check a running installation, and say what to do about each finding."`
	Session    sessionCmd    `cmd:"" help:"List, show, reset or close sessions."`
	User       userCmd       `cmd:"" help:"Export or erase a user."`
	Import     importCmd     `cmd:"" help:"Store past conversations from a file, as history and memory."`
	Replay     replayCmd     `cmd:"" help:"Fold the journal again: print, verify, try other settings, or rebuild."`
	Keys       keysCmd       `cmd:"" help:"Rotate the master key."`
	AcceptLoss acceptLossCmd `cmd:"" help:"List the losses of data that stop partitions, and go on without that data."`
	Token      tokenCmd      `cmd:"" help:"Print a JWT signed with the local key."`
	Config     configCmd     `cmd:"" help:"Check a configuration file."`
	Eval       evalCmd       `cmd:"" help:"Measure topic switches or recall on your own labelled chats."`
	Bench      benchCmd      `cmd:"" help:"Measure speed beside two baselines."`

	LogLevel  string           `default:"info" enum:"debug,info,warn,error" help:"Lowest level to log: ${enum}."`
	LogFormat string           `default:"auto" enum:"auto,text,json" help:"Log format: ${enum}. Auto is text on a terminal and JSON elsewhere."`
	Version   kong.VersionFlag `env:"-" help:"Print the version and exit."`
}

const description = `Turnfold keeps the conversation state of LLM agents: turns in, prompt windows out.

Examples:

    turnfold demo                  play a short conversation and show each event
    turnfold serve                 run the processor with its own NATS server
    turnfold serve --model NAME    the same, as a whole chat server
    turnfold worker --model NAME   answer windows through a model's API
    turnfold chat --user ayu       chat in the terminal
    turnfold run turns.jsonl       fold a file without a broker

A flag can also come from a variable: --log-level from TURNFOLD_LOG_LEVEL.`

// Exit codes beside 0.
const (
	exitFailed    = 1
	exitCannotRun = 2
)

// version is set for a release, with -ldflags "-X main.version=v1.2.3".
var version string

func main() {
	go paceCollections()
	err := execute(os.Args[1:])
	if err == nil {
		return
	}
	exit, ok := errors.AsType[*exitError](err)
	if !ok {
		exit = &exitError{code: exitFailed, cause: err}
	}
	if exit.cause != nil {
		fmt.Fprintln(os.Stderr, "turnfold:", err)
	}
	os.Exit(exit.code)
}

func newParser(flags *cli) (*kong.Kong, error) {
	return kong.New(flags,
		kong.Name("turnfold"),
		kong.Description(description),
		kong.DefaultEnvars("TURNFOLD"),
		kong.ConfigureHelp(kong.HelpOptions{Compact: true, WrapUpperBound: 110}),
		kong.Vars{"version": "turnfold " + buildVersion()},
	)
}

func execute(args []string) error {
	var flags cli
	parser, err := newParser(&flags)
	if err != nil {
		return err
	}
	switch {
	case len(args) == 0:
		args = []string{"--help"}
	case args[0] == "help" || args[0] == "version":
		args = slices.Concat(args[1:], []string{"--" + args[0]})
	}
	command, err := parser.Parse(args)
	if err != nil {
		return exitWith(exitCannotRun, fmt.Errorf("%w (see %s --help)", err, commandAtFault(err)))
	}

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	// The first signal asks the command to finish; a second one kills it.
	context.AfterFunc(ctx, stop)
	command.BindTo(ctx, (*context.Context)(nil))
	return command.Run(flags.logger())
}

// commandAtFault names the command whose help explains a parser's error.
func commandAtFault(err error) string {
	if parse, ok := errors.AsType[*kong.ParseError](err); ok && parse.Context != nil && parse.Context.Selected() != nil {
		return parse.Context.Selected().FullPath()
	}
	return "turnfold"
}

func (c *cli) logger() zerolog.Logger {
	log := zerolog.New(os.Stderr)
	if c.LogFormat == "text" || c.LogFormat == "auto" && isTerminal(os.Stderr) {
		log = zerolog.New(zerolog.ConsoleWriter{Out: os.Stderr, TimeFormat: time.TimeOnly, NoColor: !wantsColor(os.Stderr)})
	}
	level, _ := zerolog.ParseLevel(c.LogLevel) // the flag's enum has checked it
	return log.Level(level).With().Timestamp().Logger()
}

func isTerminal(f *os.File) bool { return isatty.IsTerminal(f.Fd()) }

func wantsColor(f *os.File) bool {
	return isTerminal(f) && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"
}

func buildVersion() string {
	if info, ok := debug.ReadBuildInfo(); ok && version == "" {
		return info.Main.Version
	}
	return version
}

// exitError ends the program with a code of the command's choice.
type exitError struct {
	code  int
	cause error
}

// exitWith makes the program print cause, unless it is nil, and exit with code.
func exitWith(code int, cause error) error { return &exitError{code: code, cause: cause} }

func (e *exitError) Error() string {
	if e.cause == nil {
		return fmt.Sprint("exit code ", e.code)
	}
	return e.cause.Error()
}

func (e *exitError) Unwrap() error { return e.cause }
