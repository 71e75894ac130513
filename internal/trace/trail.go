package trace

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubeplumb/plumb/finding"
	"github.com/kubeplumb/plumb/internal/probe"
	"github.com/kubeplumb/plumb/internal/text"
)

// trail is what a walk met on its way. It is kept only under Input.Hops.
type trail struct {
	hops      []finding.Hop
	port      corev1.ServicePort
	listed    []Replica
	sightings []sighting
	calls     *probe.EndToEnd
}

// record notes how a hop went, and passes its fault on.
func (w *walk) record(name string, f *fault) *fault {
	if !w.Hops {
		return f
	}
	if w.trail == nil {
		w.trail = &trail{}
	}
	hop := judged(name, f)
	if f == nil {
		hop.Detail = text.Printable(w.describePassed(name))
	}
	w.trail.hops = append(slices.DeleteFunc(w.trail.hops, func(h finding.Hop) bool { return h.Name == name }), hop)
	return f
}

func (w *walk) recordPort(port corev1.ServicePort, f *fault) *fault {
	if w.trail != nil {
		w.trail.port = port
	}
	return w.record(finding.HopPort, f)
}

func (w *walk) recordEndpoints(listed []Replica) {
	if w.trail != nil {
		w.trail.listed = slices.Clone(listed)
	}
}

func (w *walk) recordProbes(sightings []sighting, calls probe.EndToEnd) {
	if w.trail != nil {
		w.trail.sightings, w.trail.calls = sightings, new(calls)
	}
}

var hopStates = map[finding.Verdict]finding.HopState{
	finding.Healthy: finding.Passed, finding.Idle: finding.Skipped, finding.Unverified: finding.Unseen,
	finding.AtRisk: finding.Risky, finding.Degraded: finding.Failed, finding.Broken: finding.Failed,
}

func judged(name string, f *fault) finding.Hop {
	if f == nil {
		return finding.Hop{Name: name, State: finding.Passed}
	}
	return finding.Hop{Name: name, State: hopStates[f.verdict], Detail: text.Printable(f.message)}
}

func (w *walk) describePassed(name string) string {
	switch call, t := w.ref.Call, w.trail; {
	case name == finding.HopService:
		return w.ref.Service.String() + ifSo(w.service.Headless, ", headless") + ifSo(len(w.service.Selector) > 0, ", selects "+w.service.Selector.String())
	case name == finding.HopPort:
		return describePort(t.port.Port, t.port.Name) + " → " + t.port.TargetPort.String()
	case name == finding.HopEndpoints:
		ready := slices.DeleteFunc(slices.Clone(t.listed), func(r Replica) bool { return !r.Ready })
		return fmt.Sprintf("%d of %d get traffic", len(ready), len(t.listed))
	case call.SkipVerify:
		return "not used, under insecureSkipTLSVerify"
	case w.ref.Loopback():
		return "not used: the API server trusts itself"
	case w.bundleToCome():
		return "to be filled in"
	case !call.HasBundle:
		return "empty, so the API server uses its host's roots"
	default:
		return "holds " + text.Count(len(call.Bundle), "certificate")
	}
}

// account lays the trail out, with the fault that the walk ended on.
func (w *walk) account(end *fault) *finding.Trace {
	if !w.Hops {
		return nil
	}
	if w.trail == nil {
		w.trail = &trail{}
	}
	t := &finding.Trace{Hops: slices.Clone(w.trail.hops), Replicas: w.replicaAccounts()}
	if calls := w.trail.calls; calls != nil {
		t.Hops = append(t.Hops, w.callHop(*calls))
	}
	if end != nil {
		place(t, end)
	}
	for _, name := range w.usualHops() {
		if !slices.ContainsFunc(t.Hops, func(h finding.Hop) bool { return h.Name == name }) && (w.trail.calls == nil || w.stop == NoStop) {
			t.Hops = append(t.Hops, finding.Hop{Name: name, State: finding.Skipped, Detail: "not reached"})
		}
	}
	return t
}

