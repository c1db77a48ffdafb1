package disk

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/rs/zerolog"
)

const (
	watchEvery = 200 * time.Millisecond
	// restartAfter lets every partition stop first, and spaces the attempts.
	restartAfter = 3 * time.Second
)

// Server is the embedded server, as a Watcher steers it.
type Server interface {
	// RefuseCommands starts or stops telling publishers that the disk is full.
	RefuseCommands(on bool) error
	// StorageFault returns an error if a failed write has stopped a stream.
	StorageFault() error
	// ReopenStorage reads the streams from their files again.
	ReopenStorage() error
}

// Watcher refuses publishers before the disk is full, and gets the server going again if it filled up anyway.
type Watcher struct {
	Dir    string
	Server Server
	Log    zerolog.Logger
	// Measure is [Measure] outside tests.
	Measure func(dir string) (Space, error)

	problem atomic.Pointer[error]
	// since is when the problem began, or the storage was last reopened.
	since time.Time
}

// Problem returns why nothing should be written now, or nil.
func (w *Watcher) Problem() error {
	if err := w.problem.Load(); err != nil {
		return *err
	}
	return nil
}

// Run watches until ctx ends.
func (w *Watcher) Run(ctx context.Context) {
	for {
		w.report(w.look())
		select {
		case <-ctx.Done():
			return
		case <-time.After(watchEvery):
		}
	}
}

func (w *Watcher) look() error {
	stopped := w.Problem() != nil
	if space, err := w.Measure(w.Dir); err == nil {
		needed := space.Reserve()
		if stopped { // so that work does not stop again at once
			needed += needed / 4
		}
		if err := space.Check(w.Dir, needed); err != nil {
			return err
		}
	}
	fault := w.Server.StorageFault()
	if fault != nil && stopped && time.Since(w.since) > restartAfter {
		fault = errors.Join(w.Server.ReopenStorage(), w.Server.StorageFault())
		w.since = time.Now()
		w.Log.Warn().AnErr("fault", fault).Msg("the broker opened its files again")
	}
	if fault != nil {
		return fmt.Errorf("the broker could not write to the disk of %s, and is opening its files again: %w", w.Dir, fault)
	}
	return nil
}

func (w *Watcher) report(problem error) {
	before := w.Problem()
	w.problem.Store(&problem)
	var err error
	switch {
	case before == nil && problem != nil:
		w.since = time.Now()
		err = w.Server.RefuseCommands(true)
		w.Log.Error().Err(problem).Msg("refusing new commands")
	case before != nil && problem == nil:
		err = w.Server.RefuseCommands(false)
		w.Log.Info().Msg("the disk has room again; taking commands")
	}
	if err != nil {
		w.Log.Error().Err(err).Msg("could not tell the broker")
	}
}
