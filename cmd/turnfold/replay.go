package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/rs/zerolog"

	"github.com/turnfold/turnfold/events"
	"github.com/turnfold/turnfold/processor/admin"
)

type replayCmd struct {
	operatorFlags
	User    string `group:"Selection" placeholder:"ID" help:"Only this user."`
	Session string `group:"Selection" placeholder:"ID" help:"Only sessions with this id."`
	From    moment `group:"Selection" placeholder:"TIME" aliases:"since" help:"From this time on: 2030-01-31T09:00:00+07:00, a local 2030-01-31 or '2030-01-31 09:00', or 2h for that long ago."`
	To      moment `group:"Selection" placeholder:"TIME" aliases:"until" help:"Up to this time."`

	Publish     string `group:"Modes" xor:"mode" env:"-" placeholder:"NAME" help:"Publish the events on <namespace>.replay.NAME.out.> instead of printing them."`
	Verify      bool   `group:"Modes" xor:"mode" env:"-" help:"Check that the journal still folds to the events that were published. Exits 1 if not."`
	Diff        bool   `group:"Modes" xor:"mode" env:"-" help:"Show what the settings in --config would have changed."`
	Config      string `group:"Modes" env:"-" placeholder:"FILE" help:"The settings for --diff."`
	Rebuild     bool   `group:"Modes" xor:"mode" env:"-" help:"Restore the state of --user, or of all users, from the journal."`
	Quarantined bool   `group:"Modes" env:"-" aliases:"set-aside" help:"Rebuild only the users who are quarantined."`
	AcceptLoss  bool   `group:"Modes" env:"-" help:"Let --rebuild replace a damaged snapshot although the journal lacks part of the user's past."`
}

func (*replayCmd) Help() string {
	return `Folds the journal again. Events come out redacted, no tool runs twice, and what was erased or forgotten stays out.

Examples:

    turnfold replay --user ayu --session orders
    turnfold replay --from 2h --json > events.jsonl
    turnfold replay --from 2030-01-31 --to 2030-02-01 --publish audit
    turnfold replay --verify
    turnfold replay --config other.yaml --diff
    turnfold replay --rebuild --user ayu`
}

func (c *replayCmd) Validate() error {
	switch {
	case c.Diff != (c.Config != ""):
		return errors.New("--diff and --config go together")
	case !c.Rebuild && (c.Quarantined || c.AcceptLoss):
		return errors.New("--quarantined and --accept-loss go with --rebuild")
	case c.Rebuild && (c.Session != "" || !c.From.IsZero() || !c.To.IsZero()):
		return errors.New("--rebuild restores whole users, so it takes no --session, --from or --to")
	case c.Quarantined && c.User != "":
		return errors.New("give --user or --quarantined, not both")
	case !c.To.IsZero() && !c.From.Before(c.To.Time):
		return errors.New("--from must be earlier than --to")
	}
	return nil
}

// moment is a flag that takes a time, or a duration before now.
type moment struct{ time.Time }

func (m *moment) UnmarshalText(text []byte) error {
	if ago, err := time.ParseDuration(string(text)); err == nil {
		m.Time = time.Now().Add(-ago.Abs())
		return nil
	}
	for _, layout := range []string{time.RFC3339, time.DateTime, "2006-01-02T15:04:05", "2006-01-02 15:04", "2006-01-02T15:04", time.DateOnly} {
		if t, err := time.ParseInLocation(layout, string(text), time.Local); err == nil {
			m.Time = t
			return nil
		}
	}
	return fmt.Errorf("%q is not a time such as 2030-01-31T09:00:00+07:00 or 2030-01-31, nor a duration such as 2h", text)
}

func (c *replayCmd) Run(ctx context.Context, log zerolog.Logger) error {
	request := admin.ReplayRequest{Selection: admin.Selection{User: c.User, Session: c.Session, From: c.From.Time, To: c.To.Time}, Publish: c.Publish}
	if c.Diff {
		other, err := checkConfig(c.Config)
		if err != nil {
			return exitWith(exitCannotRun, err)
		}
		request.Settings = other.Recorded()
	}
	return c.operate(log, func(o *operator) error {
		switch {
		case c.Verify:
			return o.verify(ctx, request)
		case c.Diff:
			return o.diff(ctx, request)
		case c.Rebuild:
			return o.rebuild(ctx, admin.RebuildOptions{User: c.User, OnlyQuarantined: c.Quarantined, AcceptLoss: c.AcceptLoss})
		default:
			return o.replay(ctx, request)
		}
	})
}

