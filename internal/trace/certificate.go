package trace

import (
	"crypto/x509"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/kubeplumb/plumb/finding"
	"github.com/kubeplumb/plumb/internal/probe"
	"github.com/kubeplumb/plumb/internal/refs"
	"github.com/kubeplumb/plumb/internal/text"
)

// expiryWarning is the most notice that an expiry gets. A short-lived certificate gets a sixth of its life.
const expiryWarning = 30 * 24 * time.Hour

// expiring reports whether a certificate is near its end and should have been renewed by now.
func expiring(c *x509.Certificate, now time.Time) bool {
	notice := min(expiryWarning, c.NotAfter.Sub(c.NotBefore)/6)
	if overdueAt, known := refs.RenewalOverdueAt(c); known {
		notice = min(notice, overdueAt)
	}
	return c.NotAfter.Sub(now) <= notice
}

// when is absolute, so that a message does not change as time passes.
func when(t time.Time) string { return t.UTC().Format("2006-01-02 15:04 UTC") }

// validity judges a certificate's dates. The message is a clause about what.
func validity(c *x509.Certificate, what string, now time.Time) *fault {
	switch {
	case now.After(c.NotAfter):
		return broken(finding.CertificateExpired, "%s expired on %s.", what, when(c.NotAfter))
	case now.Before(c.NotBefore):
		return broken(finding.CertificateNotYetValid, "%s is not valid until %s.", what, when(c.NotBefore))
	case expiring(c, now):
		return broken(finding.CertificateExpiring, "%s expires on %s.", what, when(c.NotAfter)).as(finding.AtRisk)
	}
	return nil
}

func nameMismatch(c *x509.Certificate, what, wanted string) *fault {
	names := slices.Clone(c.DNSNames)
	for _, ip := range c.IPAddresses {
		names = append(names, ip.String())
	}
	switch {
	case len(names) > 0:
		return broken(finding.CertificateNameMismatch, "%s is for %s, not %s.", what, text.Clip(text.And(names)), wanted)
	case c.Subject.CommonName != "":
		return broken(finding.CertificateNameMismatch, "%s has no DNS names, only the common name %q, which does not count for %s.", what, text.Clip(c.Subject.CommonName), wanted)
	}
	return broken(finding.CertificateNameMismatch, "%s has no DNS names, and needs %s.", what, wanted)
}

func uncoveredHosts(c *x509.Certificate, hosts []string) []string {
	return slices.DeleteFunc(slices.Clone(hosts), func(host string) bool { return c.VerifyHostname(host) == nil })
}

func subject(c *x509.Certificate) string { return fmt.Sprintf("%q", text.Clip(c.Subject.String())) }

// bundle is the referrer's hop: what the caBundle shows without any backend.
func (w *walk) bundle() *fault {
	call := w.ref.Call
	if !call.HasBundle || w.ref.Loopback() || w.bundleToCome() {
		return nil
	}
	if len(call.Bundle) == 0 {
		return w.fixBundle(broken(finding.CABundleInvalid, "The caBundle holds no PEM certificate that parses."))
	}
	// One good CA is enough.
	var best *fault
	for i, ca := range call.Bundle {
		if f := w.caValidity(ca); i == 0 || worse(best, f) != f || f == nil {
			best = f
		}
	}
	if best != nil {
		best.message = capitalized(best.message)
	}
	return best
}

func (w *walk) caValidity(ca *x509.Certificate) *fault {
	f := validity(ca, "the CA "+subject(ca)+" in the caBundle", w.Now)
	if f == nil {
		return nil
	}
	if f.reason == finding.CertificateExpired {
		f.reason = finding.CABundleExpired
	}
	return w.fixCA(f)
}

func (w *walk) fixCA(f *fault) *fault {
	return f.fixBy("Issue a new CA and serving certificate, restart the pods, and put the CA in the caBundle:", w.onReferrer("edit"))
}

