package console

import (
	"maps"
	"slices"
	"time"
)

// Point is what all instances did in some time.
type Point struct {
	Start time.Time `json:"start"`
	Counts
	Lag int `json:"lag" jsonschema:"The most commands that waited in the inbox, added over the instances."`
	// Both are estimated from a histogram, and are 0 if no command was timed.
	P50 float64 `json:"latencyP50" jsonschema:"Milliseconds from a command's arrival to its events."`
	P99 float64 `json:"latencyP99"`
}

// Chart is the recent past in equal steps, oldest first. The last step is still going on.
type Chart struct {
	StepSeconds int     `json:"stepSeconds"`
	Points      []Point `json:"points"`
	Total       Point   `json:"total"`
}

// ChartStart returns where a chart begins whose last step holds now.
func ChartStart(now time.Time, step time.Duration) time.Time {
	return now.Truncate(step).Add(-(Points - 1) * step)
}

// NewChart merges the samples of each instance.
func NewChart(start time.Time, step time.Duration, instances [][]Sample) Chart {
	var steps [Points]Sample
	for _, samples := range instances {
		var lags [Points]int
		for _, s := range samples {
			i := min(max(int(s.Start.Sub(start)/step), 0), Points-1) // another's clock may differ
			steps[i].add(&s, 1)
			lags[i] = max(lags[i], s.Lag)
		}
		for i, lag := range lags {
			steps[i].Lag += lag
		}
	}
	chart, total := Chart{StepSeconds: int(step.Seconds())}, Sample{}
	for i := range steps {
		chart.Points = append(chart.Points, steps[i].point(start.Add(time.Duration(i)*step)))
		total.add(&steps[i], 1)
		total.Lag = max(total.Lag, steps[i].Lag)
	}
	chart.Total = total.point(start)
	return chart
}

func (s *Sample) point(start time.Time) Point {
	return Point{start.UTC(), s.Counts, s.Lag, s.latency(0.5), s.latency(0.99)}
}

// latency estimates a quantile in milliseconds, as Prometheus does. One past the last bucket is that bucket's bound.
func (s *Sample) latency(quantile float64) float64 {
	if s.Timed == 0 {
		return 0
	}
	rank := quantile * float64(s.Timed)
	var lower, below float64
	for _, bound := range slices.Sorted(maps.Keys(s.Latencies)) {
		upper, count := float64(bound)/1000, float64(s.Latencies[bound])
		if count >= rank {
			return lower + (upper-lower)*(rank-below)/(count-below)
		}
		lower, below = upper, count
	}
	return lower
}
