package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"text/tabwriter"

	"github.com/rs/zerolog"

	"github.com/turnfold/turnfold/events"
	"github.com/turnfold/turnfold/processor/admin"
)

type sessionHistoryCmd struct {
	operatorFlags
	ID      string `arg:"" optional:"" name:"id" help:"The same as --session."`
	Session string `placeholder:"ID" help:"The session. Without it, the user's sessions are listed."`
	User    string `required:"" placeholder:"ID" help:"Whose history it is."`
}

func (*sessionHistoryCmd) Help() string {
	return `The history reaches back across closes, for retention.historyDays. Personal data shows as placeholders.

Examples:

    turnfold session history --user ayu
    turnfold session history --user ayu --session orders --json`
}

func (c *sessionHistoryCmd) Run(ctx context.Context, log zerolog.Logger) error {
	request := admin.SessionRequest{User: c.User, Session: cmp.Or(c.ID, c.Session)}
	return c.operate(log, func(o *operator) error {
		if request.Session == "" {
			return o.listHistory(ctx, request)
		}
		_, err := admin.ShowHistory.Call(ctx, o.Caller, request, func(item admin.HistoryItem) error {
			if o.json {
				return o.printJSON(item)
			}
			o.printer.historyItem(&item)
			return nil
		})
		return err
	})
}

func (o *operator) listHistory(ctx context.Context, request admin.SessionRequest) error {
	table, rows := tabwriter.NewWriter(o.out, 0, 0, 2, ' ', 0), 0
	_, err := admin.ListHistory.Call(ctx, o.Caller, request, func(s admin.HistorySession) error {
		rows++
		if o.json {
			return o.printJSON(s)
		}
		if rows == 1 {
			_, _ = fmt.Fprintln(table, "SESSION\tSTATE\tUPDATED\tTITLE")
		}
		_, err := fmt.Fprintf(table, "%s\t%s\t%s\t%s\n", cell(s.ID), s.State, localTime(s.UpdatedAt), cell(s.Title))
		return err
	})
	if err == nil && rows == 0 && !o.json {
		o.remark("No history.")
	}
	return errors.Join(err, table.Flush())
}

func (p *eventPrinter) historyItem(item *admin.HistoryItem) {
	s, label, text := styleDim, item.Kind, item.Content.String()
	switch {
	case item.Role == events.RoleUser:
		s = styleBold
	case item.Human:
		s, label, text = styleGreen, "person", cell(item.Name)+": "+text
	case item.Kind == string(events.RoleAssistant):
		s, label = styleGreen, "bot"
	default:
		if item.Kind == "approval" {
			text = map[bool]string{true: "approved", false: "denied"}[item.Approved]
		}
		text = excerpt(strings.Join(strings.Fields(strings.Join([]string{item.Name, item.Arguments, text, string(item.State), item.Reason}, " ")), " "))
	}
	p.line(localTime(item.Time)+"  ", s, label, strings.TrimSpace(text+mediaLines(item.Content.Parts)))
}
