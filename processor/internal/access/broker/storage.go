package broker

import (
	"errors"
	"path/filepath"
	"strings"

	"github.com/nats-io/nats-server/v2/server"
)

// Storage steers the server when its disk has no room. It has one caller.
type Storage struct {
	broker  *Broker
	options Options
	// config is kept from the start, since the server would size itself anew from a disk that is nearly full.
	config server.JetStreamConfig
}

// Storage must be called while the server is sound. It reads the options' Dir and Log.
func (b *Broker) Storage(o Options) *Storage {
	s := &Storage{broker: b, options: o}
	if config := b.server.JetStreamConfig(); config != nil {
		s.config = *config
		s.config.StoreDir = filepath.Dir(config.StoreDir)
	}
	return s
}

// RefuseCommands starts or stops answering each publisher as a full stream would.
func (s *Storage) RefuseCommands(on bool) error {
	return s.broker.refusals.set(&s.broker.refusals.diskFull, on)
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
