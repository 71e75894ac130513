package apicall

import (
	"cmp"
	"slices"

	"github.com/kubeplumb/plumb/finding"
	"github.com/kubeplumb/plumb/internal/probe"
	"github.com/kubeplumb/plumb/internal/trace"
)

// probedReplica is a replica with the results of its probes.
type probedReplica struct {
	trace.Replica
	// seen is empty if no probe was made.
	seen *probe.Replica
	// finding is nil for a replica that passed, or that plumb could not probe. Its message is a clause.
	finding *trace.Finding
	// verified is set when the probes covered both the certificate and the answer.
	verified bool
}

func (r probedReplica) isVerified() bool { return r.verified }

func (r probedReplica) failsMadeUpReview() bool {
	return r.finding.Is(finding.Unverified) && r.finding.Reason == finding.BadResponse
}

// hasProbeFinding reports whether the replica has a finding that does not rest on objects alone.
func (r probedReplica) hasProbeFinding() bool {
	probed := r.seen.Proxied.Symptom.Conclusive() || r.seen.Handshake.Symptom.Conclusive() || r.seen.Gone
	return probed && r.finding != nil
}

// answer returns the reply that came through port-forward, which has the true host name, unless the proxied one was good.
func answer(seen *probe.Replica) probe.Attempt {
	if seen.Proxied.Symptom == probe.Worked || !seen.Tunnelled.Symptom.Conclusive() {
		return seen.Proxied
	}
	return seen.Tunnelled
}

func answersWell(seen *probe.Replica) bool { return answer(seen).Symptom == probe.Worked }

// passesReview is like answersWell, for a probe that sent the API server's request and did not only connect.
func passesReview(seen *probe.Replica) bool { return seen.Called && answersWell(seen) }

func anySeen(replicas []probedReplica, test func(*probe.Replica) bool) bool {
	return slices.ContainsFunc(replicas, func(r probedReplica) bool { return test(r.seen) })
}

func withVerdict(replicas []probedReplica, verdict finding.Verdict) []probedReplica {
	return slices.DeleteFunc(slices.Clone(replicas), func(r probedReplica) bool { return !r.finding.Is(verdict) })
}

// probeReplicas probes each replica that gets traffic.
func (c call) probeReplicas() []probedReplica {
	replicas := make([]probedReplica, len(c.backend.Replicas))
	for i, replica := range c.backend.Replicas {
		at := probe.Address{Namespace: c.ref.Service.Namespace, Pod: replica.Pod, Port: replica.Port}
		if c.Probes.Settings().Direct && replica.Pod != "" {
			at.Host = replica.Address
		}
		replicas[i] = c.probeReplica(replica, at)
		if replicas[i].finding == nil && replica.Serving {
			replicas[i].finding = c.checkEndpointOf(replicas[i])
		}
	}
	// An error in reply to the review is not the review's fault if other replicas answer it.
	if anySeen(replicas, passesReview) {
		for i, r := range replicas {
			if r.failsMadeUpReview() {
				replicas[i].finding = trace.Broken(finding.BadResponse, "it fails a review that other replicas answer (%s).", answer(r.seen).Text)
			}
		}
	}
	return replicas
}

// checkEndpointOf is for a replica whose probes found nothing. A pod that answers is up, whatever has become of its other containers.
func (c call) checkEndpointOf(r probedReplica) *trace.Finding {
	if r.verified {
		return c.CheckEndpointAddress(c.ref.Service, r.Replica)
	}
	return c.CheckEndpoint(c.ref.Service, r.Replica)
}

// probeReplica takes one replica through the hops that need a probe: connection, TLS and answer.
func (c call) probeReplica(replica trace.Replica, at probe.Address) probedReplica {
	seen := &probe.Replica{}
	if reachable := at.Pod != "" || at.Host != ""; reachable && c.level != probe.None {
		seen = cmp.Or(c.Probes.Replica(c.ref, at), seen)
	}
	if seen.Gone {
		return probedReplica{Replica: replica, seen: seen, finding: trace.PodGone(c.ref.Service)}
	}
	f := trace.Worse(c.checkConnection(replica, seen), c.checkTLS(seen))
	if !f.Is(finding.Broken) {
		f = trace.Worse(f, c.checkAnswer(seen))
	}
	if f.Is(finding.Broken) && f.Reason == finding.ConnectionRefused && !replica.Serving {
		// That the pod is not ready is the better cause.
		if unready := c.CheckEndpoint(c.ref.Service, replica); unready != nil {
			f = unready.WithVerdict(finding.Broken)
		}
	} else if !answer(seen).Symptom.Conclusive() {
		f = trace.Worse(f, c.CheckEndpoint(c.ref.Service, replica))
	}
	certificateSeen := len(seen.Handshake.Chain) > 0 || c.ref.Call.SkipVerify
	return probedReplica{Replica: replica, seen: seen, finding: f, verified: answersWell(seen) && certificateSeen}
}

// skippedProbe notes what kept probes from the replicas, and returns the attempt that matters most to a wait.
func (c call) skippedProbe(replicas []probedReplica) (skipped probe.Attempt) {
	var proxied, tunnelled []probe.Attempt
	for _, r := range replicas {
		tunnel := r.seen.Handshake.Attempt
		// Where the replica answers and only the tunnel fails, port-forward may never work.
		if tunnel.Symptom == probe.ClientError && !tunnel.Throttled() && r.seen.Proxied.Symptom == probe.Worked {
			tunnel.Symptom = probe.Inconclusive
		}
		proxied, tunnelled = append(proxied, r.seen.Proxied), append(tunnelled, tunnel)
	}
	c.noteSkippedProbes(proxied, "that the control plane reaches each replica")
	c.noteSkippedProbes(tunnelled, "each replica's certificate")
	for _, attempt := range slices.Concat(proxied, tunnelled) {
		if attempt.Throttled() {
			return attempt
		}
		if !attempt.Symptom.Conclusive() && attempt.Symptom > skipped.Symptom {
			skipped = attempt
		}
	}
	return skipped
}

// noteSkippedProbes gives only the first error, since those of many replicas differ in their names alone.
func (c call) noteSkippedProbes(attempts []probe.Attempt, unchecked string) {
	failureNoted := false
	for _, attempt := range attempts {
		switch attempt.Symptom {
		case probe.Denied:
			c.Note("Not allowed to %s, so plumb could not check %s.", attempt.Text, unchecked)
		case probe.ClientError, probe.Inconclusive:
			if !failureNoted {
				c.Note("A probe failed on plumb's side, so it could not check %s: %s.", unchecked, attempt.Text)
			}
			failureNoted = true
		}
	}
}
