package registry

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/turnfold/turnfold/events"
	"github.com/turnfold/turnfold/policies/settings"
	"github.com/turnfold/turnfold/processor/internal/runners/tools"
)

// narrowedKey marks, in its metadata, a standard consumer whose filters a Router has set.
const narrowedKey = "turnfold.narrowed"

// Router puts each tool's calls on one consumer: a tool of the built-in runner on a consumer
// of its own, and any other on the standard one. It is safe for concurrent use.
type Router struct {
	Events    jetstream.Stream
	Namespace events.Namespace

	mu sync.Mutex
	// routed says for each allowed tool whether it went to the built-in runner. It is nil before the first success.
	routed map[string]bool
}

// Route follows amended settings. It does nothing unless they route otherwise than the
// last ones did, so an instance with an older file does not undo the work of a newer one.
func (r *Router) Route(ctx context.Context, s *settings.Settings) error {
	wanted := map[string]bool{}
	var builtin, others []string
	for _, name := range s.AllowedTools() {
		wanted[name] = s.Tools[name].BuiltinRunner
		if wanted[name] {
			builtin = append(builtin, name)
		} else {
			others = append(others, name)
		}
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.routed != nil && maps.Equal(wanted, r.routed) {
		return nil
	}
	r.routed = nil
	if err := r.route(ctx, builtin, others); err != nil {
		return fmt.Errorf("cannot set up the tools' consumers: %w", err)
	}
	r.routed = wanted
	return nil
}

func (r *Router) filter(tool string) string {
	return r.Namespace.OutFilter(events.ToolAuthorized, tool, "")
}

func (r *Router) route(ctx context.Context, builtin, others []string) error {
	consumer, err := r.Events.Consumer(ctx, events.ToolsConsumer)
	if errors.Is(err, jetstream.ErrNotPullConsumer) && len(builtin) == 0 { // an operator's replacement
		return nil
	} else if err != nil {
		return err
	}
	standard := consumer.CachedInfo()
	if len(builtin) == 0 && standard.Config.Metadata[narrowedKey] == "" {
		return nil
	}
	// A tool leaves one consumer before it joins another, so that no call is on both.
	existing, err := r.withdraw(ctx, standard, func(tool string) bool { return len(builtin) == 0 || slices.Contains(others, tool) })
	if err != nil {
		return err
	}
	if config, changed := r.narrowed(standard.Config, builtin, others); changed {
		consumer, err = r.Events.UpdateConsumer(ctx, config)
		if err != nil {
			return err
		}
		standard = consumer.CachedInfo()
	}
	var failures error
	for _, tool := range builtin {
		if slices.Contains(existing, tool) {
			continue
		}
		_, err := r.Events.CreateConsumer(ctx, jetstream.ConsumerConfig{
			Durable: tools.Consumer(tool), FilterSubject: r.filter(tool),
			DeliverPolicy: jetstream.DeliverByStartSequencePolicy, OptStartSeq: standard.Delivered.Stream + 1,
			AckPolicy: jetstream.AckExplicitPolicy, AckWait: standard.Config.AckWait, MaxAckPending: standard.Config.MaxAckPending,
		})
		if err != nil && !errors.Is(err, jetstream.ErrConsumerExists) { // another instance may be first
			failures = errors.Join(failures, fmt.Errorf("%s: %w", tools.Consumer(tool), err))
		}
	}
	return failures
}

// withdraw deletes the consumers of the tools that leave the built-in runner, and returns the tools that stay.
func (r *Router) withdraw(ctx context.Context, standard *jetstream.ConsumerInfo, leaves func(tool string) bool) (staying []string, _ error) {
	var leaving []*jetstream.ConsumerInfo
	list := r.Events.ListConsumers(ctx)
	for info := range list.Info() {
		escaped, isRunners := strings.CutPrefix(info.Name, tools.ConsumerPrefix)
		tool, err := events.Unescape(escaped)
		switch {
		case !isRunners || err != nil || info.Config.FilterSubject != r.filter(tool):
		case leaves(tool):
			leaving = append(leaving, info)
		default:
			staying = append(staying, tool)
		}
	}
	if err := list.Err(); err != nil {
		return nil, err
	}
	for _, info := range leaving {
		// A consumer that nobody reads stays where it was, and would give out again the calls that have run.
		if ran := info.Delivered.Stream; ran > standard.Delivered.Stream {
			if err := r.Events.Purge(ctx, jetstream.WithPurgeSubject(info.Config.FilterSubject), jetstream.WithPurgeSequence(ran+1)); err != nil {
				return nil, err
			}
		}
		if err := r.Events.DeleteConsumer(ctx, info.Name); err != nil && !errors.Is(err, jetstream.ErrConsumerNotFound) {
			return nil, err
		}
	}
	return staying, nil
}

// narrowed returns the standard consumer's configuration without the built-in runner's tools.
// No filter can exclude a subject, so the other tools are listed. Tools that were listed stay,
// since another instance may allow them.
func (r *Router) narrowed(config jetstream.ConsumerConfig, builtin, others []string) (_ jetstream.ConsumerConfig, changed bool) {
	all := r.filter("")
	before := config.FilterSubjects
	if config.FilterSubject != "" {
		before = []string{config.FilterSubject}
	}
	if config.Metadata[narrowedKey] == "" && !slices.Equal(before, []string{all}) { // an operator's own filters
		return config, false
	}
	config.Metadata = maps.Clone(config.Metadata)
	if config.Metadata == nil {
		config.Metadata = map[string]string{}
	}
	filters := []string{all}
	delete(config.Metadata, narrowedKey)
	if len(builtin) > 0 {
		config.Metadata[narrowedKey] = "true"
		// A consumer without filters would carry every event, and no name is escaped as "=".
		filters = append(slices.Clone(before), strings.Replace(all, "*", "=", 1))
		for _, tool := range others {
			filters = append(filters, r.filter(tool))
		}
		filters = slices.DeleteFunc(filters, func(filter string) bool {
			return filter == all || slices.ContainsFunc(builtin, func(tool string) bool { return filter == r.filter(tool) })
		})
		slices.Sort(filters)
		filters = slices.Compact(filters)
	}
	config.FilterSubject, config.FilterSubjects = "", filters
	return config, !slices.Equal(before, filters)
}
