package health

import (
	"fmt"
	"testing"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/kubeplumb/plumb/finding"
	"github.com/kubeplumb/plumb/internal/kinds/ingress"
	"github.com/kubeplumb/plumb/internal/resource"
)

func ingressResult(name string, verdict finding.Verdict) *result {
	k := key{kind: ingress.Kind.Type, namespace: "shop", name: name}
	return &result{reference: reference{key: k}, verdict: verdict, reason: finding.ServiceNotFound}
}

func ingressReport(results ...*result) *report {
	return &report{results: map[*resource.Type][]*result{ingress.Kind.Type: results}}
}

// sums adds up each metric's series, as a whole and by the value of each label.
func sums(t *testing.T, m *monitor) map[string]float64 {
	registry := prometheus.NewPedanticRegistry()
	registry.MustRegister(collector{m})
	families, err := registry.Gather()
	if err != nil {
		t.Fatal(err)
	}
	total := map[string]float64{}
	for _, family := range families {
		for _, series := range family.Metric {
			value := series.GetGauge().GetValue() + series.GetCounter().GetValue()
			total[family.GetName()] += value
			for _, label := range series.Label {
				total[family.GetName()+" "+label.GetValue()] += value
			}
		}
	}
	return total
}

func TestPastTheCapTheWorstFaultsAreKept(t *testing.T) {
	var results []*result
	for i := range maxNamedFaults {
		results = append(results, ingressResult(fmt.Sprint(i), finding.AtRisk))
	}
	m := &monitor{}
	m.latest.Store(ingressReport(append(results, ingressResult("last", finding.Broken), ingressResult("last", finding.Broken))...))
	got := sums(t, m)
	if got[faultName] != maxNamedFaults || got[faultName+" last"] != 1 || got["plumb_series_omitted"] != 1 {
		t.Errorf("%v series, %v of the Broken one, %v omitted", got[faultName], got[faultName+" last"], got["plumb_series_omitted"])
	}
}

func TestOnlyTransitionsToUnavailableAreCounted(t *testing.T) {
	healthy, broken := ingressResult("web", finding.Healthy), ingressResult("web", finding.Broken)
	m := &monitor{}
	for i, step := range []struct {
		results []*result
		want    float64
	}{
		{[]*result{broken.asPending()}, 0},
		{[]*result{broken}, 0},
		{[]*result{healthy}, 0},
		{[]*result{broken, broken, healthy}, 1},
		{[]*result{broken}, 1},
		{[]*result{healthy}, 1},
		{[]*result{broken.asPending()}, 1},
		{[]*result{broken}, 2},
		{nil, 0},
	} {
		m.latest.Store(ingressReport(step.results...))
		m.outages.observe(m.latest.Load())
		if got := sums(t, m)["plumb_reference_unavailable_total web"]; got != step.want {
			t.Errorf("step %d: counted %v, want %v", i, got, step.want)
		}
	}
}
