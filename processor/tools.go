package processor

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/rs/zerolog"

	"github.com/turnfold/turnfold/events"
	"github.com/turnfold/turnfold/events/client"
	"github.com/turnfold/turnfold/policies/settings"
	"github.com/turnfold/turnfold/processor/internal/runners/tools"
	"github.com/turnfold/turnfold/processor/internal/runners/tools/registry"
)

const (
	// firstListWait is how long an instance waits at its start for MCP servers' lists of tools.
	firstListWait = 10 * time.Second
	// catalogRefresh is how often it reads the lists that other instances have stored.
	catalogRefresh = 2 * time.Second
	routeTimeout   = 10 * time.Second
)

// The built-in tool runner, for use apart from a Service.
type (
	// ToolRunner passes calls to MCP servers and HTTP endpoints.
	ToolRunner = tools.Runner
	// ToolRunnerOptions configure a ToolRunner.
	ToolRunnerOptions = tools.Options
)

var (
	// NewToolRunner makes a built-in tool runner.
	NewToolRunner = tools.New
	// ToolRunnerNeeded reports whether settings give a tool runner anything to run.
	ToolRunnerNeeded = tools.Needed
	// ToolReporter tells a Service of a runner's tools over NATS.
	ToolReporter = tools.RemoteReporter
	// ToolSecret returns the secret that signs the calls to an address.
	ToolSecret = tools.DerivedSecret
)

// RetireToolRunner makes the processors forget the servers and endpoints of a runner that will not come back.
func RetireToolRunner(ctx context.Context, sdk *client.Client, namespace events.Namespace, name string) error {
	_, err := ToolReporter(sdk, namespace)(ctx, tools.Report{Runner: name, Sources: &tools.Sources{}})
	return err
}

// toolSettings keeps a Service's settings and consumers in step with what the tool runners report.
type toolSettings struct {
	service *Service
	catalog *registry.Catalog
	router  *registry.Router
	log     zerolog.Logger
	// warned holds the warnings of the last overlay, which runs under the reload lock.
	warned []string

	mu      sync.Mutex
	applied *registry.Known
}

// startTools gives the settings the tools that are known, and runs the built-in tool runner
// from the moment that it has anything to run, which a reload may bring.
func (s *Service) startTools(ctx, running context.Context) error {
	log := s.options.Log.With().Str("part", "tools").Logger()
	runner, err := tools.New(tools.Options{SigningKey: s.keys.Signing, Log: log}, s.Settings())
	if err != nil {
		return err
	}
	t, err := s.followTools(ctx, running, log)
	if err != nil {
		return err
	}
	launch := sync.OnceFunc(func() { s.background.Go(func() { s.runTools(running, runner, t.accept, log) }) })
	configure := func(current *settings.Settings) {
		if err := runner.Configure(current); err != nil {
			log.Error().Err(err).Msg("the old tools stay in use")
		} else if tools.Needed(current) && running.Err() == nil {
			launch()
		}
	}
	s.checkReload(runner.Check)
	s.onReload(configure)
	configure(s.Settings())

	deadline := time.Now().Add(firstListWait)
	s.addReadiness(func() error {
		if unlisted := runner.Unlisted(); len(unlisted) > 0 && time.Now().Before(deadline) {
			return fmt.Errorf("waiting for the tools of the MCP servers %s", strings.Join(unlisted, ", "))
		}
		return nil
	})
	// Only a server without a stored list holds up the partitions.
	neverListed := func(server string) bool { return !t.catalog.Known().Listed(server) }
	for slices.ContainsFunc(runner.Unlisted(), neverListed) && time.Now().Before(deadline) {
		select {
		case <-time.After(20 * time.Millisecond):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	if late := runner.Unlisted(); slices.ContainsFunc(late, neverListed) {
		log.Warn().Strs("servers", late).Msg("starting before these MCP servers have listed their tools")
	}
	return t.apply(ctx)
}

// runTools tries again until running ends, since the broker may be away.
func (s *Service) runTools(running context.Context, runner *ToolRunner, reporter tools.Reporter, log zerolog.Logger) {
	for running.Err() == nil {
		sdk, err := s.clientFor(events.PartyTool)
		if err == nil {
			err = runner.Run(running, sdk, reporter)
		}
		if err != nil && running.Err() == nil {
			log.Warn().Err(err).Msg("the built-in tool runner will start again")
		}
		select {
		case <-time.After(time.Second):
		case <-running.Done():
		}
	}
}

func (s *Service) followTools(ctx, running context.Context, log zerolog.Logger) (*toolSettings, error) {
	namespace := s.options.Settings.Namespace
	catalog, err := registry.OpenCatalog(ctx, s.streams.Meta, namespace, s.env.Ring.Shared(), log)
	if err != nil {
		return nil, fmt.Errorf("cannot read the stored lists of tools: %w", err)
	}
	js, err := client.JetStream(s.conn)
	if err != nil {
		return nil, err
	}
	out, err := js.Stream(ctx, namespace.Stream("OUT"))
	if err != nil {
		return nil, err
	}
	t := &toolSettings{service: s, catalog: catalog, router: &registry.Router{Events: out, Namespace: namespace}, log: log, applied: catalog.Known()}
	// A tool that a reload allows must be on a consumer before a model can call it. A failure is met again below.
	s.onReload(func(current *settings.Settings) { _ = t.route(running, current) })
	if err := s.amendSettings(ctx, t.overlay); err != nil {
		return nil, err
	}
	s.background.Go(func() { t.follow(running) })
	return t, registry.Answer(running, s.conn, namespace, s.env.Verifier.Verify, t.accept)
}

func (t *toolSettings) overlay(next *settings.Settings) {
	warnings := t.catalog.Known().Amend(next)
	for _, warning := range warnings {
		if !slices.Contains(t.warned, warning) {
			t.log.Warn().Msg(warning)
		}
	}
	t.warned = warnings
}

func (t *toolSettings) route(ctx context.Context, current *settings.Settings) error {
	ctx, cancel := context.WithTimeout(ctx, routeTimeout)
	defer cancel()
	return t.router.Route(ctx, current)
}

// apply puts the catalog in force, if it has changed.
func (t *toolSettings) apply(ctx context.Context) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	known := t.catalog.Known()
	if known == t.applied {
		return nil
	}
	if err := t.service.reapplySettings(ctx); err != nil {
		return fmt.Errorf("cannot add the tools to the settings: %w", err)
	}
	t.applied = known
	return nil
}

// accept is a [tools.Reporter].
func (t *toolSettings) accept(ctx context.Context, report tools.Report) (tools.Assignment, error) {
	err := t.catalog.Store(ctx, report)
	if err == nil {
		err = t.apply(ctx)
	}
	// A reload holds this lock until it has routed, so the consumers of these settings exist.
	t.service.reload.mu.Lock()
	defer t.service.reload.mu.Unlock()
	return registry.Assign(t.service.Settings()), err
}

// follow takes up what other instances have stored, and repeats a routing that failed.
func (t *toolSettings) follow(running context.Context) {
	for reported := ""; ; {
		select {
		case <-time.After(catalogRefresh):
		case <-running.Done():
			return
		}
		if t.catalog.Refresh(running) != nil { // others report a broker that is away
			continue
		}
		err := t.apply(running)
		if err == nil {
			t.service.reload.mu.Lock()
			err = t.route(running, t.service.Settings())
			t.service.reload.mu.Unlock()
		}
		if err != nil && err.Error() != reported && running.Err() == nil {
			reported = err.Error()
			t.log.Error().Err(err).Msg("some tools' calls may reach no runner; this is tried again")
		}
	}
}
