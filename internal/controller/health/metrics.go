package health

import (
	"cmp"
	"maps"
	"slices"
	"strconv"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/kubeplumb/plumb/finding"
	"github.com/kubeplumb/plumb/internal/resource"
)

// These bound the series that name an object, for each metric and kind.
const (
	maxNamedFaults  = 500
	maxCertificates = 5000
)

const (
	faultName  = "plumb_reference_fault"
	expiryName = "plumb_certificate_expiry_timestamp_seconds"
)

var (
	referencesMetric = prometheus.NewDesc("plumb_references",
		"References to Services, by the kind of the referring object and verdict.", []string{"kind", "verdict"}, nil)
	faultsMetric = prometheus.NewDesc("plumb_faults",
		"References that are AtRisk or worse and not ignored, by root cause.", []string{"kind", "verdict", "reason"}, nil)
	faultMetric = prometheus.NewDesc(faultName,
		"1 for each fault of an object that is AtRisk or worse and not ignored.",
		[]string{"kind", "namespace", "name", "webhook", "host", "verdict", "reason", "fails_open"}, nil)
	expiryMetric = prometheus.NewDesc(expiryName,
		"When a certificate that an object relies on expires.", []string{"kind", "namespace", "name", "webhook", "certificate"}, nil)
	outagesMetric = prometheus.NewDesc("plumb_reference_unavailable_total",
		"Times that an object without a Broken reference got one.", []string{"kind", "namespace", "name", "reason"}, nil)
	omittedMetric = prometheus.NewDesc("plumb_series_omitted",
		"Series that a metric leaves out because a kind has too many.", []string{"metric", "kind"}, nil)
	currentMetric = prometheus.NewDesc("plumb_trace_current",
		"1 while this replica's watches follow the cluster, and 0 while its results may be old.", nil, nil)
)

// collector builds the metrics from the latest report at each scrape, so that no series outlives its object.
type collector struct{ monitor *monitor }

func (collector) Describe(out chan<- *prometheus.Desc) {
	all := []*prometheus.Desc{referencesMetric, faultsMetric, faultMetric, expiryMetric, outagesMetric, omittedMetric, currentMetric}
	for _, metric := range all {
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
	for _, kind := range tracedKinds {
		collectCounts(out, kind, latest.results[kind])
		collectNamedFaults(out, kind, latest.results[kind])
		collectExpiries(out, kind, latest.results[kind])
	}
	c.monitor.outages.collect(out)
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

// collectNamedFaults keeps the worst if there are too many. The paths of one host share a series, as do webhooks that share a name.
func collectNamedFaults(out chan<- prometheus.Metric, kind *resource.Type, results []*result) {
	faulty := slices.DeleteFunc(slices.Clone(results), func(r *result) bool { return r.alert() == noAlert })
	slices.SortStableFunc(faulty, func(a, b *result) int { return b.verdict.Compare(a.verdict) })
	seen := map[[8]string]bool{}
	for _, r := range faulty {
		labels := [8]string{
			kind.Kind, r.namespace, r.name, r.webhook(), r.host, string(r.verdict), string(r.reason), strconv.FormatBool(r.failsOpen),
		}
		if !seen[labels] && len(seen) < maxNamedFaults {
			out <- gauge(faultMetric, 1, labels[:]...)
		}
		seen[labels] = true
	}
	out <- gauge(omittedMetric, max(0, len(seen)-maxNamedFaults), faultName, kind.Kind)
}

// collectExpiries keeps the soonest: among the replicas of a backend, and if there are too many.
func collectExpiries(out chan<- prometheus.Metric, kind *resource.Type, results []*result) {
	soonest := map[[5]string]int64{}
	for _, r := range results {
		if r.expiries == nil {
			continue
		}
		for _, expiry := range *r.expiries {
			labels := [5]string{kind.Kind, r.namespace, r.name, r.webhook(), expiry.Source}
			if at, seen := soonest[labels]; !seen || expiry.At.Unix() < at {
				soonest[labels] = expiry.At.Unix()
			}
		}
	}
	series := slices.SortedFunc(maps.Keys(soonest), func(a, b [5]string) int {
		return cmp.Or(cmp.Compare(soonest[a], soonest[b]), slices.Compare(a[:], b[:]))
	})
	for _, labels := range series[:min(len(series), maxCertificates)] {
		out <- prometheus.MustNewConstMetric(expiryMetric, prometheus.GaugeValue, float64(soonest[labels]), labels[:]...)
	}
	out <- gauge(omittedMetric, max(0, len(series)-maxCertificates), expiryName, kind.Kind)
}

// webhook is the value of that label. The subject of a namespaced object would give a series for each path.
func (r *result) webhook() string {
	if r.kind.Namespaced {
		return ""
	}
	return r.subject
}

func gauge(metric *prometheus.Desc, value int, labels ...string) prometheus.Metric {
	return prometheus.MustNewConstMetric(metric, prometheus.GaugeValue, float64(value), labels...)
}
