package health

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/turnfold/turnfold/events"
	"github.com/turnfold/turnfold/events/client"
	"github.com/turnfold/turnfold/policies/identity"
	"github.com/turnfold/turnfold/processor/internal/commit/partition"
	"github.com/turnfold/turnfold/processor/internal/storage/keyfile"
	"github.com/turnfold/turnfold/processor/internal/storage/store"
)

// fewAcksPending is a consumer's limit below which it, and not its readers, sets the pace.
const fewAcksPending = 100

// Doctor examines an installation from inside one instance.
type Doctor struct {
	Conn    *nats.Conn
	Env     *partition.Env
	Streams *store.Streams
	Workers *Workers
	// Dir is the instance's folder, and Keys what it read from there at its start.
	Dir  string
	Keys *keyfile.Keys
	// Embedded says that the instance runs the broker.
	Embedded bool

	Ready              func() error
	DeferredLimits     func() []store.DeferredLimit
	UnreachableIssuers func() []string
}

// Shared examines what all instances have in common.
func (d *Doctor) Shared(ctx context.Context) []Finding {
	return slices.Concat(d.server(ctx), d.fsync(), d.streams(ctx), d.marks(ctx), d.consumers(ctx), d.workers(ctx))
}

func (d *Doctor) server(ctx context.Context) []Finding {
	r := Report{Check: "server"}
	js, err := client.JetStream(d.Conn)
	if err != nil {
		return r.Failed(err)
	}
	account, err := js.AccountInfo(ctx)
	if err != nil {
		return r.Failed(err)
	}
	tiers := []jetstream.Tier{account.Tier}
	for _, tier := range account.Tiers {
		tiers = append(tiers, tier)
	}
	for _, tier := range tiers {
		limits := tier.Limits
		if limits.MaxStore > 0 && float64(tier.Store) >= nearlyFull*float64(limits.MaxStore) {
			r.Add(Warning, "At the limit, nothing more is stored. Raise it, or shorten the retention.",
				"the account uses %s of its %s", mebibytes(tier.Store), mebibytes(limits.MaxStore))
		}
		if limits.MaxBytesRequired {
			r.Add(Note, "Watch turnfold_stream_fill_ratio. The caps grow at a restart if the account's limits have.",
				"the account requires a cap on every stream, so its storage is divided among them")
		}
		if limits.MaxConsumers > 0 && limits.MaxConsumers < 2*d.Env.Settings.Processor.Partitions {
			r.Add(Warning, "Raise max_consumers. Each partition needs one on the inbox and one on the timers, and briefly two.",
				"the account allows %d consumers on a stream, and there are %d partitions", limits.MaxConsumers, d.Env.Settings.Processor.Partitions)
		}
	}
	return r.Otherwise("NATS %s, within its limits", d.Conn.ConnectedServerVersion())
}

func (d *Doctor) fsync() []Finding {
	r := Report{Check: "fsync"}
	switch {
	case !d.Embedded:
		r.Add(Note, "Make sure that each server has `sync_interval: always`: its monitoring page /jsz then shows sync_always. With the default, a power loss can take two minutes of commands.",
			"an outside server does not tell its clients whether it syncs before it acknowledges")
	case !d.Env.Settings.Processor.Fsync:
		r.Add(Warning, "Set processor.fsync: true and restart.", "fsync is off, so a power loss can take acknowledged commands")
	}
	return r.Otherwise("every acknowledgement waits for the disk")
}

func (d *Doctor) streams(ctx context.Context) []Finding {
	r := Report{Check: "streams"}
	all, err := describeStreams(ctx, d.Conn, d.Streams)
	if errors.Is(err, jetstream.ErrStreamNotFound) {
		r.Add(Problem, "Stop the instances and restore it from a backup. A restart makes an empty one, and reports what was lost.", "%v", err)
		return r.Findings
	} else if err != nil {
		return r.Failed(err)
	}
	var single []string
	for _, info := range all {
		config := info.Config
		if share := fill(info); share >= nearlyFull {
			level := Warning
			if share >= full {
				level = Problem
			}
			r.Add(level, makeRoom(config.Name), "%s holds %s of its %s", config.Name, mebibytes(info.State.Bytes), mebibytes(config.MaxBytes))
		}
		limited := config.MaxBytes > 0 || config.MaxMsgs > 0
		if config.MaxAge > 0 || limited && config.Discard == jetstream.DiscardOld && config.Name != d.Streams.Timers.Name() {
			r.Add(Problem, "Remove its max_age and set its discard policy to new. Turnfold applies the retention itself.",
				"%s is set up so that the broker deletes messages that may still be needed", config.Name)
		}
		if info.Cluster == nil {
			continue
		}
		if info.Cluster.Name != "" && config.Replicas == 1 {
			single = append(single, config.Name)
		}
		for _, replica := range info.Cluster.Replicas {
			if replica.Offline {
				r.Add(Warning, "Bring that server back before another one fails.", "the replica of %s on %s is offline", config.Name, replica.Name)
			}
		}
	}
	if single != nil {
		r.Add(Warning, "Set processor.replicas: 3 and restart.", "these have one replica, and so do not survive their server: %s", strings.Join(single, ", "))
	}
	return r.Otherwise("all %d have room", len(all))
}