func (w *walk) fixBundle(f *fault) *fault {
	if injector := w.from.Injector; injector != "" {
		return f.fixBy("The annotation " + injector + " asks for it to be filled in. Check that the injector runs and that its source exists.")
	}
	return f.fixBy("Put the CA that signed the serving certificate in the caBundle:", w.onReferrer("edit"))
}

// verify judges a served chain as the API server does. The message is a clause.
func (w *walk) verify(chain []*x509.Certificate) *fault {
	call, leaf, name := w.ref.Call, chain[0], probe.ServerName(w.ref)
	options := x509.VerifyOptions{CurrentTime: w.Now, Intermediates: pool(chain[1:])}
	if call.HasBundle {
		options.Roots = pool(call.Bundle)
	}
	chains, err := leaf.Verify(options)
	dates := validity(leaf, "its certificate", w.Now)
	switch {
	case dates != nil && dates.verdict == finding.Broken:
		return dates
	case leaf.VerifyHostname(name) != nil && (err == nil || call.HasBundle):
		f := nameMismatch(leaf, "its certificate", name)
		f.served = leaf
		return f
	case err != nil:
		return w.whyUnverifiable(chain, err)
	}
	// One chain that lasts is enough.
	var risk *fault
	for _, verified := range chains {
		ending := slices.DeleteFunc(verified, func(c *x509.Certificate) bool { return !expiring(c, w.Now) })
		if len(ending) == 0 {
			return nil
		}
		soonest := slices.MinFunc(ending, func(a, b *x509.Certificate) int { return a.NotAfter.Compare(b.NotAfter) })
		if risk = dates; soonest != leaf {
			risk = w.fixCA(validity(soonest, "its certificate's CA "+subject(soonest), w.Now))
		}
	}
	return risk
}

func pool(certificates []*x509.Certificate) *x509.CertPool {
	p := x509.NewCertPool()
	for _, c := range certificates {
		p.AddCert(c)
	}
	return p
}

func (w *walk) whyUnverifiable(chain []*x509.Certificate, err error) *fault {
	call, issuer := w.ref.Call, text.Clip(chain[len(chain)-1].Issuer.String())
	signs := func(ca *x509.Certificate) bool {
		return slices.ContainsFunc(chain, func(c *x509.Certificate) bool { return c.CheckSignatureFrom(ca) == nil })
	}
	for _, ca := range call.Bundle {
		if f := w.caValidity(ca); f != nil && f.verdict == finding.Broken && signs(ca) {
			return f
		}
	}
	for _, intermediate := range chain[1:] {
		if f := validity(intermediate, "its intermediate certificate "+subject(intermediate), w.Now); f != nil && f.verdict == finding.Broken && signs(intermediate) {
			return f
		}
	}
	var unknown x509.UnknownAuthorityError

	switch {
	case !call.HasBundle && chain[0].VerifyHostname(probe.ServerName(w.ref)) != nil:
		// A server's self-made certificate, which no bundle would make good.
		f := nameMismatch(chain[0], "the caBundle is empty, and its certificate", probe.ServerName(w.ref))
		f.reason = finding.CABundleMissing
		return f.fixBy("Give the server a certificate for that name, and put its CA in the caBundle" + ifSo(call.Aggregation != nil, ", or set insecureSkipTLSVerify") + ".")
	case !call.HasBundle:
		return w.fixBundle(broken(finding.CABundleMissing, "its certificate is signed by %q, which is no public CA, and the caBundle is empty.", issuer))
	case errors.As(err, &unknown) && !strings.Contains(err.Error(), "insecure algorithm"):
		f := broken(finding.CertificateUntrusted, "its certificate is signed by %q, which is not in the caBundle.", issuer)
		f.untrusted = chain
		if slices.ContainsFunc(call.Bundle, func(ca *x509.Certificate) bool { return ca.Subject.String() == chain[len(chain)-1].Issuer.String() }) {
			f.also("The bundle has a CA of that name with another key.")
		}
		return f
	}
	return broken(finding.CertificateInvalid, "its certificate is not acceptable: %s.", text.Clip(err.Error()))
}
