package apicall

import (
	"fmt"
	"slices"
	"strings"

	"github.com/kubeplumb/plumb/finding"
	"github.com/kubeplumb/plumb/internal/probe"
	"github.com/kubeplumb/plumb/internal/trace"
)

// The checks in this file read the probes of one replica. Their messages are clauses that follow the replica's name.

// checkConnection finds out whether the control plane can connect to the replica.
func (c call) checkConnection(replica trace.Replica, seen *probe.Replica) *trace.Finding {
	if f := checkInterception(seen); f != nil {
		return f
	}
	proxied, handshake := seen.Proxied, seen.Handshake.Symptom
	switch proxied.Symptom {
	case probe.Refused:
		if !handshake.Connected() {
			return trace.Broken(finding.ConnectionRefused, "port %d refuses connections.", replica.Port)
		}
		return trace.Broken(finding.UnreachableFromAPIServer, "port %d answers from inside the pod, but refuses the API server.", replica.Port).
			WithFix("Make the server listen on all addresses, not only on localhost, or lift the firewall rule that rejects the control plane")
	case probe.TimedOut:
		if handshake == probe.TimedOut || seen.Tunnelled.Symptom == probe.TimedOut {
			// It hangs from inside the pod too, so the network is not at fault.
			return nil
		}
		if !handshake.Connected() {
			return unreachable(replica.Port, proxied).Append("Without port-forward, plumb cannot rule out a server that hangs.")
		}
		return unreachable(replica.Port, proxied)
	case probe.Unreachable, probe.NoAgent, probe.AddressRejected:
		return unreachable(replica.Port, proxied)
	}
	return nil
}

// unreachable takes the pods' port, or zero if that is not known.
func unreachable(port int32, attempt probe.Attempt) *trace.Finding {
	if attempt.Symptom == probe.NoAgent {
		return tunnelDown()
	}
	target := "the target port"
	if port != 0 {
		target = fmt.Sprintf("port %d", port)
	}
	f := trace.Broken(finding.UnreachableFromAPIServer, "the API server cannot connect to %s (%s).", target, attempt.Text)
	f.Hangs = timedOut(attempt)
	if attempt.Symptom == probe.AddressRejected {
		return f.WithFix("The control plane is not on the pod network. Run the pods with hostNetwork: true, on a port that is free on the nodes")
	}
	return f.WithFix("Allow the control plane to reach the pods on " + target +
		", in firewalls and NetworkPolicies. If it is not on the pod network, use hostNetwork")
}

// timedOut includes a dial that the API server gave up on.
func timedOut(attempt probe.Attempt) bool {
	return attempt.Symptom == probe.TimedOut || strings.Contains(attempt.Text, "i/o timeout")
}

// tunnelDown is about the whole cluster, so its message is a sentence.
func tunnelDown() *trace.Finding {
	const message = "The control plane's tunnel to the nodes is down (No agent available), so it reaches no pod. The pods are not at fault."
	agents := trace.Kubectl(trace.Reads, "kube-system", "get", "pods", "-l", "k8s-app=konnectivity-agent")
	return trace.Broken(finding.UnreachableFromAPIServer, message).At("tunnel to the nodes").
		WithFix("Get the Konnectivity agents running and connected", agents)
}

// checkTLS checks the certificate that the replica served, and then how its handshakes ended.
func (c call) checkTLS(seen *probe.Replica) *trace.Finding {
	// The proxy's view wins here: a sidecar may add the TLS that port-forward bypasses.
	plainInsidePod := seen.Handshake.Symptom == probe.NotTLS && !seen.Proxied.Symptom.Connected()
	if plainInsidePod || seen.Proxied.Symptom == probe.NotTLS {
		return trace.Broken(finding.NotTLS, "the port answers, but not with TLS.")
	}
	var certificate *trace.Finding
	if len(seen.Handshake.Chain) > 0 && !c.ref.Call.SkipVerify {
		certificate = c.verifyChain(seen.Handshake.Chain)
	}
	switch {
	case certificate.Is(finding.Broken), intercepted(seen):
		return certificate
	case demandsCertificate(seen) && c.ref.Call.Aggregation != nil:
		// The aggregator always has a client certificate.
		return certificate
	case demandsCertificate(seen):
		const message = "it demands a client certificate, and only a real call shows whether the API server has one."
		return trace.Worse(certificate, trace.Unverified(finding.TLSHandshakeFailed, message))
	}
	if f := c.checkHandshake(seen); f != nil {
		return f
	}
	return certificate
}

