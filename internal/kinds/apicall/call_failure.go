package apicall

import (
	"github.com/kubeplumb/plumb/finding"
	"github.com/kubeplumb/plumb/internal/probe"
	"github.com/kubeplumb/plumb/internal/trace"
)

const atRealCall = "the API server's call"

// callFailed is the finding for real calls that fail where no probe found why.
func (c call) callFailed(seen observations) *trace.Finding {
	f := c.explainCall(seen.calls.Failure, seen.replicas)
	if f.Location == "" {
		f = f.At(atRealCall)
	}
	if seen.calls.Passes > 0 || seen.calls.Split {
		f = f.WithVerdict(finding.Degraded).Append("Other calls pass.")
	}
	var example probedReplica
	if len(seen.replicas) > 0 {
		example = seen.replicas[0]
	}
	return c.withAdvice(withSplit(f, seen.calls), example)
}

// withSplit points at the API servers where calls pass through some and fail through another.
func withSplit(f *trace.Finding, calls realCalls) *trace.Finding {
	if !calls.Split {
		return f
	}
	return f.Append("The cluster has several API servers, and the call fails on only some connections to them, so one may be cut off.")
}

// explainCall gives the API server's error a reason, in the light of what the replicas did.
func (c call) explainCall(failure probe.Attempt, replicas []probedReplica) *trace.Finding {
	if failure.Symptom == probe.Unavailable {
		if failure.Text == "" {
			const format = "The API server has not marked the API behind %s as available, so it passes on no request."
			return trace.Broken(finding.DiscoveryFailed, format, c.backendName())
		}
		failure = probe.Classify(failure.Text)
	}
	f := trace.Broken("", "The API server's call to %s fails (%s).", c.backendName(), failure.Text)
	f.Hangs = timedOut(failure)

	inHandshake := failure.Symptom >= probe.Dropped && !failure.Symptom.Answered()
	// If the replicas speak TLS, plain text is from an egress tunnel that could not connect.
	speakTLS := anySeen(replicas, func(seen *probe.Replica) bool { return seen.Proxied.Symptom.Answered() })
	fromTunnel := failure.Symptom == probe.NotTLS && speakTLS
	if fromTunnel || (inHandshake && anySeen(replicas, intercepted)) {
		return blameNetwork(f.WithReason(finding.UnreachableFromAPIServer), replicas)
	}
	if known := c.explainBySymptom(f, failure.Symptom); known != nil {
		return known
	}
	return c.explainByReplicas(f, failure, replicas)
}

// explainBySymptom completes a finding whose symptom has only one cause. It is nil for the others.
func (c call) explainBySymptom(f *trace.Finding, symptom probe.Symptom) *trace.Finding {
	switch symptom {
	case probe.Headless:
		return c.headless()
	case probe.NoAgent:
		return tunnelDown()
	case probe.ExternalName:
		const advice = "With --enable-aggregator-routing the API server calls no ExternalName. Use a URL, or a Service with endpoints"
		return f.WithReason(finding.UnreachableFromAPIServer).WithFix(advice, c.EditReferrer())
	case probe.BadBundle:
		return c.withBundleFix(f.WithReason(finding.CABundleInvalid))
	case probe.NoService:
		return f.WithReason(finding.ServiceNotFound).WithFix("Create the Service, or name one that exists", c.EditReferrer())
	case probe.NoServicePort:
		return f.WithReason(finding.ServicePortNotFound).WithFix("Use a port that the Service has", c.EditReferrer())
	case probe.NoEndpoints:
		return f.WithReason(finding.NoEndpoints).WithFix("Give the Service a ready endpoint. See what it has", trace.GetSlices(c.ref.Service))
	case probe.Stale:
		const format = "%s answers, but the API server's aggregated discovery lists %s as stale, so clients' discovery fails."
		return trace.Broken(finding.DiscoveryFailed, format, c.backendName(), c.ref.Call.Aggregation.GroupVersion).
			WithFix("Make the server answer /apis with aggregated discovery, or with 404 so that the API server falls back. " +
				"After a repair, the API server may take a minute to notice")
	case probe.Untrusted:
		if !c.ref.Call.HasBundle {
			return c.withBundleFix(f.WithReason(finding.CABundleMissing).Append("The caBundle is empty."))
		}
	}
	return nil
}

// explainByReplicas completes a finding whose cause may be the backend or the way to it.
func (c call) explainByReplicas(f *trace.Finding, failure probe.Attempt, replicas []probedReplica) *trace.Finding {
	symptom, aggregated := failure.Symptom, c.ref.Call.Aggregation != nil
	answers, needsCertificate := anySeen(replicas, answersWell), anySeen(replicas, demandsCertificate)
	listening := answers || needsCertificate
	tlsReason, isTLS := trace.TLSReason(symptom)
	switch {
	case symptom == probe.ClientCertificate, symptom == probe.Dropped && needsCertificate:
		return f.WithReason(finding.TLSHandshakeFailed).Append("The server demands a client certificate that the API server does not present.").
			WithFix("Stop demanding one, or give the API server one that the backend trusts")
	case isTLS:
		return f.WithReason(tlsReason)
	case symptom == probe.Refused && !listening:
		return f.WithReason(finding.ConnectionRefused)
	case symptom == probe.TimedOut && !listening && !aggregated:
		return f.WithReason(finding.ResponseTimeout).Append("Either the backend hangs, or packets to it are dropped.")
	case symptom <= probe.TimedOut, symptom == probe.Dropped && answers && aggregated:
		return c.withNetworkFix(f.WithReason(finding.UnreachableFromAPIServer), failure, replicas)
	}
	bad := c.badAnswer(failure)
	return f.WithReason(bad.Reason).WithFixOf(bad)
}

func (c call) withNetworkFix(f *trace.Finding, failure probe.Attempt, replicas []probedReplica) *trace.Finding {
	service := c.service()
	if !c.ref.HasService() || (service != nil && service.ExternalName != "") {
		return f.WithFix("Check that the host's name resolves, and that the control plane can reach it")
	}
	offPodNetwork := failure.Symptom == probe.AddressRejected
	if service != nil && service.NodeLocal && !offPodNetwork {
		local := c.nodeLocal()
		return f.Append("%s", local.Message).WithFixOf(local)
	}
	reached := anySeen(replicas, func(seen *probe.Replica) bool { return seen.Proxied.Symptom.Connected() || seen.Diverted })
	if reached && !offPodNetwork {
		return blameNetwork(f, replicas)
	}
	var port int32
	if len(replicas) > 0 {
		port = replicas[0].Port
	}
	return f.WithFixOf(unreachable(port, failure))
}
