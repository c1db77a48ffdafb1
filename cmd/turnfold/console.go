package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/url"
	"strings"
	"time"

	"github.com/rs/zerolog"

	"github.com/turnfold/turnfold/events"
	"github.com/turnfold/turnfold/policies/identity"
	"github.com/turnfold/turnfold/processor/admin"
)

type consoleCmd struct {
	Agent   bool          `help:"Sign in as an agent, who answers customers, in place of an operator."`
	Ops     bool          `help:"With --agent, sign in as both."`
	Subject string        `placeholder:"NAME" help:"The name that your acts are logged under; the default is your login name."`
	TTL     time.Duration `default:"8h" help:"How long you stay signed in."`
	URL     string        `name:"console-url" placeholder:"URL" help:"Where browsers reach the HTTP API, if that is not where it listens."`
	operatorFlags
}

func (*consoleCmd) Help() string {
	return `The link works once, and for five minutes. With --token it signs in with that token, which needs the ops scope.

Examples:

    turnfold console
    turnfold console --agent --subject sari
    turnfold console --agent --ops --console-url https://turnfold.example`
}

func (c *consoleCmd) Run(ctx context.Context, log zerolog.Logger) error {
	if err := c.check(); err != nil {
		return exitWith(exitCannotRun, err)
	}
	return c.operate(log, func(o *operator) error {
		link, err := c.link(ctx, o.Caller)
		if err != nil {
			return err
		}
		if err := o.report(map[string]string{"url": link}, "%s", link); err != nil {
			return err
		}
		o.remark("This link signs in once, within %.0f minutes.", admin.CodeLife.Minutes())
		return nil
	})
}

func (c *consoleCmd) check() error {
	base, err := url.Parse(c.URL)
	switch {
	case c.URL != "" && (err != nil || base.Host == "" || base.Scheme != "http" && base.Scheme != "https"):
		return errors.New("--console-url must be a URL such as https://turnfold.example")
	case c.TTL <= 0:
		return errors.New("--ttl must be above zero, such as 30m or 8h")
	case len(c.Subject) > events.MaxIDBytes:
		return fmt.Errorf("--subject takes at most %d bytes", events.MaxIDBytes)
	case c.Token != "" && (c.Agent || c.Subject != ""):
		return errors.New("--agent and --subject make a new token, which takes the key in --dir in place of --token; an agent who has a token can paste it at /console/")
	}
	return nil
}

func (c *consoleCmd) link(ctx context.Context, caller admin.Caller) (string, error) {
	token, err := c.token()
	if err != nil {
		return "", err
	}
	issued, err := admin.IssueCode.Call(ctx, caller, admin.CodeRequest{Token: token}, nil)
	if err != nil {
		return "", err
	}
	base := strings.TrimSuffix(strings.TrimRight(c.URL, "/"), "/console")
	if base == "" {
		base = reachable(issued.URL, caller.Conn.ConnectedUrlRedacted())
	}
	if base == "" {
		return "", errors.New("the instance that answered serves no HTTP API; start it without --api off, or name one that does with --console-url")
	}
	return base + "/console/#code=" + issued.Code, nil
}

func (c *consoleCmd) token() (string, error) {
	if c.Token != "" {
		return strings.TrimSpace(c.Token), nil
	}
	grant := admin.Grant{Subject: c.Subject}
	if c.Agent {
		grant.Services = append(grant.Services, identity.Agent)
	}
	if c.Ops || !c.Agent {
		grant.Services = append(grant.Services, identity.Ops)
	}
	key, err := admin.ExistingSigningKey(c.Dir)
	if err != nil {
		return "", err
	}
	return admin.Mint(key, grant, c.TTL)
}

// reachable gives an API that listens on every address the host by which the broker was reached.
func reachable(api, broker string) string {
	listens, badAPI := url.Parse(api)
	reached, badBroker := url.Parse(broker)
	if badAPI != nil || badBroker != nil || !net.ParseIP(listens.Hostname()).IsUnspecified() {
		return api
	}
	listens.Host = net.JoinHostPort(reached.Hostname(), listens.Port())
	return listens.String()
}