func (o *operator) replay(ctx context.Context, request admin.ReplayRequest) error {
	o.printer.feed = true
	tally, err := admin.Replay.Call(ctx, o.Caller, request, func(body jsontext.Value) error {
		if o.json {
			return o.printf("%s", printable(string(body)))
		}
		e, err := events.DecodeEvent(body)
		if err == nil {
			o.printer.print(e)
		}
		return err
	})
	if err == nil && request.Publish != "" {
		err = o.report(tally, "Published on %s.out.>", admin.ReplayPrefix(o.Namespace, request.Publish))
	}
	if err != nil {
		return err
	}
	o.remark("%s", describeTally(tally))
	if tally.Differences+tally.Unreadable > 0 {
		return errors.New("some events are missing or not as they were published; --verify says which")
	}
	return nil
}

func describeTally(t admin.Tally) string {
	text := fmt.Sprintf("Replayed %d entries with %d events: %d differences, %d unreadable.", t.Entries, t.Events, t.Differences, t.Unreadable)
	if t.Incomplete > 0 {
		text += fmt.Sprintf(" %d entries are incomplete, since their session began before the journal does.", t.Incomplete)
	}
	if t.Earlier > 0 {
		text += fmt.Sprintf(" %d entries were folded by an earlier release, or go on with a session that was, and cannot be checked.", t.Earlier)
	}
	if t.Forgotten > 0 {
		text += fmt.Sprintf(" %d entries touch what users had forgotten, and those events are left out.", t.Forgotten)
	}
	return text
}

// summary is the last line of a mode's JSON.
type summary struct {
	Summary any `json:"summary"`
}

func (o *operator) verify(ctx context.Context, request admin.ReplayRequest) error {
	tally, err := admin.Verify.Call(ctx, o.Caller, request, func(f admin.Finding) error {
		where := "user ref " + cell(f.UserRef)
		if f.UserID != "" {
			where = entryName(f.Time, f.UserID, f.SessionID, f.CauseID)
		}
		return o.report(f, "%-10s  partition %d, commit %d, %s: %s", f.Kind, f.Partition, f.Commit, where, excerpt(f.Detail))
	})
	if err == nil {
		err = o.report(summary{tally}, "%s", describeTally(tally))
	}
	if err == nil && tally.Differences+tally.Unreadable > 0 {
		return exitWith(exitFailed, nil)
	}
	return err
}

func entryName(at time.Time, user, session, cause string) string {
	return fmt.Sprintf("%s %s/%s %s", localTime(at), cell(user), cell(session), cell(cause))
}

func (o *operator) rebuild(ctx context.Context, options admin.RebuildOptions) error {
	var total struct {
		FromJournal  int `json:"fromJournal"`
		FromSnapshot int `json:"fromSnapshot"`
		Resumed      int `json:"resumed"`
		Refused      int `json:"refused"`
	}
	counts := map[string]*int{admin.FromJournal: &total.FromJournal, admin.FromSnapshot: &total.FromSnapshot, admin.Refused: &total.Refused}
	err := admin.Rebuild(ctx, o.Caller, options, func(r admin.Rebuilt) error {
		*counts[r.Result]++
		text := "rebuilt from the " + r.Result
		if r.Result == admin.Refused {
			text = "not rebuilt"
		}
		if r.Resumed {
			total.Resumed++
			text += ", and no longer quarantined"
		}
		if r.Note != "" {
			text += ": " + printable(r.Note)
		} else if !r.Resumed && !o.json && options.User == "" {
			return nil
		}
		return o.report(r, "%s: %s", cell(cmp.Or(r.UserID, "user ref "+r.UserRef)), text)
	})
	if err == nil {
		err = o.report(summary{total}, "Users rebuilt: %d from the journal, %d from their snapshot. Resumed: %d. Refused: %d.",
			total.FromJournal, total.FromSnapshot, total.Resumed, total.Refused)
	}
	switch {
	case err != nil:
		return err
	case total.Refused > 0:
		return exitWith(exitFailed, nil)
	case options.User != "" && total.FromJournal+total.FromSnapshot == 0:
		return errors.New("nothing is held for this user, who is unknown or erased")
	}
	return nil
}
