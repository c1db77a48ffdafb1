package metrics

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
)

// Health are the metrics about an instance's surroundings.
type Health struct {
	NoWorker, WindowsWaiting, ReloadFailed prometheus.Gauge
	StreamFill                             *prometheus.GaugeVec
}

// NewHealth adds them to m. Call it once.
func NewHealth(m *Metrics) *Health {
	gauge := func(name, help string) prometheus.Gauge {
		return promauto.With(m.registry).NewGauge(prometheus.GaugeOpts{Name: name, Help: help})
	}
	return &Health{
		StreamFill: promauto.With(m.registry).NewGaugeVec(prometheus.GaugeOpts{
			Name: "turnfold_stream_fill_ratio", Help: "Share of a stream's cap that is in use, or 0 if it has none.",
		}, []string{"stream"}),
		NoWorker:       gauge("turnfold_no_worker", "Set to 1 while windows wait and no worker takes any."),
		WindowsWaiting: gauge("turnfold_windows_waiting", "Windows and summary requests that no worker has finished. Every instance reports the same total."),
		ReloadFailed:   gauge("turnfold_config_reload_failed", "Set to 1 if the last reload was refused, so that the file differs from the settings in force."),
	}
}
