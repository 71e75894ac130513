package apicall

import (
	"fmt"
	"slices"

	"github.com/kubeplumb/plumb/finding"
	"github.com/kubeplumb/plumb/internal/probe"
	"github.com/kubeplumb/plumb/internal/text"
	"github.com/kubeplumb/plumb/internal/trace"
)

// trail adds the caBundle, each replica's probes and the real call to the hops that plumb why shows.
func (c call) trail(result trace.Result, bundle *trace.Finding) *trace.Trail {
	if !c.Hops {
		return nil
	}
	trail := &trace.Trail{Before: []finding.Hop{trace.NewHop(finding.HopBundle, bundle, c.describeBundle())}, Complete: c.ref.Loopback()}
	seen, observed := result.Details.(observations)
	if !observed || len(seen.replicas) == 0 {
		trail.Expected = []string{finding.HopConnection, finding.HopTLS, finding.HopAnswer}
	}
	if !observed {
		return trail
	}
	trail.After = []finding.Hop{c.callHop(seen.calls)}
	trail.Complete = result.Backend == nil || result.Backend.Stop != trace.NoStop
	for _, r := range seen.replicas {
		probed := trace.ProbedReplica{Replica: r.Replica, Finding: r.finding}
		if !r.seen.Gone && c.level != probe.None {
			probed.Hops = c.replicaHops(r)
		}
		trail.Probed = append(trail.Probed, probed)
	}
	return trail
}

func (c call) describeBundle() string {
	config := c.ref.Call
	switch {
	case config.SkipVerify:
		return "not used, under insecureSkipTLSVerify"
	case c.ref.Loopback():
		return "not used: the API server trusts itself"
	case c.bundleToCome():
		return "to be filled in"
	case !config.HasBundle:
		return "empty, so the API server uses its host's roots"
	}
	return "holds " + text.Count(len(config.Bundle), "certificate")
}

func (c call) callHop(calls realCalls) finding.Hop {
	state, detail, why := finding.Unseen, "not made", calls.Failure.Why()
	switch {
	case calls.Failures > 0:
		share := text.If(calls.Passes > 0, fmt.Sprintf(" %d times in %d", calls.Failures, calls.Failures+calls.Passes))
		state, detail = finding.Failed, "fails"+share+text.If(why != "", ": "+why)
	case calls.Passes > 0:
		state, detail = finding.Passed, "the API server's own call passes"
	case calls.Counted == probe.Skipped:
		state, detail = finding.Failed, "fails, and is skipped, by the API server's metrics"
	case calls.Counted == probe.Answered:
		detail = "it fails open; the API server's metrics count no failed call"
	case calls.Reached:
		detail = "a call got through, which shows no more than that"
	case c.level == probe.None:
		state, detail = finding.Skipped, "not made without probes"
	case why != "":
		detail += ": " + why
	}
	return finding.Hop{Name: finding.HopCall, State: state, Detail: text.Printable(detail)}
}

// replicaHops shows a replica's connection, TLS and answer one by one.
func (c call) replicaHops(r probedReplica) []finding.Hop {
	seen, reply := r.seen, answer(r.seen)
	answerFinding := c.checkAnswer(seen)
	if r.finding.Is(finding.Broken) && r.finding.Reason.Stage() == finding.StageAnswer {
		answerFinding = r.finding
	}
	tlsSeen := len(seen.Handshake.Chain) > 0 || (c.ref.Call.SkipVerify && reply.Symptom.Answered())
	hops := []finding.Hop{
		probedHop(finding.HopConnection, c.checkConnection(r.Replica, seen), seen.Proxied,
			text.If(seen.Proxied.Symptom.Connected(), "the control plane reaches it")),
		probedHop(finding.HopTLS, c.checkTLS(seen), seen.Handshake.Attempt, text.If(tlsSeen, c.describeCertificate(seen))),
		probedHop(finding.HopAnswer, answerFinding, reply, text.If(passesReview(seen), "a good answer on "+probe.Path(c.ref))),
	}
	if c.ref.URL != "" && seen.Handshake.Symptom.Connected() {
		hops[0] = trace.NewHop(finding.HopConnection, nil, "reached from here")
	}
	failed := slices.IndexFunc(hops, func(h finding.Hop) bool { return h.State == finding.Failed })
	if failed < 0 {
		return hops
	}
	for i := failed + 1; i < len(hops); i++ {
		// A probe goes on past a certificate that the API server would stop at.
		if hops[i].State != finding.Failed || hops[i].Name == finding.HopAnswer {
			hops[i].State, hops[i].Detail = finding.Skipped, "not reached"
		}
	}
	return hops
}

// probedHop passes only where a probe saw the hop work, which success then describes. Having no finding is not proof.
func probedHop(name string, f *trace.Finding, attempt probe.Attempt, success string) finding.Hop {
	if f != nil || success != "" {
		return trace.NewHop(name, f, success)
	}
	detail := "not seen" + text.If(attempt.Why() != "", ": "+attempt.Why())
	return finding.Hop{Name: name, State: finding.Unseen, Detail: text.Printable(detail)}
}

func (c call) describeCertificate(seen *probe.Replica) string {
	if c.ref.Call.SkipVerify || len(seen.Handshake.Chain) == 0 {
		return "the certificate is not verified, under insecureSkipTLSVerify"
	}
	return "trusted for " + probe.ServerName(c.ref) + " until " + trace.FormatTime(seen.Handshake.Chain[0].NotAfter)
}
