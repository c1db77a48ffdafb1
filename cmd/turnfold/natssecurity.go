package main

import (
	"errors"
	"fmt"
	"strings"

	"github.com/nats-io/nats.go"

	"github.com/turnfold/turnfold/events/client"
)

// natsSecurity is how a command proves itself to a NATS server, and checks the server in turn.
type natsSecurity struct {
	NATSUser     string `name:"nats-user" group:"NATS security" placeholder:"NAME" help:"User name for an outside server."`
	NATSPassword string `name:"nats-password" group:"NATS security" placeholder:"SECRET" help:"Its password. Prefer the variable, which other local users cannot see."`
	NATSCreds    string `name:"nats-creds" group:"NATS security" placeholder:"FILE" help:"Credentials file with a NATS user JWT and seed."`
	NATSNkey     string `name:"nats-nkey" group:"NATS security" placeholder:"FILE" help:"File with an NKey seed."`
	NATSDomain   string `name:"nats-domain" group:"NATS security" placeholder:"NAME" help:"JetStream domain of the streams, if the server is a leaf node."`
	NATSCA       string `name:"nats-ca" group:"NATS security" placeholder:"FILE" help:"Certificate authority that signed the server's certificate."`
	NATSCert     string `name:"nats-cert" group:"NATS security" placeholder:"FILE" help:"Client certificate."`
	NATSKey      string `name:"nats-key" group:"NATS security" placeholder:"FILE" help:"Private key of the client certificate."`
}

func (s *natsSecurity) options() ([]nats.Option, error) {
	if (s.NATSCert == "") != (s.NATSKey == "") {
		return nil, errors.New("--nats-cert and --nats-key go together")
	}
	if s.NATSPassword != "" && s.NATSUser == "" {
		return nil, errors.New("--nats-password needs --nats-user")
	}
	var options []nats.Option
	if s.NATSUser != "" {
		options = append(options, nats.UserInfo(s.NATSUser, s.NATSPassword))
	}
	if s.NATSCreds != "" {
		options = append(options, nats.UserCredentials(s.NATSCreds))
	}
	if s.NATSNkey != "" {
		nkey, err := nats.NkeyOptionFromSeed(s.NATSNkey)
		if err != nil {
			return nil, fmt.Errorf("--nats-nkey: %w", err)
		}
		options = append(options, nkey)
	}
	if s.NATSCA != "" {
		options = append(options, nats.RootCAs(s.NATSCA))
	}
	if s.NATSCert != "" {
		options = append(options, nats.ClientCert(s.NATSCert, s.NATSKey))
	}
	if s.NATSDomain != "" {
		if strings.ContainsAny(s.NATSDomain, ".*> \t\r\n") {
			return nil, errors.New("--nats-domain is a plain name, such as hub")
		}
		options = append(options, client.InDomain(s.NATSDomain))
	}
	return options, nil
}
