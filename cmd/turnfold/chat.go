package main

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/golang-jwt/jwt/v5"
	"github.com/rs/zerolog"

	"github.com/turnfold/turnfold/events"
	"github.com/turnfold/turnfold/policies/identity"
	"github.com/turnfold/turnfold/processor/admin"
)

type chatCmd struct {
	connectFlags
	User        string        `placeholder:"ID" help:"User to chat as. The default is the sub of --token, or else \"me\"."`
	Role        string        `placeholder:"ROLE" help:"The user's role, which chooses the persona and its tools."`
	Locale      string        `placeholder:"LOCALE" help:"The user's locale, such as id or en."`
	Session     string        `default:"default" help:"Session to chat in."`
	RequestType string        `placeholder:"TYPE" help:"Request type of every turn."`
	Timeout     time.Duration `default:"3m" help:"How long to wait for a reply."`
}

const chatCommands = `/reset         forget this session
/topic         park the current topic
/close         summarize and close this session
/recall WORDS  search long-term memory
/erase         destroy everything held for this user
/quit          leave, as Ctrl-D does`

func (*chatCmd) Help() string {
	return `Replies come from a worker, so start "turnfold worker" too. With the local key, chat also shows
topics, memories, masks and tokens; a user's own --token may hear only replies. A line is a turn, or:

    ` + strings.ReplaceAll(chatCommands, "\n", "\n    ") + `

Examples:

    turnfold chat --user ayu --role customer
    echo "Where is ORD-7731?" | turnfold chat --user ayu`
}

func (c *chatCmd) Run(ctx context.Context, log zerolog.Logger) error {
	return c.chat(ctx, os.Stdin, newEventPrinter(os.Stdout), log)
}

func (c *chatCmd) chat(ctx context.Context, input io.Reader, printer *eventPrinter, log zerolog.Logger) error {
	if c.Token != "" && c.Role+c.Locale != "" {
		return exitWith(exitCannotRun, errors.New("with --token, the role and the locale are the token's; leave out --role and --locale"))
	}
	var claims jwt.RegisteredClaims
	_, _, _ = jwt.NewParser().ParseUnverified(strings.TrimSpace(c.Token), &claims) // the broker judges the token
	c.User = cmp.Or(c.User, claims.Subject, "me")
	sdk, err := c.connect(identity.Ops, log)
	if err != nil {
		return err
	}
	defer sdk.Close()
	talk := &conversation{
		user: c.User, session: cmp.Or(c.Session, events.DefaultSession), printer: printer, sender: sdk,
		patience: 8 * time.Second, slow: `no answer yet; is "turnfold worker" running?`,
	}
	types := []events.Type{events.Reply, events.Failed, events.Rejected, events.Recalled, events.Erased, events.Reset, events.Closed}
	if c.Token == "" {
		token, err := c.localToken(admin.Grant{User: c.User, Roles: strings.Fields(c.Role), Locale: c.Locale})
		if err != nil {
			return err
		}
		talk.sender, types = sdk.WithTokenSource(token), nil
	}
	stop, err := talk.listen(ctx, sdk, types)
	if err != nil {
		return err
	}
	defer stop()
	if err := c.converse(ctx, input, talk); ctx.Err() == nil {
		return err
	}
	return nil
}

// converse reads lines until the input ends. A script's first failure ends it too.
func (c *chatCmd) converse(ctx context.Context, input io.Reader, talk *conversation) error {
	interactive := input == os.Stdin && isTerminal(os.Stdin)
	if interactive {
		talk.printer.line("", styleDim, "chat", fmt.Sprintf("as %s in the session %s; /help lists the commands", c.User, talk.session))
	}
	lines, readError := readLines(input)
	for {
		if interactive {
			fmt.Print(talk.printer.label(styleBold, "you"))
		}
		select {
		case <-ctx.Done():
			return nil
		case e := <-talk.heard:
			if interactive {
				fmt.Println()
			}
			talk.printer.print(e)
		case line, open := <-lines:
			if !open {
				return readError()
			} else if line == "/quit" {
				return nil
			} else if !interactive {
				talk.printer.line("", styleBold, "you", line)
			}
			if err := c.perform(ctx, talk, line); err != nil && !interactive {
				return err
			} else if err != nil && !errors.Is(err, errShown) {
				talk.printer.line("", styleRed, "error", err.Error())
			}
		}
	}
}

func (c *chatCmd) perform(ctx context.Context, talk *conversation, line string) error {
	command := events.Command{Type: events.CommandTurn, Role: events.RoleUser, Content: events.Text(line), RequestType: c.RequestType}
	switch word, rest, _ := strings.Cut(line, " "); word {
	case "/reset":
		command = events.Command{Type: events.CommandReset}
	case "/topic":
		command = events.Command{Type: events.CommandReset, Mode: events.ModeSoft}
	case "/close":
		command = events.Command{Type: events.CommandClose}
	case "/recall":
		command = events.Command{Type: events.CommandRecall, Query: rest}
	case "/erase":
		command = events.Command{Type: events.CommandErase}
	case "/help":
		talk.printer.line("", styleDim, "help", chatCommands)
		return nil
	}
	id, err := talk.send(ctx, command)
	if err != nil {
		return err
	}
	timeout := c.Timeout
	if command.Type == events.CommandClose {
		timeout = 2 * time.Second // closing a closed session gives no event
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	err = talk.printOutcome(ctx, id)
	if command.Type == events.CommandClose && errors.Is(err, context.DeadlineExceeded) {
		talk.printer.line("", styleDim, "closed", "no session seems to be open")
		return nil
	}
	return err
}

// readLines sends the lines that are not blank. Once the channel is closed, fault says why.
func readLines(input io.Reader) (_ <-chan string, fault func() error) {
	lines := make(chan string)
	scanner := bufio.NewScanner(input)
	scanner.Buffer(nil, events.MaxCommandBytes)
	go func() {
		defer close(lines)
		for scanner.Scan() {
			if line := strings.TrimSpace(strings.TrimPrefix(scanner.Text(), "\uFEFF")); line != "" {
				lines <- line
			}
		}
	}()
	return lines, func() error {
		if err := scanner.Err(); err != nil {
			return fmt.Errorf("cannot read a line of at most %d bytes: %w", events.MaxCommandBytes, err)
		}
		return nil
	}
}
