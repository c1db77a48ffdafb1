package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/nats-io/nuid"
	"github.com/rs/zerolog"

	"github.com/turnfold/turnfold/events"
	"github.com/turnfold/turnfold/events/client"
	"github.com/turnfold/turnfold/policies/identity"
	"github.com/turnfold/turnfold/processor/admin"
)

// operatorFlags are shared by the commands that need the ops scope.
type operatorFlags struct {
	connectFlags
	JSON bool `help:"Print JSON."`
}

// operator is a connection with the ops scope, and the command's output.
type operator struct {
	admin.Caller
	sdk *client.Client
	// out is buffered, and what is written to it reports its error at the end.
	out     *bufio.Writer
	printer *eventPrinter
	json    bool
	bar     progressBar
}

// operate connects and runs a command.
func (f *operatorFlags) operate(log zerolog.Logger, run func(*operator) error) error {
	sdk, err := f.connect(identity.Ops, log)
	if err != nil {
		return err
	}
	defer sdk.Close()
	o := &operator{sdk: sdk, printer: newEventPrinter(os.Stdout), json: f.JSON, bar: newProgressBar(os.Stderr)}
	o.out = bufio.NewWriterSize(o.bar.above(os.Stdout), 64<<10)
	o.printer.out = o.out
	o.Caller = admin.Caller{Conn: sdk.Conn(), Namespace: f.Namespace, Token: sdk.Token, Progress: func(done float64) {
		_ = o.out.Flush()
		o.bar.show(done)
	}}
	err = run(o)
	if unwritten := o.out.Flush(); err == nil {
		err = unwritten
	}
	o.bar.hide()
	if errors.Is(err, admin.ErrNoAnswer) {
		return exitWith(exitCannotRun, err)
	}
	return err
}

// printf writes a line of the program's own. Text from users must go through printable or excerpt.
func (o *operator) printf(format string, args ...any) error {
	_, err := fmt.Fprintf(o.out, format+"\n", args...)
	return err
}

// remark writes a line to standard error, after all output so far.
func (o *operator) remark(format string, args ...any) {
	_ = o.out.Flush()
	o.bar.hide()
	fmt.Fprintf(os.Stderr, format+"\n", args...)
}

// report prints a value as a line of JSON if that was asked for, and otherwise as text.
func (o *operator) report(value any, format string, args ...any) error {
	if !o.json {
		return o.printf(format, args...)
	}
	return o.printJSON(value)
}

func (o *operator) printJSON(value any) error {
	line, err := json.Marshal(value, admin.Lenient)
	if err != nil {
		return err
	}
	return o.printf("%s", printable(string(line)))
}

// waitFlag is for the commands that go through the inbox.
type waitFlag struct {
	Timeout time.Duration `default:"30s" help:"How long to wait for the command to take effect."`
}

// command sends a command and prints the event of the wanted type that answers it.
func (o *operator) command(ctx context.Context, user string, command events.Command, wanted events.Type, timeout time.Duration) error {
	command.ID = nuid.Next()
	answers := make(chan *events.Event, 1)
	stop, err := o.sdk.Listen(user, []events.Type{wanted, events.Rejected}, func(e *events.Event) {
		// A session that went idle first has closed as well, and the command then causes nothing.
		if e.CauseID == command.ID || e.Type == events.Closed && e.SessionID == command.SessionID && e.Reason == events.ReasonIdle {
			select {
			case answers <- e:
			default:
			}
		}
	})
	if err != nil {
		return err
	}
	defer stop()
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	if err := o.sdk.Send(ctx, user, command); err != nil {
		return err
	}
	select {
	case <-ctx.Done():
		return errors.New(`the command is stored and will take effect, but its event has not come yet; "turnfold status" shows the lag`)
	case e := <-answers:
		if o.json {
			err = o.printJSON(jsontext.Value(e.AppendJSON(nil)))
		} else if e.Type != events.Rejected {
			o.printer.print(e)
		}
		if e.Type == events.Rejected {
			return fmt.Errorf("the command was rejected: %w", e.Rejection())
		}
		// A misspelt id is erased just as well, which would leave the real user's data in place.
		if e.Type == events.Erased && e.Seq == 1 {
			o.remark("This user had no earlier events. If you expected some, check the id.")
		}
		return err
	}
}

// cell fits a user's text into a table.
func cell(text string) string {
	if text == "" {
		return "-"
	}
	return strings.ReplaceAll(printable(text), "\t", " ")
}

func localTime(t time.Time) string { return t.Local().Format(time.DateTime) }
