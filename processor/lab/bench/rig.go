package bench

import (
	"context"
	"errors"
	"os"
	"runtime"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/rs/zerolog"

	"github.com/turnfold/turnfold/policies/settings"
	"github.com/turnfold/turnfold/processor"
	"github.com/turnfold/turnfold/processor/internal/access/broker"
	"github.com/turnfold/turnfold/processor/internal/access/issuers"
	"github.com/turnfold/turnfold/processor/internal/storage/keyfile"
	"github.com/turnfold/turnfold/processor/internal/storage/store"
)

// rig is a fresh embedded broker with Turnfold's streams, on which any system can run.
type rig struct {
	*clients
	dir      string
	settings *settings.Settings
	log      zerolog.Logger
	broker   *broker.Broker
	conn     *nats.Conn
	streams  *store.Streams
}

// system starts processing a rig's inbox.
type system func(ctx context.Context, r *rig) (stop func() error, err error)

func turnfold(ctx context.Context, r *rig) (func() error, error) {
	service, err := processor.Start(ctx, processor.Options{Dir: r.dir, Broker: r.broker, Settings: r.settings, Log: r.log})
	if err != nil {
		return nil, err
	}
	return service.Close, nil
}

// inFolder gives use a temporary folder on the disk that is being measured.
func (b *run) inFolder(use func(dir string) error) error {
	dir, err := os.MkdirTemp(b.Dir, "turnfold-bench")
	if err != nil {
		return err
	}
	return errors.Join(use(dir), os.RemoveAll(dir))
}

func (b *run) withRig(ctx context.Context, config *settings.Settings, use func(*rig) error) error {
	defer runtime.GC() // so that one system does not pay for another's garbage
	return b.inFolder(func(dir string) error {
		r := &rig{dir: dir, settings: config, log: b.Log}
		keys, err := keyfile.Open(dir)
		if err != nil {
			return err
		}
		verifier, err := issuers.New(ctx, config.Auth, keys.Signing, b.Log)
		if err != nil {
			return err
		}
		r.broker, err = broker.Start(broker.Options{
			Dir: dir, Listen: "127.0.0.1:0", StoreKey: keys.Store, Fsync: config.Processor.Fsync, Verifier: verifier, Log: b.Log,
		})
		if err != nil {
			return err
		}
		defer r.broker.Close()
		r.conn, err = r.broker.Connect()
		if err != nil {
			return err
		}
		defer r.conn.Close()
		if err := r.provision(ctx); err != nil {
			return err
		}
		r.clients, err = connect(r.broker.URL(), dir)
		if err != nil {
			return err
		}
		defer r.close()
		return use(r)
	})
}

func (r *rig) provision(ctx context.Context) error {
	provisioner, err := store.NewProvisioner(ctx, r.conn, r.settings)
	if err != nil {
		return err
	}
	meta, err := provisioner.Meta(ctx)
	if err == nil {
		r.streams, err = provisioner.Streams(ctx, meta)
	}
	return err
}

// running calls use while a system runs.
func (r *rig) running(ctx context.Context, start system, use func() error) error {
	stop, err := start(ctx, r)
	if err != nil {
		return err
	}
	return errors.Join(use(), stop())
}

// drained is the result of emptying a backlog.
type drained struct {
	perSecond float64
	sizes     sizes
}

// sizes are the mean bytes that Turnfold stored for a turn, which the others copy.
type sizes struct{ entry, event int }

// drain fills the inbox, then times a system from its start to the last window.
func (b *run) drain(ctx context.Context, config *settings.Settings, start system, turns workload) (result drained, err error) {
	err = b.withRig(ctx, config, func(r *rig) error {
		n, err := r.push(ctx, turns)
		if err != nil {
			return err
		}
		if err := r.await(ctx, "commands", uint64(n), func() (uint64, error) {
			state, err := r.streams.Inbox.State(ctx)
			return state.Msgs, err
		}); err != nil {
			return err
		}
		runtime.GC()
		begun := time.Now()
		if err := r.running(ctx, start, func() error {
			err := r.awaitWindows(ctx)
			result.perSecond = float64(n) / time.Since(begun).Seconds()
			return err
		}); err != nil {
			return err
		}
		journal, journalErr := r.streams.Journal.State(ctx)
		out, outErr := r.streams.Events.State(ctx)
		result.sizes = sizes{int(journal.Bytes) / n, max(int(out.Bytes)/n-storedOverhead, 0)}
		return errors.Join(journalErr, outErr, r.verify(ctx, turns))
	})
	return result, err
}

// storedOverhead is about what the broker adds to an event: subject, headers and framing.
const storedOverhead = 150
