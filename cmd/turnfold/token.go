package main

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/turnfold/turnfold/events"
	"github.com/turnfold/turnfold/policies/identity"
	"github.com/turnfold/turnfold/policies/settings"
	"github.com/turnfold/turnfold/processor/admin"
)

type tokenCmd struct {
	Dir     string        `default:".turnfold" help:"Folder that holds the keys, as given to serve."`
	User    string        `placeholder:"ID" help:"Make a token for this user."`
	Scope   []string      `placeholder:"SCOPE" help:"Make a token for a service: channel, worker, tool, agent or ops. Repeat for several."`
	Subject string        `placeholder:"NAME" help:"Who holds a service's token. An agent's and an operator's acts are recorded under it; the default is your login name."`
	Role    []string      `placeholder:"ROLE" help:"The user's role, or a role that a channel may claim for its users. Repeat for several."`
	Locale  string        `help:"The user's locale, such as id or en."`
	TTL     time.Duration `default:"1h" help:"How long the token is good for."`
}

func (*tokenCmd) Help() string {
	return `Examples:

    turnfold token --user ayu --role customer --locale id
    turnfold token --scope channel --role customer --role lead --ttl 720h
    turnfold token --scope worker
    turnfold token --scope agent --subject sari`
}

func (c *tokenCmd) Run() error {
	grant, err := c.grant()
	if err != nil {
		return exitWith(exitCannotRun, err)
	}
	key, err := admin.ExistingSigningKey(c.Dir)
	if errors.Is(err, fs.ErrNotExist) {
		// A script may ask for tokens before its first serve. A person is more likely in the wrong folder.
		if isTerminal(os.Stderr) {
			fmt.Fprintf(os.Stderr, "Making a new key in %s. A server in another folder will refuse this token: name its folder with --dir.\n", c.Dir)
		}
		key, err = admin.SigningKey(c.Dir)
	}
	if err != nil {
		return err
	}
	token, err := admin.Mint(key, grant, c.TTL)
	if err != nil {
		return err
	}
	_, err = fmt.Println(token)
	return err
}

func (c *tokenCmd) grant() (admin.Grant, error) {
	grant := admin.Grant{User: c.User, Subject: c.Subject, Roles: c.Role, Locale: c.Locale}
	for _, scope := range c.Scope {
		kind, ok := identity.ParseService(strings.TrimPrefix(scope, settings.ScopePrefix))
		if !ok {
			return grant, fmt.Errorf("--scope must be channel, worker, tool, agent or ops, not %q", scope)
		}
		grant.Services = append(grant.Services, kind)
	}
	unusable := func(name string) bool { return name == "" || len(name) > events.MaxNameBytes }
	switch {
	case (c.User == "") == (len(c.Scope) == 0):
		return grant, errors.New("give either --user ID or --scope channel|worker|tool|agent|ops")
	case len(c.User) > events.MaxIDBytes || strings.ContainsRune(c.User, utf8.RuneError):
		return grant, fmt.Errorf("--user must be at most %d bytes of UTF-8", events.MaxIDBytes)
	case c.Subject != "" && c.User != "" || len(c.Subject) > events.MaxIDBytes:
		return grant, fmt.Errorf("--subject goes with --scope, and takes at most %d bytes", events.MaxIDBytes)
	case slices.ContainsFunc(c.Role, unusable) || len(c.Locale) > events.MaxNameBytes:
		return grant, fmt.Errorf("--role and --locale take 1 to %d bytes", events.MaxNameBytes)
	case c.Locale != "" && c.User == "":
		return grant, errors.New("--locale goes with --user; a channel sends each user's locale in claims")
	case c.TTL <= 0:
		return grant, errors.New("--ttl must be above zero, such as 30m or 720h")
	}
	return grant, nil
}
