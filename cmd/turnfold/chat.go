package main

import (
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
	"github.com/turnfold/turnfold/events/client"
	"github.com/turnfold/turnfold/processor/admin"
	"github.com/turnfold/turnfold/state"
)

type chatCmd struct {
	connectFlags
	User        string        `placeholder:"ID" help:"User to chat as, or with. The default is the sub of a user's --token, or else \"me\"."`
	Agent       string        `placeholder:"NAME" help:"Be this person, who answers the user in place of the bot."`
	Role        string        `placeholder:"ROLE" help:"The user's role, which chooses the persona and its tools."`
	Locale      string        `placeholder:"LOCALE" help:"The user's locale, such as id or en."`
	Timezone    string        `placeholder:"ZONE" help:"The user's time zone, such as Asia/Jakarta."`
	Session     string        `default:"default" help:"Session to chat in."`
	RequestType string        `placeholder:"TYPE" help:"Request type of every turn."`
	NoStream    bool          `help:"Show each reply only when it is whole."`
	Timeout     time.Duration `default:"3m" help:"How long to wait for a reply."`
}

func (*chatCmd) Help() string {
	return `Replies come from a worker, so give "turnfold serve" a --model or start "turnfold worker". With the local key, chat
also shows topics, memories, masks and tokens; a --token hears only what it may. A line is a turn, or:

    ` + strings.ReplaceAll(slashHelp(events.PartyUser), "\n", "\n    ") + `

Examples:

    turnfold chat --user ayu --role customer
    turnfold chat --user ayu --agent Dewi
    echo "Where is ORD-7731?" | turnfold chat --user ayu`
}

func (c *chatCmd) Run(ctx context.Context, log zerolog.Logger) error {
	return c.chat(ctx, os.Stdin, newEventPrinter(os.Stdout), log)
}

func (c *chatCmd) chat(ctx context.Context, input io.Reader, printer *eventPrinter, log zerolog.Logger) error {
	if err := c.complete(); err != nil {
		return exitWith(exitCannotRun, err)
	}
	// An operator hears every stored event, and a channel hears deltas with real values.
	observer, err := c.connect(events.PartyOps, log, events.PartyChannel)
	if err != nil {
		return err
	}
	defer observer.Close()
	printer.wholeSummaries = c.Agent != ""
	talk, err := c.newChatter(observer, printer)
	if err != nil {
		return err
	}
	listener, types := c.listening(observer)
	stop, err := talk.listen(ctx, listener, types)
	if err != nil {
		return err
	}
	defer stop()

	interactive := input == os.Stdin && isTerminal(os.Stdin)
	if interactive {
		as := c.User
		if c.Agent != "" {
			as = c.Agent + " with " + c.User
		}
		printer.line("", styleDim, "chat", fmt.Sprintf("as %s in the session %s; /help lists the commands", as, c.Session))
	}
	if c.Token == "" {
		talk.catchUp(ctx, admin.Caller{Conn: observer.Conn(), Namespace: c.Namespace, Token: observer.Token})
	}
	lines, readFault := readLines(input)
	if interactive {
		talk.interact(ctx, lines)
	} else if err := talk.follow(ctx, lines); err != nil && ctx.Err() == nil {
		return err
	}
	return readFault()
}

// complete checks the flags against each other, and fills in the user.
func (c *chatCmd) complete() error {
	switch {
	case c.Agent != "" && c.Role+c.Locale+c.Timezone+c.RequestType != "":
		return errors.New("--role, --locale, --timezone and --request-type are the user's; leave them out with --agent")
	case c.Token != "" && c.Role+c.Locale != "":
		return errors.New("with --token, the role and the locale are the token's; leave out --role and --locale")
	}
	var claims jwt.RegisteredClaims
	if c.Agent == "" {
		_, _, _ = jwt.NewParser().ParseUnverified(strings.TrimSpace(c.Token), &claims) // the broker judges the token
	}
	c.User, c.Session = cmp.Or(c.User, claims.Subject, "me"), cmp.Or(c.Session, events.DefaultSession)
	return nil
}

func (c *chatCmd) newChatter(observer *client.Client, printer *eventPrinter) (*chatter, error) {
	talk := &chatter{flags: c, sender: observer, conversation: &conversation{
		user: c.User, session: c.Session, printer: printer, patience: 8 * time.Second, slow: "no answer yet; is a worker running?",
	}}
	grant := admin.Grant{User: c.User, Roles: strings.Fields(c.Role), Locale: c.Locale}
	if c.Agent != "" {
		talk.party, grant = events.PartyAgent, admin.Grant{Services: []events.Party{events.PartyAgent}}
	}
	if c.Token != "" {
		return talk, nil
	}
	token, err := c.localToken(grant)
	if err != nil {
		return nil, err
	}
	talk.sender = observer.WithTokenSource(token)
	if c.Agent == "" {
		token, err = c.localToken(admin.Grant{Services: []events.Party{events.PartyChannel}, Roles: grant.Roles})
		talk.asChannel = observer.WithTokenSource(token)
	}
	return talk, err
}

// listening returns the view of the client and the types with which to hear all that chat may.
func (c *chatCmd) listening(observer *client.Client) (*client.Client, []events.Type) {
	party := events.PartyUser
	if c.Agent != "" {
		party = events.PartyAgent
	}
	var types []events.Type
	if c.Token == "" {
		types = []events.Type{client.AllStored}
	} else {
		observer = observer.OnRoute(party.Route())
		for _, spec := range events.Events {
			if spec.Heard.Has(party) && !spec.Live {
				types = append(types, spec.Type)
			}
		}
	}
	// An agent's token hears no replies, which would end the deltas' line.
	if !c.NoStream && (c.Token == "" || party == events.PartyUser) {
		types = append(types, events.Delta)
	}
	return observer, types
}

// catchUp shows who has the session and which calls wait, and to an agent what was said last.
func (c *chatter) catchUp(ctx context.Context, operator admin.Caller) {
	const recent = 8
	ctx, cancel := context.WithTimeout(ctx, quietCommandWait)
	defer cancel()
	// A session that does not exist yet has nothing to show.
	_, _ = admin.ShowSession.Call(ctx, operator, admin.SessionRequest{User: c.user, Session: c.session}, func(view state.SessionView) error {
		for _, turn := range view.Turns[max(len(view.Turns)-recent, 0):] {
			if c.party == events.PartyAgent && turn.Text != "" && (turn.Kind == "user" || turn.Kind == "assistant") {
				c.printer.line("", styleDim, "earlier", turn.Kind+": "+excerpt(turn.Text))
			}
		}
		if view.State != events.StateBot {
			c.show(&events.Event{Type: events.Handoff, State: view.State})
		}
		for _, call := range view.Approvals {
			c.show(&events.Event{Type: events.ApprovalRequested, CallID: call.CallID, Name: call.Name, Arguments: call.Arguments, Approver: call.Approver})
		}
		return nil
	})
}
