package main

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"text/tabwriter"

	"github.com/rs/zerolog"

	"github.com/turnfold/turnfold/processor/admin"
)

type statusCmd struct {
	operatorFlags
	Thorough bool `help:"Count the quarantined users in a store of more than 50,000 too."`
}

func (*statusCmd) Help() string {
	return `Lag is the commands that wait in the inbox. Held users wait for an issuer's keys, and quarantined ones for "turnfold replay --rebuild".

Examples:

    turnfold status
    turnfold status --json | jq '[.partitions[].lag] | add'`
}

func (c *statusCmd) Run(ctx context.Context, log zerolog.Logger) error {
	return c.operate(log, func(o *operator) error {
		status, err := admin.GetStatus.Call(ctx, o.Caller, admin.StatusRequest{Thorough: c.Thorough}, nil)
		if err != nil {
			return err
		}
		if o.json {
			return o.printJSON(status)
		}
		table := tabwriter.NewWriter(o.out, 0, 0, 2, ' ', 0)
		row := func(format string, args ...any) { _, _ = fmt.Fprintf(table, format+"\n", args...) }
		row("namespace\t%s\ninstances\t%s\nmaster key\t%s", status.Namespace, strings.Join(status.Instances, ", "), status.MasterKey)
		row("\nPARTITION\tOWNER\tLAG\tTIMERS\tDUE\tUSERS\tHELD\tQUARANTINED\tLAST COMMIT")
		for _, p := range status.Partitions {
			quarantined := "?"
			if p.Quarantined != nil {
				quarantined = strconv.Itoa(*p.Quarantined)
			}
			row("%d\t%s\t%d\t%d\t%d\t%d\t%d\t%s\t%s", p.Partition, cell(p.Owner), p.Lag, p.Timers, p.TimersDue, p.Users, p.Held, quarantined, localTime(p.LastCommit))
		}
		row("\nSTREAM\tMESSAGES\tSIZE")
		for _, s := range status.Streams {
			row("%s\t%d\t%.1f MiB", s.Name, s.Messages, float64(s.Bytes)/(1<<20))
		}
		return table.Flush()
	})
}
