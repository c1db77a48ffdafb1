// Package tools is the built-in tool runner, which passes authorized calls to MCP servers
// and HTTP endpoints.
//
// A runner reports its servers' lists of tools to the processor, whose side is package
// registry. The processor records their schemas with its settings, gives each allowed tool a
// durable consumer, and answers with the tools that have one. So a slow tool holds up no other,
// and a runner never takes a call that it cannot run.
package tools

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/rs/zerolog"

	"github.com/turnfold/turnfold/events"
	"github.com/turnfold/turnfold/events/client"
	"github.com/turnfold/turnfold/policies/settings"
)

const (
	// callsPerTool is how many calls of one tool a runner has under way.
	callsPerTool = 64
	// reportEvery is how often a runner asks whether its assignment has changed.
	reportEvery = 2 * time.Second
)

// Options configure a [Runner].
type Options struct {
	// Name is [Report.Runner].
	Name string
	// SigningKey is the installation's, from which endpoints' secrets are derived.
	// Without it, each tool with a URL needs its secretEnv.
	SigningKey []byte
	Log        zerolog.Logger
}

// Runner runs the calls of the tools that its settings name. It is safe for concurrent use.
type Runner struct {
	Options
	config atomic.Pointer[config]
	// changed asks for a report before the next one is due.
	changed chan struct{}

	mu         sync.Mutex
	servers    map[string]*server
	assignment Assignment
	// reported holds, for each server, the last list that the processor has stored.
	reported map[string]*listing
}

// config is the runner's part of the settings, with the secrets that they name.
type config struct {
	tools     map[string]settings.Tool
	servers   map[string]settings.MCPServer
	endpoints map[string]*endpoint
}

// New checks the settings, and starts nothing.
func New(options Options, s *settings.Settings) (*Runner, error) {
	r := &Runner{Options: options, changed: make(chan struct{}, 1), servers: map[string]*server{}, reported: map[string]*listing{}}
	return r, r.Configure(s)
}

// Needed reports whether the settings give a runner anything to run.
func Needed(s *settings.Settings) bool {
	return len(s.MCPServers) > 0 || slices.ContainsFunc(slices.Collect(maps.Values(s.Tools)), func(t settings.Tool) bool { return t.URL != "" })
}

// Check returns the error that Configure would.
func (r *Runner) Check(s *settings.Settings) error {
	_, err := r.prepare(s)
	return err
}

// Configure puts new settings in force. Servers that they leave as they were stay connected.
func (r *Runner) Configure(s *settings.Settings) error {
	c, err := r.prepare(s)
	if err == nil {
		r.config.Store(c)
		r.wake()
	}
	return err
}

func (r *Runner) prepare(s *settings.Settings) (c *config, err error) {
	c = &config{tools: s.Tools, servers: s.MCPServers, endpoints: map[string]*endpoint{}}
	for name, tool := range s.Tools {
		if tool.URL == "" {
			continue
		}
		c.endpoints[name], err = newEndpoint(tool, r.SigningKey)
		if err != nil {
			return nil, fmt.Errorf("tools.%s.secretEnv: %w", name, err)
		}
	}
	for name, server := range s.MCPServers {
		if _, err := variable(server.APIKeyEnv); server.APIKeyEnv != "" && err != nil {
			return nil, fmt.Errorf("mcpServers.%s.apiKeyEnv: %w", name, err)
		}
	}
	return c, nil
}

func (r *Runner) wake() { signal(r.changed) }

// Unlisted names the MCP servers whose first list of tools has not reached the processor.
func (r *Runner) Unlisted() []string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.DeleteFunc(slices.Sorted(maps.Keys(r.config.Load().servers)), func(name string) bool { return r.reported[name] != nil })
}

