package trace

import (
	"crypto/x509"
	"slices"
	"time"

	"github.com/kubeplumb/plumb/finding"
	"github.com/kubeplumb/plumb/internal/probe"
	"github.com/kubeplumb/plumb/internal/text"
)

// The messages of the findings in this file are clauses. Each starts with what, which names the certificate.

// expiryWarning is the longest notice that plumb gives of an expiry. A short-lived certificate gets a sixth of its life.
const expiryWarning = 30 * 24 * time.Hour

func expiring(c *x509.Certificate, now time.Time) bool {
	return c.NotAfter.Sub(now) <= min(expiryWarning, c.NotAfter.Sub(c.NotBefore)/6)
}

// FormatTime is absolute, so that a message does not change as time passes.
func FormatTime(t time.Time) string { return t.UTC().Format("2006-01-02 15:04 UTC") }

// CheckDates checks that a certificate is valid now, and for a while longer.
func CheckDates(c *x509.Certificate, what string, now time.Time) *Finding {
	switch {
	case now.After(c.NotAfter):
		return Broken(finding.CertificateExpired, "%s expired on %s.", what, FormatTime(c.NotAfter))
	case now.Before(c.NotBefore):
		return Broken(finding.CertificateNotYetValid, "%s is not valid until %s.", what, FormatTime(c.NotBefore))
	case expiring(c, now):
		return Broken(finding.CertificateExpiring, "%s expires on %s.", what, FormatTime(c.NotAfter)).WithVerdict(finding.AtRisk)
	}
	return nil
}

// NameMismatch is the finding for a certificate that is not valid for the wanted names.
func NameMismatch(c *x509.Certificate, what, wanted string) *Finding {
	names := slices.Clone(c.DNSNames)
	for _, ip := range c.IPAddresses {
		names = append(names, ip.String())
	}
	switch {
	case len(names) > 0:
		return Broken(finding.CertificateNameMismatch, "%s is for %s, not %s.", what, text.Clip(text.And(names)), wanted)
	case c.Subject.CommonName != "":
		const format = "%s has no DNS names, only the common name %q, which does not count for %s."
		return Broken(finding.CertificateNameMismatch, format, what, text.Clip(c.Subject.CommonName), wanted)
	}
	return Broken(finding.CertificateNameMismatch, "%s has no DNS names, and needs %s.", what, wanted)
}

// UncoveredHosts returns the hosts that a certificate is not valid for.
func UncoveredHosts(c *x509.Certificate, hosts []string) []string {
	return slices.DeleteFunc(slices.Clone(hosts), func(host string) bool { return c.VerifyHostname(host) == nil })
}

// CheckCertificate checks a certificate's dates, and that it is valid for every host.
func CheckCertificate(c *x509.Certificate, what string, hosts []string, now time.Time) *Finding {
	f := CheckDates(c, what, now)
	if uncovered := UncoveredHosts(c, hosts); len(uncovered) > 0 {
		return Worse(f, NameMismatch(c, what, text.Or(uncovered)))
	}
	return f
}

// ForClientsOf gives a finding about a site's certificate its consequence.
func (f Finding) ForClientsOf(hosts string) *Finding {
	switch f.Verdict {
	case finding.Broken:
		f.Consequence = "Clients get a certificate error for " + hosts + "."
	case finding.AtRisk:
		f.Consequence = "From then on, clients get a certificate error for " + hosts + "."
	}
	return &f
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
