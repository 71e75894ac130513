package trace

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/kubeplumb/plumb/finding"
	"github.com/kubeplumb/plumb/internal/probe"
	"github.com/kubeplumb/plumb/internal/text"
)

// sighting is a replica, and what the probes make of it.
type sighting struct {
	Replica
	seen *probe.Replica
	// fault is nil for a replica that passed, or that plumb could not probe. Its message is a clause.
	fault *fault
	// cleared is set when the probes covered both the certificate and the answer.
	cleared bool
}

func (s sighting) failed() bool { return s.fault != nil && s.fault.verdict == finding.Broken }

// answer is the more faithful of the two replies, unless the other was good.
func answer(seen *probe.Replica) probe.Attempt {
	if seen.Proxied.Symptom == probe.Worked || !seen.Tunnelled.Symptom.Conclusive() {
		return seen.Proxied
	}
	return seen.Tunnelled
}

func (w *walk) sight(replica Replica, at probe.Address) sighting {
	s := sighting{Replica: replica, seen: &probe.Replica{}}
	if w.Probes.Level != probe.None && (at.Pod != "" || at.Host != "") {
		s.seen = cmp.Or(w.Probes.Replica(w.ref, at), s.seen)
	}
	seen := s.seen
	w.noteObstacle(seen.Proxied, "that the control plane reaches each replica")
	tunnel := seen.Handshake.Attempt
	// Where the replica answers and only the tunnel fails, port-forward may never work.
	if tunnel.Symptom == probe.ClientError && !tunnel.Throttled() && seen.Proxied.Symptom == probe.Worked {
		tunnel.Symptom = probe.Inconclusive
	}
	w.noteObstacle(tunnel, "each replica's certificate")
	if seen.Gone {
		s.fault = w.podGone()
		return s
	}

	tls := w.judgeTLS(seen)
	s.fault = worse(w.judgeConnection(replica, seen), tls)
	if s.fault == nil || s.fault.verdict != finding.Broken {
		s.fault = worse(s.fault, w.judgeAnswer(seen))
	}
	s.cleared = answer(seen).Symptom == probe.Worked && (len(seen.Handshake.Chain) > 0 || w.ref.Call.SkipVerify)
	switch {
	case s.failed() && s.fault.reason == finding.ConnectionRefused && !replica.Serving:
		if unfit := w.unfit(replica); unfit != nil {
			s.fault = unfit.as(finding.Broken)
		}
	case !answer(seen).Symptom.Conclusive():
		s.fault = worse(s.fault, w.unfit(replica))
	}
	return s
}

func (w *walk) noteObstacle(attempt probe.Attempt, unseen string) {
	if !attempt.Symptom.Conclusive() && attempt.Symptom > w.obstacle.Symptom || attempt.Throttled() {
		w.obstacle = attempt
	}
	switch attempt.Symptom {
	case probe.Denied:
		w.note("Not allowed to %s, so plumb could not check %s.", attempt.Text, unseen)
	case probe.ClientError, probe.Inconclusive:
		// The errors of many replicas differ in their names alone.
		lead := "A probe failed on plumb's side, so it could not check " + unseen
		if !slices.ContainsFunc(w.notes, func(note string) bool { return strings.HasPrefix(note, lead) }) {
			w.note("%s: %s.", lead, attempt.Text)
		}
	}
}

func (w *walk) judgeConnection(replica Replica, seen *probe.Replica) *fault {
	proxied, handshake := seen.Proxied, seen.Handshake.Symptom
	if doubt := doubtAboutRoute(seen); doubt != nil {
		return doubt
	}
	switch proxied.Symptom {
	case probe.Refused:
		if handshake.Connected() {
			return broken(finding.UnreachableFromAPIServer, "port %d answers from inside the pod, but refuses the API server.", replica.Port).
				fixBy("Make the server listen on all addresses, not only on localhost, or lift the firewall rule that rejects the control plane.")
		}
		return broken(finding.ConnectionRefused, "port %d refuses connections.", replica.Port)
	case probe.TimedOut:
		if handshake == probe.TimedOut || seen.Tunnelled.Symptom == probe.TimedOut {
			return nil
		}
		f := w.unreachable(replica.Port, proxied)
		if !handshake.Connected() {
			f.also("Without port-forward, plumb cannot rule out a server that hangs.")
		}
		return f
	case probe.Unreachable, probe.NoAgent, probe.AddressRejected:
		return w.unreachable(replica.Port, proxied)
	}
	return nil
}

// unreachable's message is a clause. The port is the pods', or zero if that is not known.
func (w *walk) unreachable(port int32, attempt probe.Attempt) *fault {
	target := "the target port"
	if port != 0 {
		target = fmt.Sprintf("port %d", port)
	}
	f := broken(finding.UnreachableFromAPIServer, "the API server cannot connect to %s (%s).", target, attempt.Text)
	f.stalls = timedOut(attempt)
	switch attempt.Symptom {
	case probe.NoAgent:
		return tunnelDown()
	case probe.AddressRejected:
		return f.fixBy("The control plane is not on the pod network. Run the pods with hostNetwork: true, on a port that is free on the nodes.")
	}
	return f.fixBy("Allow the control plane to reach the pods on " + target + ", in firewalls and NetworkPolicies. If it is not on the pod network, use hostNetwork.")
}

