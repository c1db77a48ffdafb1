package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"strings"
	"text/tabwriter"

	"github.com/go-json-experiment/json"
	"github.com/rs/zerolog"

	"github.com/turnfold/turnfold/policies/settings"
	"github.com/turnfold/turnfold/processor/lab/eval"
)

type evalCmd struct {
	Topics evalTopicsCmd `cmd:"" help:"Measure topic switches on labelled chats, at several sensitivities."`
	Memory evalMemoryCmd `cmd:"" help:"Measure recall on chats with questions, at several thresholds."`
}

type evalFlags struct {
	Config string `placeholder:"FILE" help:"Configuration file."`
	JSON   bool   `help:"Print one JSON object."`
	File   string `arg:"" env:"-" help:"Labelled chats as JSON Lines; - is standard input."`
}

// measurer is eval.Topics or eval.Memory.
type measurer[Report any] func(context.Context, *settings.Settings, io.Reader, []float64, zerolog.Logger) (*Report, error)

// runEval measures the file and prints the report, as JSON or through describe, whose tabs make columns.
func runEval[Report any](ctx context.Context, log zerolog.Logger, c *evalFlags, measure measurer[Report], sweep []float64, describe func(*Report) string) error {
	config, in, err := openInput(c.Config, c.File)
	if err != nil {
		return exitWith(exitCannotRun, err)
	}
	defer func() { _ = in.Close() }()
	report, err := measure(ctx, config, in, sweep, log)
	if err != nil {
		return exitWith(exitCannotRun, fmt.Errorf("%s: %w", c.File, err))
	}
	if c.JSON {
		line, err := json.Marshal(report)
		if err == nil {
			_, err = fmt.Printf("%s\n", line)
		}
		return err
	}
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 3, ' ', 0)
	_, _ = io.WriteString(table, describe(report)) // Flush reports the error
	return table.Flush()
}

func figure(share eval.Share) string {
	if share == nil {
		return "-"
	}
	return fmt.Sprintf("%.3f", *share)
}

func sweepRow(value, configured float64, shares ...eval.Share) string {
	cells := []string{fmt.Sprint(value)}
	if value == configured {
		cells[0] += " (configured)"
	}
	for _, share := range shares {
		cells = append(cells, figure(share))
	}
	return strings.Join(cells, "\t") + "\n"
}

type evalTopicsCmd struct {
	evalFlags
	Sensitivities []float64 `default:"0.1,0.3,0.5,0.7,0.9" help:"Sensitivities to try beside the configured one."`
}

func (c *evalTopicsCmd) Help() string {
	return `Each line is a dialogue. Mark the turns that change the subject:

    {"turns":[{"role":"user","text":"Where is my parcel?"},{"role":"user","text":"Reset my password","switch":true}]}

Give turns a "topic" name as well to measure returns to an earlier topic.`
}

func (c *evalTopicsCmd) Run(ctx context.Context, log zerolog.Logger) error {
	return runEval(ctx, log, &c.evalFlags, eval.Topics, c.Sensitivities, func(r *eval.TopicsReport) string {
		text := fmt.Sprintf("Dialogues: %d\n\nsensitivity\tPk\tprecision\trecall\tF1\tfalse switches\treturns resumed\n", r.Dialogues)
		for _, f := range r.Sweep {
			text += sweepRow(f.Sensitivity, r.Sensitivity, f.Pk, f.Precision, f.Recall, f.F1, f.FalseSwitches, f.Resumed)
		}
		return text + "\nLower is better for Pk and false switches. The setting is conversation.topicSwitch.sensitivity.\n"
	})
}

type evalMemoryCmd struct {
	evalFlags
	MinScores []float64 `default:"0.3,0.5,0.7,0.8,0.9" help:"Thresholds to try beside the configured one."`
}

func (c *evalMemoryCmd) Help() string {
	return `Each line is one user's sessions, with questions and the ids of the turns that answer them:

    {"sessions":[{"turns":[{"id":"1","role":"user","text":"My dog is Rex"}]}],"questions":[{"question":"Who is Rex?","evidence":["1"]}]}`
}

func (c *evalMemoryCmd) Run(ctx context.Context, log zerolog.Logger) error {
	return runEval(ctx, log, &c.evalFlags, eval.Memory, c.MinScores, func(r *eval.MemoryReport) string {
		text := fmt.Sprintf("Users: %d\nQuestions: %d\nRecall at 5: %s\nRecall at 10: %s\n\nminScore\trecall\tforeign answered\tunanswerable answered\n",
			r.Users, r.Questions, figure(r.RecallAt5), figure(r.RecallAt10))
		for _, f := range r.Sweep {
			text += sweepRow(f.MinScore, r.MinScore, f.Recall, f.Foreign, f.Unanswerable)
		}
		return text + "\nForeign questions are another user's. The setting is conversation.retrieval.minScore.\n"
	})
}
