package health

import (
	"strconv"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/kubeplumb/plumb/finding"
	"github.com/kubeplumb/plumb/internal/refs"
)

// maxNamedFaults bounds the series that name an object, for each kind.
const maxNamedFaults = 500

var (
	referencesMetric = prometheus.NewDesc("plumb_references",
		"References to Services, by the kind of the referring object and verdict.", []string{"kind", "verdict"}, nil)
	faultsMetric = prometheus.NewDesc("plumb_faults",
		"References that are AtRisk or worse and not ignored, by root cause.", []string{"kind", "verdict", "reason"}, nil)
	faultMetric = prometheus.NewDesc("plumb_reference_fault",
		"1 for each APIService and webhook that is AtRisk or worse and not ignored.", []string{"kind", "name", "webhook", "verdict", "reason", "fails_open"}, nil)
	currentMetric = prometheus.NewDesc("plumb_trace_current",
		"1 while this replica's watches follow the cluster, and 0 while its results may be old.", nil, nil)
)

// collector reads the latest picture at each scrape, so that no series outlives its object.
type collector struct{ *watch }

func (collector) Describe(out chan<- *prometheus.Desc) {
	for _, metric := range []*prometheus.Desc{referencesMetric, faultsMetric, faultMetric, currentMetric} {
		out <- metric
	}
}

func (c collector) Collect(out chan<- prometheus.Metric) {
	gauge := func(metric *prometheus.Desc, value int, labels ...string) {
		out <- prometheus.MustNewConstMetric(metric, prometheus.GaugeValue, float64(value), labels...)
	}
	now := c.latest.Load()
	if now == nil || c.behind.Load() || len(now.unread) > 0 {
		gauge(currentMetric, 0)
	} else {
		gauge(currentMetric, 1)
	}
	if now == nil {
		return
	}
	for _, kind := range refs.Kinds() {
		verdicts, alarms, named := map[finding.Verdict]int{}, map[alarm]int{}, map[key]bool{}
		for _, r := range now.results[kind] {
			if verdicts[r.verdict]++; r.alarm() == (alarm{}) {
				continue
			}
			series := key{name: r.name, subject: r.subject}
			if alarms[r.alarm()]++; !kind.Namespaced && !named[series] && len(named) < maxNamedFaults {
				named[series] = true
				gauge(faultMetric, 1, kind.Kind, r.name, r.subject, string(r.verdict), string(r.reason), strconv.FormatBool(r.failsOpen))
			}
		}
		for _, verdict := range finding.Verdicts() {
			gauge(referencesMetric, verdicts[verdict], kind.Kind, string(verdict))
		}
		for a, n := range alarms {
			gauge(faultsMetric, n, kind.Kind, string(a.verdict), string(a.reason))
		}
	}
}
