package console

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/turnfold/turnfold/events"
	"github.com/turnfold/turnfold/processor/internal/metrics"
)

const (
	// sampleEvery is the length of a [Sample], and keepSamples for how long one is kept.
	sampleEvery, keepSamples = 5 * time.Second, time.Hour
	// Points is the length of a [Chart].
	Points = 60
)

// Counts are what happened in some time.
type Counts struct {
	Commands int `json:"commands"`
	Replies  int `json:"replies"`
	Failed   int `json:"failed" jsonschema:"Turns that got no reply."`
	Rejected int `json:"rejected" jsonschema:"Commands that were refused."`
}

func (c *Counts) add(other Counts, times int) {
	c.Commands += times * other.Commands
	c.Replies += times * other.Replies
	c.Failed += times * other.Failed
	c.Rejected += times * other.Rejected
}

// Sample is a few seconds of one instance's metrics.
type Sample struct {
	Start time.Time `json:"start"`
	Counts
	// Lag is the most commands that were seen waiting.
	Lag int `json:"lag"`
	// Latencies counts the commands that took at most so many microseconds, and Timed all that were timed.
	Latencies map[int64]int `json:"latencies,omitempty"`
	Timed     int           `json:"timed,omitzero"`
}

func (s *Sample) add(other *Sample, times int) {
	s.Counts.add(other.Counts, times)
	s.Timed += times * other.Timed
	if s.Latencies == nil {
		s.Latencies = map[int64]int{}
	}
	for bound, count := range other.Latencies {
		s.Latencies[bound] += times * count
	}
}

// Recorder keeps the last hour of an instance's metrics in memory.
type Recorder struct {
	// Each measure has a registry of its own, so that nothing here depends on the metrics' names.
	commands, events, rejections, latency, lag *prometheus.Registry

	mu      sync.Mutex
	totals  Sample
	samples []Sample
}

// NewRecorder records nothing until it runs.
func NewRecorder(m *metrics.Metrics) *Recorder {
	only := func(c prometheus.Collector) *prometheus.Registry {
		registry := prometheus.NewRegistry()
		registry.MustRegister(c)
		return registry
	}
	return &Recorder{commands: only(m.Commands), events: only(m.Events), rejections: only(m.Rejections), latency: only(m.Latency), lag: only(m.Lag)}
}

// Run records until ctx ends.
func (r *Recorder) Run(ctx context.Context) {
	ticker := time.NewTicker(sampleEvery)
	defer ticker.Stop()
	for {
		select {
		case now := <-ticker.C:
			r.Since(now, now)
		case <-ctx.Done():
			return
		}
	}
}

// Since records what has happened up to now, and returns the samples that start at from or later.
func (r *Recorder) Since(from, now time.Time) (found []Sample) {
	r.mu.Lock()
	defer r.mu.Unlock()
	start, totals := now.Truncate(sampleEvery), r.read()
	if len(r.samples) == 0 || r.samples[len(r.samples)-1].Start.Before(start) {
		r.samples = slices.DeleteFunc(r.samples, func(s Sample) bool { return now.Sub(s.Start) > keepSamples })
		r.samples = append(r.samples, Sample{Start: start})
	}
	latest := &r.samples[len(r.samples)-1]
	latest.add(&totals, 1)
	latest.add(&r.totals, -1)
	latest.Lag, r.totals = max(latest.Lag, totals.Lag), totals
	for _, s := range r.samples {
		if !s.Start.Before(from) {
			s.Latencies = maps.Clone(s.Latencies)
			found = append(found, s)
		}
	}
	return found
}

// read returns the totals since the instance started.
func (r *Recorder) read() Sample {
	totals := Sample{Lag: sum(r.lag, ""), Latencies: map[int64]int{}, Counts: Counts{
		Commands: sum(r.commands, ""), Rejected: sum(r.rejections, ""),
		Replies: sum(r.events, string(events.Reply)), Failed: sum(r.events, string(events.Failed)),
	}}
	families, _ := r.latency.Gather() // one collector cannot clash with another
	for _, family := range families {
		histogram := family.GetMetric()[0].GetHistogram()
		totals.Timed = int(histogram.GetSampleCount())
		for _, bucket := range histogram.GetBucket() {
			totals.Latencies[int64(bucket.GetUpperBound()*1e6)] = int(bucket.GetCumulativeCount())
		}
	}
	return totals
}

// sum adds up a counter or a gauge: all its series, or the one with a label's value.
func sum(registry *prometheus.Registry, label string) (total int) {
	families, _ := registry.Gather() // as in read
	for _, family := range families {
		for _, m := range family.GetMetric() {
			if label == "" || m.GetLabel()[0].GetValue() == label {
				total += int(m.GetCounter().GetValue() + m.GetGauge().GetValue())
			}
		}
	}
	return total
}
