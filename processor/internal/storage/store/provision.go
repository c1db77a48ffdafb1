package store

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"golang.org/x/mod/semver"
	"golang.org/x/sync/errgroup"

	"github.com/turnfold/turnfold/policies/settings"
)

const (
	oldestServer = "v2.15.0"
	// minPayload is what the limits on commands, entries and snapshots assume.
	minPayload      = 1 << 20
	clusterReplicas = 3
	smallestInbox   = 16 << 20

	replicasNeedCluster jetstream.ErrorCode = 10074
	storageExceeded     jetstream.ErrorCode = 10047
)

// ErrUnsuitable marks a server that waiting will not make fit for use.
var ErrUnsuitable = errors.New("this NATS server cannot run Turnfold")

// Streams are a namespace's streams and buckets.
type Streams struct {
	Inbox, Events, Journal, Timers *JetStream
	Meta, Secrets, Sessions        *JetStream
}

// On returns the same streams, read and written through another connection.
func (s Streams) On(conn *nats.Conn) *Streams {
	for _, stream := range []**JetStream{&s.Inbox, &s.Events, &s.Journal, &s.Timers, &s.Meta, &s.Secrets, &s.Sessions} {
		*stream = newJetStream(conn, (*stream).stream)
	}
	return &s
}

// LoadUsersOn moves the reads of users, which can be slow, to a connection of their
// own, so that commits do not queue behind them. Call it before any use.
func (s *Streams) LoadUsersOn(conn *nats.Conn) { s.Secrets.reads, s.Sessions.reads = conn, conn }

// Provisioner creates what a namespace lacks. Of an existing stream it changes only
// the limits that the settings name, so an operator's placement and tags stay.
type Provisioner struct {
	conn     *nats.Conn
	js       jetstream.JetStream
	settings *settings.Settings
	names    Names
}

// NewProvisioner checks that the server has what Turnfold needs.
func NewProvisioner(ctx context.Context, conn *nats.Conn, s *settings.Settings) (*Provisioner, error) {
	if version := conn.ConnectedServerVersion(); version != "" && semver.Compare(semver.MajorMinor("v"+version), oldestServer) < 0 {
		return nil, fmt.Errorf("%w: it is version %s, and atomic batches and message schedules need %s or later", ErrUnsuitable, version, oldestServer[1:])
	}
	if conn.IsConnected() && conn.MaxPayload() < minPayload {
		return nil, fmt.Errorf("%w: its max_payload is %d bytes; set it to 1MB or more", ErrUnsuitable, conn.MaxPayload())
	}
	js, err := jetstream.New(conn, jetstream.WithDefaultTimeout(requestTimeout))
	if err != nil {
		return nil, err
	}
	_, err = js.AccountInfo(ctx)
	offered, _ := conn.ConnectedServerJetStream()
	if errors.Is(err, jetstream.ErrJetStreamNotEnabled) && !offered || errors.Is(err, jetstream.ErrJetStreamNotEnabledForAccount) {
		return nil, fmt.Errorf("%w: JetStream is off; start the server with -js and enable JetStream for this account", ErrUnsuitable)
	}
	return &Provisioner{conn, js, s, Names{s.Namespace}}, err
}

// Meta opens the bucket that the instances share. It comes first, because it says
// whether this instance may touch the rest.
func (p *Provisioner) Meta(ctx context.Context) (*JetStream, error) {
	return p.ensure(ctx, p.bucket("META"), nil)
}

// HasHistory reports whether the namespace's journal holds anything.
func (p *Provisioner) HasHistory(ctx context.Context) (bool, error) {
	stream, err := p.js.Stream(ctx, p.names.Namespace.Stream("JOURNAL"))
	if errors.Is(err, jetstream.ErrStreamNotFound) {
		return false, nil
	}
	return err == nil && stream.CachedInfo().State.Msgs > 0, err
}

// Streams opens the other streams and the durable consumers.
func (p *Provisioner) Streams(ctx context.Context, meta *JetStream) (*Streams, error) {
	streams := &Streams{Meta: meta}
	all, ns := p.names.AnyPartition(), p.names.Namespace
	timers := p.stream("TIMERS", all.Schedules+"*", all.FiredTimers)
	timers.AllowMsgSchedules, timers.AllowRollup, timers.Discard = true, true, jetstream.DiscardOld

	var group errgroup.Group
	open := func(into **JetStream, config jetstream.StreamConfig) {
		group.Go(func() (err error) {
			*into, err = p.ensure(ctx, config, nil)
			return err
		})
	}
	open(&streams.Journal, p.stream("JOURNAL", all.Journal))
	open(&streams.Timers, timers)
	open(&streams.Secrets, p.bucket("SECRETS"))
	open(&streams.Sessions, p.bucket("SESSIONS"))
	group.Go(func() (err error) {
		streams.Inbox, err = p.inbox(ctx, meta)
		return err
	})
	group.Go(func() (err error) {
		streams.Events, err = p.ensure(ctx, p.stream("OUT", ns.String()+".out.>", all.Cursor), func(c *jetstream.StreamConfig) {
			if c.MaxBytes = int64(p.settings.Processor.EventsMegabytes) << 20; c.MaxBytes == 0 {
				c.MaxBytes = -1
			}
		})
		if err != nil {
			return err
		}
		return p.Consumers(ctx, streams.Events, p.settings.Channels.Names())
	})
	return streams, group.Wait()
}

