package trace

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
)

// offer is one of a listener's certificates.
type offer struct {
	name types.NamespacedName
	// names is nil where there is no certificate to judge, and the fault then says why.
	names *x509.Certificate
	fault *fault
	// planned is set where a cert-manager Certificate in the files stands for the Secret.
	planned *state.Certificate
}

// certificate judges what a listener shows the route's clients. For each host, one good certificate is enough.
func (a *attachment) certificate(gateway *state.Gateway, l listener) *fault {
	if !l.Terminates {
		return nil
	}
	if len(l.Certificates) == 0 {
		return unverified("", "Listener %s of %s names no Secret, so only its controller knows the certificate.", l.Name, gateway.Object)
	}
	offers := make([]offer, len(l.Certificates))
	for i, name := range l.Certificates {
		offers[i] = a.offer(gateway, name)
	}
	var worst *fault
	var failing []string
	for _, host := range l.hosts {
		f := a.bestOffer(offers, host)
		if f != nil && (worst == nil || f.verdict.Compare(worst.verdict) > 0) {
			worst, failing = f, nil
		}
		if f != nil && f.verdict == worst.verdict && host != "" {
			failing = append(failing, host)
		}
	}
	if worst == nil || !worst.verdict.AtLeast(finding.AtRisk) {
		return worst
	}
	hosts := cmp.Or(text.And(failing), "the route's hosts")
	worst.consequence = capitalized(ifSo(worst.verdict == finding.AtRisk, "from then on, ") + "clients of listener " + l.Name + " cannot make a trusted connection to " + hosts + ".")
	return worst
}

func (a *attachment) offer(gateway *state.Gateway, name refs.Object) offer {
	o := offer{name: name.NamespacedName}
	if name.Kind != refs.SecretKind {
		o.fault = unverified("", "The certificate is %s %s, which only the Gateway's controller understands.", name.Kind.String(), o.name)
		return o
	}
	granted, err := a.State.Granted(gateway.Object, name)
	refused := !granted && err == nil
	if err != nil {
		o.fault = a.unreadable(state.ReferenceGrants, name.Namespace, err)
	}
	secret, err := a.State.Secret(o.name)
	toCome := a.unapplied() || gateway.Unapplied
	switch planned := a.certificateFor(o.name); {
	case refused && (!toCome || secret != nil || planned != nil):
		o.fault = a.notPermitted(gateway.Object, name)
	case planned != nil:
		o.names, o.planned = &x509.Certificate{DNSNames: planned.DNSNames}, planned
	case secret != nil && secret.Leaf != nil:
		o.names = secret.Leaf
	case toCome && err == nil && (secret == nil || secret.Empty):
		o.fault = a.awaitedSecret(o.name, nil)
	default:
		o.fault = worse(a.tlsSecret(o.name, nil), o.fault)
	}
	return o
}

// bestOffer is nil if a good certificate covers the host. One that is for another host is the last to be blamed.
func (a *attachment) bestOffer(offers []offer, host string) *fault {
	var best, misnamed *fault
	for _, o := range offers {
		f := o.fault
		if o.names != nil {
			hosts := hostsToCheck(o.names, host)
			if o.planned != nil {
				f = worse(a.certificateNames(o.planned, hosts...), f)
			} else {
				f = worse(a.tlsSecret(o.name, hosts), f)
			}
			if len(uncoveredHosts(o.names, hosts)) > 0 {
				misnamed = cmp.Or(misnamed, f)
				continue
			}
		}
		if f == nil {
			return nil
		}
		if best == nil || f.verdict.Compare(best.verdict) < 0 {
			best = f
		}
	}
	return cmp.Or(best, misnamed)
}

// hostsToCheck asks of a wildcard only that the certificate has some name under it, since nothing says which are in use.
func hostsToCheck(certificate *x509.Certificate, host string) []string {
	if host == "" || strings.HasPrefix(host, "*.") && slices.ContainsFunc(certificate.DNSNames, func(name string) bool { return covers(host, strings.ToLower(name)) }) {
		return nil
	}
	return []string{host}
}
