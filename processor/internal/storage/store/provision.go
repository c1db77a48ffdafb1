package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"golang.org/x/mod/semver"
	"golang.org/x/sync/errgroup"

	"github.com/turnfold/turnfold/events/client"
	"github.com/turnfold/turnfold/policies/settings"
)

const (
	oldestServer = "v2.15.0"
	// minPayload is what the limits on commands, entries and snapshots assume.
	minPayload      = 1 << 20
	clusterReplicas = 3

	tooManyStreams      jetstream.ErrorCode = 10027
	storageExceeded     jetstream.ErrorCode = 10047
	replicasNeedCluster jetstream.ErrorCode = 10074
	noLimitsForReplicas jetstream.ErrorCode = 10120
	tooManyAcksPending  jetstream.ErrorCode = 10121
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
	// account has the limits that apply, with MaxStore counted for one replica.
	account jetstream.AccountLimits
}

// NewProvisioner checks that the server has what Turnfold needs.
func NewProvisioner(ctx context.Context, conn *nats.Conn, s *settings.Settings) (*Provisioner, error) {
	if version := conn.ConnectedServerVersion(); version != "" && semver.Compare(semver.MajorMinor("v"+version), oldestServer) < 0 {
		return nil, fmt.Errorf("%w: it is version %s, and atomic batches and message schedules need %s or later", ErrUnsuitable, version, oldestServer[1:])
	}
	if conn.IsConnected() && conn.MaxPayload() < minPayload {
		return nil, fmt.Errorf("%w: its max_payload is %d bytes; set it to 1MB or more", ErrUnsuitable, conn.MaxPayload())
	}
	js, err := client.JetStream(conn, jetstream.WithDefaultTimeout(requestTimeout))
	if err != nil {
		return nil, err
	}
	info, err := js.AccountInfo(ctx)
	offered, _ := conn.ConnectedServerJetStream()
	switch absent := errors.Is(err, jetstream.ErrJetStreamNotEnabled); {
	case absent && client.APIPrefix(conn) != jetstream.DefaultAPIPrefix: // worth waiting for: the leaf node may be connecting
		return nil, fmt.Errorf("nothing answers on %sINFO; check --nats-domain, and that the leaf node is connected: %w", client.APIPrefix(conn), err)
	case absent && !offered || errors.Is(err, jetstream.ErrJetStreamNotEnabledForAccount):
		return nil, fmt.Errorf("%w: JetStream is off; start the server with -js and enable JetStream for this account or, behind a leaf node, name its domain with --nats-domain", ErrUnsuitable)
	case err != nil:
		return nil, err
	}
	p := &Provisioner{conn: conn, js: js, settings: s, names: Names{s.Namespace}, account: info.Limits}
	if tier, tiered := info.Tiers[fmt.Sprint("R", p.replicas())]; tiered {
		p.account = tier.Limits
	} else if p.account.MaxStore > 0 {
		p.account.MaxStore /= int64(p.replicas())
	}
	return p, nil
}

// replicas is how many a new stream should have. Behind a leaf node the connection does
// not show whether the streams' servers are a cluster, so they are asked for as many.
func (p *Provisioner) replicas() int {
	if p.conn.ConnectedClusterName() != "" || client.APIPrefix(p.conn) != jetstream.DefaultAPIPrefix {
		return cmp.Or(p.settings.Processor.Replicas, clusterReplicas)
	}
	return cmp.Or(p.settings.Processor.Replicas, 1)
}

// Meta opens the bucket that the instances share. It comes first, because it says
// whether this instance may touch the rest.
func (p *Provisioner) Meta(ctx context.Context) (*JetStream, error) {
	return p.ensure(ctx, "META")
}

// HasHistory reports whether the namespace's journal holds anything.
func (p *Provisioner) HasHistory(ctx context.Context) (bool, error) { return p.holds(ctx, "JOURNAL") }

// InUse reports whether any instance has ever started in the namespace.
func (p *Provisioner) InUse(ctx context.Context) (bool, error) { return p.holds(ctx, "META") }

// LostInbox reports whether the inbox is gone from a namespace that has run.
func (p *Provisioner) LostInbox(ctx context.Context) (bool, error) {
	ran, err := p.HasHistory(ctx)
	if !ran {
		return false, err
	}
	_, err = p.js.Stream(ctx, p.config("IN").Name)
	if errors.Is(err, jetstream.ErrStreamNotFound) {
		return true, nil
	}
	return false, err
}

func (p *Provisioner) holds(ctx context.Context, suffix string) (bool, error) {
	stream, err := p.js.Stream(ctx, p.config(suffix).Name)
	if errors.Is(err, jetstream.ErrStreamNotFound) {
		return false, nil
	}
	return err == nil && stream.CachedInfo().State.Msgs > 0, err
}

