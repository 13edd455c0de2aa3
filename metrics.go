package throng

import (
	"net/http"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/throng-go/throng/components"
	"github.com/throng-go/throng/internal/hot"
)

func newTickHistogram() prometheus.Histogram {
	return prometheus.NewHistogram(prometheus.HistogramOpts{
		Name: "throng_tick_duration_seconds", Help: "How long ticks took.",
		Buckets: []float64{0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.075, 0.1, 0.25, 0.5, 1},
	})
}

// metricsHandler reads only published snapshots, so a scrape and a tick never block each other.
func (s *Server) metricsHandler() http.Handler {
	saves := s.world.Resource[components.Saves]()
	return newMetricsHandler(s.stats.durations, prometheus.CollectorFunc(func(out chan<- prometheus.Metric) {
		collectMetrics(&metricWriter{out: out}, s.stats.latest.Load(), s.reloader.last(), saves.Err() == nil)
	}))
}

func newMetricsHandler(own ...prometheus.Collector) http.Handler {
	registry := prometheus.NewRegistry()
	registry.MustRegister(append(own, collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))...)
	return promhttp.HandlerFor(registry, promhttp.HandlerOpts{})
}

type metricWriter struct {
	out    chan<- prometheus.Metric
	labels prometheus.Labels
}

func (m *metricWriter) put(kind prometheus.ValueType, name string, value float64, help string) {
	m.out <- prometheus.MustNewConstMetric(prometheus.NewDesc("throng_"+name, help, nil, m.labels), kind, value)
}

func oneIf(condition bool) float64 { return float64(hot.BoolToInt(condition)) }

func collectMetrics(m *metricWriter, v *statsSnapshot, reloads reloadHistory, isSaving bool) {
	const gauge, counter = prometheus.GaugeValue, prometheus.CounterValue
	put := m.put
	put(gauge, "players", float64(v.Players), "Players who are logged in and connected.")
	put(gauge, "entities", float64(v.Entities), "Entities in the world.")
	put(gauge, "view_mean", v.ViewMean, "Entities that a client holds, on average.")
	put(gauge, "store_healthy", oneIf(isSaving), "0 while the store is failing or far behind.")
	put(counter, "sent_bytes_total", float64(v.traffic.Bytes), "Bytes of frames, as MessagePack.")
	put(counter, "sent_frames_total", float64(v.traffic.Frames), "Frames sent.")
	put(counter, "view_entries_total", float64(v.traffic.Entries), "Entities that entered clients' views.")
	put(counter, "sent_events_total", float64(v.traffic.Events), "Events sent.")
	put(counter, "clipped_events_total", float64(v.traffic.Clipped), "Events that were over a client's budget.")
	put(counter, "panics_total", float64(v.Panics), "Panics that were contained.")
	put(counter, "config_reloads_total", float64(reloads.Accepted), "Reloads that were accepted.")
	put(counter, "config_refusals_total", float64(reloads.Refused), "Reloads that were refused.")
	put(gauge, "config_ok", oneIf(reloads.Error == ""), "0 if the last reload failed.")
	put(gauge, "config_awaiting_restart", float64(len(reloads.NeedRestart)), "Changed settings that need a restart.")
	for _, system := range v.Systems {
		m.labels = prometheus.Labels{"system": system.Name}
		put(gauge, "system_enabled", oneIf(system.On), "0 for a system that is off.")
		put(counter, "system_seconds_total", system.total.Seconds(), "Time that each system took of the ticks.")
		put(counter, "late_ticks_total", float64(system.Late), "Late ticks, by the system that took the most of each.")
	}
}
