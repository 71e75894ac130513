package trace

import (
	"errors"
	"fmt"
	"slices"

	"github.com/kubeplumb/plumb/finding"
	"github.com/kubeplumb/plumb/internal/probe"
	"github.com/kubeplumb/plumb/internal/probe/sample"
	"github.com/kubeplumb/plumb/internal/refs"
	"github.com/kubeplumb/plumb/internal/state"
)

// called traces a reference that the API server calls.
func (w *walk) called() *fault {
	if w.Probes.Level != probe.None {
		// Wanted now, so that they are there by the time that the Service is.
		_, _ = otherWebhooks(w.State, w.Probes.Options, w.ref)
	}
	limit := probeLimit(w.State, w.Probes.Options, w.ref)
	bundle := w.record(finding.HopBundle, w.bundle())
	if bundle != nil && bundle.verdict == finding.Broken {
		if w.Probes.Discovery && w.ref.Call.Aggregation != nil {
			// The controller names the stop as the aggregator does, which looks at the Service first.
			_, _ = w.replicas()
		}
		return bundle
	}
	f := w.backendWithin(limit)
	if f == nil || f.verdict != finding.AtRisk {
		f = worse(f, bundle)
	}
	return w.lockOut(f)
}

// backendWithin traces the backend with only the probes that a limit allows.
func (w *walk) backendWithin(limit refs.ProbeLimit) *fault {
	ref, probes := w.ref, w.Probes
	level, lowered := probes.Lowers(ref, limit)
	if !lowered {
		return w.backend()
	}
	if limit.Cause != "" {
		w.note("Probed at level %s only, since %s.", level, limit.Cause)
	}
	w.ref, w.Probes = withProbeLimit(ref, probes, limit)
	f := w.backend()
	w.ref, w.Probes = ref, probes
	return f
}

// unlessUnselected makes the result Idle if the webhook's namespaceSelector keeps every request from it.
func (w *walk) unlessUnselected(f *fault) *fault {
	hook := w.ref.Call.Admission
	if hook == nil || w.evidence == finding.EndToEnd {
		return f
	}
	unselected, err := selectsNoNamespace(w.State, hook)
	if err != nil && !errors.Is(err, state.ErrUnread) {
		w.note("Could not read namespaces, so plumb cannot tell whether each webhook's namespaceSelector matches one.")
	}
	if !unselected {
		return f
	}
	// A namespace may get its label right after a wait, so the backend must serve by then.
	if w.Rollouts && f != nil && f.verdict != finding.Healthy {
		return f
	}
	return idleForSelector(hook, f)
}

func (w *walk) backend() *fault {
	ref := w.ref
	switch {
	case ref.Loopback():
		return w.unprobed(unverified("", "The backend is the API server itself, which only a real call can test."))
	case ref.URL != "":
		return w.external(probe.URLAddress(ref), unverified("", "%s is not behind a Service, and plumb dials such hosts only with --dial-external.", ref.URL))
	}
	replicas, f := w.replicas()
	switch {
	case f == nil:
		if f := w.rollout(replicas); f != nil {
			return f
		}
		return w.probed(replicas)
	case w.stop == ServiceExternal && f.verdict == finding.Unverified:
		return w.external(probe.Address{Host: w.service.ExternalName, Port: ref.Port.IntVal}, f)
	case w.stop == ServiceExternal:
		// A hosted control plane resolves the name in the cluster that it runs in.
		if calls := w.endToEnd(nil); calls.Passes > 0 && calls.Failures == 0 {
			return w.record(finding.HopService, nil)
		}
	case f.reason == finding.Forbidden:
		// A call that passes says nothing of the other replicas, but one that fails is a fault.
		if calls := w.endToEnd(nil); calls.Failures > calls.Passes {
			return w.callFailed(calls, nil)
		}
		w.await(f)
	case len(replicas) > 0 && ref.Call.Aggregation == nil:
		// With nothing ready, the cluster IP still leads to pods that are draining.
		if draining := w.probed(replicas); w.evidence != "" && (draining == nil || !draining.verdict.AtLeast(finding.Degraded)) {
			return f.as(finding.AtRisk).also("For now, terminating pods still answer.")
		}
	}
	return f
}

// unprobed settles a backend whose replicas plumb cannot see. The doubt stands unless a real call removes it.
func (w *walk) unprobed(doubt *fault) *fault {
	return w.settle(nil, w.endToEnd(nil), doubt)
}

func (w *walk) external(at probe.Address, doubt *fault) *fault {
	if probe.IsLocalHost(at.Host) {
		return w.unprobed(unverified("", "The host %s is local to the API server's machine, so plumb never dials it.", at.Host))
	}
	if !w.Probes.DialExternal || w.Probes.Level == probe.None {
		return w.unprobed(doubt)
	}
	s := w.sight(Replica{Endpoint: state.Endpoint{Address: at.Host, Serving: true}, Port: at.Port}, at)
	// Whether the API server calls an ExternalName at all depends on its routing mode.
	if w.ref.URL != "" {
		if doubt = nil; !s.seen.Handshake.Symptom.Conclusive() {
			doubt = unverified("", "%s cannot be reached from here, which says nothing of the API server.", w.ref.URL)
		}
	}
	return w.settle([]sighting{s}, w.endToEnd(nil, s), doubt)
}

