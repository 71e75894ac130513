package trace

import (
	"strings"

	"github.com/kubeplumb/plumb/finding"
	"github.com/kubeplumb/plumb/internal/probe"
	"github.com/kubeplumb/plumb/internal/probe/sample"
	"github.com/kubeplumb/plumb/internal/refs"
)

// CheckTraffic checks a reference that an ingress controller or a gateway sends visitors' traffic to.
func (p *Pass) CheckTraffic(ref *refs.Reference) Result {
	if ref.Opaque != "" {
		return p.tryRequests(Result{Ref: ref, Finding: Unverified("", "%s", ref.Opaque)})
	}
	if ref.Unused != "" {
		return p.Unused(ref)
	}
	backend := p.Backend(ref)
	f := backend.Finding
	if f == nil {
		f = p.CheckRollout(backend)
	}
	if f == nil {
		f = p.CheckEndpoints(backend)
	}
	result := Result{Ref: ref, Backend: backend, Finding: f}
	if f == nil || cannotFollow(backend.Finding) {
		return p.tryRequests(result)
	}
	return result
}

// cannotFollow reports whether a backend is Unverified only because objects do not say where it leads. A request can settle that.
func cannotFollow(f *Finding) bool {
	return f.Is(finding.Unverified) && f.Reason == "" && f.Unread == nil
}

// tryRequests replaces a result with that of real requests through the referrer's address, if the user asked for them.
func (p *Pass) tryRequests(result Result) Result {
	if p.Kind.Requests == nil || !p.Probes.Settings().RequestIngress {
		return result
	}
	all, worst := p.Kind.Requests(p, result.Ref)
	for _, request := range all {
		if attempt := p.Probes.RequestThroughIngress(result.Ref, request); attempt != nil {
			result.Evidence = finding.EndToEnd
			worst = Worse(worst, p.checkRequest(request, *attempt))
		}
	}
	if worst != nil || result.Evidence == finding.EndToEnd {
		result.Finding = worst
	}
	return result
}

func (p *Pass) checkRequest(request probe.IngressRequest, attempt probe.Attempt) *Finding {
	reason, isTLS := TLSReason(attempt.Symptom)
	switch {
	case attempt.Symptom == probe.Worked:
		return nil
	case attempt.Symptom == probe.Refused, attempt.Symptom == probe.Unreachable:
		reason = finding.ConnectionRefused
	case attempt.Symptom == probe.TimedOut:
		reason = finding.ResponseTimeout
	case !isTLS:
		reason = finding.BadResponse
	}
	return Broken(reason, "A request for %s%s through the address %s fails (%s).", request.Host, request.Path, request.Address, attempt.Text).
		At("a request").WithFix("See what the controller says of the "+p.Kind.Kind, p.DescribeReferrer())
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

// TLSReason returns the reason for a probe's symptom, if that is a failure of TLS.
func TLSReason(symptom probe.Symptom) (reason finding.Reason, isTLS bool) {
	reason, isTLS = tlsReasons[symptom]
	return reason, isTLS
}

// ExampleHost returns a host name that matches a rule's host, which may be a wildcard, or empty for any host.
func ExampleHost(host string) string {
	if host == "" || host == "*" {
		host = "*.invalid"
	}
	return strings.Replace(host, "*", sample.Name, 1)
}