func tunnelDown() *fault {
	return broken(finding.UnreachableFromAPIServer, "The control plane's tunnel to the nodes is down (No agent available), so it reaches no pod. The pods are not at fault.").
		at("tunnel to the nodes").fixBy("Get the Konnectivity agents running and connected:", text.Kubectl("kube-system", "get", "pods", "-l", "k8s-app=konnectivity-agent"))
}

func (w *walk) judgeTLS(seen *probe.Replica) *fault {
	proxied, handshake := seen.Proxied, seen.Handshake
	// The proxy's view wins here: a sidecar may add the TLS that port-forward bypasses.
	if proxied.Symptom == probe.NotTLS || handshake.Symptom == probe.NotTLS && !proxied.Symptom.Connected() {
		return broken(finding.NotTLS, "the port answers, but not with TLS.")
	}
	var risk *fault
	if len(handshake.Chain) > 0 && !w.ref.Call.SkipVerify {
		if risk = w.verify(handshake.Chain); risk != nil && risk.verdict == finding.Broken {
			return risk
		}
	}
	switch symptom := handshake.Symptom; {
	case intercepted(seen):
		return risk
	case demandsCertificate(seen):
		if w.ref.Call.Aggregation != nil {
			return risk
		}
		return worse(risk, unverified(finding.TLSHandshakeFailed, "it demands a client certificate, and only a real call shows whether the API server has one."))
	case symptom == probe.InvalidCertificate:
		return broken(finding.CertificateInvalid, "its certificate is not acceptable: %s.", handshake.Text)
	case symptom == probe.HandshakeFailed, symptom == probe.Dropped && !proxied.Symptom.Answered() && proxied.Symptom.Conclusive():
		return broken(finding.TLSHandshakeFailed, "the TLS handshake fails (%s).", handshake.Text)
	case symptom == probe.Refused && !proxied.Symptom.Conclusive():
		return unverified(finding.ConnectionRefused, "port-forward is refused, which alone is no fault: a sandboxed pod refuses it too.")
	case symptom.Conclusive() && symptom != probe.Worked && proxied.Symptom.Answered() && !w.ref.Call.SkipVerify:
		return unverified("", "it answers, but port-forward does not reach its TLS (%s), so its certificate is not verified.", handshake.Text)
	case symptom != probe.Worked && proxied.Symptom.Connected() && !proxied.Symptom.Answered():
		// The proxy sends no server name, and a server may need one.
		return unverified(finding.TLSHandshakeFailed, "a TLS handshake without a server name fails (%s).", proxied.Text)
	case proxied.Symptom == probe.Dropped && seen.Tunnelled.Symptom == probe.Worked:
		return unverified(finding.TLSHandshakeFailed, "it answers from inside the pod, but drops the control plane's probe (%s).", proxied.Text)
	}
	return risk
}

func demandsCertificate(seen *probe.Replica) bool {
	return seen.Proxied.Symptom == probe.ClientCertificate ||
		seen.Handshake.AskedForCertificate && !answer(seen).Symptom.Answered() && answer(seen).Symptom.Conclusive() && answer(seen).Symptom != probe.TimedOut
}

func (w *walk) judgeAnswer(seen *probe.Replica) *fault {
	reply := answer(seen)
	if seen.Handshake.Symptom == probe.TimedOut && seen.Proxied.Symptom == probe.TimedOut {
		reply = seen.Proxied
	}
	if demandsCertificate(seen) || !seen.Called && reply.Symptom == probe.Dropped {
		return nil
	}
	f := w.badAnswer(reply)
	// The review was made up, so an error may be plumb's fault. A discovery request is never made up.
	if f != nil && f.reason == finding.BadResponse && reply.Symptom != probe.Malformed {
		return unverified(finding.BadResponse, "it answers a made-up review with an error (%s), which real ones may not get.", reply.Text)
	}
	return f
}

// badAnswer's message is a clause. It is nil for symptoms of other hops.
func (w *walk) badAnswer(reply probe.Attempt) *fault {
	call := w.ref.Call
	switch {
	case reply.Symptom == probe.TimedOut:
		f := broken(finding.ResponseTimeout, "it accepts the connection, but gives no answer within %s.", call.Timeout)
		f.stalls = true
		return f
	case reply.Symptom == probe.Unfinished && call.Aggregation == nil:
		f := broken(finding.ResponseTimeout, "it starts to answer, but %s.", reply.Text)
		f.stalls = true
		return f
	case !slices.Contains([]probe.Symptom{probe.NotFound, probe.Malformed, probe.Unfinished, probe.Errored, probe.Dropped}, reply.Symptom):
		return nil
	case call.Aggregation != nil:
		return adviseOnAuth(broken(finding.DiscoveryFailed, "discovery at %s fails (%s).", call.Path, reply.Text), reply)
	case reply.Symptom == probe.NotFound:
		return broken(finding.PathNotFound, "the path %s is not served (404).", probe.Path(w.ref)).
			fixBy("Use a path that this version of the server handles:", w.onReferrer("edit"))
	}
	return broken(finding.BadResponse, "the API server rejects its answer (%s).", reply.Text)
}
