package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/rs/zerolog"

	"github.com/turnfold/turnfold/events"
	"github.com/turnfold/turnfold/processor/admin"
)

type userCmd struct {
	Export userExportCmd `cmd:"" help:"Print everything held for a user, as JSON."`
	Erase  userEraseCmd  `cmd:"" help:"Destroy everything held for a user."`
}

// userFlags name one user, and never by a variable that was set for another command.
type userFlags struct {
	operatorFlags
	ID   string `arg:"" optional:"" name:"id" help:"The user."`
	User string `placeholder:"ID" env:"-" help:"The user, as a flag."`
}

func (f *userFlags) Validate() error {
	if (f.ID == "") == (f.User == "") {
		return errors.New("name one user, as the argument or with --user")
	}
	return nil
}

func (f *userFlags) user() string { return cmp.Or(f.ID, f.User) }

type userExportCmd struct {
	userFlags
	Redacted bool `help:"Leave out what holds real personal data: the originals of placeholders, also in the transcript, and the events."`
}

func (*userExportCmd) Help() string {
	return `Prints one object: profile, sessions, memories, transcript, journal entries and the events that are still kept.

Examples:

    turnfold user export ayu > ayu.json
    turnfold user export --user 'auth0|a.b' --redacted`
}

func (c *userExportCmd) Run(ctx context.Context, log zerolog.Logger) error {
	return c.operate(log, func(o *operator) error {
		exported, err := admin.Export(ctx, o.Caller, admin.ExportRequest{User: c.user(), Redacted: c.Redacted}, printableLines{o.out})
		switch {
		case err != nil:
			return err
		case exported.Damaged:
			return errors.New(`some of the user's data cannot be read and is missing; run "turnfold replay --verify --user ID" to see what`)
		case !exported.Held:
			o.remark("No conversation is held for this user.")
		}
		return nil
	})
}

// printableLines makes indented JSON safe for a terminal. Each write must hold whole characters.
type printableLines struct{ out io.Writer }

func (w printableLines) Write(data []byte) (int, error) {
	lines := strings.Split(string(data), "\n")
	for i := range lines {
		lines[i] = printable(lines[i])
	}
	_, err := io.WriteString(w.out, strings.Join(lines, "\n"))
	return len(data), err
}

type userEraseCmd struct {
	userFlags
	waitFlag
	Yes bool `short:"y" help:"Do not ask first. Without a terminal it never asks."`
}

func (*userEraseCmd) Help() string {
	return `Destroys the user's key, sessions, history, memory and events. It cannot be undone.

Examples:

    turnfold user erase ayu
    turnfold user erase --user ayu --yes --json`
}

func (c *userEraseCmd) Run(ctx context.Context, log zerolog.Logger) error {
	if !c.Yes && isTerminal(os.Stdin) && isTerminal(os.Stderr) && !confirm(ctx, "Erase everything held for "+cell(c.user())+", for good?") {
		return errors.New("nothing was erased")
	}
	return c.operate(log, func(o *operator) error {
		return o.command(ctx, c.user(), events.Command{Type: events.CommandErase}, events.Erased, c.Timeout)
	})
}

func confirm(ctx context.Context, question string) bool {
	fmt.Fprint(os.Stderr, question, " [y/N] ")
	lines, _ := readLines(os.Stdin)
	select {
	case answer := <-lines:
		answer = strings.ToLower(strings.TrimSpace(answer))
		return answer == "y" || answer == "yes"
	case <-ctx.Done():
		return false
	}
}
