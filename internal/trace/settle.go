package trace

import (
	"slices"

	"github.com/kubeplumb/plumb/finding"
	"github.com/kubeplumb/plumb/internal/probe"
	"github.com/kubeplumb/plumb/internal/state"
)

// settle weighs the probes of each replica against the API server's own calls.
// The doubt, if any, is one about the route that only a real call can remove.
func (w *walk) settle(sightings []sighting, calls probe.EndToEnd, doubt *fault) *fault {
	w.recordProbes(sightings, calls)
	failed := pick(sightings, finding.Broken)
	allCleared := len(sightings) > 0 && !slices.ContainsFunc(sightings, func(s sighting) bool { return !s.cleared })
	if w.evidence == "" && (allCleared || slices.ContainsFunc(sightings, probeFoundFault)) {
		w.evidence = finding.Probe
	}
	if w.ref.HasService() && !w.ref.Loopback() && (len(failed) > 0 || calls.Failures > 0) {
		// A replica that has left since is a rollout.
		w.State.ReadAgain(state.EndpointSlices, w.ref.Service)
	}

	blip := calls.Failures == 1 && calls.Passes > 1 && allCleared
	switch {
	case calls.Failures > 0 && !blip && !w.explains(failed, len(sightings), calls):
		return w.callFailed(calls, sightings)
	case len(failed) > 0 && len(failed) == len(sightings) && calls.Passes > 0 && !cannotAuthorize(answer(sightings[0].seen)):
		return w.contradicted(failed, calls)
	case len(failed) > 0:
		if len(failed) < len(sightings) && w.evidence == finding.EndToEnd {
			// Which replica the real call met is chance. It is the probes that show the share.
			w.evidence = finding.Probe
		}
		return w.replicaFault(failed, len(sightings))
	}

	doubted := pick(sightings, finding.Unverified)
	if calls.Passes > 0 || calls.Reached {
		doubt = nil
		// A success clears only one replica, but then a doubt that all share is no sign of a fault.
		if len(doubted) == len(sightings) && (calls.Passes > 0 || calls.Converted || len(doubted) > 0 && doubted[0].reason != finding.BadResponse) {
			doubted = nil
		}
	}
	w.awaitDoubts(sightings, doubted, doubt, calls)
	for _, some := range [][]failure{doubted, pick(sightings, finding.AtRisk)} {
		if len(some) > 0 {
			doubt = worse(doubt, w.replicaFault(some, len(sightings)))
		}
	}
	if why := calls.Failure.Why(); doubt != nil && doubt.verdict == finding.Unverified && calls.Passes == 0 && why != "" {
		doubt.also("plumb could not make a real call: %s.", why)
	}
	return doubt
}

// awaitDoubts picks out the doubts that a backend which is still starting would give.
func (w *walk) awaitDoubts(sightings []sighting, doubted []failure, route *fault, calls probe.EndToEnd) {
	if !w.Rollouts {
		return
	}
	if route != nil && route.reason == finding.CABundleMissing {
		w.await(route)
	}
	starting := slices.DeleteFunc(slices.Clone(doubted), func(f failure) bool {
		return f.reason != finding.ConnectionRefused && f.reason != finding.PodsNotReady
	})
	for _, s := range sightings {
		if reply := answer(s.seen); calls.Passes == 0 && reply.Busy() {
			starting = append(starting, failure{s.Replica, unverified(finding.BadResponse, "it is not ready for reviews (%s).", reply.Text)})
		}
	}
	if len(starting) > 0 {
		w.await(w.replicaFault(starting, len(sightings)))
	}
}

func probeFoundFault(s sighting) bool {
	return s.fault != nil && (s.seen.Proxied.Symptom.Conclusive() || s.seen.Handshake.Symptom.Conclusive() || s.seen.Gone)
}

func pick(sightings []sighting, verdict finding.Verdict) []failure {
	var picked []failure
	for _, s := range sightings {
		if s.fault != nil && s.fault.verdict == verdict {
			picked = append(picked, failure{s.Replica, s.fault})
		}
	}
	return picked
}

func (w *walk) replicaFault(failed []failure, total int) *fault {
	if down := tunnelDown(); failed[0].message == down.message {
		return down
	}
	f := w.failing(failed, total)
	first := slices.IndexFunc(failed, func(r failure) bool { return r.reason == f.reason })
	return w.advise(f, failed[first].Replica)
}

// explains reports whether the failing replicas account for the failed calls.
func (w *walk) explains(failed []failure, total int, calls probe.EndToEnd) bool {
	switch symptom := calls.Failure.Symptom; {
	case len(failed) == 0 || symptom == probe.Headless || symptom == probe.ExternalName || symptom == probe.NoAgent:
		return false
	case len(failed) == total || calls.Passes > 0 || symptom == probe.Stale:
		return true
	case symptom == probe.Unavailable:
		// The aggregator then passes on no request, to any replica.
		return false
	}
	hop := hopOf(w.classify(calls.Failure, nil).reason)
	return slices.ContainsFunc(failed, func(f failure) bool {
		return hopOf(f.reason) == hop || f.stalls && timedOut(calls.Failure) || f.reason == finding.PodsNotReady ||
			calls.Failure.Symptom == probe.Dropped && hopOf(f.reason) != hopOf(finding.ConnectionRefused)
	})
}

func hopOf(reason finding.Reason) string {
	if reason == finding.CABundleMissing || reason == finding.CABundleExpired {
		reason = finding.CertificateUntrusted
	}
	entry, _ := finding.Lookup(string(reason))
	return entry.Hop
}

// contradicted is for a real call that passes although every replica failed its probe.
func (w *walk) contradicted(failed []failure, calls probe.EndToEnd) *fault {
	f := w.replicaFault(failed, len(failed))
	alike := !slices.ContainsFunc(failed, func(other failure) bool { return other.reason != f.reason })
	switch {
	case calls.Failures > 0 || !alike:
		return f.as(finding.Degraded)
	case f.reason == finding.CABundleMissing:
		return nil
	case f.reason == finding.ConnectionRefused || hopOf(f.reason) == hopOf(finding.CertificateUntrusted):
		return f.as(finding.AtRisk).also("The API server's call still passes, probably over a connection that it opened earlier.")
	}
	return &fault{verdict: finding.Healthy, message: "The API server's own call passes, although plumb's probe does not. " + f.message}
}
