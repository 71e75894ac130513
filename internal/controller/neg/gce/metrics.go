package gce

import (
	"time"

	"github.com/prometheus/client_golang/prometheus"
)

var (
	calls = prometheus.NewCounterVec(prometheus.CounterOpts{
		Name: "plumb_neg_cloud_calls_total",
		Help: "Requests to the Compute API.",
	}, []string{"method"})
	failures = prometheus.NewCounterVec(prometheus.CounterOpts{
		Name: "plumb_neg_cloud_errors_total",
		Help: "Requests to the Compute API, and operations, that failed.",
	}, []string{"method", "cause"})
	latency = prometheus.NewHistogramVec(prometheus.HistogramOpts{
		Name:    "plumb_neg_cloud_call_duration_seconds",
		Help:    "How long the Compute API took to answer a request.",
		Buckets: prometheus.ExponentialBuckets(0.01, 3, 9),
	}, []string{"method"})
)

// Metrics returns the collectors that every Client feeds.
func Metrics() []prometheus.Collector {
	// A rate needs the series to exist before the first error.
	for _, method := range []string{methodInsert, methodAttach, methodDetach, methodDelete} {
		calls.WithLabelValues(method)
		failures.WithLabelValues(method, string(Unknown))
	}
	return []prometheus.Collector{calls, failures, latency}
}

func count(method string, took time.Duration, err error) {
	calls.WithLabelValues(method).Inc()
	latency.WithLabelValues(method).Observe(took.Seconds())
	countFailure(method, err)
}

func countFailure(method string, err error) {
	if err != nil {
		failures.WithLabelValues(method, string(CauseOf(err))).Inc()
	}
}
