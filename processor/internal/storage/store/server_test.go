package store_test

import (
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/turnfold/turnfold/policies/settings"
	"github.com/turnfold/turnfold/processor/internal/storage/store"
)

const serverPatience = 30 * time.Second

// outsideServer is a NATS server with a configuration of the test's own.
type outsideServer struct {
	t    *testing.T
	conn *nats.Conn
	js   jetstream.JetStream
}

func noError(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func startServer(t *testing.T, config string) *outsideServer {
	options := &server.Options{}
	noError(t, options.ProcessConfigString(config))
	options.DontListen, options.NoSigs, options.StoreDir = true, true, t.TempDir()
	running, err := server.NewServer(options)
	noError(t, err)
	running.Start()
	t.Cleanup(func() { running.Shutdown(); running.WaitForShutdown() })
	s := &outsideServer{t: t}
	s.conn, err = nats.Connect("", nats.InProcessServer(running), nats.Timeout(serverPatience))
	noError(t, err)
	t.Cleanup(s.conn.Close)
	s.js, err = jetstream.New(s.conn)
	noError(t, err)
	return s
}

func (s *outsideServer) provisioner(yaml string) *store.Provisioner {
	s.t.Helper()
	config, err := settings.Parse("test.yaml", []byte(yaml))
	noError(s.t, err)
	p, err := store.NewProvisioner(s.t.Context(), s.conn, config)
	noError(s.t, err)
	return p
}

// provision does what an instance with these settings does at its start.
func (s *outsideServer) provision(yaml string) *store.Streams {
	s.t.Helper()
	p := s.provisioner(yaml)
	meta, err := p.Meta(s.t.Context())
	noError(s.t, err)
	streams, err := p.Streams(s.t.Context(), meta)
	noError(s.t, err)
	return streams
}

func (s *outsideServer) stream(name string) jetstream.Stream {
	s.t.Helper()
	stream, err := s.js.Stream(s.t.Context(), name)
	noError(s.t, err)
	return stream
}