// checkHandshake compares the handshake through port-forward with the control plane's own connection.
func (c call) checkHandshake(seen *probe.Replica) *trace.Finding {
	proxied, handshake := seen.Proxied, seen.Handshake
	proxyFailed := proxied.Symptom.Conclusive() && !proxied.Symptom.Answered()
	tunnelFailed := handshake.Symptom.Conclusive() && handshake.Symptom != probe.Worked
	switch {
	case handshake.Symptom == probe.InvalidCertificate:
		return trace.Broken(finding.CertificateInvalid, "its certificate is not acceptable: %s.", handshake.Text)
	case handshake.Symptom == probe.HandshakeFailed, handshake.Symptom == probe.Dropped && proxyFailed:
		return trace.Broken(finding.TLSHandshakeFailed, "the TLS handshake fails (%s).", handshake.Text)
	case handshake.Symptom == probe.Refused && !proxied.Symptom.Conclusive():
		return trace.Unverified(finding.ConnectionRefused, "port-forward is refused, which alone is no fault: a sandboxed pod refuses it too.")
	case tunnelFailed && proxied.Symptom.Answered() && !c.ref.Call.SkipVerify:
		const format = "it answers, but port-forward does not reach its TLS (%s), so its certificate is not verified."
		return trace.Unverified("", format, handshake.Text)
	case handshake.Symptom != probe.Worked && proxied.Symptom.Connected() && proxyFailed:
		// The proxy sends no server name, and a server may need one.
		return trace.Unverified(finding.TLSHandshakeFailed, "a TLS handshake without a server name fails (%s).", proxied.Text)
	case proxied.Symptom == probe.Dropped && seen.Tunnelled.Symptom == probe.Worked:
		const format = "it answers from inside the pod, but drops the control plane's probe (%s)."
		return trace.Unverified(finding.TLSHandshakeFailed, format, proxied.Text)
	}
	return nil
}

// demandsCertificate reports whether a replica turns away clients that have no certificate.
func demandsCertificate(seen *probe.Replica) bool {
	if seen.Proxied.Symptom == probe.ClientCertificate {
		return true
	}
	symptom := answer(seen).Symptom
	hungUp := symptom.Conclusive() && !symptom.Answered() && symptom != probe.TimedOut
	return seen.Handshake.AskedForCertificate && hungUp
}

// checkAnswer checks the replica's reply.
func (c call) checkAnswer(seen *probe.Replica) *trace.Finding {
	reply := answer(seen)
	if seen.Handshake.Symptom == probe.TimedOut && seen.Proxied.Symptom == probe.TimedOut {
		reply = seen.Proxied
	}
	// A server may well drop a connection that only tests the port.
	droppedTest := !seen.Called && reply.Symptom == probe.Dropped
	if droppedTest || demandsCertificate(seen) {
		return nil
	}
	f := c.badAnswer(reply)
	// The review was made up, so an error may be plumb's fault. A discovery request is never made up.
	if f != nil && f.Reason == finding.BadResponse && reply.Symptom != probe.Malformed {
		return trace.Unverified(finding.BadResponse, "it answers a made-up review with an error (%s), which real ones may not get.", reply.Text)
	}
	return f
}

// badAnswer is nil for the symptoms of other hops.
func (c call) badAnswer(reply probe.Attempt) *trace.Finding {
	config := c.ref.Call
	switch {
	case reply.Symptom == probe.TimedOut:
		return trace.Broken(finding.ResponseTimeout, "it accepts the connection, but gives no answer within %s.", config.Timeout).Hanging()
	case reply.Symptom == probe.Unfinished && config.Aggregation == nil:
		return trace.Broken(finding.ResponseTimeout, "it starts to answer, but %s.", reply.Text).Hanging()
	case !slices.Contains([]probe.Symptom{probe.NotFound, probe.Malformed, probe.Unfinished, probe.Errored, probe.Dropped}, reply.Symptom):
		return nil
	case config.Aggregation != nil:
		return withAuthAdvice(trace.Broken(finding.DiscoveryFailed, "discovery at %s fails (%s).", config.Path, reply.Text), reply)
	case reply.Symptom == probe.NotFound:
		return trace.Broken(finding.PathNotFound, "the path %s is not served (404).", probe.Path(c.ref)).
			WithFix("Use a path that this version of the server handles", c.EditReferrer())
	}
	return trace.Broken(finding.BadResponse, "the API server rejects its answer (%s).", reply.Text)
}
