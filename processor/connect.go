package processor

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/turnfold/turnfold/processor/internal/access/broker"
	"github.com/turnfold/turnfold/processor/internal/access/issuers"
	"github.com/turnfold/turnfold/processor/internal/storage/keyfile"
	"github.com/turnfold/turnfold/processor/internal/storage/store"
)

const (
	reconnectWait = 250 * time.Millisecond
	// pingInterval finds a server that hangs, within a lease's term or two.
	pingInterval = 2 * time.Second
)

// connect sets s.keys, s.verifier and s.conn, and s.broker unless the server is an outside one.
func (s *Service) connect(ctx, running context.Context) (err error) {
	o := s.options
	if o.NATS != "" {
		if err := s.connectOutside(ctx); err != nil {
			return err
		}
	}
	s.keys, err = keyfile.Open(o.Dir)
	if err != nil {
		return err
	}
	s.verifier, err = issuers.New(running, o.Settings.Auth, s.keys.Signing, o.Log)
	if err != nil || o.NATS != "" {
		return err
	}
	s.broker = o.Broker
	if s.broker == nil {
		s.broker, err = broker.Start(broker.Options{
			Dir: o.Dir, Listen: o.Listen, TLS: o.TLS, Namespace: o.Settings.Namespace, Channels: o.Settings.Channels.Names(),
			StoreKey: s.keys.Store, Fsync: o.Settings.Processor.Fsync, Verifier: s.verifier, Log: o.Log,
		})
		if err != nil {
			return err
		}
	}
	s.conn, err = s.broker.Connect(s.connectionOptions()...)
	return err
}

// connectOutside also makes sure that no new key is made for a namespace that is in use.
func (s *Service) connectOutside(ctx context.Context) (err error) {
	o := s.options
	s.conn, err = nats.Connect(o.NATS, s.connectionOptions()...)
	if err != nil {
		return fmt.Errorf("cannot connect to the NATS server that --nats names: %w", err)
	}
	holder := fmt.Sprintf("the namespace %s on this server", o.Settings.Namespace)
	if keyfile.RequireShared(o.Dir, holder) == nil {
		return nil
	}
	for reported := ""; ; {
		inUse, err := s.namespaceInUse(ctx)
		switch {
		case inUse:
			return keyfile.RequireShared(o.Dir, holder) // an instance that shares the folder may have made them meanwhile
		case err == nil || errors.Is(err, store.ErrUnsuitable):
			return err
		case err.Error() != reported:
			reported = err.Error()
			o.Log.Warn().Err(err).Msg("waiting for JetStream")
		}
		select {
		case <-ctx.Done():
			return err
		case <-time.After(reconnectWait):
		}
	}
}

func (s *Service) namespaceInUse(ctx context.Context) (bool, error) {
	provisioner, err := store.NewProvisioner(ctx, s.conn, s.options.Settings)
	if err != nil {
		return false, err
	}
	return provisioner.InUse(ctx)
}

func (s *Service) connectionOptions() []nats.Option {
	return append([]nats.Option{
		nats.Name("turnfold"),
		// Replies to the processor carry raw commands; no one else's grant covers this prefix.
		nats.CustomInboxPrefix("_TURNFOLD"),
		nats.MaxReconnects(-1),
		nats.ReconnectWait(reconnectWait),
		nats.PingInterval(pingInterval),
		nats.IgnoreAuthErrorAbort(),
		// A write that waited out an outage would be refused by its fence anyway.
		nats.ReconnectBufSize(-1),
		nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) {
			s.options.Log.Warn().Err(err).Msg("the broker reported a fault")
		}),
	}, s.options.NATSOptions...)
}