// Streams opens the other streams and the durable consumers, and raises the streams'
// limits to the settings. To lower them, call [Provisioner.LowerLimits].
func (p *Provisioner) Streams(ctx context.Context, meta *JetStream) (*Streams, error) {
	streams := &Streams{Meta: meta}
	var group errgroup.Group
	for suffix, into := range map[string]**JetStream{
		"IN": &streams.Inbox, "OUT": &streams.Events, "JOURNAL": &streams.Journal,
		"TIMERS": &streams.Timers, "SECRETS": &streams.Secrets, "SESSIONS": &streams.Sessions,
	} {
		group.Go(func() (err error) {
			*into, err = p.ensure(ctx, suffix)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	if err := p.raiseLimits(ctx); err != nil {
		return nil, fmt.Errorf("cannot set the streams' limits: %w", err)
	}
	return streams, p.Consumers(ctx, streams.Events, p.settings.Channels.Names())
}

// Archive opens the object store for expired conversations.
func (p *Provisioner) Archive(ctx context.Context, like *JetStream) (jetstream.ObjectStore, error) {
	config := jetstream.ObjectStoreConfig{Bucket: p.names.Namespace.Stream("ARCHIVE"), Replicas: like.stream.CachedInfo().Config.Replicas}
	archive, err := p.js.ObjectStore(ctx, config.Bucket)
	if !errors.Is(err, jetstream.ErrBucketNotFound) {
		return archive, err
	}
	for config.MaxBytes = p.capOf("ARCHIVE", p.budget()); ; config.MaxBytes /= 4 {
		archive, err := p.js.CreateObjectStore(ctx, config)
		if !hasCode(err, storageExceeded) || config.MaxBytes < smallestCap {
			return archive, err
		}
	}
}

// config is what a stream is created with, but for its replicas.
func (p *Provisioner) config(suffix string) (config jetstream.StreamConfig) {
	all := p.names.AnyPartition()
	switch suffix {
	case "IN":
		config = p.inbox()
	case "OUT":
		config = p.stream(suffix, p.names.Namespace.String()+".out.>", all.Cursor)
	case "JOURNAL":
		config = p.stream(suffix, all.Journal)
	case "TIMERS":
		config = p.stream(suffix, all.Schedules+"*", all.FiredTimers)
		config.AllowMsgSchedules, config.AllowRollup, config.Discard = true, true, jetstream.DiscardOld
	default:
		config = p.bucket(suffix)
	}
	config.MaxBytes = min(p.capOf(suffix, p.budget()), smallestCap)
	return config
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
func (p *Provisioner) inbox() jetstream.StreamConfig {
	ns := p.names.Namespace.String()
	config := p.stream("IN", ns+".in.*", p.names.AnyPartition().Tick)
	config.DiscardNewPerSubject, config.Duplicates, config.MaxMsgSize = true, 0, followBytes/2
	config.SubjectTransform = &jetstream.SubjectTransformConfig{
		Source:      ns + ".in.*",
		Destination: p.names.subjects(fmt.Sprintf("{{partition(%d,1)}}", p.settings.Processor.Partitions)).Inbox + "{{wildcard(1)}}",
	}
	// Nats-Msg-Id is shared by all users, so one could swallow another's turn. Only a
	// stream with a source has no duplicate window; this source never has a message.
	config.Sources = []*jetstream.StreamSource{{Name: p.bucket("META").Name, FilterSubject: p.names.Meta("nothing")}}
	config.MaxMsgsPerSubject = int64(p.settings.Limits.WaitingPerUser)
	return config
}

// ensure creates a stream if it is missing, and gives it the replicas that the settings name.
func (p *Provisioner) ensure(ctx context.Context, suffix string) (*JetStream, error) {
	config, wanted := p.config(suffix), p.settings.Processor.Replicas
	stream, err := p.unpaused(ctx, suffix)
	switch {
	case errors.Is(err, jetstream.ErrStreamNotFound):
		config.Replicas = p.replicas()
		stream, err = p.js.CreateStream(ctx, config)
		if hasCode(err, replicasNeedCluster) && wanted == 0 {
			config.Replicas = 1
			stream, err = p.js.CreateStream(ctx, config)
		}
	case err == nil && wanted != 0 && stream.CachedInfo().Config.Replicas != wanted:
		config = stream.CachedInfo().Config
		config.Replicas = wanted
		stream, err = p.js.UpdateStream(ctx, config)
	}
	switch {
	case hasCode(err, replicasNeedCluster):
		return nil, fmt.Errorf("%w with processor.replicas above 1: it is not in a cluster", ErrUnsuitable)
	case hasCode(err, noLimitsForReplicas):
		return nil, fmt.Errorf("%w: the account has no streams with %d replicas; set processor.replicas to a number that it allows", ErrUnsuitable, config.Replicas)
	case hasCode(err, tooManyStreams):
		return nil, fmt.Errorf("%w: the account allows no more streams; a namespace needs seven, and one more for an archive", ErrUnsuitable)
	case err != nil:
		return nil, fmt.Errorf("cannot open stream %s: %w", config.Name, err)
	}
	return newJetStream(p.conn, stream), nil
}

func hasCode(err error, code jetstream.ErrorCode) bool {
	var refusal *jetstream.APIError
	return errors.As(err, &refusal) && refusal.ErrorCode == code
}
