package neg

import (
	"github.com/prometheus/client_golang/prometheus"

	"github.com/kubeplumb/plumb/internal/controller/neg/gce"
)

// stepListNEGs is the step label of a failed list of the project's NEGs.
const stepListNEGs = "survey"

var (
	lastSync = prometheus.NewGauge(prometheus.GaugeOpts{
		Name: "plumb_neg_last_sync_timestamp_seconds",
		Help: "When a NEG was last synced, or found to be in sync.",
	})
	lastGC = prometheus.NewGauge(prometheus.GaugeOpts{
		Name: "plumb_neg_last_gc_timestamp_seconds",
		Help: "When garbage collection last ran on complete reads.",
	})
	syncDuration = prometheus.NewHistogram(prometheus.HistogramOpts{
		Name:    "plumb_neg_sync_duration_seconds",
		Help:    "How long a NEG took from going out of sync to being in sync again.",
		Buckets: prometheus.ExponentialBuckets(0.1, 2, 14),
	})
	syncErrors = prometheus.NewCounterVec(prometheus.CounterOpts{
		Name: "plumb_neg_sync_errors_total",
		Help: "Steps that failed.",
	}, []string{"step"})
	gatesOpened = prometheus.NewCounterVec(prometheus.CounterOpts{
		Name: "plumb_neg_gates_opened_total",
		Help: "Readiness gates that were set.",
	}, []string{"reason"})
	refusing = prometheus.NewGauge(prometheus.GaugeOpts{
		Name: "plumb_neg_refusing",
		Help: "1 while the controller writes nothing because ingress-gce is or may be running.",
	})
)

// Metrics returns the collectors to register.
func (c *Controller) Metrics() []prometheus.Collector {
	gauge := func(name, help string, matches func(*syncer) bool) prometheus.Collector {
		return prometheus.NewGaugeFunc(prometheus.GaugeOpts{Name: name, Help: help}, func() float64 {
			if r := c.current.Load(); r != nil {
				return float64(r.manager.count(matches))
			}
			return 0
		})
	}
	syncErrors.WithLabelValues("service")
	return append(gce.Metrics(), lastSync, lastGC, syncDuration, syncErrors, gatesOpened, refusing,
		gauge("plumb_neg_groups", "Zonal NEGs that the controller owns.",
			func(s *syncer) bool { return s.state == present }),
		gauge("plumb_neg_groups_behind", "Zonal NEGs that are out of sync.",
			func(s *syncer) bool { return !s.outOfSyncSince.IsZero() }),
		gauge("plumb_neg_groups_unwanted", "Zonal NEGs that wait to be deleted.",
			func(s *syncer) bool { return s.state == present && !s.serving() }))
}
