package health

import (
	"strconv"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/kubeplumb/plumb/finding"
	"github.com/kubeplumb/plumb/internal/resource"
)

// maxNamedFaults bounds the series that name an object, for each kind.
const maxNamedFaults = 500

var (
	referencesMetric = prometheus.NewDesc("plumb_references",
		"References to Services, by the kind of the referring object and verdict.", []string{"kind", "verdict"}, nil)
	faultsMetric = prometheus.NewDesc("plumb_faults",
		"References that are AtRisk or worse and not ignored, by root cause.", []string{"kind", "verdict", "reason"}, nil)
	faultMetric = prometheus.NewDesc("plumb_reference_fault",
		"1 for each APIService and webhook that is AtRisk or worse and not ignored.",
		[]string{"kind", "name", "webhook", "verdict", "reason", "fails_open"}, nil)
	currentMetric = prometheus.NewDesc("plumb_trace_current",
		"1 while this replica's watches follow the cluster, and 0 while its results may be old.", nil, nil)
)

// collector builds the metrics from the latest report at each scrape, so that no series outlives its object.
type collector struct{ monitor *monitor }

func (collector) Describe(out chan<- *prometheus.Desc) {
	for _, metric := range []*prometheus.Desc{referencesMetric, faultsMetric, faultMetric, currentMetric} {
		out <- metric
	}
}

func (c collector) Collect(out chan<- prometheus.Metric) {
	latest := c.monitor.latest.Load()
	if latest == nil {
		out <- gauge(currentMetric, 0)
		return
	}
	current := 1
	if c.monitor.watchBroken.Load() || latest.unlisted.Len() > 0 {
		current = 0
	}
	out <- gauge(currentMetric, current)
	for _, kind := range watchedKinds {
		collectCounts(out, kind, latest.results[kind])
		if !kind.Namespaced {
			collectNamedFaults(out, kind, latest.results[kind])
		}
	}
}

func collectCounts(out chan<- prometheus.Metric, kind *resource.Type, results []*result) {
	verdicts, alerts := map[finding.Verdict]int{}, map[alert]int{}
	for _, r := range results {
		verdicts[r.verdict]++
		alerts[r.alert()]++
	}
	delete(alerts, noAlert)
	for _, verdict := range finding.Verdicts() {
		out <- gauge(referencesMetric, verdicts[verdict], kind.Kind, string(verdict))
	}
	for a, count := range alerts {
		out <- gauge(faultsMetric, count, kind.Kind, string(a.verdict), string(a.reason))
	}
}

func collectNamedFaults(out chan<- prometheus.Metric, kind *resource.Type, results []*result) {
	// Webhooks created before admissionregistration/v1 may share a name, and a duplicate series would fail the scrape.
	type series struct{ name, webhook string }
	seen := map[series]bool{}
	for _, r := range results {
		s := series{r.name, r.subject}
		if r.alert() == noAlert || seen[s] || len(seen) >= maxNamedFaults {
			continue
		}
		seen[s] = true
		out <- gauge(faultMetric, 1, kind.Kind, r.name, r.subject, string(r.verdict), string(r.reason), strconv.FormatBool(r.failsOpen))
	}
}

func gauge(metric *prometheus.Desc, value int, labels ...string) prometheus.Metric {
	return prometheus.MustNewConstMetric(metric, prometheus.GaugeValue, float64(value), labels...)
}
