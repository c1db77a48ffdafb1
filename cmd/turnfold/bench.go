package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/rs/zerolog"

	"github.com/turnfold/turnfold/processor/lab/bench"
)

type benchCmd struct {
	Scenarios []string `arg:"" optional:"" enum:"drain,sustained,latency,steady,overload,peers,http,streams,returning,shapes,cluster,commands,start,scale,idle" help:"What to measure: ${enum}. The default is the first three."`

	Users    int           `default:"5000" help:"Users in the generated conversations."`
	Turns    int           `default:"200000" help:"Messages in the generated conversations."`
	File     *os.File      `placeholder:"FILE" help:"Drain these OpenAI transcripts instead: JSON Lines of {\"messages\": [...]}."`
	Sessions int           `default:"1000000" help:"Sessions that scale opens. In idle, a tenth as many close together."`
	Duration time.Duration `default:"15s" help:"How long each latency is measured. Steady takes twenty times as long."`
	Fsync    bool          `default:"true" negatable:"" help:"Wait for the disk, as serve does."`
	Scratch  string        `placeholder:"DIR" help:"Folder on the disk to measure. The default is the system's temporary one."`
	Peer     string        `placeholder:"DIR" help:"Folder in which the LangGraph peer was built, for peers and http."`
	Postgres string        `placeholder:"URL" help:"A PostgreSQL database for that peer, which makes and drops schemas of its own there."`
	Export   string        `placeholder:"FILE" help:"Write the generated conversations to a file, and measure nothing."`
	JSON     bool          `name:"json" help:"Print each figure as a line of JSON."`
}

func (*benchCmd) Help() string {
	return `Examples:

    turnfold bench
    turnfold bench drain --file transcripts.jsonl
    turnfold bench start scale idle`
}

func (c *benchCmd) Validate() error {
	if c.Users < 1 || c.Turns < 1 || c.Sessions < 1 || c.Duration < 100*time.Millisecond {
		return errors.New("--users, --turns and --sessions must be positive, and --duration at least 100ms")
	}
	return nil
}

func (c *benchCmd) Run(ctx context.Context, log zerolog.Logger) error {
	executable, err := os.Executable()
	if err != nil {
		return err
	}
	options := bench.Options{
		Users: c.Users, Turns: c.Turns, Sessions: c.Sessions, Duration: c.Duration, Fsync: c.Fsync,
		Dir: c.Scratch, Executable: executable, Peer: c.Peer, Postgres: c.Postgres, Log: log.Level(max(log.GetLevel(), zerolog.ErrorLevel)),
	}
	if len(c.Scenarios) == 0 {
		c.Scenarios = []string{"drain", "sustained", "latency"}
	}
	if c.File != nil {
		options.Transcripts = c.File
	}
	if c.Export != "" {
		file, err := os.Create(c.Export)
		if err != nil {
			return err
		}
		return errors.Join(bench.Export(file, options), file.Close())
	}
	if c.JSON {
		encoder := jsontext.NewEncoder(os.Stdout)
		return bench.Run(ctx, options, c.Scenarios, func(f bench.Figure) { _ = json.MarshalEncode(encoder, f) })
	}
	// Fixed widths let each row appear when it is measured, which takes minutes in all.
	const row = "%-52s %-30s %16s  %s\n"
	fmt.Printf(row, "MEASURE", "SYSTEM", "RESULT", "RATIO")
	return bench.Run(ctx, options, c.Scenarios, func(f bench.Figure) {
		decimals, ratio := 0, ""
		if f.Value < 100 {
			decimals = 2
		}
		if f.Against != "" {
			ratio = fmt.Sprintf("%.2f × %s", f.Ratio, f.Against)
		}
		fmt.Printf(row, f.Measure, f.System, fmt.Sprintf("%.*f %s", decimals, f.Value, f.Unit), ratio)
	})
}
