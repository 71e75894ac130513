package openshift

import (
	"cmp"

	"k8s.io/apimachinery/pkg/types"

	"github.com/kubeplumb/plumb/finding"
	"github.com/kubeplumb/plumb/internal/trace"
)

// checkCertificate returns a result if the Route's own certificate has a fault.
func checkCertificate(p *trace.Pass) []trace.Result {
	r := routeOf(p.Referrer)
	var hosts []string
	if r.host != "" {
		hosts = []string{r.host}
	}
	field, f := "spec.tls.certificate", checkInline(p, r, hosts)
	if r.secret != "" {
		field, f = "spec.tls.externalCertificate", p.CheckTLSSecret(types.NamespacedName{Namespace: p.Referrer.Namespace, Name: r.secret}, hosts)
	}
	if f == nil || (f.Reason == finding.CertificateUntrusted && r.hasChain) {
		return nil
	}
	return []trace.Result{{Field: field, Subject: r.host, Finding: f.ForClientsOf(cmp.Or(r.host, "its host"))}}
}

func checkInline(p *trace.Pass, r *route, hosts []string) *trace.Finding {
	const what = "The certificate in spec.tls"
	var f *trace.Finding
	switch {
	case r.certificate == nil:
	case r.certificate.Leaf == nil:
		f = trace.Broken(finding.CertificateInvalid, "%s does not parse.", what)
	case r.certificate.WrongKey:
		f = trace.Broken(finding.CertificateInvalid, "%s does not belong to its key.", what)
	default:
		p.NoteExpiry("spec.tls", r.certificate.Leaf)
		f = trace.CheckCertificate(r.certificate.Leaf, what, hosts, p.Now)
		if !f.Is(finding.Broken) && r.certificate.MissingIssuer != "" && !r.hasChain {
			return trace.MissingIntermediate(r.certificate, "spec.tls")
		}
	}
	if f == nil {
		return nil
	}
	return f.At("certificate").WithFix("Put a current certificate for the host, and its key, in the Route", p.EditReferrer())
}
