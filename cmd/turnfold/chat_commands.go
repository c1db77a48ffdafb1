package main

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/nats-io/nuid"

	"github.com/turnfold/turnfold/events"
	"github.com/turnfold/turnfold/events/client"
)

// slashCommand is a line of chat that is not a turn.
type slashCommand struct {
	// usage is the command's word and its argument, which is optional if it is in brackets.
	usage, help string
	// as lists who may type it.
	as events.Parties
	// command returns what to send. It is nil for what chat does by itself.
	command func(c *chatter, argument string) (events.Command, error)
}

var (
	asUser   = events.PartiesOf(events.PartyUser)
	asAgent  = events.PartiesOf(events.PartyAgent)
	asEither = asUser | asAgent
)

var slashCommands = []slashCommand{
	{"/cancel", "stop the answer", asEither, fixed(events.Command{Type: events.CommandCancel})},
	{"/again", "replace the last answer with a new one", asUser, fixed(events.Command{Type: events.CommandRegenerate})},
	{"/edit TEXT", "replace your last turn", asUser, func(c *chatter, text string) (events.Command, error) {
		return client.Edit(c.session, c.lastTurn, text), c.needLastTurn()
	}},
	{"/approve [CALL]", "let a call run: the oldest that waits, or the one named", asEither, func(c *chatter, callID string) (events.Command, error) {
		callID, _, err := c.waitingCall(callID, false)
		return client.Approve(c.session, callID), err
	}},
	{"/deny [CALL] [WHY]", "refuse it", asEither, func(c *chatter, words string) (events.Command, error) {
		callID, reason, err := c.waitingCall(words, true)
		return client.Deny(c.session, callID, reason), err
	}},
	{"/human [WHY]", "hand the session to a person", asEither, func(c *chatter, reason string) (events.Command, error) {
		return client.HandToHuman(c.session, reason), nil
	}},
	{"/bot [WHY]", "hand it back to the bot", asEither, func(c *chatter, reason string) (events.Command, error) {
		return client.HandToBot(c.session, reason), nil
	}},
	{"/context TEXT", "give the model a passage with your next turn", asUser, nil},
	{"/forget [all]", "forget your last turn, or all of this session", asUser, func(c *chatter, what string) (events.Command, error) {
		switch what {
		case "":
			return client.ForgetTurn(c.session, c.lastTurn), c.needLastTurn()
		case "all":
			return client.ForgetSession(c.session), nil
		}
		return events.Command{}, errors.New("type /forget or /forget all")
	}},
	{"/reset", "start this session afresh", asUser, fixed(events.Command{Type: events.CommandReset})},
	{"/topic", "park the current topic", asUser, fixed(events.Command{Type: events.CommandReset, Mode: events.ModeSoft})},
	{"/close", "summarize and close this session", asEither, fixed(events.Command{Type: events.CommandClose})},
	{"/recall WORDS", "search long-term memory", asUser, func(c *chatter, query string) (events.Command, error) {
		return events.Command{Type: events.CommandRecall, ID: nuid.Next(), SessionID: c.session, Query: query}, nil
	}},
	{"/erase", "destroy everything held for this user", asUser, fixed(events.Command{Type: events.CommandErase})},
	{"/help", "list these", asEither, nil},
	{"/quit", "leave, as Ctrl-D does", asEither, nil},
}

func fixed(command events.Command) func(*chatter, string) (events.Command, error) {
	return func(c *chatter, _ string) (events.Command, error) {
		made := command
		made.ID, made.SessionID = nuid.Next(), c.session
		return made, nil
	}
}

func slashHelp(party events.Party) string {
	var lines []string
	for _, s := range slashCommands {
		if s.as.Has(party) {
			lines = append(lines, fmt.Sprintf("%-19s %s", s.usage, s.help))
		}
	}
	return strings.Join(lines, "\n")
}

// parse returns the command that a line stands for, or nil if it has dealt with the line itself.
func (c *chatter) parse(line string) (*events.Command, error) {
	word, argument, _ := strings.Cut(line, " ")
	word, argument = strings.ToLower(word), strings.TrimSpace(argument)
	i := slices.IndexFunc(slashCommands, func(s slashCommand) bool { return strings.Fields(s.usage)[0] == word })
	if i < 0 {
		// An agent's slip would reach the customer. A user's turn may well start with a slash.
		if c.party == events.PartyAgent && strings.HasPrefix(word, "/") {
			return nil, errors.New("there is no such command; /help lists them")
		}
		return new(c.turn(line)), nil
	}
	s := &slashCommands[i]
	switch _, takes, _ := strings.Cut(s.usage, " "); {
	case !s.as.Has(c.party):
		return nil, fmt.Errorf("only the user can %s", s.help)
	case argument == "" && takes != "" && takes[0] != '[':
		return nil, fmt.Errorf("type %s", s.usage)
	case word == "/help":
		c.printer.line("", styleDim, "help", slashHelp(c.party))
		return nil, nil
	case word == "/context" && c.asChannel == nil:
		return nil, errors.New("only a channel may send context; leave out --token to chat with the local key")
	case word == "/context":
		c.context = append(c.context, events.Passage{Text: argument})
		return nil, nil
	case s.command == nil:
		return nil, fmt.Errorf("type %s", s.usage)
	}
	command, err := s.command(c, argument)
	return &command, err
}

func (c *chatter) turn(text string) events.Command {
	if c.party == events.PartyAgent {
		return client.HumanTurn(c.session, c.flags.Agent, text)
	}
	return client.UserTurn(c.session, text)
}

func (c *chatter) needLastTurn() error {
	if c.lastTurn == "" {
		return errors.New("you have sent no turn in this chat")
	}
	return nil
}

// waitingCall returns the call that the first of some words names, or else the oldest that
// waits for this party. Without orReason, any word is taken for a call's id.
func (c *chatter) waitingCall(words string, orReason bool) (callID, rest string, err error) {
	first, rest, _ := strings.Cut(words, " ")
	if strings.HasPrefix(first, "call_") || first != "" && !orReason {
		return first, rest, nil
	}
	for _, request := range c.approvals {
		if request.Approver == c.party.String() {
			return request.CallID, words, nil
		}
	}
	return "", "", fmt.Errorf("no call is known to wait for the %s", c.party)
}
