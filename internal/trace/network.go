package trace

import (
	"slices"

	"k8s.io/apimachinery/pkg/types"

	"github.com/kubeplumb/plumb/finding"
	"github.com/kubeplumb/plumb/internal/probe"
)

// Faults on the way from the API server to replicas that work: a mesh, an HTTP proxy, a Service's own routing.

const (
	meshFix  = "Exempt the port from the service mesh, or make mutual TLS permissive on it: the API server is not part of the mesh."
	proxyFix = "Add .svc and the Service and pod ranges to NO_PROXY in the API server's environment."
	routeFix = "Check that the control plane can route to cluster IPs (kube-proxy, firewalls), " +
		"and that NO_PROXY covers .svc and the Service and pod ranges if the API server has an HTTP proxy."
)

// intercepted reports whether something between the control plane and the server turns connections away, as a mesh in
// strict mutual TLS does. Port-forward passes it by.
func intercepted(seen *probe.Replica) bool {
	turnedAway := seen.Proxied.Symptom == probe.Dropped || seen.Proxied.Symptom == probe.ClientCertificate
	return turnedAway && seen.Tunnelled.Symptom == probe.Worked && !seen.Handshake.AskedForCertificate
}

// doubtAboutRoute is for a replica that works, and that only some of the control plane's requests reach. Its message is a clause.
func doubtAboutRoute(seen *probe.Replica) *fault {
	switch {
	case intercepted(seen):
		const message = "it answers from inside the pod, but the control plane's probe is turned away (%s), as by a mesh that takes only mutual TLS."
		return unverified(finding.UnreachableFromAPIServer, message, seen.Proxied.Text).fixBy(meshFix)
	case seen.Diverted:
		const message = "the API server can dial it, but its requests to the pod's address fail (%s), as when they go to an HTTP proxy."
		return unverified(finding.UnreachableFromAPIServer, message, seen.Proxied.Text).fixBy(proxyFix)
	}
	return nil
}

func anySeen(sightings []sighting, test func(*probe.Replica) bool) bool {
	return slices.ContainsFunc(sightings, func(s sighting) bool { return test(s.seen) })
}

func answersWell(seen *probe.Replica) bool { return answer(seen).Symptom == probe.Worked }

// blameRoute says what stops the API server's calls to replicas that answer plumb.
func blameRoute(f *fault, sightings []sighting) *fault {
	switch {
	case anySeen(sightings, intercepted):
		const cause = "The replicas answer from inside their pods, so something on the way turns the API server away, " +
			"such as a mesh that takes only mutual TLS."
		return f.also(cause).fixBy(meshFix)
	case anySeen(sightings, func(seen *probe.Replica) bool { return seen.Diverted }):
		return f.also("The API server can dial the replicas, so its requests probably go to an HTTP proxy.").fixBy(proxyFix)
	}
	return f.also("The replicas themselves answer the control plane, so the fault is on the way to the Service.").fixBy(routeFix)
}

// skippedCalls is for a webhook that fails open, whose calls all fail by the API server's metrics. The metrics give no cause,
// and a handler that crashes on the made-up object counts the same. So it is Broken only where replicas answer that object.
func skippedCalls(sightings []sighting) *fault {
	f := broken(finding.UnreachableFromAPIServer, "The API server's metrics show that its calls fail, and that it skips the webhook.").
		at("the API server's call")
	if anySeen(sightings, func(seen *probe.Replica) bool { return seen.Called && answersWell(seen) }) {
		return blameRoute(f, sightings)
	}
	return f.as(finding.Unverified).fixBy(`Search the API server's log for "failing open", which gives the cause.`)
}

// deadClusterIP is for a process in a pod that reaches every replica, and not their Service. One that cannot reach the
// replicas either may be shut out itself, which says nothing of the API server. It is only Degraded, since the API
// server may have other routes than this node.
func deadClusterIP(service types.NamespacedName, viaService *probe.Handshake, sightings []sighting) *fault {
	if viaService == nil || viaService.Symptom != probe.Refused && viaService.Symptom != probe.Unreachable {
		return nil
	}
	if anySeen(sightings, func(seen *probe.Replica) bool { return !seen.Handshake.Symptom.Connected() }) {
		return nil
	}
	const message = "The replicas of Service %s take connections from plumb's pod, but its cluster IP does not (%s)."
	f := broken(finding.UnreachableFromAPIServer, message, service, viaService.Text).as(finding.Degraded).at("cluster IP")
	f.stalls = timedOut(viaService.Attempt)
	return f.fixBy("Check kube-proxy, or what replaces it, and firewalls on the Service range. plumb check makes the API server's own call.")
}
