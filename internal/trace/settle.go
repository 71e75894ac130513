package trace

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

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

	// Last, so that a wait names a fault of the new replicas first.
	defer w.awaitTerminating()
	// Asked before any return, since a monitor learns from one pass which probes are needed.
	deadRoute := w.throughClusterIP(sightings)

	blip := calls.Failures == 1 && calls.Passes > 1 && allCleared && !calls.Split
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
	case deadRoute != nil:
		return deadRoute
	}
	return w.settleSkipped(w.settleDoubts(sightings, calls, doubt), sightings, calls)
}

// settleDoubts is settle for a backend of which nothing has failed outright.
func (w *walk) settleDoubts(sightings []sighting, calls probe.EndToEnd, doubt *fault) *fault {
	doubted := pick(sightings, finding.Unverified)
	if calls.Passes > 0 || calls.Reached {
		doubt = nil
	}
	// A success clears only one replica, but then a doubt that all share is no sign of a fault.
	if len(doubted) > 0 && len(doubted) == len(sightings) && clears(calls, doubted[0].reason) {
		if f := w.answeredElsewhere(doubted, calls); f != nil {
			return f
		}
		doubted = nil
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

// clears reports whether real calls answer a doubt about the replica that they met.
func clears(calls probe.EndToEnd, doubt finding.Reason) bool {
	switch {
	case calls.Passes > 0 || calls.Converted:
		return true
	case calls.Reached:
		return doubt != finding.BadResponse
	}
	return calls.Counted == probe.Answered && doubt == finding.UnreachableFromAPIServer
}

// answeredElsewhere is for replicas that all fail plumb's review, when a real call passes. It returns nil if
// only one of them can have answered that call, which shows that the review was at fault.
func (w *walk) answeredElsewhere(doubted []failure, calls probe.EndToEnd) *fault {
	// A backend that failed the API server's made-up object too behaves as these replicas do.
	if doubted[0].reason != finding.BadResponse || doubted[0].Pod == "" || calls.NeededExistingObject {
		return nil
	}
	replicas := make([]Replica, len(doubted))
	for i := range doubted {
		replicas[i] = doubted[i].Replica
	}
	f := w.replicaFault(doubted, len(doubted))
	pods, err := w.State.PodsSelected(w.ref.Service.Namespace, nil)
	if err != nil {
		return w.await(f.also("The API server's call passes, but without the namespace's pods plumb cannot tell which one answered."))
	}
	former := findFormerReplicas(pods, w.service.Selector, replicas)
	isAdmission := w.ref.Call.Admission != nil
	switch {
	case len(former.deselected) > 0 && isAdmission:
		return mayHaveAnswered(f.as(finding.Degraded), former.deselected[0])
	case len(former.deselected) > 0:
		// A converter's real call is about another object than the review, so its pass is no contradiction.
		return w.await(mayHaveAnswered(f, former.deselected[0]))
	case len(former.selected) > 0 && w.Rollouts:
		return w.await(mayHaveAnswered(f, former.selected[0]))
	}
	if compared := w.compareWithOldPods(f, former.selected, replicas[0].Port); compared != nil {
		return compared
	}
	if len(former.samePort) > 0 && isAdmission {
		return mayHaveAnswered(f, former.samePort[0])
	}
	return nil
}

// compareWithOldPods sends the review that the replicas fail to the pods that they replace, which are still endpoints.
// It returns nil if those fail it too, since the rollout has then changed nothing.
func (w *walk) compareWithOldPods(f *fault, old []*state.Pod, port int32) *fault {
	var unseen *state.Pod
	for _, pod := range old {
		seen := w.Probes.Replica(w.ref, probe.Address{Namespace: w.ref.Service.Namespace, Pod: pod.Name, Port: port})
		switch {
		case seen == nil:
			unseen = pod
		case answersWell(seen):
			return mayHaveAnswered(f.as(finding.Degraded), pod)
		case !seen.Gone && !answer(seen).Symptom.Conclusive():
			unseen = pod
		}
	}
	if unseen == nil {
		return nil
	}
	return mayHaveAnswered(f, unseen)
}

// settleSkipped adds what the API server's metrics say of a webhook that fails open.
func (w *walk) settleSkipped(doubt *fault, sightings []sighting, calls probe.EndToEnd) *fault {
	failsReview := slices.ContainsFunc(sightings, func(s sighting) bool { return s.fault != nil && s.fault.reason == finding.BadResponse })
	if calls.Counted != probe.Skipped || failsReview {
		return doubt
	}
	skipped := skippedCalls(sightings)
	if skipped.verdict == finding.Unverified {
		return worse(doubt, w.await(skipped))
	}
	w.evidence = finding.EndToEnd
	if doubt != nil && doubt.verdict == finding.Unverified && doubt.reason != finding.UnreachableFromAPIServer {
		// The objects have already shown the likely cause.
		confirmed := doubt.as(finding.Broken)
		confirmed.reason = cmp.Or(doubt.reason, skipped.reason)
		return confirmed.also("The API server's metrics show that it skips the webhook.")
	}
	return skipped
}

func (w *walk) awaitTerminating() {
	if !w.Rollouts || w.service == nil || len(w.service.Selector) == 0 {
		return
	}
	// rollout has said so if the pods cannot be read.
	pods, _ := w.State.PodsSelected(w.ref.Service.Namespace, w.service.Selector)
	if f := stillTerminating(w.ref.Service, pods, w.Now); f != nil {
		w.await(f)
	}
}

// throughClusterIP tests a webhook's Service from a pod. An APIService's is covered by its real call.
func (w *walk) throughClusterIP(sightings []sighting) *fault {
	if !w.Probes.Direct || w.Probes.Level == probe.None || w.ref.Call.Aggregation != nil || len(sightings) == 0 {
		return nil
	}
	if w.service == nil || w.service.ClusterIP == "" || w.service.NodeLocal {
		return nil
	}
	var replicas strings.Builder
	for _, s := range sightings {
		fmt.Fprintln(&replicas, s.Address, s.Port)
	}
	return deadClusterIP(w.ref.Service, w.Probes.Service(w.ref, w.service.ClusterIP, replicas.String()), sightings)
}

// awaitDoubts picks out the doubts that a backend which is still starting would give, and probes that disagree.
func (w *walk) awaitDoubts(sightings []sighting, doubted []failure, route *fault, calls probe.EndToEnd) {
	if !w.Rollouts {
		return
	}
	if route != nil && route.reason == finding.CABundleMissing {
		w.await(route)
	}
	starting := slices.DeleteFunc(slices.Clone(doubted), func(f failure) bool {
		return !slices.Contains([]finding.Reason{finding.ConnectionRefused, finding.PodsNotReady, finding.UnreachableFromAPIServer}, f.reason)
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
	case symptom == probe.NotTLS && slices.ContainsFunc(failed, func(f failure) bool { return f.reason == finding.ConnectionRefused }):
		// That is how some egress tunnels tell of a closed port.
		return true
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
	if calls.Failures > 0 || !alike {
		return withSplit(f.as(finding.Degraded), calls)
	}
	return despitePassingCall(f)
}

// withSplit points at the API servers where calls pass through some and fail through another.
func withSplit(f *fault, calls probe.EndToEnd) *fault {
	if !calls.Split {
		return f
	}
	return f.also("The cluster has several API servers, and the call fails on only some connections to them, so one may be cut off.")
}
