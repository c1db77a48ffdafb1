package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/turnfold/turnfold/events"
	"github.com/turnfold/turnfold/events/client"
)

// quietCommandWait is how long chat waits after a command that may give no event, such as closing a closed session.
const quietCommandWait = 2 * time.Second

// chatter is someone who types into a conversation: its user, or an agent.
type chatter struct {
	*conversation
	flags *chatCmd
	party events.Party
	// sender carries the party's token. asChannel sends what only a channel may, and is nil without the local key.
	sender, asChannel *client.Client
	// lastTurn is the id of the user's last turn in this chat, and context holds the passages for the next.
	lastTurn string
	context  events.Passages
}

// send sends what a line stands for. It returns the command, if there is one, and how long to wait for its outcome.
func (c *chatter) send(ctx context.Context, line string) (_ *events.Command, wait time.Duration, _ error) {
	command, err := c.parse(line)
	if command == nil || err != nil {
		return nil, 0, err
	}
	sender, isUserTurn := c.sender, command.Role == events.RoleUser
	if isUserTurn {
		command.RequestType, command.Timezone, command.Context = c.flags.RequestType, c.flags.Timezone, c.context
		c.lastTurn, c.context = command.ID, nil
	}
	if c.asChannel != nil && (command.Context != nil || command.Type == events.CommandHandoff) {
		sender, command.Claims = c.asChannel, &events.Claims{Role: c.flags.Role, Locale: c.flags.Locale}
	}
	if command.Type == events.CommandApprove {
		c.decided(command.CallID)
	}
	wait = quietCommandWait
	if c.isAnswered(command) {
		wait = c.flags.Timeout
	}
	return command, wait, sender.Send(ctx, c.user, *command)
}

// isAnswered reports whether an event that this chat hears is sure to end the command.
func (c *chatter) isAnswered(command *events.Command) bool {
	hearsAll := c.flags.Token == ""
	switch command.Type {
	case events.CommandClose, events.CommandCancel, events.CommandHandoff:
		return false
	case events.CommandApprove:
		return len(c.approvals) == 0 && !c.withPerson() && (hearsAll || c.party == events.PartyUser)
	case events.CommandTurn:
		return hearsAll || c.party == events.PartyUser && !c.withPerson()
	default:
		return true
	}
}

// follow sends a script's lines, each once the last has had its outcome, and stops at the first failure.
func (c *chatter) follow(ctx context.Context, lines <-chan string) error {
	for {
		select {
		case <-ctx.Done():
			return nil
		case e := <-c.heard:
			c.show(e)
		case line, open := <-lines:
			if !open || strings.EqualFold(line, "/quit") {
				return nil
			}
			c.printer.line("", styleBold, "you", line)
			if err := c.perform(ctx, line); err != nil {
				return err
			}
		}
	}
}

func (c *chatter) perform(ctx context.Context, line string) error {
	command, wait, err := c.send(ctx, line)
	if command == nil || err != nil {
		return err
	}
	patient, stop := context.WithTimeout(ctx, max(wait, c.flags.Timeout))
	defer stop()
	ctx, cancel := context.WithTimeout(patient, wait)
	defer cancel()
	err = c.showOutcome(ctx, command)
	if errors.Is(err, context.DeadlineExceeded) && wait != c.flags.Timeout {
		c.showSilence(command)
		return nil
	}
	if c.withPerson() || len(c.approvals) > 0 || command.Type == events.CommandHandoff {
		c.showRest()
	}
	if err == nil && c.answering { // the bot has the session back, and a turn to answer
		_, err = c.showUntil(patient, endsAnswer)
	}
	return err
}

func (c *chatter) showSilence(command *events.Command) {
	switch command.Type {
	case events.CommandClose:
		c.printer.line("", styleDim, "closed", "no session seems to be open")
	case events.CommandCancel:
		c.printer.line("", styleDim, "cancel", "no answer seems to be under way")
	}
}

// interact sends lines as they are typed, also during an answer, so that it can be cancelled
// and a burst can be tried. It prompts whenever no answer is under way.
func (c *chatter) interact(ctx context.Context, lines <-chan string) {
	var awaited *events.Command
	var slow, over <-chan time.Time
	prompted := false
	for {
		var quiet <-chan time.Time
		if awaited == nil && !prompted && !c.answering && !c.printer.streaming {
			quiet = time.After(togetherWithin)
		}
		select {
		case <-quiet:
			_, _ = fmt.Fprint(c.printer.out, c.printer.label(styleBold, "you"))
			prompted = true
		case <-ctx.Done():
			c.printer.endStreaming()
			return
		case e := <-c.heard:
			if prompted {
				_, _ = fmt.Fprintln(c.printer.out)
				prompted = false
			}
			c.show(e)
			if awaited != nil && ends(e, awaited) {
				awaited = nil
			}
		case <-slow:
			c.showSlow()
		case <-over:
			c.showSilence(awaited)
			awaited = nil
		case line, open := <-lines:
			if !open || strings.EqualFold(line, "/quit") {
				return
			}
			prompted, c.printer.streaming = false, false // the terminal has ended the line
			command, wait, err := c.send(ctx, line)
			if err != nil {
				c.printer.line("", styleRed, "error", err.Error())
			} else if command != nil {
				awaited, slow, over = command, time.After(c.patience), time.After(wait)
			}
		}
		if awaited == nil {
			slow, over = nil, nil
		}
	}
}

// readLines sends the lines that are not blank. Once the channel is closed, fault says why.
func readLines(input io.Reader) (_ <-chan string, fault func() error) {
	lines, failed := make(chan string), make(chan error, 1)
	go func() {
		defer close(lines)
		scanner := bufio.NewScanner(input)
		scanner.Buffer(nil, events.MaxCommandBytes)
		for scanner.Scan() {
			if line := strings.TrimSpace(strings.TrimPrefix(scanner.Text(), "\uFEFF")); line != "" {
				lines <- line
			}
		}
		if err := scanner.Err(); err != nil {
			failed <- fmt.Errorf("cannot read a line of at most %d bytes: %w", events.MaxCommandBytes, err)
		}
	}()
	return lines, func() error {
		select {
		case err := <-failed:
			return err
		default:
			return nil
		}
	}
}
