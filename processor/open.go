package processor

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/turnfold/turnfold/policies/embedding"
	"github.com/turnfold/turnfold/processor/internal/access/broker"
	"github.com/turnfold/turnfold/processor/internal/commit/journal"
	"github.com/turnfold/turnfold/processor/internal/commit/partition"
	"github.com/turnfold/turnfold/processor/internal/runners/embedder"
	"github.com/turnfold/turnfold/processor/internal/storage/disk"
	"github.com/turnfold/turnfold/processor/internal/storage/keyfile"
	"github.com/turnfold/turnfold/processor/internal/storage/keyring"
	"github.com/turnfold/turnfold/processor/internal/storage/store"
	"github.com/turnfold/turnfold/state"
)

const openRetryPause = 500 * time.Millisecond

// errMismatch marks an instance that must not touch the stored data.
var errMismatch = errors.New("this instance does not match the stored data")

// open provisions the namespace, waiting for a cluster that is still forming.
func (s *Service) open(ctx context.Context, verifier partition.Verifier) (*partition.Env, *store.Streams, error) {
	config := s.options.Settings
	model, err := embedder.Open(config.Embedding)
	if err != nil {
		return nil, nil, err
	}
	if _, err := state.NewRules(config, model); err != nil { // before anything is stored
		return nil, nil, err
	}
	usual, peak := s.cacheBytes()
	env := &partition.Env{
		Settings: config, Verifier: verifier, Now: time.Now, Metrics: s.metrics, Log: s.options.Log, DiskProblem: s.watchDisk(),
		CacheBytes: usual / config.Processor.Partitions, PeakCacheBytes: peak / config.Processor.Partitions, DiskCache: s.openDiskCache(),
	}
	if _, local := model.(embedding.Local); !local {
		env.Remote = model
	}
	for reported := ""; ; {
		streams, err := s.provision(ctx, env)
		if err == nil {
			env.History, err = journal.OpenSettingsHistory(ctx, streams.Meta, env.Ring, config, model)
		}
		if err == nil || errors.Is(err, store.ErrUnsuitable) || errors.Is(err, errMismatch) || errors.Is(err, keyring.ErrUnknownMaster) {
			return env, streams, err
		}
		if refusal, ok := errors.AsType[*jetstream.APIError](err); ok && strings.HasPrefix(refusal.Description, "error creating store") {
			err = fmt.Errorf("%w; if the server's log says that its files are damaged, restore a backup, or move its folder away and start again", err)
		}
		if err.Error() != reported {
			reported = err.Error()
			s.options.Log.Warn().Err(err).Msg("waiting for JetStream")
		}
		select {
		case <-ctx.Done():
			return nil, nil, err
		case <-time.After(openRetryPause):
		}
	}
}

// watchDisk looks after the embedded server's disk until Close, and returns what tells its state.
func (s *Service) watchDisk() func() error {
	watcher := &disk.Watcher{Dir: s.options.Dir, Log: s.options.Log, Measure: disk.Measure}
	if s.broker != nil {
		watcher.Server = s.broker.Storage(broker.Options{Dir: s.options.Dir, Log: s.options.Log})
		ctx, stop := context.WithCancel(context.Background())
		var running sync.WaitGroup
		running.Go(func() { watcher.Run(ctx) })
		s.atClose(func() { stop(); running.Wait() })
	}
	return watcher.Problem
}

// provision fills in env's streams and keys.
func (s *Service) provision(ctx context.Context, env *partition.Env) (*store.Streams, error) {
	provisioner, err := store.NewProvisioner(ctx, s.conn, env.Settings)
	if err != nil {
		return nil, err
	}
	meta, err := provisioner.Meta(ctx)
	if err != nil {
		return nil, err
	}
	env.Ring, err = s.join(ctx, provisioner, meta)
	if err != nil {
		return nil, err
	}
	// A partition that has committed no command yet could not tell by itself.
	lostInbox, err := provisioner.LostInbox(ctx)
	if err != nil {
		return nil, err
	}
	if lostInbox {
		env.Log.Error().Msg("data is lost: the inbox is gone, and is made anew; any commands that still waited in it must be sent again")
	}
	streams, err := provisioner.Streams(ctx, meta)
	if err != nil {
		return nil, err
	}
	env.Streams = partition.Streams{
		Inbox: streams.Inbox, Journal: streams.Journal, Events: streams.Events, Timers: streams.Timers,
		Secrets: streams.Secrets, Sessions: streams.Sessions, Meta: meta,
	}
	env.Archive = func(ctx context.Context, conversations []byte) error {
		archive, err := provisioner.Archive(ctx, streams.Journal)
		if err != nil {
			return err
		}
		name := sha256.Sum256(conversations) // a repeat after a crash replaces the first copy
		_, err = archive.PutBytes(ctx, hex.EncodeToString(name[:16]), conversations)
		return err
	}
	return streams, nil
}

// join checks this instance against the deployment's record, which the first one writes.
func (s *Service) join(ctx context.Context, provisioner *store.Provisioner, meta store.Stream) (*keyring.Ring, error) {
	names, partitions := store.Names{Namespace: s.options.Settings.Namespace}, s.options.Settings.Processor.Partitions
	masters := func() ([][]byte, error) {
		keys, err := keyfile.Open(s.options.Dir)
		if err != nil {
			return nil, err
		}
		return keys.Master, nil
	}
	hasHistory, err := provisioner.HasHistory(ctx)
	if err != nil {
		return nil, err
	}
	deployment, err := keyring.ReadDeployment(ctx, meta, names)
	if err != nil {
		return nil, err
	}
	if deployment.Revision == 0 {
		if hasHistory { // retried, since a replica may be behind
			return nil, errors.New("the journal has history but the deployment's key is missing: restore the META bucket from a backup")
		}
		deployment.Partitions = partitions
		deployment.Key, err = keyring.Create(masters)
		if err != nil {
			return nil, err
		}
		if err := deployment.Store(ctx, meta, names); err != nil { // a loser adopts the winner's on the next try
			return nil, err
		}
	}
	if deployment.Partitions != partitions {
		return nil, fmt.Errorf("%w: the namespace has %d partitions and processor.partitions is %d; set it to %[2]d, or use another namespace",
			errMismatch, deployment.Partitions, partitions)
	}
	return keyring.Open(masters, deployment.Key)
}
