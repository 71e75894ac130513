package trace

import (
	"cmp"
	"crypto/x509"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/kubeplumb/plumb/finding"
	"github.com/kubeplumb/plumb/internal/state"
	"github.com/kubeplumb/plumb/internal/text"
)

// CheckTLSSecret checks that a Secret holds a current certificate for the hosts, and its key.
func (p *Pass) CheckTLSSecret(name types.NamespacedName, hosts []string) *Finding {
	secret, err := p.State.Secret(name)
	if err != nil {
		return p.Unreadable(state.Secrets, name.Namespace, err)
	}
	toBeIssued := secret == nil || secret.Empty || p.CertificateFor(name) != nil
	if p.State.UnknownSecret(name) != "" || (p.Referrer.FromFile() && toBeIssued) {
		return p.SecretToBeIssued(name, hosts)
	}
	if secret != nil {
		p.NoteExpiry("secret/"+name.String(), secret.Leaf)
	}
	f := CheckSecret(secret, name, hosts, p.Now)
	if !f.Is(finding.Broken) && secret.MissingIssuer != "" {
		return MissingIntermediate(secret, "Secret "+name.String())
	}
	if f == nil {
		return nil
	}
	f = f.WithMessage(text.Capitalize(f.Message)).At("Secret " + name.String())
	if secret == nil {
		const advice = "Create the Secret, or correct its name. If an issuer should make it, the events say why it has not"
		return f.WithFix(advice, Kubectl(Reads, name.Namespace, "get", "events"))
	}
	return f.WithFix("Put a current certificate for " + cmp.Or(text.And(hosts), "the hosts that it serves") + ", and its key, in the Secret")
}

// MissingIntermediate is the finding for a site's chain that stops short of its public CA. Where names what holds it.
func MissingIntermediate(secret *state.Secret, where string) *Finding {
	const format = "The chain in %s lacks %q, the intermediate that signed its certificate."
	return Broken(finding.CertificateUntrusted, format, where, text.Clip(secret.MissingIssuer)).WithVerdict(finding.Degraded).At(where).
		WithConsequence("Most browsers fetch it, but curl, apps and other servers get a certificate error.").
		WithFix("Store the full chain: the certificate, and then its intermediates")
}

// CheckSecret checks a Secret that has been read. It is nil if it does not exist. The message may start in lower case.
func CheckSecret(secret *state.Secret, name types.NamespacedName, hosts []string, now time.Time) *Finding {
	what := "the certificate in Secret " + name.String()
	switch {
	case secret == nil:
		return Broken(finding.SecretNotFound, "Secret %s does not exist.", name)
	case secret.Leaf == nil:
		return Broken(finding.CertificateInvalid, "Secret %s has no tls.crt that parses.", name)
	case secret.WrongKey:
		return Broken(finding.CertificateInvalid, "%s does not belong to its tls.key.", what)
	}
	return CheckCertificate(secret.Leaf, what, hosts, now)
}

// SecretToBeIssued is for a TLS Secret that files lack, or leave empty for an issuer to fill.
// If they have a cert-manager Certificate for it, that is checked in its place.
func (p *Pass) SecretToBeIssued(name types.NamespacedName, hosts []string) *Finding {
	if certificate := p.CertificateFor(name); certificate != nil {
		return CheckDNSNames(certificate, hosts...)
	}
	if why := p.State.UnknownSecret(name); why != "" {
		return Unverified("", "%s", why).At("Secret " + name.String())
	}
	return Unverified(finding.SecretNotFound, "The files hold no certificate in Secret %s. It normally arrives at run time.", name).
		At("Secret " + name.String())
}

// CertificateFor returns the cert-manager Certificate in the files that would write a Secret, or nil.
func (p *Pass) CertificateFor(secret types.NamespacedName) *state.Certificate {
	for _, certificate := range p.State.Certificates(secret.Namespace) {
		if certificate.SecretName == secret.Name {
			return certificate
		}
	}
	return nil
}

// CheckDNSNames checks that a cert-manager Certificate asks for every host.
func CheckDNSNames(certificate *state.Certificate, hosts ...string) *Finding {
	issued := &x509.Certificate{DNSNames: certificate.DNSNames}
	uncovered := UncoveredHosts(issued, hosts)
	if len(uncovered) == 0 {
		return nil
	}
	return NameMismatch(issued, "Certificate "+certificate.Name, text.Or(uncovered)).
		At("Certificate " + certificate.Name).WithFix("Add " + text.And(uncovered) + " to the Certificate's dnsNames")
}
