// Package processor is the running Turnfold: it connects to NATS or embeds it,
// shares the partitions with the other instances, and serves health and metrics.
//
// Its sub-packages hold all of the product's I/O. Start with
// internal/commit/partition, which is the commit path.
package processor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nuid"
	"github.com/rs/zerolog"

	"github.com/turnfold/turnfold/events"
	"github.com/turnfold/turnfold/policies/settings"
	"github.com/turnfold/turnfold/processor/internal/access/broker"
	"github.com/turnfold/turnfold/processor/internal/access/issuers"
	"github.com/turnfold/turnfold/processor/internal/commit/coordinator"
	"github.com/turnfold/turnfold/processor/internal/commit/partition"
	"github.com/turnfold/turnfold/processor/internal/health"
	"github.com/turnfold/turnfold/processor/internal/metrics"
	"github.com/turnfold/turnfold/processor/internal/query"
	"github.com/turnfold/turnfold/processor/internal/storage/keyfile"
	"github.com/turnfold/turnfold/processor/internal/storage/store"
)

// TLS secures a listener.
type TLS = broker.TLS

// Options say where an instance runs.
type Options struct {
	// Dir holds the keys, and the embedded server's data.
	Dir string
	// Listen is the embedded server's address. Port 0 picks a free one.
	Listen string
	// TLS secures the listeners of the embedded server and the HTTP API.
	TLS TLS
	// HTTP is the address for health and metrics. Empty serves none.
	HTTP string
	// Broker replaces the embedded server with one that the caller started, and closes.
	Broker *broker.Broker
	// NATS is the URL of an outside server, which replaces the embedded one.
	NATS        string
	NATSOptions []nats.Option
	API         APIOptions
	Worker      WorkerOptions
	// Settings default to settings.Default.
	Settings *settings.Settings
	// ConfigFile is where Settings came from, and what [Service.Reload] reads.
	ConfigFile string
	Log        zerolog.Logger
}

// Service is one running instance.
type Service struct {
	options     Options
	metrics     *metrics.Metrics
	broker      *broker.Broker
	conn, loads *nats.Conn
	http        *http.Server
	httpAddress string
	coordinator atomic.Pointer[coordinator.Coordinator]
	stop        context.CancelFunc
	background  sync.WaitGroup
	keys        *keyfile.Keys
	verifier    *issuers.Verifier
	// env and streams are set once the store is open, before any part starts.
	env     *partition.Env
	streams *store.Streams
	health  *metrics.Health
	workers *health.Workers
	// queries is set before the worker and the API start.
	queries *query.Service
	reload  reloadState
	api     apiState

	partsStarted   atomic.Bool
	overloaded     atomic.Bool
	mu             sync.Mutex
	readiness      []func() error
	releases       []func()
	deferredLimits []store.DeferredLimit
}

// Start returns once the instance runs its share of the partitions. While a broker
// is reachable but not able to serve yet, it waits. ctx bounds only the start.
func Start(ctx context.Context, options Options) (*Service, error) {
	if options.Settings == nil {
		options.Settings = settings.Default()
	}
	running, stop := context.WithCancel(context.WithoutCancel(ctx))
	s := &Service{options: options, metrics: metrics.New(), stop: stop}
	s.health, s.reload.loaded = metrics.NewHealth(s.metrics), options.Settings
	if err := s.start(hiddenDeadline{ctx}, running); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

// hiddenDeadline ends with its context but shows no deadline. The JetStream client would let one
// request use all of a deadline, and a cluster that is electing a leader drops requests.
type hiddenDeadline struct{ context.Context }

func (hiddenDeadline) Deadline() (time.Time, bool) { return time.Time{}, false }

func (s *Service) start(ctx, running context.Context) error {
	// Health is served while a large store opens, but a folder in use explains more than its port.
	httpErr := s.serveHTTP()
	if err := cmp.Or(s.connect(ctx, running), httpErr); err != nil {
		return err
	}
	env, streams, err := s.open(ctx, s.verifier)
	if err != nil {
		return err
	}
	if err := s.keepLimits(ctx, running); err != nil {
		return err
	}
	patient := s.conn.Opts
	patient.PingInterval = 10 * pingInterval // a pong waits behind the slow reads
	s.loads, err = patient.Connect()
	if err != nil {
		return fmt.Errorf("cannot open the connection that loads users: %w", err)
	}
	streams.LoadUsersOn(s.loads)
	s.env, s.streams, s.workers = env, streams, health.NewWorkers(s.conn, env.Settings.Namespace)
	// The tool runner comes first, so that the windows of a backlog have the tools that it learns of.
	if err := s.startTools(ctx, running); err != nil {
		return err
	}
	s.background.Go(func() { s.workers.Watch(running, s.health, s.options.Log) })
	c := coordinator.New(env, streams, s.conn, s.instance())
	s.background.Go(func() { health.WatchStreams(running, s.conn, streams, s.health, s.options.Log) })
	s.coordinator.Store(c)
	if err := s.operate(running, c); err != nil {
		return err
	}
	if err := s.startRelay(running); err != nil {
		return err
	}
	s.background.Go(func() { c.Run(running) })
	s.background.Go(func() { s.shedOverload(running, c) })
	select {
	case <-c.Started():
		return s.startParts(ctx, running)
	case <-ctx.Done():
		return errors.Join(ctx.Err(), c.Problem())
	}
}

// instance names this instance's lease. An embedded server has only one, so the same
// name lets it take over from its killed predecessor without waiting.
func (s *Service) instance() string {
	if s.broker != nil {
		return "embedded"
	}
	host, _ := os.Hostname()
	id := nuid.Next()
	return events.Escape(host) + "-" + id[len(id)-6:]
}

// URL is where clients connect.
func (s *Service) URL() string {
	if s.broker != nil {
		return s.broker.URL()
	}
	return s.conn.ConnectedUrlRedacted()
}

// HTTPAddress is where health and metrics are served, or "".
func (s *Service) HTTPAddress() string { return s.httpAddress }

// Ready returns nil while the instance is working, and otherwise what it waits for.
func (s *Service) Ready() error {
	c := s.coordinator.Load()
	if c == nil {
		return coordinator.ErrStarting
	}
	if err := c.Problem(); err != nil {
		return err
	}
	s.mu.Lock()
	checks := s.readiness
	s.mu.Unlock()
	for _, check := range checks {
		if err := check(); err != nil {
			return err
		}
	}
	if !s.partsStarted.Load() {
		return coordinator.ErrStarting
	}
	return nil
}

// Close finishes the commits in hand, hands the partitions over, and stops.
func (s *Service) Close() (err error) {
	s.stop()
	s.background.Wait()
	s.mu.Lock()
	releases := s.releases
	s.releases = nil
	s.mu.Unlock()
	for _, release := range slices.Backward(releases) {
		release()
	}
	s.conn.Close() // both take nil
	s.loads.Close()
	if s.broker != nil && s.options.Broker == nil {
		s.broker.Close()
	}
	if s.http != nil {
		err = s.http.Close()
	}
	return err
}
