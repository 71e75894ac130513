package trace

import (
	"strings"

	"github.com/kubeplumb/plumb/finding"
	"github.com/kubeplumb/plumb/internal/probe"
)

// callFailed is for real calls that fail where no probe found why.
func (w *walk) callFailed(calls probe.EndToEnd, sightings []sighting) *fault {
	f := w.classify(calls.Failure, sightings)
	if f.hop == "" {
		f.hop = "the API server's call"
	}
	if calls.Passes > 0 || calls.Split {
		f.verdict = finding.Degraded
		f.also("Other calls pass.")
	}
	var first Replica
	if len(sightings) > 0 {
		first = sightings[0].Replica
	}
	return w.advise(withSplit(f, calls), first)
}

func timedOut(attempt probe.Attempt) bool {
	return attempt.Symptom == probe.TimedOut || strings.Contains(attempt.Text, "i/o timeout")
}

var tlsReasons = map[probe.Symptom]finding.Reason{
	probe.NotTLS:             finding.NotTLS,
	probe.HandshakeFailed:    finding.TLSHandshakeFailed,
	probe.ClientCertificate:  finding.TLSHandshakeFailed,
	probe.Expired:            finding.CertificateExpired,
	probe.NotYetValid:        finding.CertificateNotYetValid,
	probe.NameMismatch:       finding.CertificateNameMismatch,
	probe.Untrusted:          finding.CertificateUntrusted,
	probe.InvalidCertificate: finding.CertificateInvalid,
}

// classify gives the API server's error a reason, in the light of what the replicas did.
func (w *walk) classify(call probe.Attempt, sightings []sighting) *fault {
	backend := w.ref.URL
	if w.ref.HasService() {
		backend = "Service " + w.ref.Service.String()
	}
	if call.Symptom == probe.Unavailable {
		if call.Text == "" {
			return broken(finding.DiscoveryFailed, "The API server has not marked the API behind %s as available, so it passes on no request.", backend)
		}
		call = probe.Classify(call.Text)
	}
	fails := func(reason finding.Reason) *fault {
		f := broken(reason, "The API server's call to %s fails (%s).", backend, call.Text)
		f.stalls = timedOut(call)
		return f
	}
	answers, guarded := anySeen(sightings, answersWell), anySeen(sightings, demandsCertificate)
	inTLS := call.Symptom >= probe.Dropped && !call.Symptom.Answered()
	if inTLS && anySeen(sightings, intercepted) {
		return blameRoute(fails(finding.UnreachableFromAPIServer), sightings)
	}
	if call.Symptom == probe.NotTLS && anySeen(sightings, func(seen *probe.Replica) bool { return seen.Proxied.Symptom.Answered() }) {
		// The replicas speak TLS, so the plain text is that of an egress tunnel that could not connect.
		return blameRoute(fails(finding.UnreachableFromAPIServer), sightings)
	}

	switch symptom := call.Symptom; {
	case symptom == probe.Headless:
		return w.headless()
	case symptom == probe.NoAgent:
		return tunnelDown()
	case symptom == probe.ExternalName:
		return fails(finding.UnreachableFromAPIServer).
			fixBy("With --enable-aggregator-routing the API server calls no ExternalName. Use a URL, or a Service with endpoints:", w.onReferrer("edit"))
	case symptom == probe.BadBundle:
		return w.fixBundle(fails(finding.CABundleInvalid))
	case symptom == probe.NoService:
		return fails(finding.ServiceNotFound).fixBy("Create the Service, or name one that exists:", w.onReferrer("edit"))
	case symptom == probe.NoServicePort:
		return fails(finding.ServicePortNotFound).fixBy("Use a port that the Service has:", w.onReferrer("edit"))
	case symptom == probe.NoEndpoints:
		return fails(finding.NoEndpoints).fixBy("Give the Service a ready endpoint. See what it has:", w.getSlices())
	case symptom == probe.Stale:
		return broken(finding.DiscoveryFailed, "%s answers, but the API server's aggregated discovery lists %s as stale, so clients' discovery fails.", backend, w.ref.Call.Aggregation.GroupVersion).
			fixBy("Make the server answer /apis with aggregated discovery, or with 404 so that the API server falls back. After a repair, the API server may take a minute to notice.")
	case symptom == probe.Untrusted && !w.ref.Call.HasBundle:
		return w.fixBundle(fails(finding.CABundleMissing).also("The caBundle is empty."))
	case symptom == probe.ClientCertificate, symptom == probe.Dropped && guarded:
		return fails(finding.TLSHandshakeFailed).also("The server demands a client certificate that the API server does not present.").
			fixBy("Stop demanding one, or give the API server one that the backend trusts.")
	case tlsReasons[symptom] != "":
		return fails(tlsReasons[symptom])
	case symptom == probe.Refused && !answers && !guarded:
		return fails(finding.ConnectionRefused)
	case symptom == probe.TimedOut && !answers && !guarded && w.ref.Call.Aggregation == nil:
		return fails(finding.ResponseTimeout).also("Either the backend hangs, or packets to it are dropped.")
	case symptom <= probe.TimedOut, symptom == probe.Dropped && answers && w.ref.Call.Aggregation != nil:
		return w.routeBroken(fails(finding.UnreachableFromAPIServer), call, sightings)
	}
	return fails(w.badAnswer(call).reason).withFixOf(w.badAnswer(call))
}

func (w *walk) routeBroken(f *fault, call probe.Attempt, sightings []sighting) *fault {
	if !w.ref.HasService() || w.stop == ServiceExternal {
		return f.fixBy("Check that the host's name resolves, and that the control plane can reach it.")
	}
	if w.service != nil && w.service.NodeLocal && call.Symptom != probe.AddressRejected {
		local := w.nodeLocal()
		return f.also("%s", local.message).withFixOf(local)
	}
	reached := anySeen(sightings, func(seen *probe.Replica) bool { return seen.Proxied.Symptom.Connected() || seen.Diverted })
	if !reached || call.Symptom == probe.AddressRejected {
		var port int32
		if len(sightings) > 0 {
			port = sightings[0].Port
		}
		return f.withFixOf(w.unreachable(port, call))
	}
	return blameRoute(f, sightings)
}
