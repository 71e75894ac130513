package neg

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kubeplumb/plumb/finding"
	"github.com/kubeplumb/plumb/internal/negspec"
	"github.com/kubeplumb/plumb/internal/resource"
	"github.com/kubeplumb/plumb/internal/state"
	"github.com/kubeplumb/plumb/internal/text"
	"github.com/kubeplumb/plumb/internal/trace"
)

// checkStatus compares the status annotation, which a NEG controller writes, with what the Service asks for.
func checkStatus(p *trace.Pass, ports ports, endpoints []trace.Replica) *trace.Finding {
	name, stated := p.Referrer.Key(), annotationsOf(p.Referrer).status
	var f *trace.Finding
	if stated == "" && len(ports.wanted) > 0 {
		const format = "Service %s asks for NEGs, and has no annotation %s to say that they exist."
		f = trace.Broken(finding.NEGStatusMissing, format, name, negspec.StatusAnnotation).WithConsequence("No load balancer can find its pods.")
	} else if gaps := statusGaps(p.State, stated, ports, endpoints); len(gaps) > 0 {
		f = trace.Broken(finding.NEGStatusStale, "The NEG status of Service %s is stale: %s.", name, strings.Join(gaps, "; ")).
			WithVerdict(finding.Degraded).
			WithConsequence("Whatever reads the status misses pods, or uses NEGs that are no longer kept.")
	} else {
		return nil
	}
	p.State.ReadAgain(state.Services, name)
	return f.At("status").WithFix("Check that a NEG controller runs. The Service's events say what holds it up", p.DescribeReferrer())
}

func statusGaps(view *state.View, stated string, ports ports, endpoints []trace.Replica) []string {
	if stated == "" {
		return nil
	}
	status, err := negspec.ParseStatus(stated)
	if err != nil {
		return []string{err.Error()}
	}
	gaps := portGaps(status.Groups, ports)
	if len(ports.wanted) == 0 {
		return gaps
	}
	if missing := sets.List(neededZones(view, endpoints).Delete(status.Zones...)); len(missing) > 0 {
		gaps = append(gaps, "it lacks zone "+text.And(missing))
	}
	return gaps
}

func portGaps(groups map[int32]string, ports ports) (gaps []string) {
	extra := maps.Clone(groups)
	delete(extra, negspec.L4PortKey)
	for _, port := range ports.wanted {
		if name := groups[port.Port]; name == "" {
			gaps = append(gaps, fmt.Sprintf("it lacks port %d", port.Port))
		} else if port.CustomName != "" && name != port.CustomName {
			gaps = append(gaps, fmt.Sprintf("it has %s for port %d, not %s", text.Clip(name), port.Port, port.CustomName))
		}
		delete(extra, port.Port)
	}
	for _, port := range slices.Sorted(maps.Keys(extra)) {
		if ports.possible != nil && !ports.possible.Has(port) {
			gaps = append(gaps, fmt.Sprintf("it has port %d, which is not asked for", port))
		}
	}
	return gaps
}

// node is what the check reads of a Node.
type node struct {
	name, zone string
	// candidate is set where every NEG controller would give the zone NEGs.
	candidate bool
}

func newNode(from *corev1.Node) *node {
	place, _ := negspec.ParseNode(from)
	ready := slices.ContainsFunc(from.Status.Conditions, func(c corev1.NodeCondition) bool {
		return c.Type == corev1.NodeReady && c.Status == corev1.ConditionTrue
	})
	scalingDown := slices.ContainsFunc(from.Spec.Taints, func(t corev1.Taint) bool { return t.Key == "ToBeDeletedByClusterAutoscaler" })
	return &node{name: from.Name, zone: place.Zone, candidate: ready && !scalingDown && !place.Excluded}
}

// zoneIndex holds the zones of a cluster's nodes.
type zoneIndex struct {
	ofNode     map[string]string
	candidates sets.Set[string]
}

// neededZones returns the zones that are sure to need NEGs. It is empty for the many users who may not list nodes.
func neededZones(view *state.View, endpoints []trace.Replica) sets.Set[string] {
	_ = view.Require(state.Nodes, resource.Scope{}, state.Hint)
	type key struct{}
	index := state.Cached(view, key{}, func() zoneIndex {
		index := zoneIndex{map[string]string{}, sets.New[string]()}
		for _, held := range state.StoredNodes.Held(view, resource.Scope{}) {
			n := newNode(held)
			index.ofNode[n.name] = n.zone
			if n.candidate {
				index.candidates.Insert(n.zone)
			}
		}
		return index
	})
	zones := index.candidates.Clone()
	for _, endpoint := range endpoints {
		zones.Insert(index.ofNode[endpoint.Node])
	}
	return zones.Delete("")
}
