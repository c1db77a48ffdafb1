package main

import (
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"github.com/nats-io/nats.go"
	"github.com/rs/zerolog"

	"github.com/turnfold/turnfold/events"
	"github.com/turnfold/turnfold/events/client"
	"github.com/turnfold/turnfold/policies/identity"
	"github.com/turnfold/turnfold/processor/admin"
)

// connectFlags are shared by the commands that talk to a running Turnfold.
type connectFlags struct {
	NATS      string           `name:"nats" group:"Connection" default:"nats://127.0.0.1:4222" help:"URL of the NATS server."`
	Dir       string           `group:"Connection" default:".turnfold" help:"Folder of turnfold serve, whose key signs a token when none is given."`
	Token     string           `group:"Connection" placeholder:"JWT" help:"Token to act with. Prefer the variable, which other local users cannot see."`
	Namespace events.Namespace `group:"Connection" default:"turnfold" help:"The processor's namespace setting."`
	natsSecurity
}

// connect opens a client that acts with --token, or else with a local token for service and also.
func (f *connectFlags) connect(service identity.Kind, log zerolog.Logger, also ...identity.Kind) (*client.Client, error) {
	options := client.Options{Token: strings.TrimSpace(f.Token), Namespace: f.Namespace, OnError: func(err error) {
		if !errors.Is(err, nats.ErrAuthExpired) { // the client comes back with a fresh token, or fails
			log.Warn().Msg(err.Error())
		}
	}}
	security, err := f.options()
	if err == nil && options.Token == "" {
		options.TokenSource, err = f.localToken(admin.Grant{Services: append([]identity.Kind{service}, also...)})
	}
	if err != nil {
		return nil, exitWith(exitCannotRun, err)
	}
	sdk, err := client.Connect(f.NATS, options, append(security, nats.Name("turnfold "+service.String()))...)
	switch {
	case err == nil:
		return sdk, nil
	case errors.Is(err, nats.ErrNoServers):
		err = fmt.Errorf(`%w; start "turnfold serve", or say where it listens with --nats`, err)
	case errors.Is(err, nats.ErrAuthorization) && options.Token != "":
		err = fmt.Errorf("%w; the token may have expired or be another installation's, and an outside server needs its own credentials", err)
	case errors.Is(err, nats.ErrAuthorization):
		err = fmt.Errorf("%w; check that --dir (%s) is the folder of this server, or give an outside server its own credentials", err, f.Dir)
	}
	return nil, exitWith(exitCannotRun, err)
}

// localToken returns a source of tokens signed with the key in --dir, which renews them.
func (f *connectFlags) localToken(grant admin.Grant) (func() string, error) {
	key, err := admin.ExistingSigningKey(f.Dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf(`%s holds no key: start "turnfold serve" in this folder, name its folder with --dir, or give a --token`, f.Dir)
	} else if err != nil {
		return nil, err
	}
	return admin.RenewingToken(key, grant)
}
