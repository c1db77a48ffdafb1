// Package registry is the processor's side of the built-in tool runner. It stores what the
// runners report, adds the tools' schemas to the settings, and gives each call to either the
// built-in runner or the operator's own.
package registry

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/rs/zerolog"

	"github.com/turnfold/turnfold/events"
	"github.com/turnfold/turnfold/processor/internal/runners/tools"
	"github.com/turnfold/turnfold/processor/internal/storage/keyring"
	"github.com/turnfold/turnfold/processor/internal/storage/store"
)

const recordVersion = 1

// record is the stored form of one runner's sources or of one server's tools.
type record struct {
	Version int            `json:"version"`
	Runner  string         `json:"runner,omitzero"`
	Sources *tools.Sources `json:"sources,omitzero"`
	Server  string         `json:"server,omitzero"`
	// Tools also has the tools that the server has dropped, so that their calls do not go to another runner.
	Tools map[string]listed `json:"tools,omitzero"`
}

type listed struct {
	Offer tools.Offer `json:"offer"`
	// Since is when the server first listed the tool, in Unix milliseconds.
	Since int64 `json:"since"`
	// Added says that the tool was not in the server's first list.
	Added bool `json:"added,omitzero"`
	Gone  bool `json:"gone,omitzero"`
}

// Known is all that the runners have reported. It is immutable.
type Known struct {
	runners map[string]tools.Sources
	servers map[string]map[string]listed
}

// Listed reports whether an MCP server's tools have ever been stored.
func (k *Known) Listed(server string) bool {
	_, listed := k.servers[server]
	return listed
}

// Catalog keeps the reports in the bucket that the instances share, so that all offer the same
// tools, also after a restart while a server is down. It is safe for concurrent use.
type Catalog struct {
	meta   store.Stream
	prefix string
	key    *keyring.Key
	log    zerolog.Logger
	known  atomic.Pointer[Known]

	mu sync.Mutex
	// read is the sequence of the last record in known.
	read uint64
}

// OpenCatalog reads what is stored.
func OpenCatalog(ctx context.Context, meta store.Stream, namespace events.Namespace, key *keyring.Key, log zerolog.Logger) (*Catalog, error) {
	c := &Catalog{meta: meta, prefix: store.Names{Namespace: namespace}.Meta("tools."), key: key, log: log}
	c.known.Store(&Known{runners: map[string]tools.Sources{}, servers: map[string]map[string]listed{}})
	return c, c.Refresh(ctx)
}

// Known returns the same pointer until something changes.
func (c *Catalog) Known() *Known { return c.known.Load() }

// Refresh reads what other instances have stored.
func (c *Catalog) Refresh(ctx context.Context) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.readThrough(ctx, 0)
}

func (c *Catalog) readThrough(ctx context.Context, last uint64) error {
	return c.meta.Scan(ctx, c.prefix+">", c.read+1, last, func(m store.Message) error {
		c.read = m.Seq
		var r record
		data, err := c.key.Open(keyring.Ref{}, m.Data)
		if err == nil {
			err = json.Unmarshal(data, &r)
		}
		if err == nil && r.Version != recordVersion {
			err = fmt.Errorf("it has format %d, which is from a later release", r.Version)
		}
		if err != nil {
			c.log.Warn().Err(err).Str("record", strings.TrimPrefix(m.Subject, c.prefix)).Msg("a stored list of tools is unreadable until its runner reports again")
			return nil
		}
		known := c.Known()
		next := &Known{runners: maps.Clone(known.runners), servers: maps.Clone(known.servers)}
		if r.Sources != nil {
			next.runners[r.Runner] = *r.Sources
		} else {
			next.servers[r.Server] = r.Tools
		}
		c.known.Store(next)
		return nil
	})
}

// Store keeps what is new in a report. The sources of the runner inside the processor are in its settings.
func (c *Catalog) Store(ctx context.Context, report tools.Report) error {
	if len(report.Runner) > events.MaxNameBytes || len(report.Server) > events.MaxNameBytes || len(report.Tools) > tools.MaxTools {
		return errors.New("the report has too long a name, or too many tools")
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if sources := report.Sources; sources != nil && report.Runner != "" {
		if err := c.write(ctx, "runner."+events.Escape(report.Runner), record{Runner: report.Runner, Sources: sources}); err != nil {
			return err
		}
	}
	if report.Server == "" {
		return nil
	}
	if err := c.readThrough(ctx, 0); err != nil {
		return err
	}
	before, wasListed := c.Known().servers[report.Server]
	next := merged(before, report.Tools, wasListed)
	if wasListed && maps.EqualFunc(before, next, func(a, b listed) bool { return reflect.DeepEqual(a, b) }) {
		return nil
	}
	return c.write(ctx, "server."+events.Escape(report.Server), record{Server: report.Server, Tools: next})
}

func merged(before map[string]listed, offers map[string]tools.Offer, wasListed bool) map[string]listed {
	next, now := map[string]listed{}, time.Now().UnixMilli()
	for name, offer := range offers {
		tool, known := before[name]
		if !known {
			tool = listed{Since: now, Added: wasListed}
		}
		tool.Offer, tool.Gone = offer, false
		next[name] = tool
	}
	for _, name := range slices.Sorted(maps.Keys(before)) {
		if _, offered := offers[name]; !offered && len(next) < tools.MaxTools {
			next[name] = listed{Since: before[name].Since, Added: before[name].Added, Gone: true}
		}
	}
	return next
}

func (c *Catalog) write(ctx context.Context, key string, r record) error {
	r.Version = recordVersion
	data, err := json.Marshal(r)
	if err != nil {
		return err
	}
	seq, err := c.meta.Append(ctx, store.Guard{}, store.Message{Subject: c.prefix + key, Data: c.key.Seal(keyring.Ref{}, data)})
	if err != nil {
		return fmt.Errorf("cannot store the report: %w", err)
	}
	return c.readThrough(ctx, seq)
}
