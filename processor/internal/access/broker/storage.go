package broker

import (
	"errors"
	"path/filepath"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// refusedSubject is where commands go in place of the inbox while they are refused.
const refusedSubject = "_TURNFOLD_REFUSED"

// storeFailed is the code that JetStream gives when a stream is full.
const storeFailed jetstream.ErrorCode = 10077

// Storage steers the server when its disk has no room. It has one caller.
type Storage struct {
	broker  *Broker
	options Options
	// config is kept from the start, since the server would size itself anew from a disk that is nearly full.
	config  server.JetStreamConfig
	refusal *nats.Subscription
}

// Storage must be called while the server is sound. It reads the options' Dir, Namespace and Log.
func (b *Broker) Storage(o Options) *Storage {
	s := &Storage{broker: b, options: o}
	if config := b.server.JetStreamConfig(); config != nil {
		s.config = *config
		s.config.StoreDir = filepath.Dir(config.StoreDir)
	}
	return s
}

// RefuseCommands answers each publisher as a full stream would, with the reason, or takes
// their commands again if that is "". It writes nothing to the disk.
func (s *Storage) RefuseCommands(reason string) error {
	home, err := s.broker.server.LookupAccount(processorAccount)
	if err != nil {
		return err
	}
	inbox := s.options.Namespace.String() + ".in.*"
	if reason == "" {
		home.RemoveMapping(inbox)
		return s.refusal.Drain()
	}
	answer, err := json.Marshal(map[string]jetstream.APIError{"error": {Code: 503, ErrorCode: storeFailed, Description: reason}})
	if err != nil {
		return err
	}
	// A publisher who wants no answer is not told, as by a full stream.
	s.refusal, err = s.broker.proxy.Subscribe(refusedSubject, func(m *nats.Msg) { _ = m.Respond(answer) })
	return errors.Join(err, s.broker.proxy.Flush(), home.AddMapping(inbox, refusedSubject))
}

// StorageFault returns an error if a failed write has stopped a stream, or all of JetStream.
// If the server hangs, it ends the process.
func (s *Storage) StorageFault() error {
	answered := make(chan struct{})
	defer close(answered)
	go endIfHung(s.options, HangLimit, answered)
	if !s.broker.server.JetStreamEnabled() {
		return errors.New("JetStream has stopped")
	}
	for _, fault := range s.broker.server.Healthz(&server.HealthzOptions{Details: true}).Errors {
		if strings.Contains(fault.Error, "write error") {
			return errors.New(fault.Error)
		}
	}
	return nil
}

// ReopenStorage reads the streams from their files again. Clients stay connected.
func (s *Storage) ReopenStorage() error {
	if err := s.broker.server.ShutdownJetStream(); err != nil {
		return err
	}
	config := s.config
	return s.broker.server.EnableJetStream(&config)
}
