package apicall

import (
	"github.com/kubeplumb/plumb/finding"
	"github.com/kubeplumb/plumb/internal/probe"
	"github.com/kubeplumb/plumb/internal/trace"
)

// This file finds faults on the way from the API server to replicas that work: a mesh, an HTTP proxy, a Service's own routing.

const (
	meshFix    = "Exempt the port from the service mesh, or make mutual TLS permissive on it: the API server is not part of the mesh"
	proxyFix   = "Add .svc and the Service and pod ranges to NO_PROXY in the API server's environment"
	routingFix = "Check that the control plane can route to cluster IPs (kube-proxy, firewalls), " +
		"and that NO_PROXY covers .svc and the Service and pod ranges if the API server has an HTTP proxy"
)

// intercepted reports whether something between the control plane and the server turns connections away, as a mesh in
// strict mutual TLS does. Port-forward passes it by.
func intercepted(seen *probe.Replica) bool {
	turnedAway := seen.Proxied.Symptom == probe.Dropped || seen.Proxied.Symptom == probe.ClientCertificate
	return turnedAway && seen.Tunnelled.Symptom == probe.Worked && !seen.Handshake.AskedForCertificate
}

// checkInterception is for a replica that works, and that only some of the control plane's requests reach. Its message is a clause.
func checkInterception(seen *probe.Replica) *trace.Finding {
	switch {
	case intercepted(seen):
		const format = "it answers from inside the pod, but the control plane's probe is turned away (%s), " +
			"as by a mesh that takes only mutual TLS."
		return trace.Unverified(finding.UnreachableFromAPIServer, format, seen.Proxied.Text).WithFix(meshFix)
	case seen.Diverted:
		const format = "the API server can dial it, but its requests to the pod's address fail (%s), as when they go to an HTTP proxy."
		return trace.Unverified(finding.UnreachableFromAPIServer, format, seen.Proxied.Text).WithFix(proxyFix)
	}
	return nil
}

// blameNetwork says what stops the API server's calls to replicas that answer plumb.
func blameNetwork(f *trace.Finding, replicas []probedReplica) *trace.Finding {
	switch {
	case anySeen(replicas, intercepted):
		const cause = "The replicas answer from inside their pods, so something on the way turns the API server away, " +
			"such as a mesh that takes only mutual TLS."
		return f.Append(cause).WithFix(meshFix)
	case anySeen(replicas, func(seen *probe.Replica) bool { return seen.Diverted }):
		return f.Append("The API server can dial the replicas, so its requests probably go to an HTTP proxy.").WithFix(proxyFix)
	}
	return f.Append("The replicas themselves answer the control plane, so the fault is on the way to the Service.").WithFix(routingFix)
}

// skippedByAPIServer is for a webhook that fails open, whose calls all fail by the API server's metrics. The metrics give no cause,
// and a handler that crashes on the made-up object counts the same. So it is Broken only where replicas answer that object.
func skippedByAPIServer(replicas []probedReplica) *trace.Finding {
	const message = "The API server's metrics show that its calls fail, and that it skips the webhook."
	f := trace.Broken(finding.UnreachableFromAPIServer, message).At(atRealCall)
	if anySeen(replicas, passesReview) {
		return blameNetwork(f, replicas)
	}
	return f.WithVerdict(finding.Unverified).WithFix(`Search the API server's log for "failing open", which gives the cause`)
}

// checkClusterIP is for a process in a pod that reaches every replica of a webhook, and not their Service.
// It is only Degraded, since the API server may have other routes than this node. An APIService's real call covers this.
func (c call) checkClusterIP(replicas []probedReplica) *trace.Finding {
	service := c.service()
	if !c.Probes.Settings().Direct || c.level == probe.None || c.ref.Call.Aggregation != nil || len(replicas) == 0 {
		return nil
	}
	if service == nil || service.ClusterIP == "" || service.NodeLocal {
		return nil
	}
	handshake := c.Probes.Service(c.ref, service.ClusterIP, fingerprint(replicas))
	if handshake == nil || (handshake.Symptom != probe.Refused && handshake.Symptom != probe.Unreachable) {
		return nil
	}
	// A process that cannot reach the replicas either may be shut out itself, which says nothing of the API server.
	if anySeen(replicas, func(seen *probe.Replica) bool { return !seen.Handshake.Symptom.Connected() }) {
		return nil
	}
	const format = "The replicas of Service %s take connections from plumb's pod, but its cluster IP does not (%s)."
	f := trace.Broken(finding.UnreachableFromAPIServer, format, c.ref.Service, handshake.Text).WithVerdict(finding.Degraded).At("cluster IP")
	f.Hangs = timedOut(handshake.Attempt)
	return f.WithFix("Check kube-proxy, or what replaces it, and firewalls on the Service range. plumb check makes the API server's own call")
}
