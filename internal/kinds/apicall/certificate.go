package apicall

import (
	"crypto/x509"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/kubeplumb/plumb/finding"
	"github.com/kubeplumb/plumb/internal/probe"
	"github.com/kubeplumb/plumb/internal/text"
	"github.com/kubeplumb/plumb/internal/trace"
)

// checkBundle is the first hop: what the caBundle shows without any backend. One good CA in it is enough.
func (c call) checkBundle() *trace.Finding {
	config := c.ref.Call
	if !config.HasBundle || c.ref.Loopback() || c.bundleToCome() {
		return nil
	}
	if len(config.Bundle) == 0 {
		return c.withBundleFix(trace.Broken(finding.CABundleInvalid, "The caBundle holds no PEM certificate that parses."))
	}
	c.NoteExpiry("caBundle", slices.MaxFunc(config.Bundle, byExpiry))
	var mildest *trace.Finding
	for _, ca := range config.Bundle {
		f := c.checkCA(ca)
		if f == nil {
			return nil
		}
		if mildest == nil || f.Verdict.Compare(mildest.Verdict) <= 0 {
			mildest = f
		}
	}
	return mildest.WithMessage(text.Capitalize(mildest.Message))
}

func (c call) checkCA(ca *x509.Certificate) *trace.Finding {
	f := c.checkDates(ca, "the CA "+subject(ca)+" in the caBundle")
	if f == nil {
		return nil
	}
	if f.Reason == finding.CertificateExpired {
		f = f.WithReason(finding.CABundleExpired)
	}
	return c.withCAFix(f)
}

// checkDates gives no warning of an expiry while the certificate's owner is not yet due to renew it.
func (c call) checkDates(certificate *x509.Certificate, what string) *trace.Finding {
	f := trace.CheckDates(certificate, what, c.Now)
	if f.Is(finding.AtRisk) && !renewalOverdue(certificate, c.Now) {
		return nil
	}
	return f
}

func subject(certificate *x509.Certificate) string {
	return fmt.Sprintf("%q", text.Clip(certificate.Subject.String()))
}

func (c call) withCAFix(f *trace.Finding) *trace.Finding {
	return f.WithFix("Issue a new CA and serving certificate, restart the pods, and put the CA in the caBundle", c.EditReferrer())
}

func (c call) withBundleFix(f *trace.Finding) *trace.Finding {
	if injector := c.Referrer.Injector; injector != "" {
		return f.WithFix("The annotation " + injector + " asks for it to be filled in. Check that the injector runs and that its source exists")
	}
	return f.WithFix("Put the CA that signed the serving certificate in the caBundle", c.EditReferrer())
}

// verifyChain checks a served chain as the API server does. The message is a clause.
func (c call) verifyChain(chain []*x509.Certificate) *trace.Finding {
	config, leaf, name := c.ref.Call, chain[0], probe.ServerName(c.ref)
	c.NoteExpiry("serving", leaf)
	options := x509.VerifyOptions{CurrentTime: c.Now, Intermediates: pool(chain[1:])}
	if config.HasBundle {
		options.Roots = pool(config.Bundle)
	}
	verified, err := leaf.Verify(options)
	if dates := c.checkDates(leaf, "its certificate"); dates.Is(finding.Broken) {
		return dates
	}
	// Without a caBundle, an unknown CA is the first thing to fix.
	lacksBundle := err != nil && !config.HasBundle
	if leaf.VerifyHostname(name) != nil && !lacksBundle {
		return trace.NameMismatch(leaf, "its certificate", name)
	}
	if err != nil {
		return c.whyUnverifiable(chain, err)
	}
	// One chain that lasts is enough.
	var risk *trace.Finding
	for _, path := range verified {
		if risk = c.checkExpiry(path); risk == nil {
			break
		}
	}
	return risk
}

// checkExpiry warns of the certificate in a verified chain that expires first.
func (c call) checkExpiry(chain []*x509.Certificate) *trace.Finding {
	expiring := slices.DeleteFunc(slices.Clone(chain), func(link *x509.Certificate) bool { return c.checkDates(link, "") == nil })
	if len(expiring) == 0 {
		return nil
	}
	soonest := slices.MinFunc(expiring, byExpiry)
	if soonest == chain[0] {
		return c.checkDates(soonest, "its certificate")
	}
	return c.withCAFix(c.checkDates(soonest, "its certificate's CA "+subject(soonest)))
}

func byExpiry(a, b *x509.Certificate) int { return a.NotAfter.Compare(b.NotAfter) }

func pool(certificates []*x509.Certificate) *x509.CertPool {
	p := x509.NewCertPool()
	for _, certificate := range certificates {
		p.AddCert(certificate)
	}
	return p
}

func (c call) whyUnverifiable(chain []*x509.Certificate, err error) *trace.Finding {
	if f := c.checkIssuerDates(chain); f != nil {
		return f
	}
	config, name, issuer := c.ref.Call, probe.ServerName(c.ref), chain[len(chain)-1].Issuer.String()
	var unknown x509.UnknownAuthorityError
	switch {
	case !config.HasBundle && chain[0].VerifyHostname(name) != nil:
		// This is a server's self-made certificate, which no bundle would make good.
		return trace.NameMismatch(chain[0], "the caBundle is empty, and its certificate", name).WithReason(finding.CABundleMissing).
			WithFix("Give the server a certificate for that name, and put its CA in the caBundle" +
				text.If(config.Aggregation != nil, ", or set insecureSkipTLSVerify"))
	case !config.HasBundle:
		const format = "its certificate is signed by %q, which is no public CA, and the caBundle is empty."
		return c.withBundleFix(trace.Broken(finding.CABundleMissing, format, text.Clip(issuer)))
	case errors.As(err, &unknown) && !strings.Contains(err.Error(), "insecure algorithm"):
		f := trace.Broken(finding.CertificateUntrusted, "its certificate is signed by %q, which is not in the caBundle.", text.Clip(issuer))
		if slices.ContainsFunc(config.Bundle, func(ca *x509.Certificate) bool { return ca.Subject.String() == issuer }) {
			f = f.Append("The bundle has a CA of that name with another key.")
		}
		return f
	}
	return trace.Broken(finding.CertificateInvalid, "its certificate is not acceptable: %s.", text.Clip(err.Error()))
}

// checkIssuerDates finds a CA or an intermediate certificate that signed the chain, and that is not valid now.
func (c call) checkIssuerDates(chain []*x509.Certificate) *trace.Finding {
	signs := func(ca *x509.Certificate) bool {
		return slices.ContainsFunc(chain, func(link *x509.Certificate) bool { return link.CheckSignatureFrom(ca) == nil })
	}
	for _, ca := range c.ref.Call.Bundle {
		if f := c.checkCA(ca); f.Is(finding.Broken) && signs(ca) {
			return f
		}
	}
	for _, intermediate := range chain[1:] {
		if f := c.checkDates(intermediate, "its intermediate certificate "+subject(intermediate)); f.Is(finding.Broken) && signs(intermediate) {
			return f
		}
	}
	return nil
}
