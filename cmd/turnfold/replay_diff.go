package main

import (
	"context"
	"fmt"
	"strings"
	"text/tabwriter"

	"github.com/turnfold/turnfold/processor/admin"
)

// changesShown is how many changes are printed as text. A new prompt changes every window.
const changesShown = 50

type compared struct {
	name          string
	before, after int
}

func compare(before, after admin.Effects) []compared {
	return []compared{
		{"windows", before.Windows, after.Windows},
		{"tokens", before.Tokens, after.Tokens},
		{"topic switches", before.Switches, after.Switches},
		{"topics resumed", before.Resumes, after.Resumes},
		{"resets", before.Resets, after.Resets},
		{"tools authorized", before.ToolsAuthorized, after.ToolsAuthorized},
		{"tools denied", before.ToolsDenied, after.ToolsDenied},
		{"sessions closed", before.Closes, after.Closes},
		{"rejections", before.Rejections, after.Rejections},
	}
}

func (o *operator) diff(ctx context.Context, request admin.ReplayRequest) error {
	// Changed decisions have their own allowance, so that token counts cannot crowd them out.
	shown := map[bool]int{}
	sum, err := admin.Diff.Call(ctx, o.Caller, request, func(c admin.Change) error {
		if o.json {
			return o.printJSON(c)
		}
		sameTokens := c.After
		sameTokens.Tokens = c.Before.Tokens
		decision := sameTokens != c.Before || len(c.NowDenied) > 0
		if shown[decision] == changesShown {
			return nil
		}
		shown[decision]++
		return o.printf("%s: %s", entryName(c.Time, c.UserID, c.SessionID, c.CauseID), describeChange(c))
	})
	if err != nil {
		return err
	}
	if o.json {
		return o.printJSON(summary{sum})
	}
	table := tabwriter.NewWriter(o.out, 0, 0, 2, ' ', 0)
	if hidden := sum.Changed - shown[true] - shown[false]; hidden > 0 {
		_, _ = fmt.Fprintf(table, "and %d more, which --json lists\n", hidden)
	}
	_, _ = fmt.Fprintf(table, "%d of %d entries would change; %d are unreadable.\n\n\tBEFORE\tAFTER\tCHANGE\n", sum.Changed, sum.Entries, sum.Unreadable)
	for _, c := range compare(sum.Before, sum.After) {
		_, _ = fmt.Fprintf(table, "%s\t%d\t%d\t%+d\n", c.name, c.before, c.after, c.after-c.before)
	}
	return table.Flush()
}

func describeChange(change admin.Change) string {
	var parts []string
	for _, tool := range change.NowDenied {
		parts = append(parts, cell(tool)+" would be denied")
	}
	for _, tool := range change.NowAuthorized {
		parts = append(parts, cell(tool)+" would be authorized")
	}
	for _, c := range compare(change.Before, change.After) {
		if c.before != c.after {
			parts = append(parts, fmt.Sprintf("%s %d -> %d", c.name, c.before, c.after))
		}
	}
	return strings.Join(parts, ", ")
}