func (w *walk) probed(replicas []Replica) *fault {
	if w.unapplied() {
		return worse(worse(w.routed(replicas), w.predictedTLS(replicas)), w.routeDoubt())
	}
	sightings := make([]sighting, len(replicas))
	for i, replica := range replicas {
		at := probe.Address{Namespace: w.ref.Service.Namespace, Pod: replica.Pod, Port: replica.Port}
		if w.Probes.Direct && replica.Pod != "" {
			at.Host = replica.Address
		}
		if sightings[i] = w.sight(replica, at); sightings[i].fault == nil && replica.Serving {
			// A pod that answers is up, whatever has become of its other containers.
			if f := w.unfit(replica); f != nil && (!sightings[i].cleared || f.verdict == finding.Broken || f.reason != finding.PodsNotReady) {
				sightings[i].fault = f
			}
		}
	}
	// What other replicas answer well is no fault of the review's.
	if slices.ContainsFunc(sightings, func(s sighting) bool { return s.seen.Called && answer(s.seen).Symptom == probe.Worked }) {
		for i, s := range sightings {
			if s.fault != nil && s.fault.verdict == finding.Unverified && s.fault.reason == finding.BadResponse {
				sightings[i].fault = broken(finding.BadResponse, "it fails a review that other replicas answer (%s).", answer(s.seen).Text)
			}
		}
	}

	doubt, call := w.routeDoubt(), w.ref.Call
	if doubt == nil && !call.HasBundle && !call.SkipVerify && !slices.ContainsFunc(sightings, func(s sighting) bool { return s.cleared }) {
		doubt = w.fixBundle(unverified(finding.CABundleMissing, "The caBundle is empty, so calls work only if the API server's host trusts the backend's CA."))
	}
	calls := w.endToEnd(replicas, sightings...)
	if calls.FailedOn.MadeUp() && len(pick(sightings, finding.Unverified)) == 0 {
		doubt = worse(doubt, madeUpObjectDoubt(w.ref))
	}
	return w.settle(sightings, calls, doubt)
}

// routeDoubt is for a Service that the API server reaches or not, by how and where it runs. No object shows that.
func (w *walk) routeDoubt() *fault {
	switch {
	case w.service.Headless:
		return w.headless().as(finding.Unverified)
	case w.service.NodeLocal:
		return w.nodeLocal().as(finding.Unverified)
	}
	return nil
}

func (w *walk) nodeLocal() *fault {
	return broken(finding.UnreachableFromAPIServer, "Service %s has internalTrafficPolicy: Local, so its cluster IP leads the API server only to replicas on the node that it calls from.", w.ref.Service).
		fixBy("Set internalTrafficPolicy to Cluster:", w.onService("edit"))
}

func (w *walk) headless() *fault {
	return broken(finding.ServiceHeadless, "Service %s is headless, which the API server can call only when it runs with --enable-aggregator-routing.", w.ref.Service).
		fixBy("Point the reference at a Service that has a cluster IP:", w.onReferrer("edit"))
}

// endToEnd returns what real calls showed while the Service had these replicas.
func (w *walk) endToEnd(replicas []Replica, sightings ...sighting) probe.EndToEnd {
	var calls probe.EndToEnd
	if w.Probes.Level != probe.None {
		webhooks, err := otherWebhooks(w.State, w.Probes.Options, w.ref)
		if err != nil {
			return calls
		}
		calls = discountMadeUpObject(w.Probes.EndToEnd(w.ref, fmt.Sprint(replicas), webhooks), sightings)
	}
	// A working webhook seldom fails on a complete object of a built-in kind, so a wait does not take that chance.
	if calls.FailedOn == sample.FromTemplate {
		w.await(madeUpObjectDoubt(w.ref).also("%s.", capitalized(calls.Failure.Text)))
	}
	if calls.Failures > 0 || calls.Passes > 0 && calls.Failure.Symptom == probe.NotTried {
		w.evidence = finding.EndToEnd
		return calls
	}
	if w.noCall = calls.Failure; calls.Passes > 0 {
		w.note("A real call passed, but the rest of the end-to-end test could not be made: %s.", w.noCall.Why())
		return calls
	}
	if w.noCall.Symptom == probe.Denied {
		w.note("Not allowed to make the requests that test a backend end to end, such as %s.", calls.Failure.Text)
	}
	if w.noCall.Symptom == probe.ClientError {
		w.note("A real call did not get as far as its backend, which was therefore not tested end to end: %s.", w.noCall.Text)
	}
	if calls.Counted == probe.MetricsUnread {
		w.note("Could not read the API server's /metrics, which show whether it skips a webhook that fails open.")
	}
	if w.noCall.SlowDryRun() {
		w.note("Webhook %s: %s.", w.ref.Subject, w.noCall.Text)
	}
	// The condition is the API server's word on its own last call.
	if aggregation := w.ref.Call.Aggregation; aggregation != nil && !w.unapplied() {
		if why, unavailable := aggregation.Unavailable(); unavailable {
			return probe.EndToEnd{Failures: 1, Failure: probe.Attempt{Symptom: probe.Unavailable, Text: why}}
		}
	}
	return calls
}
