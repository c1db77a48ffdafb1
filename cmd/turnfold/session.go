package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"text/tabwriter"

	"github.com/rs/zerolog"

	"github.com/turnfold/turnfold/events"
	"github.com/turnfold/turnfold/processor/admin"
	"github.com/turnfold/turnfold/state"
)

type sessionCmd struct {
	List    sessionListCmd    `cmd:"" help:"List sessions, the most recently active first."`
	Show    sessionShowCmd    `cmd:"" help:"Show a session's state, approvals, turns, tokens and usage."`
	History sessionHistoryCmd `cmd:"" help:"List a user's past sessions, or print all that was said in one."`
	Reset   sessionResetCmd   `cmd:"" help:"Drop a session's history, or park its topic."`
	Close   sessionCloseCmd   `cmd:"" help:"Summarize and close a session now."`
}

type sessionListCmd struct {
	operatorFlags
	User   string `placeholder:"ID" help:"List only this user's sessions."`
	Closed bool   `help:"List closed sessions too."`
	Limit  uint   `default:"50" help:"How many to list. With 0, every user is read and the list has no order."`
}

func (*sessionListCmd) Help() string {
	return `Examples:

    turnfold session list
    turnfold session list --user ayu --closed
    turnfold session list --limit 0 --json > sessions.jsonl`
}

func (c *sessionListCmd) Run(ctx context.Context, log zerolog.Logger) error {
	const rowsAligned = 1000
	return c.operate(log, func(o *operator) error {
		table, rows := tabwriter.NewWriter(o.out, 0, 0, 2, ' ', 0), 0
		request := admin.ListRequest{User: c.User, Closed: c.Closed, Limit: int(c.Limit)}
		listing, err := admin.ListSessions.Call(ctx, o.Caller, request, func(s admin.Session) error {
			rows++
			if o.json {
				return o.printJSON(s)
			}
			if rows == 1 {
				_, _ = fmt.Fprintln(table, "USER\tSESSION\tSTATE\tROLE\tPERSONA\tCHANNEL\tTURNS\tTOKENS\tLAST ACTIVE")
			}
			_, _ = fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\t%s\t%d\t%d\t%s\n", cell(s.UserID), cell(s.SessionID), sessionState(s),
				cell(s.Role), cell(s.Persona), cell(s.Channel), s.UserTurns, s.Tokens, localTime(s.LastActive))
			if rows%rowsAligned == 0 {
				return table.Flush()
			}
			return nil
		})
		if err := errors.Join(err, table.Flush()); err != nil {
			return err
		}
		if listing.More {
			o.remark("These are the most recently active; --limit 0 lists all.")
		} else if rows == 0 && !o.json {
			o.remark("No sessions.")
		}
		return nil
	})
}

func sessionState(s admin.Session) string {
	switch {
	case !s.Open:
		return "closed"
	case s.State == events.StateWaiting:
		return "awaits a person"
	case s.State == events.StateHuman:
		return "with a person"
	case s.Waiting != "":
		return "awaits " + s.Waiting
	default:
		return "open"
	}
}

// sessionFlags name one session.
type sessionFlags struct {
	operatorFlags
	ID      string `arg:"" optional:"" name:"id" help:"The same as --session."`
	Session string `placeholder:"ID" help:"The session. With --user alone it is \"default\"."`
	User    string `placeholder:"ID" help:"Whose it is. Without it all users are read, and only one may have the session."`
}

func (f *sessionFlags) Validate() error {
	if f.ID+f.Session+f.User == "" {
		return errors.New("name the session with --session, --user or both")
	}
	return nil
}

func (f *sessionFlags) withSession(ctx context.Context, log zerolog.Logger, run func(*operator, admin.Session) error) error {
	return f.operate(log, func(o *operator) error {
		session, err := admin.FindSession(ctx, o.Caller, f.User, cmp.Or(f.ID, f.Session, events.DefaultSession))
		if err != nil {
			return err
		}
		return run(o, session)
	})
}

type sessionShowCmd struct{ sessionFlags }

func (*sessionShowCmd) Help() string {
	return `Personal data shows as placeholders.

Examples:

    turnfold session show --user ayu
    turnfold session show --session orders --user ayu --json`
}

func (c *sessionShowCmd) Run(ctx context.Context, log zerolog.Logger) error {
	return c.withSession(ctx, log, func(o *operator, s admin.Session) error {
		var view state.SessionView
		totals, err := admin.ShowSession.Call(ctx, o.Caller, admin.SessionRequest{User: s.UserID, Session: s.SessionID}, func(shown state.SessionView) error {
			view = shown
			return nil
		})
		switch {
		case err != nil:
			return err
		case o.json:
			return o.printJSON(struct {
				UserID string `json:"userId"`
				state.SessionView
				admin.UserTotals
			}{s.UserID, view, totals})
		}
		o.printer.session(s, &view)
		o.printer.usage(totals)
		return nil
	})
}

type sessionResetCmd struct {
	sessionFlags
	waitFlag
	Mode events.Mode `default:"hard" enum:"hard,soft" help:"Hard drops the history, summary, topics and plan. Soft parks the current topic."`
}

func (*sessionResetCmd) Help() string {
	return `Earlier long-term memory and the task's instructions stay.

Examples:

    turnfold session reset --session ticket-4711
    turnfold session reset --session orders --user ayu --mode soft`
}

func (c *sessionResetCmd) Run(ctx context.Context, log zerolog.Logger) error {
	return c.withSession(ctx, log, func(o *operator, s admin.Session) error {
		return o.command(ctx, s.UserID, events.Command{Type: events.CommandReset, SessionID: s.SessionID, Mode: c.Mode}, events.Reset, c.Timeout)
	})
}

type sessionCloseCmd struct {
	sessionFlags
	waitFlag
}

func (*sessionCloseCmd) Help() string {
	return `Examples:

    turnfold session close --session ticket-4711
    turnfold session close --user ayu --json`
}

func (c *sessionCloseCmd) Run(ctx context.Context, log zerolog.Logger) error {
	return c.withSession(ctx, log, func(o *operator, s admin.Session) error {
		if !s.Open {
			o.remark("The session is closed already.")
			return nil
		}
		return o.command(ctx, s.UserID, events.Command{Type: events.CommandClose, SessionID: s.SessionID}, events.Closed, c.Timeout)
	})
}