func (d *Doctor) marks(ctx context.Context) []Finding {
	r := Report{Check: "marks"}
	losses, err := partition.Losses(ctx, d.Env)
	if err != nil {
		return r.Failed(err)
	}
	for _, loss := range losses {
		r.Add(Problem, "Prefer the backup. The partition's users wait until one of the two is done.", "%s", loss.Error())
	}
	return r.Otherwise("the streams agree on where each partition stands")
}

func (d *Doctor) consumers(ctx context.Context) []Finding {
	r := Report{Check: "consumers"}
	all, err := listConsumers(ctx, d.Conn, d.Streams.Events.Name())
	if err != nil {
		return r.Failed(err)
	}
	wanted := []string{events.WorkersConsumer, events.ToolsConsumer, events.AgentsConsumer}
	for _, channel := range d.Env.History.Current().Settings.Channels.Names() {
		wanted = append(wanted, events.ChannelConsumer(channel))
	}
	for _, name := range wanted {
		if !slices.ContainsFunc(all, func(c *jetstream.ConsumerInfo) bool { return c.Name == name }) {
			r.Add(Problem, "Restart an instance, which makes it again. It then delivers the stored events once more.", "the consumer %s is missing", name)
		}
	}
	for _, c := range all {
		if limit := c.Config.MaxAckPending; 0 < limit && limit < fewAcksPending && slices.Contains(wanted, c.Name) {
			r.Add(Note, "To have more handled at once, raise max_ack_pending on the account and on the consumer.", "%s hands out at most %d events at a time", c.Name, limit)
		}
		if backlog(c) > 0 && !isRead(c) && c.Config.Durable != "" {
			d.reportUnread(ctx, &r, c)
		}
	}
	return r.Otherwise("every event that waits has a reader")
}

func (d *Doctor) reportUnread(ctx context.Context, r *Report, c *jetstream.ConsumerInfo) {
	level, advice := Warning, "Start its reader, or delete the consumer if it is not used any more."
	switch identity.ReaderOf(c.Name) {
	case identity.Worker:
		if c.NumAckPending > 0 || !d.Workers.Present(ctx) { // the check of workers covers these
			return
		}
		advice = "The workers that are running read other consumers. Unless those carry these windows too, start one for this."
	case identity.Tool:
		advice = "Start a tool runner, unless one is busy with long calls. Without one, each call ends in a timeout."
		if c.NumAckPending == 0 {
			level = Problem
		}
	case identity.Agent:
		advice = "Start the program that tells people of handoffs and approvals. If they work over HTTP alone, this is harmless."
	case identity.Channel:
		advice = "Start that channel's program. If its clients only subscribe, as `turnfold chat` does, this is harmless."
	default:
	}
	last := "nobody has ever read it"
	if at := c.Delivered.Last; at != nil {
		last = fmt.Sprint("nobody has read it for ", c.TimeStamp.Sub(*at).Round(time.Second))
	}
	r.Add(level, advice, "events wait in %s (%d), and %s", c.Name, backlog(c), last)
}

func (d *Doctor) workers(ctx context.Context) []Finding {
	r := Report{Check: "workers"}
	switch seen, err := d.Workers.look(ctx); {
	case err != nil:
		return r.Failed(err)
	case !seen.present && seen.waiting > 0:
		r.Add(Problem, startWorker, "no worker is running, and windows wait (%d)", seen.waiting)
	case !seen.present:
		r.Add(Warning, startWorker, "no worker is running, so no turn will be answered")
	}
	return r.Otherwise("a worker is there")
}