// blamedLater are faults of a hop that passes by its objects, and that only a later one shows.
var blamedLater = map[finding.Reason]string{
	finding.CABundleMissing: finding.HopBundle, finding.CABundleExpired: finding.HopBundle, finding.CABundleInvalid: finding.HopBundle,
	finding.ServiceHeadless: finding.HopService,
}

// place shows a verdict that no recorded hop does, such as one about a route's grant or an Ingress's address.
func place(t *finding.Trace, end *fault) {
	name := blamedLater[end.reason]
	if len(t.Hops) > 0 && (!end.verdict.AtLeast(finding.Unverified) || name == "" && shows(t, hopStates[end.verdict])) {
		return
	}
	own := judged(cmp.Or(name, hopOf(end.reason), "referrer"), end)
	switch at := slices.IndexFunc(t.Hops, func(h finding.Hop) bool { return h.Name == own.Name }); {
	case at >= 0:
		t.Hops[at] = own
	case own.Name == finding.HopConnection || own.Name == finding.HopTLS || own.Name == finding.HopAnswer:
		t.Hops = append(t.Hops, own)
	default:
		t.Hops = slices.Insert(t.Hops, 0, own)
	}
}

func (w *walk) usualHops() []string {
	if w.ref == nil || !w.ref.HasService() || w.ref.Loopback() {
		return nil
	}
	names := []string{finding.HopService, finding.HopPort, finding.HopEndpoints}
	if w.ref.Call != nil && len(w.trail.sightings) == 0 {
		names = append(names, finding.HopConnection, finding.HopTLS, finding.HopAnswer)
	}
	return names
}

func shows(t *finding.Trace, state finding.HopState) bool {
	return slices.ContainsFunc(t.Hops, func(h finding.Hop) bool { return h.State == state }) ||
		slices.ContainsFunc(t.Replicas, func(r finding.Replica) bool { return r.State == state })
}

func (w *walk) callHop(calls probe.EndToEnd) finding.Hop {
	hop := finding.Hop{Name: finding.HopCall, State: finding.Unseen, Detail: "not made"}
	switch why := calls.Failure.Why(); {
	case calls.Failures > 0:
		hop.State = finding.Failed
		hop.Detail = "fails" + ifSo(calls.Passes > 0, fmt.Sprintf(" %d times in %d", calls.Failures, calls.Failures+calls.Passes)) + ifSo(why != "", ": "+why)
	case calls.Passes > 0:
		hop.State, hop.Detail = finding.Passed, "the API server's own call passes"
	case calls.Counted == probe.Skipped:
		hop.State, hop.Detail = finding.Failed, "fails, and is skipped, by the API server's metrics"
	case calls.Counted == probe.Answered:
		hop.Detail = "it fails open; the API server's metrics count no failed call"
	case calls.Reached:
		hop.Detail = "a call got through, which shows no more than that"
	case w.Probes.Level == probe.None:
		hop.State, hop.Detail = finding.Skipped, "not made without probes"
	case why != "":
		hop.Detail += ": " + why
	}
	hop.Detail = text.Printable(hop.Detail)
	return hop
}

// recordEntrance puts what is in order about the way into an Ingress, which gives no outcome, before each backend's hops.
func recordEntrance(outcomes []Outcome) {
	if len(outcomes) == 0 || outcomes[0].Trace == nil {
		return
	}
	var passed []finding.Hop
	entrance := outcomes[0].From.Entrance
	if entrance.Address != "" {
		passed = append(passed, finding.Hop{Name: "address", State: finding.Passed, Detail: text.Printable(entrance.Address + ifSo(entrance.Class != "", ", class "+entrance.Class))})
	}
	for i, entry := range entrance.TLS {
		if entry.SecretName != "" && !slices.ContainsFunc(outcomes, func(o Outcome) bool { return o.Field == tlsField(i) }) {
			passed = append(passed, finding.Hop{Name: "Secret", State: finding.Passed, Detail: text.Printable(strings.TrimSuffix(entry.SecretName+", for "+text.And(entry.Hosts), ", for "))})
		}
	}
	for _, outcome := range outcomes {
		if outcome.Ref != nil {
			outcome.Trace.Hops = slices.Concat(passed, outcome.Trace.Hops)
		}
	}
}
