package processor

import (
	"context"
	"fmt"

	"github.com/nats-io/nats.go"

	"github.com/turnfold/turnfold/events"
	"github.com/turnfold/turnfold/events/client"
	"github.com/turnfold/turnfold/processor/internal/access/issuers"
)

// startParts starts what runs beside the partitions. Each part returns once it is ready
// or ctx ends, works until running ends, and adds its goroutines to s.background.
func (s *Service) startParts(ctx, running context.Context) error {
	for _, start := range []func(ctx, running context.Context) error{s.startWorker, s.startAPI} {
		if err := start(ctx, running); err != nil {
			return err
		}
	}
	s.partsStarted.Store(true)
	return nil
}

// workerPresent is false only if it is sure that no worker asks for windows or works on one.
func (s *Service) workerPresent(ctx context.Context) bool { return s.workers.Present(ctx) }

// addReadiness makes /readyz fail while check returns an error. check must be quick.
func (s *Service) addReadiness(check func() error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.readiness = append(s.readiness, check)
}

// dial opens another connection with the processor's own credentials. The broker lets
// it do and hear everything, so its user must check other people's rights itself.
// Close closes it after the background goroutines have ended.
func (s *Service) dial(purpose string) (*nats.Conn, error) {
	options := s.conn.Opts
	options.Name = "turnfold " + purpose
	conn, err := options.Connect()
	if err != nil {
		return nil, fmt.Errorf("cannot open a connection for the %s: %w", purpose, err)
	}
	s.atClose(conn.Close)
	return conn, nil
}

// clientFor returns an SDK client on a connection from dial. Its commands carry a local token
// of one service, which it renews by itself, and it listens on that service's route.
func (s *Service) clientFor(party events.Party) (*client.Client, error) {
	token, err := issuers.Renewing(s.keys.Signing, issuers.Grant{Services: []events.Party{party}})
	if err != nil {
		return nil, err
	}
	conn, err := s.dial(party.String())
	if err != nil {
		return nil, err
	}
	log := s.options.Log.With().Stringer("part", party).Logger()
	sdk := client.New(conn, client.Options{
		TokenSource: token, Namespace: s.options.Settings.Namespace,
		OnError: func(err error) { log.Warn().Msg(err.Error()) },
	})
	s.atClose(sdk.Close)
	return sdk.OnRoute(party.Route()), nil
}

// atClose has Close call release, after the releases that were added later.
func (s *Service) atClose(release func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.releases = append(s.releases, release)
}
