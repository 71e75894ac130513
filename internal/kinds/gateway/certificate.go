package gateway

import (
	"cmp"
	"crypto/x509"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/types"

	"github.com/kubeplumb/plumb/finding"
	"github.com/kubeplumb/plumb/internal/refs"
	"github.com/kubeplumb/plumb/internal/state"
	"github.com/kubeplumb/plumb/internal/text"
	"github.com/kubeplumb/plumb/internal/trace"
)

// certificateRef is one of a listener's certificates.
type certificateRef struct {
	secret types.NamespacedName
	// leaf has the certificate's names. It is nil where there is no certificate to check, and the finding then says why.
	leaf    *x509.Certificate
	finding *trace.Finding
	// planned is set where a cert-manager Certificate in the files stands for the Secret.
	planned *state.Certificate
}

// checkCertificates checks what a listener shows the route's clients. For each host, one good certificate is enough.
func (a attachment) checkCertificates(owner *gateway, l servingListener) *trace.Finding {
	if !l.terminatesTLS {
		return nil
	}
	if len(l.certificates) == 0 {
		return trace.Unverified("", "Listener %s of %s names no Secret, so only its controller knows the certificate.", l.name, owner.Object)
	}
	certificates := make([]certificateRef, len(l.certificates))
	for i, name := range l.certificates {
		certificates[i] = a.readCertificate(owner, name)
	}
	var worst *trace.Finding
	hostsByVerdict := map[finding.Verdict][]string{}
	for _, host := range l.hosts {
		f := a.checkHost(certificates, host)
		worst = trace.Worse(worst, f)
		if f != nil && host != "" {
			hostsByVerdict[f.Verdict] = append(hostsByVerdict[f.Verdict], host)
		}
	}
	if !worst.AtLeast(finding.AtRisk) || worst.Consequence != "" {
		return worst
	}
	hosts := cmp.Or(text.And(hostsByVerdict[worst.Verdict]), "the route's hosts")
	effect := "clients of listener " + l.name + " cannot make a trusted connection to " + hosts + "."
	return worst.WithConsequence(text.Capitalize(text.If(worst.Is(finding.AtRisk), "from then on, ") + effect))
}

func (a attachment) readCertificate(owner *gateway, name refs.Object) certificateRef {
	c := certificateRef{secret: name.NamespacedName}
	if name.Kind != secretKind {
		const format = "The certificate is %s %s, which only the Gateway's controller understands."
		c.finding = trace.Unverified("", format, name.Kind.String(), c.secret)
		return c
	}
	refused, err := lacksGrant(a.State, owner.Object, name)
	if err != nil {
		c.finding = a.Unreadable(grants.Type, name.Namespace, err)
	}
	secret, err := a.State.Secret(c.secret)
	planned := a.CertificateFor(c.secret)
	fromFiles := a.Referrer.FromFile() || owner.fromFile
	// Where the files lack the Secret, they may well lack its grant for the same reason.
	elsewhere := fromFiles && secret == nil && planned == nil
	empty := err == nil && (secret == nil || secret.Empty)
	switch {
	case refused && !elsewhere:
		c.finding = notPermitted(a.Pass, owner.Object, name)
	case planned != nil:
		c.leaf, c.planned = &x509.Certificate{DNSNames: planned.DNSNames}, planned
	case secret != nil && secret.Leaf != nil:
		c.leaf = secret.Leaf
	case fromFiles && empty:
		c.finding = a.SecretToBeIssued(c.secret, nil)
	default:
		c.finding = trace.Worse(a.CheckTLSSecret(c.secret, nil), c.finding)
	}
	return c
}

// checkHost is nil if a good certificate covers the host. One that is for another host is the last to be blamed.
func (a attachment) checkHost(certificates []certificateRef, host string) *trace.Finding {
	var mildest, forOtherHost *trace.Finding
	for _, c := range certificates {
		f, covered := a.checkCertificate(c, host)
		switch {
		case !covered:
			forOtherHost = cmp.Or(forOtherHost, f)
		case f == nil:
			return nil
		case mildest == nil || f.Verdict.Compare(mildest.Verdict) < 0:
			mildest = f
		}
	}
	return cmp.Or(mildest, forOtherHost)
}

// checkCertificate takes a certificate that could not be read as one that may cover the host.
func (a attachment) checkCertificate(c certificateRef, host string) (_ *trace.Finding, covered bool) {
	if c.leaf == nil {
		return c.finding, true
	}
	hosts := hostsToCheck(c.leaf, host)
	covered = len(trace.UncoveredHosts(c.leaf, hosts)) == 0
	if c.planned != nil {
		return trace.Worse(trace.CheckDNSNames(c.planned, hosts...), c.finding), covered
	}
	return trace.Worse(a.CheckTLSSecret(c.secret, hosts), c.finding), covered
}

// hostsToCheck asks of a wildcard only that the certificate has some name under it, since nothing says which are in use.
func hostsToCheck(certificate *x509.Certificate, host string) []string {
	if host == "" {
		return nil
	}
	underHost := func(name string) bool { return covers(host, strings.ToLower(name)) }
	if strings.HasPrefix(host, "*.") && slices.ContainsFunc(certificate.DNSNames, underHost) {
		return nil
	}
	return []string{host}
}
