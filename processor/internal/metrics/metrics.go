// Package metrics defines what an instance reports to Prometheus. No label holds
// a user's id or text.
package metrics

import (
	"net/http"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"
)

// Metrics are one instance's.
type Metrics struct {
	registry *prometheus.Registry

	Partitions       prometheus.Gauge
	Lag              *prometheus.GaugeVec
	Backlog          prometheus.Gauge
	Held             *prometheus.GaugeVec
	CacheBytes       *prometheus.GaugeVec
	Loads            *prometheus.CounterVec
	Commands         prometheus.Counter
	Events           *prometheus.CounterVec
	Rejections       *prometheus.CounterVec
	Dropped          *prometheus.CounterVec
	Losses           *prometheus.CounterVec
	TopicChanges     *prometheus.CounterVec
	ModelTokens      *prometheus.CounterVec
	Latency          prometheus.Histogram
	CommitEntries    prometheus.Histogram
	CommitBytes      prometheus.Histogram
	WindowTokens     prometheus.Histogram
	TimersArmed      prometheus.Counter
	TimersFired      prometheus.Counter
	Interruptions    prometheus.Counter
	UsersQuarantined prometheus.Counter
	EmbedderFailure  prometheus.Counter
}

// New returns metrics with a registry of their own.
func New() *Metrics {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	with := promauto.With(registry)
	byPartition := func(name, help string) *prometheus.GaugeVec {
		return with.NewGaugeVec(prometheus.GaugeOpts{Name: name, Help: help}, []string{"partition"})
	}
	counter := func(name, help string) prometheus.Counter {
		return with.NewCounter(prometheus.CounterOpts{Name: name, Help: help})
	}
	counterBy := func(label, name, help string) *prometheus.CounterVec {
		return with.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, []string{label})
	}
	histogram := func(name, help string, first, factor float64, buckets int) prometheus.Histogram {
		return with.NewHistogram(prometheus.HistogramOpts{Name: name, Help: help, Buckets: prometheus.ExponentialBuckets(first, factor, buckets)})
	}
	return &Metrics{
		registry:     registry,
		Partitions:   with.NewGauge(prometheus.GaugeOpts{Name: "turnfold_partitions_owned", Help: "Partitions that this instance runs."}),
		Lag:          byPartition("turnfold_lag_commands", "Commands waiting in the inbox."),
		Backlog:      with.NewGauge(prometheus.GaugeOpts{Name: "turnfold_backlog_seconds", Help: "How long most partitions need for the commands that wait."}),
		Held:         byPartition("turnfold_users_held", "Users whose commands wait for an issuer's keys."),
		CacheBytes:   byPartition("turnfold_cache_bytes", "Estimated size of the users in memory."),
		Loads:        counterBy("source", "turnfold_user_loads_total", "Users brought into memory, from the disk cache or from the broker. New users count as the latter."),
		Commands:     counter("turnfold_commands_total", "Commands taken from the inbox."),
		Events:       counterBy("type", "turnfold_events_total", "Events published."),
		Rejections:   counterBy("code", "turnfold_rejections_total", "Commands rejected."),
		Dropped:      counterBy("code", "turnfold_rejections_dropped_total", "Refused commands that got no rejection, because their user had too many."),
		Losses:       counterBy("stream", "turnfold_losses_total", "Losses of stored data that were found, and did not stop a partition or were accepted."),
		TopicChanges: counterBy("change", "turnfold_topic_changes_total", "Topics switched or resumed."),
		ModelTokens: with.NewCounterVec(prometheus.CounterOpts{
			Name: "turnfold_model_tokens_total", Help: "Tokens that workers reported. The kind cached is a part of prompt.",
		}, []string{"persona", "kind"}),
		Latency:          histogram("turnfold_latency_seconds", "From a command's arrival in the inbox to its events' publication.", 0.0005, 2, 17),
		CommitEntries:    histogram("turnfold_commit_entries", "Entries in a commit.", 1, 2, 11),
		CommitBytes:      histogram("turnfold_commit_bytes", "Size of a commit.", 256, 4, 7),
		WindowTokens:     histogram("turnfold_window_tokens", "Tokens in a window.", 64, 2, 12),
		TimersArmed:      counter("turnfold_timers_armed_total", "Timers set, one for each user and deadline."),
		TimersFired:      counter("turnfold_timers_fired_total", "Timers that reached their user."),
		Interruptions:    counter("turnfold_partition_interruptions_total", "Times that a partition stopped on an error and had to be claimed again."),
		UsersQuarantined: counter("turnfold_users_set_aside_total", "Users quarantined because their data could not be read or folded."),
		EmbedderFailure:  counter("turnfold_embedder_failures_total", "Batches that went on without vectors from the remote embedder."),
	}
}

// Handler serves the metrics. Call it once.
func (m *Metrics) Handler(ready func() bool) http.Handler {
	options := prometheus.GaugeOpts{Name: "turnfold_ready", Help: "1 while the instance is working, 0 while it waits."}
	promauto.With(m.registry).NewGaugeFunc(options, func() float64 {
		if ready() {
			return 1
		}
		return 0
	})
	return promhttp.HandlerFor(m.registry, promhttp.HandlerOpts{})
}
