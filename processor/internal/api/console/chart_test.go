package console

import (
	"math"
	"testing"
	"time"

	"github.com/turnfold/turnfold/processor/internal/metrics"
)

func TestAChartAddsUpItsInstances(t *testing.T) {
	now, step := time.Date(2026, 3, 1, 9, 0, 12, 0, time.UTC), 15*time.Second
	start := ChartStart(now, step)
	var all [][]Sample
	for range 2 {
		m := metrics.New()
		recorder := NewRecorder(m)
		m.Commands.Add(1000)
		recorder.Since(start, now.Add(-2*time.Hour))
		m.Commands.Add(5)
		m.Events.WithLabelValues("failed").Inc()
		recorder.Since(start, now.Add(-step))
		for _, ago := range []time.Duration{10 * time.Second, 0} {
			m.Commands.Add(3)
			m.Events.WithLabelValues("reply").Inc()
			m.Events.WithLabelValues("window").Inc()
			m.Rejections.WithLabelValues("invalid").Inc()
			m.Lag.WithLabelValues("0").Set(4)
			m.Latency.Observe(0.003)
			recorder.Since(start, now.Add(-ago))
		}
		if len(recorder.samples) != 3 {
			t.Errorf("%d samples are kept", len(recorder.samples))
		}
		all = append(all, recorder.Since(start, now))
	}
	chart := NewChart(start, step, all)
	before, last := chart.Points[Points-2], chart.Points[Points-1]
	if before.Counts != (Counts{Commands: 10, Failed: 2}) || before.P99 != 0 {
		t.Errorf("the step before the last is %+v", before)
	}
	if last.Counts != (Counts{Commands: 12, Replies: 4, Rejected: 4}) || last.Lag != 8 || math.Abs(last.P50-3) > 0.01 || last.P99 > 4 {
		t.Errorf("the last step is %+v", last)
	}
	if chart.Total.Commands != 22 || chart.Total.Lag != 8 {
		t.Errorf("the total is %+v", chart.Total)
	}
}
