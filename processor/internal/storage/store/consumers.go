package store

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/turnfold/turnfold/events"
)

const (
	// typesKey is the entry of a consumer's metadata that lists the event types it has been
	// given. A listed type that the filters lack was taken out by an operator, and stays out.
	typesKey = "turnfold.types"
	// format1Types stands in for typesKey on a consumer from before there was one.
	format1Types = "window summary-requested tool-authorized reply failed reset closed rejected"

	maxAckPending = 20_000
)

// durable is a consumer of the output stream that Turnfold creates.
type durable struct {
	name   string
	reader events.Party
	route  string // "" for every route
}

// Consumers creates the durable consumers that are missing, one for each of the channels
// among them, and adds new event types to the others. It moves no consumer's position,
// changes nothing else that an operator has set, and deletes none.
func (p *Provisioner) Consumers(ctx context.Context, out *JetStream, channels []string) error {
	durables := []durable{
		{events.WorkersConsumer, events.PartyWorker, ""},
		{events.ToolsConsumer, events.PartyTool, ""},
		{events.AgentsConsumer, events.PartyAgent, events.RouteAgent},
	}
	for _, channel := range channels {
		durables = append(durables, durable{events.ChannelConsumer(channel), events.PartyChannel, channel})
	}
	for _, d := range durables {
		if err := p.ensureConsumer(ctx, out.stream, d); err != nil {
			return fmt.Errorf("cannot set up consumer %s: %w", d.name, err)
		}
	}
	return nil
}

func (p *Provisioner) ensureConsumer(ctx context.Context, out jetstream.Stream, d durable) error {
	existing, err := out.Consumer(ctx, d.name)
	switch {
	case errors.Is(err, jetstream.ErrConsumerNotFound):
		return p.createConsumer(ctx, out, d)
	case errors.Is(err, jetstream.ErrNotPullConsumer): // an operator's replacement
		return nil
	case err != nil:
		return err
	}
	config := existing.CachedInfo().Config
	listed, recorded := config.Metadata[typesKey]
	if !recorded {
		listed = format1Types
	}
	given := strings.Fields(listed)
	missing := slices.DeleteFunc(events.QueuedFor(d.reader), func(t events.Type) bool { return slices.Contains(given, string(t)) })
	if len(missing) == 0 {
		return nil
	}
	if config.FilterSubject != "" {
		config.FilterSubject, config.FilterSubjects = "", []string{config.FilterSubject}
	}
	for _, t := range missing {
		given = append(given, string(t))
		filter := p.names.Namespace.OutFilter(t, d.route, "")
		// A consumer without filters carries everything already.
		if len(config.FilterSubjects) > 0 && !slices.ContainsFunc(config.FilterSubjects, func(own string) bool { return server.SubjectsCollide(own, filter) }) {
			config.FilterSubjects = append(config.FilterSubjects, filter)
		}
	}
	metadata := map[string]string{}
	maps.Copy(metadata, config.Metadata)
	metadata[typesKey] = strings.Join(given, " ")
	config.Metadata = metadata
	_, err = out.UpdateConsumer(ctx, config)
	return err
}

func (p *Provisioner) createConsumer(ctx context.Context, out jetstream.Stream, d durable) error {
	config := jetstream.ConsumerConfig{
		Durable: d.name, AckPolicy: jetstream.AckExplicitPolicy, AckWait: 30 * time.Second, MaxAckPending: maxAckPending, MaxWaiting: 4096,
	}
	var types []string
	for _, t := range events.QueuedFor(d.reader) {
		types = append(types, string(t))
		config.FilterSubjects = append(config.FilterSubjects, p.names.Namespace.OutFilter(t, d.route, ""))
	}
	config.Metadata = map[string]string{typesKey: strings.Join(types, " ")}
	_, err := out.CreateConsumer(ctx, config)
	for hasCode(err, tooManyAcksPending) && config.MaxAckPending > 1 {
		// Only the account's limit can be looked up. The server's and the stream's are found by trying.
		if limit := p.account.MaxAckPending; 0 < limit && limit < config.MaxAckPending {
			config.MaxAckPending = limit
		} else {
			config.MaxAckPending /= 2
		}
		_, err = out.CreateConsumer(ctx, config)
	}
	if errors.Is(err, jetstream.ErrConsumerExists) { // another instance was first
		return nil
	}
	return err
}
