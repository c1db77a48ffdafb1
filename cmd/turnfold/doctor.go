package main

import (
	"context"
	"slices"

	"github.com/rs/zerolog"

	"github.com/turnfold/turnfold/processor/admin"
)

type doctorCmd struct {
	operatorFlags
}

func (*doctorCmd) Help() string {
	return `It checks the server's limits and fsync, the streams' marks against each other, keys, disk, clocks, consumers that
nobody reads, and whether a worker is there. It changes nothing, and exits 1 if it finds a problem.

Examples:

    turnfold doctor
    turnfold doctor --json | jq 'select(.level != "ok")'`
}

func (c *doctorCmd) Run(ctx context.Context, log zerolog.Logger) error {
	return c.operate(log, func(o *operator) error {
		findings, err := admin.Diagnose(ctx, o.Caller)
		if err != nil {
			return err
		}
		several := slices.ContainsFunc(findings, func(f admin.HealthFinding) bool {
			return f.Instance != "" && f.Instance != findings[len(findings)-1].Instance
		})
		for _, f := range findings {
			text := f.Message
			if several && f.Instance != "" {
				text = f.Instance + ": " + text
			}
			text = printable(text)
			if f.Advice != "" {
				text += "\n                     " + f.Advice
			}
			if err := o.report(f, "%-8s %-11s %s", f.Level, f.Check, text); err != nil {
				return err
			}
		}
		if slices.ContainsFunc(findings, func(f admin.HealthFinding) bool { return f.Level == admin.Problem }) {
			return exitWith(exitFailed, nil)
		}
		return nil
	})
}
