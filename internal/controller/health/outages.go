package health

import (
	"cmp"
	"maps"
	"sync"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/kubeplumb/plumb/finding"
	"github.com/kubeplumb/plumb/internal/resource"
)

// outageCounter counts the times that each object became unavailable, which is when it got a Broken reference and had none.
// An object that is Broken from the start is not counted, so a restart counts nothing.
type outageCounter struct {
	// available has an entry for each object of the last report. Only observe uses it.
	available map[object]bool

	mu     sync.Mutex
	counts map[*resource.Type]map[outage]int
}

type outage struct {
	object
	reason finding.Reason
}

// observe counts the transitions since the last report, and drops the counts of objects that are gone.
func (c *outageCounter) observe(latest *report) {
	available := make(map[object]bool, len(c.available))
	broken := map[object]finding.Reason{}
	for _, results := range latest.results {
		for _, r := range results {
			o := r.object()
			available[o] = available[o] || c.available[o] || !r.pending
			if r.alert().verdict == finding.Broken {
				broken[o] = cmp.Or(broken[o], r.reason)
			}
		}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, counts := range c.counts {
		maps.DeleteFunc(counts, func(o outage, _ int) bool {
			_, exists := available[o.object]
			return !exists
		})
	}
	for o, reason := range broken {
		if c.available[o] {
			c.add(outage{o, reason})
		}
		available[o] = false
	}
	c.available = available
}

func (c *outageCounter) add(o outage) {
	if c.counts == nil {
		c.counts = map[*resource.Type]map[outage]int{}
	}
	if c.counts[o.kind] == nil {
		c.counts[o.kind] = map[outage]int{}
	}
	if counts := c.counts[o.kind]; counts[o] > 0 || len(counts) < maxNamedFaults {
		counts[o]++
	}
}

func (c *outageCounter) collect(out chan<- prometheus.Metric) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for kind, counts := range c.counts {
		for o, count := range counts {
			out <- prometheus.MustNewConstMetric(outagesMetric, prometheus.CounterValue, float64(count),
				kind.Kind, o.namespace, o.name, string(o.reason))
		}
	}
}
