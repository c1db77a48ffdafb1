package broker

import (
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/rs/zerolog"
)

// NATS trusts a stream's index after a clean stop, and a damaged message header can then
// make it spin for good. Nothing stops that but the end of the process. Without the index
// it checks every message and drops what is damaged, as after a crash.

// HangLimit is how long the server may leave a simple question unanswered.
var HangLimit = 45 * time.Second

// checkFile, in the data folder, makes the next start check the streams' files.
const checkFile = "check-at-start"

// endIfHung ends the process unless answered is closed within limit. It counts ticks and
// not time, so that a machine that slept is not taken for a server that hangs.
func endIfHung(o Options, limit time.Duration, answered <-chan struct{}) {
	const tick = 200 * time.Millisecond
	for range limit / tick {
		select {
		case <-answered:
			return
		case <-time.After(tick):
		}
	}
	err := os.WriteFile(filepath.Join(dataFolder(o.Dir), checkFile), nil, 0o600)
	o.Log.WithLevel(zerolog.FatalLevel).Err(err).Msg("the embedded broker hangs, as it can on a damaged file; start again, and it checks its files")
	os.Exit(1)
}

// guardStart must be called with the data folder locked, and started once the server has started.
// A start that never got so far, for whatever reason, makes the next one check the files.
func guardStart(o Options) (started func()) {
	data := dataFolder(o.Dir)
	marker := filepath.Join(data, checkFile)
	_, absent := os.Stat(marker)
	limit := HangLimit
	// On any error the server still starts, as it would without this.
	_ = filepath.WalkDir(filepath.Join(data, server.JetStreamStoreDir), func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return nil
		}
		if absent == nil && entry.Name() == "index.db" {
			_ = os.Remove(path)
		} else if info, err := entry.Info(); err == nil {
			limit += time.Duration(info.Size()) * time.Microsecond // a megabyte a second
		}
		return nil
	})
	_ = os.WriteFile(marker, nil, 0o600)
	done := make(chan struct{})
	go endIfHung(o, limit, done)
	return func() {
		close(done)
		_ = os.Remove(marker)
	}
}
