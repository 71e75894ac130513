package trace

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/kubeplumb/plumb/finding"
	"github.com/kubeplumb/plumb/internal/text"
)

// Trail is what a kind adds to the list of hops that plumb why and the HTML page show.
type Trail struct {
	// Entry has the hops by which traffic gets to the referrer, such as its address. They come first.
	Entry []finding.Hop
	// Before and After surround the hops of the result's Backend.
	Before, After []finding.Hop
	// Probed has the replicas that were probed.
	Probed []ProbedReplica
	// Expected names the hops that should follow the endpoints. Those that the trail lacks are shown as not reached.
	Expected []string
	// Complete is set if the trail shows the whole way, although it lacks some of the usual hops.
	Complete bool
}

var hopStates = map[finding.Verdict]finding.HopState{
	finding.Healthy: finding.Passed, finding.Idle: finding.Skipped, finding.Unverified: finding.Unseen,
	finding.AtRisk: finding.Risky, finding.Degraded: finding.Failed, finding.Broken: finding.Failed,
}

// NewHop returns a hop with the state and message of a finding. Without a finding the hop passed, and shows the detail.
func NewHop(name string, f *Finding, detail string) finding.Hop {
	if f == nil {
		return finding.Hop{Name: name, State: finding.Passed, Detail: text.Printable(detail)}
	}
	return finding.Hop{Name: name, State: hopStates[f.Verdict], Detail: text.Printable(f.Message)}
}

// fullTrace lays out every hop and replica of a result.
func (p *Pass) fullTrace(r Result) *finding.Trace {
	trail := cmp.Or(r.Trail, &Trail{})
	t := &finding.Trace{
		Hops:     slices.Concat(trail.Before, r.Backend.hops(), trail.After),
		Replicas: p.replicaTrail(r.Backend, trail.Probed),
	}
	if r.Finding != nil {
		showFinding(t, r.Finding)
	}
	if r.Ref != nil && r.Ref.HasService() && !trail.Complete {
		for _, name := range append([]string{finding.HopService, finding.HopPort, finding.HopEndpoints}, trail.Expected...) {
			if !slices.ContainsFunc(t.Hops, func(h finding.Hop) bool { return h.Name == name }) {
				t.Hops = append(t.Hops, finding.Hop{Name: name, State: finding.Skipped, Detail: "not reached"})
			}
		}
	}
	t.Hops = slices.Concat(trail.Entry, t.Hops)
	return t
}

// hops returns the Service, port and endpoints hops, as far as the trace got.
func (b *Backend) hops() []finding.Hop {
	if b == nil {
		return nil
	}
	if b.Service == nil {
		return []finding.Hop{NewHop(finding.HopService, b.Finding, "")}
	}
	selector := b.Service.Selector
	service := b.Name().String() + text.If(b.Service.Headless, ", headless") + text.If(len(selector) > 0, ", selects "+selector.String())
	if b.Stop == ServiceExternal {
		return []finding.Hop{NewHop(finding.HopService, b.Finding, service)}
	}
	hops := []finding.Hop{NewHop(finding.HopService, nil, service)}
	if b.Stop == PortMissing {
		return append(hops, NewHop(finding.HopPort, b.Finding, ""))
	}
	port := DescribePort(b.Port.Port, b.Port.Name) + " → " + b.Port.TargetPort.String()
	if b.Ref.AllPorts {
		port = "every port: " + text.And(ServicePorts(b.Service))
	}
	return append(hops,
		NewHop(finding.HopPort, nil, port),
		NewHop(finding.HopEndpoints, b.Finding, fmt.Sprintf("%d of %d get traffic", len(b.Replicas), len(b.Endpoints))))
}

// foundLater maps the reasons that only a probe shows to the earlier hop that is at fault.
var foundLater = map[finding.Reason]string{
	finding.CABundleMissing: finding.HopBundle, finding.CABundleExpired: finding.HopBundle, finding.CABundleInvalid: finding.HopBundle,
	finding.ServiceHeadless: finding.HopService,
}

// showFinding makes sure that some hop or replica shows the result's verdict. A finding about a route's grant, for example, has no hop yet.
func showFinding(t *finding.Trace, f *Finding) {
	name, later := foundLater[f.Reason]
	if len(t.Hops) > 0 && !f.AtLeast(finding.Unverified) {
		return
	}
	if len(t.Hops) > 0 && !later && hasState(t, hopStates[f.Verdict]) {
		return
	}
	stage := f.Reason.Stage()
	hop := NewHop(cmp.Or(name, stage.String()), f, "")
	at := slices.IndexFunc(t.Hops, func(h finding.Hop) bool { return h.Name == hop.Name })
	switch {
	case at >= 0:
		t.Hops[at] = hop
	case !later && stage.OfReplica():
		t.Hops = append(t.Hops, hop)
	default:
		t.Hops = slices.Insert(t.Hops, 0, hop)
	}
}

func hasState(t *finding.Trace, state finding.HopState) bool {
	return slices.ContainsFunc(t.Hops, func(h finding.Hop) bool { return h.State == state }) ||
		slices.ContainsFunc(t.Replicas, func(r finding.Replica) bool { return r.State == state })
}