// Archive opens the object store for expired conversations.
func (p *Provisioner) Archive(ctx context.Context, like *JetStream) (jetstream.ObjectStore, error) {
	name := p.names.Namespace.Stream("ARCHIVE")
	archive, err := p.js.ObjectStore(ctx, name)
	if errors.Is(err, jetstream.ErrBucketNotFound) {
		return p.js.CreateObjectStore(ctx, jetstream.ObjectStoreConfig{Bucket: name, Replicas: like.stream.CachedInfo().Config.Replicas})
	}
	return archive, err
}

// stream has no maximum age: an expired fence would admit a former owner.
func (p *Provisioner) stream(suffix string, subjects ...string) jetstream.StreamConfig {
	return jetstream.StreamConfig{
		Name: p.names.Namespace.Stream(suffix), Subjects: subjects, Storage: jetstream.FileStorage,
		Discard: jetstream.DiscardNew, AllowDirect: true, AllowAtomicPublish: true, Duplicates: time.Second,
	}
}

// bucket is a key-value bucket that also takes atomic batches, which the KV API cannot ask for.
func (p *Provisioner) bucket(suffix string) jetstream.StreamConfig {
	config := p.stream(suffix, p.names.bucket(suffix)+">")
	config.Name = "KV_" + config.Name
	config.MaxMsgsPerSubject, config.AllowMsgTTL, config.AllowRollup, config.DenyDelete = 1, true, true, true
	return config
}

// inbox refuses a publisher when it is full, and never drops a command.
func (p *Provisioner) inbox(ctx context.Context, meta *JetStream) (*JetStream, error) {
	ns := p.names.Namespace.String()
	config := p.stream("IN", ns+".in.*", p.names.AnyPartition().Tick)
	config.DiscardNewPerSubject, config.Duplicates, config.MaxMsgSize = true, 0, followBytes/2
	config.SubjectTransform = &jetstream.SubjectTransformConfig{
		Source:      ns + ".in.*",
		Destination: p.names.subjects(fmt.Sprintf("{{partition(%d,1)}}", p.settings.Processor.Partitions)).Inbox + "{{wildcard(1)}}",
	}
	// Nats-Msg-Id is shared by all users, so one could swallow another's turn. Only a
	// stream with a source has no duplicate window; this source never has a message.
	config.Sources = []*jetstream.StreamSource{{Name: meta.name, FilterSubject: p.names.Meta("nothing")}}

	// The server reserves the whole cap, which a small disk may not have.
	for size := int64(p.settings.Processor.InboxMegabytes) << 20; ; size /= 4 {
		stream, err := p.ensure(ctx, config, func(c *jetstream.StreamConfig) {
			c.MaxBytes, c.MaxMsgsPerSubject = size, int64(p.settings.Limits.WaitingPerUser)
		})
		if !hasCode(err, storageExceeded) || size <= smallestInbox {
			return stream, err
		}
	}
}

func (p *Provisioner) ensure(ctx context.Context, config jetstream.StreamConfig, limit func(*jetstream.StreamConfig)) (*JetStream, error) {
	adjusted := func(config jetstream.StreamConfig) jetstream.StreamConfig {
		if limit != nil {
			limit(&config)
		}
		if replicas := p.settings.Processor.Replicas; replicas != 0 {
			config.Replicas = replicas
		}
		return config
	}
	stream, err := p.js.Stream(ctx, config.Name)
	switch {
	case errors.Is(err, jetstream.ErrStreamNotFound):
		if p.conn.ConnectedClusterName() != "" {
			config.Replicas = clusterReplicas
		}
		if stream, err = p.js.CreateStream(ctx, adjusted(config)); hasCode(err, replicasNeedCluster) {
			config.Replicas = 1
			stream, err = p.js.CreateStream(ctx, adjusted(config))
		}
	case err == nil:
		if current := stream.CachedInfo().Config; !reflect.DeepEqual(current, adjusted(current)) {
			stream, err = p.js.UpdateStream(ctx, adjusted(current))
		}
	}
	if hasCode(err, replicasNeedCluster) {
		return nil, fmt.Errorf("%w with processor.replicas above 1: it is not in a cluster", ErrUnsuitable)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot open stream %s: %w", config.Name, err)
	}
	return newJetStream(p.conn, stream), nil
}

func hasCode(err error, code jetstream.ErrorCode) bool {
	var refusal *jetstream.APIError
	return errors.As(err, &refusal) && refusal.ErrorCode == code
}
