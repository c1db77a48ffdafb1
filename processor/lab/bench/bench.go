// Package bench measures Turnfold, with every default on, beside two baselines on
// the same broker: the textbook JetStream loop, and Turnfold's own commit path with
// no logic. A turn is one chat message; half are users' and make a window.
package bench

import (
	"context"
	"fmt"
	"io"
	"time"

	"github.com/rs/zerolog"

	"github.com/turnfold/turnfold/policies/settings"
)

// Options size a run.
type Options struct {
	// Users and Turns size the generated backlog.
	Users, Turns int
	// Transcripts, if set, replaces the generated backlog.
	Transcripts io.Reader
	// Sessions is how many the scale scenario opens. A tenth of them go idle together.
	Sessions int
	// Duration is how long each latency is measured.
	Duration time.Duration
	Fsync    bool
	// Dir is on the disk to measure. Empty means the system's temporary folder.
	Dir string
	// Executable is the turnfold binary, for scenarios that start and kill it.
	Executable string
	// Peer is the folder in which the LangGraph peer was built, and Postgres the URL of a database for it.
	Peer, Postgres string
	Log            zerolog.Logger
}

func (o Options) exchanges() int { return max(1, o.Turns/o.Users/2) }

func (o Options) chats() chats { return chats{users: o.Users, last: o.exchanges()} }

// Figure is one measurement.
type Figure struct {
	Measure string  `json:"measure"`
	System  string  `json:"system"`
	Value   float64 `json:"value"`
	Unit    string  `json:"unit"`
	// Ratio is Value over that of Against, where the two were measured side by side.
	Ratio   float64 `json:"ratio,omitzero"`
	Against string  `json:"against,omitzero"`
}

const (
	systemTurnfold = "Turnfold"
	systemTextbook = "textbook loop"
	systemCeiling  = "ceiling"

	turnsPerSecond = "turns/s"
)

// run carries what one scenario has found to the next.
type run struct {
	Options
	report func(Figure)
	// These come from the drain, which runs once for all scenarios that need it.
	turnfold, textbook drained
	bestPartitions     int
	// peak is the sustained rate.
	peak float64
	// quiet is the textbook loop's latency.
	quiet latencies
}

var scenarios = map[string]func(*run, context.Context) error{
	"drain":     (*run).compareDrain,
	"sustained": (*run).compareSustained,
	"latency":   (*run).compareLatency,
	"steady":    (*run).measureSteady,
	"overload":  (*run).measureOverload,
	"peers":     (*run).comparePeers,
	"http":      (*run).compareHTTP,
	"streams":   (*run).measureStreams,
	"returning": (*run).measureReturning,
	"shapes":    (*run).measureShapes,
	"cluster":   (*run).measureCluster,
	"commands":  (*run).measureCommands,
	"start":     (*run).measureStart,
	"scale":     (*run).measureScale,
	"idle":      (*run).measureIdle,
}

// Run measures the named scenarios, and reports each figure as it is found.
// It fails if any user turn's window does not arrive.
func Run(ctx context.Context, o Options, names []string, report func(Figure)) error {
	b := &run{Options: o, report: report}
	for _, name := range names {
		scenario := scenarios[name]
		if scenario == nil {
			return fmt.Errorf("there is no scenario %q", name)
		}
		if err := scenario(b, ctx); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
	}
	return nil
}

func (b *run) settings() *settings.Settings {
	s := settings.Default()
	s.Processor.Fsync = b.Fsync
	return s
}

func (b *run) figure(measure, system string, value float64, unit string) {
	b.report(Figure{Measure: measure, System: system, Value: value, Unit: unit})
}

func (b *run) compared(measure, system string, value float64, unit, against string, base float64) {
	b.report(Figure{measure, system, value, unit, value / base, against})
}