// Run works until ctx ends, and returns once its calls and child processes have ended too.
// sdk needs a token of the tool scope.
func (r *Runner) Run(ctx context.Context, sdk *client.Client, reporter Reporter) error {
	var connected, consuming sync.WaitGroup
	// The servers outlive ctx, so that the calls under way can finish.
	serving, stopServers := context.WithCancel(context.WithoutCancel(ctx))
	ctx, stopConsumers := context.WithCancel(ctx)
	defer func() { stopConsumers(); consuming.Wait(); stopServers(); connected.Wait() }()

	consumers := map[string]context.CancelFunc{}
	var sources *Sources
	var failure repeatedWarning
	for ctx.Err() == nil {
		if sdk.Conn().IsClosed() {
			return errors.Join(client.ErrClosed, sdk.Conn().LastError())
		}
		c := r.config.Load()
		r.updateServers(serving, c, &connected)
		current := &Sources{Servers: slices.Sorted(maps.Keys(c.servers)), Endpoints: slices.Sorted(maps.Keys(c.endpoints))}
		first := Report{Runner: r.Name}
		if !reflect.DeepEqual(current, sources) {
			first.Sources = current
		}
		err := r.send(ctx, reporter, first)
		if err == nil {
			sources = current
			err = r.sendLists(ctx, reporter)
		}
		if ctx.Err() == nil {
			failure.log(r.Log, err, "cannot report the tools, and will try again")
		}
		r.updateConsumers(ctx, sdk, consumers, &consuming)
		select {
		case <-r.changed:
		case <-time.After(reportEvery):
		case <-ctx.Done():
		}
	}
	return nil
}

// updateServers starts the servers that are new or changed, and stops those that they replace.
func (r *Runner) updateServers(ctx context.Context, c *config, running *sync.WaitGroup) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for name, s := range r.servers {
		if !reflect.DeepEqual(s.config, c.servers[name]) {
			s.stop()
			delete(r.servers, name)
		}
	}
	for name, config := range c.servers {
		if r.servers[name] == nil {
			ctx, stop := context.WithCancel(ctx)
			s := newServer(config, r.Log.With().Str("server", name).Logger(), r.wake, stop)
			r.servers[name] = s
			running.Go(func() { s.run(ctx) })
		}
	}
}

func (r *Runner) send(ctx context.Context, reporter Reporter, report Report) error {
	assignment, err := reporter(ctx, report)
	if err == nil {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.assignment = assignment
	}
	return err
}

// sendLists reports each list that has changed. Only Run's goroutine writes the maps that it reads.
func (r *Runner) sendLists(ctx context.Context, reporter Reporter) (failures error) {
	for _, name := range slices.Sorted(maps.Keys(r.servers)) {
		list := r.servers[name].listing.Load()
		if list == nil || list == r.reported[name] {
			continue
		}
		if err := r.send(ctx, reporter, Report{Runner: r.Name, Server: name, Tools: list.offers}); err != nil {
			failures = errors.Join(failures, fmt.Errorf("MCP server %s: %w", name, err))
			continue
		}
		r.mu.Lock()
		r.reported[name] = list
		r.mu.Unlock()
	}
	return failures
}

// updateConsumers reads the consumer of each assigned tool that this runner can run, and no other.
func (r *Runner) updateConsumers(ctx context.Context, sdk *client.Client, consumers map[string]context.CancelFunc, running *sync.WaitGroup) {
	for name, stop := range consumers {
		if r.targetOf(name) == nil {
			stop()
			delete(consumers, name)
		}
	}
	for name := range r.assignment.Tools {
		if consumers[name] == nil && r.targetOf(name) != nil {
			ctx, stop := context.WithCancel(ctx)
			consumers[name] = stop
			running.Go(func() { r.consume(ctx, sdk, name) })
		}
	}
}

func (r *Runner) consume(ctx context.Context, sdk *client.Client, tool string) {
	log := r.Log.With().Str("tool", tool).Logger()
	options := client.ConsumeOptions{Consumer: Consumer(tool), Concurrency: callsPerTool, OnStart: func() { log.Info().Msg("waiting for calls") }}
	var failure repeatedWarning
	for ctx.Err() == nil {
		err := sdk.RunToolsOnce(ctx, options, func(ctx context.Context, call *events.Event, redelivered bool) string {
			return r.run(ctx, call, redelivered, log)
		})
		if ctx.Err() == nil {
			failure.log(log, err, "cannot take this tool's calls, and will try again")
		}
		pause(ctx, time.Second)
	}
}

// repeatedWarning logs an error only if it differs from the one before it.
type repeatedWarning struct{ last string }

func (w *repeatedWarning) log(log zerolog.Logger, err error, message string) {
	if err == nil {
		w.last = ""
	} else if err.Error() != w.last {
		w.last = err.Error()
		log.Warn().Err(err).Msg(message)
	}
}

func pause(ctx context.Context, d time.Duration) {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
}
