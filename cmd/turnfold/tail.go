package main

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"github.com/rs/zerolog"

	"github.com/turnfold/turnfold/events"
	"github.com/turnfold/turnfold/events/client"
)

// tailBatch keeps the events in flight, of up to 1 MiB each, below what the broker buffers for one client.
const tailBatch = 48

type tailCmd struct {
	connectFlags
	User    string        `placeholder:"ID" help:"Show only this user's events."`
	Session string        `placeholder:"ID" help:"Show only this session's events."`
	Type    []string      `help:"Show only these types of event, such as reply,failed,handoff."`
	Since   time.Duration `placeholder:"10m" help:"Start this far back instead of now."`
	Follow  bool          `default:"true" negatable:"" help:"Keep waiting for new events."`
	JSON    bool          `help:"Print each event whole, as a line of JSON."`
}

func (*tailCmd) Help() string {
	return `Needs the ops scope. Replies, messages for agents and tool arguments hold real personal data; the rest is redacted.

Examples:

    turnfold tail
    turnfold tail --user ayu --since 1h --no-follow
    turnfold tail --type rejected,failed --json`
}

// Validate is called by the parser.
func (c *tailCmd) Validate() error {
	var stored []string
	for _, spec := range events.Events {
		if !spec.Live {
			stored = append(stored, string(spec.Type))
		}
	}
	for _, t := range c.Type {
		if !slices.Contains(stored, t) {
			return fmt.Errorf("--type must be among %s but got %q", strings.Join(stored, ", "), t)
		}
	}
	return nil
}

func (c *tailCmd) Run(ctx context.Context, log zerolog.Logger) error {
	return c.tail(ctx, newEventPrinter(os.Stdout), log)
}

func (c *tailCmd) tail(ctx context.Context, printer *eventPrinter, log zerolog.Logger) error {
	sdk, err := c.connect(events.PartyOps, log)
	if err != nil {
		return err
	}
	defer sdk.Close()
	js, err := client.JetStream(sdk.Conn())
	if err != nil {
		return err
	}
	stream := c.Namespace.Stream("OUT")
	consumer, err := js.OrderedConsumer(ctx, stream, c.consumerConfig())
	if err != nil {
		return fmt.Errorf("cannot read %s (it takes a token of the ops scope and the right --namespace): %w", stream, err)
	}
	if !c.Follow && consumer.CachedInfo().NumPending == 0 {
		return nil
	}
	batch := min(tailBatch, cmp.Or(consumer.CachedInfo().Config.MaxRequestBatch, tailBatch))
	messages, err := consumer.Messages(jetstream.PullMaxMessages(batch))
	if err != nil {
		return err
	}
	defer messages.Stop()

	printer.feed = true
	for {
		msg, err := messages.Next(jetstream.NextContext(ctx))
		if ctx.Err() != nil {
			return nil
		} else if err != nil {
			return fmt.Errorf("cannot read %s any longer: %w", stream, err)
		}
		if err := c.show(printer, msg); err != nil {
			log.Warn().Err(err).Msg("skipped a message")
		}
		if meta, err := msg.Metadata(); !c.Follow && (err != nil || meta.NumPending == 0) {
			return err
		}
	}
}

func (c *tailCmd) consumerConfig() jetstream.OrderedConsumerConfig {
	config := jetstream.OrderedConsumerConfig{DeliverPolicy: jetstream.DeliverNewPolicy, InactiveThreshold: 30 * time.Second}
	if c.Since > 0 {
		start := time.Now().Add(-c.Since)
		config.DeliverPolicy, config.OptStartTime = jetstream.DeliverByStartTimePolicy, &start
	} else if !c.Follow {
		config.DeliverPolicy = jetstream.DeliverAllPolicy
	}
	types := slices.Compact(slices.Sorted(slices.Values(c.Type)))
	if len(types) == 0 {
		types = []string{""}
	}
	for _, t := range types {
		config.FilterSubjects = append(config.FilterSubjects, c.Namespace.OutFilter(events.Type(t), "", c.User))
	}
	return config
}

func (c *tailCmd) show(printer *eventPrinter, msg jetstream.Msg) error {
	e, err := events.DecodeEvent(msg.Data())
	if err != nil || c.Session != "" && e.SessionID != c.Session {
		return err
	}
	// A handoff is stored twice, and the copy for agents says all that the channel's does.
	if e.Type == events.Handoff && msg.Subject() != c.Namespace.Out(e.Type, events.RouteAgent, e.UserID) {
		return nil
	}
	if c.JSON {
		_, err = fmt.Fprintln(printer.out, printable(string(msg.Data())))
		return err
	}
	printer.print(e)
	return nil
}
