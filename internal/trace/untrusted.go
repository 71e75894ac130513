package trace

import (
	"crypto/x509"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/types"

	"github.com/kubeplumb/plumb/finding"
	"github.com/kubeplumb/plumb/internal/probe"
	"github.com/kubeplumb/plumb/internal/refs"
	"github.com/kubeplumb/plumb/internal/state"
)

// trustEvidence is what can tell a stale caBundle from a stale served certificate. Any part may be missing.
type trustEvidence struct {
	bundle, served []*x509.Certificate
	// mounted is the chain in mountedSecret, which the pod would load at a restart.
	mounted       []*x509.Certificate
	mountedSecret string
	// injected are the CAs in the Secret that an injector copies into the caBundle, and mountedCAs those in the pod's Secrets.
	injected, mountedCAs []*x509.Certificate
	// othersTrusted is set when the caBundle verifies other replicas.
	othersTrusted bool
}

// gatherTrustEvidence reads the Secrets around a replica whose certificate is untrusted. The pod may be nil.
func gatherTrustEvidence(view *state.View, ref *refs.Reference, pod *state.Pod, f *fault) trustEvidence {
	e := trustEvidence{bundle: ref.Call.Bundle, served: f.untrusted, othersTrusted: f.verdict == finding.Degraded}
	if source, found := strings.CutPrefix(ref.From.Injector, "cert-manager.io/inject-ca-from-secret="); found {
		namespace, name, _ := strings.Cut(source, "/")
		if namespace != "" && name != "" {
			e.injected = view.ServingCertificates(types.NamespacedName{Namespace: namespace, Name: name}).CAs
		}
	}
	if pod == nil {
		return e
	}
	for _, name := range pod.Secrets {
		secret := types.NamespacedName{Namespace: ref.Service.Namespace, Name: name}
		found := view.ServingCertificates(secret)
		e.mountedCAs = append(e.mountedCAs, found.CAs...)
		if len(found.Chain) > 0 && found.Chain[0].VerifyHostname(probe.ServerName(ref)) == nil {
			e.mounted, e.mountedSecret = found.Chain, secret.String()
		}
	}
	return e
}

// fixUntrusted says which side is stale, and returns the commands that repair it. The advice has no full stop.
// restart is empty for a pod that would not come back, and edit opens the referrer.
func fixUntrusted(ref *refs.Reference, e trustEvidence, restart []string, edit string) (advice string, commands []string) {
	injector := ""
	if ref.From.Injector != "" {
		injector = "The annotation " + ref.From.Injector + " asks for the caBundle to be kept current, so check that the injector runs. "
	}
	bundleIsCurrent := slices.ContainsFunc(e.injected, func(ca *x509.Certificate) bool { return slices.ContainsFunc(e.bundle, ca.Equal) })
	servedCA, mountedCA := e.issuerOf(e.served), e.issuerOf(e.mounted)
	switch {
	case signedBy(e.mounted, e.bundle):
		return "The served certificate is stale: Secret " + e.mountedSecret + " has one that the caBundle trusts. " +
			"Restart the pods so that they load it", restart
	case signedBy(e.served, e.injected):
		return injector + "The caBundle is stale. Put the CA from the injector's Secret in it", e.patchBundle(ref, servedCA)
	case bundleIsCurrent && e.mounted != nil:
		return "The caBundle is current, and the certificate in Secret " + e.mountedSecret + " is from another CA. " +
			"Have it issued again, and then restart the pods", restart
	case bundleIsCurrent:
		return "The caBundle is current, so the served certificate is stale. Restart the pods so that they load the current one", restart
	case mountedCA != nil && e.served != nil && !signedBy(e.served, []*x509.Certificate{mountedCA}):
		return injector + "The caBundle and the served certificate are both behind Secret " + e.mountedSecret + ". " +
			"Put its CA in the caBundle, and restart the pods", append(e.patchBundle(ref, mountedCA), restart...)
	case mountedCA != nil:
		return injector + "The caBundle is stale. Put the CA of Secret " + e.mountedSecret + " in it", e.patchBundle(ref, mountedCA)
	case e.mounted == nil && e.othersTrusted:
		return "The caBundle trusts the other replicas, so this certificate is stale. Restart the pods so that they load the current one", restart
	case e.mounted == nil && e.bundleIsNewer():
		return "The caBundle has a CA that is newer than the served certificate, so that certificate is probably stale. " +
			"Restart the pods so that they load the current one", restart
	case servedCA != nil:
		return injector + "The caBundle is probably stale. If the certificate's issuer is your CA, put it in the caBundle", e.patchBundle(ref, servedCA)
	case e.mounted != nil || e.served != nil:
		return injector + "The caBundle is probably stale, or the server leaves out an intermediate CA. " +
			"Put the CA that signed the certificate in the caBundle", []string{edit}
	}
	return injector + "Put the CA that signed the certificate in the caBundle or, if the certificate is the stale one, restart the pods",
		append([]string{edit}, restart...)
}

// issuerOf finds a CA that would make a chain trusted: in the Secrets, or else at the end of the chain itself.
func (e trustEvidence) issuerOf(chain []*x509.Certificate) *x509.Certificate {
	if len(chain) == 0 {
		return nil
	}
	candidates := slices.Concat(e.injected, e.mountedCAs)
	last := chain[len(chain)-1]
	// A leaf that another CA signed would be trusted only until it is renewed.
	if last.IsCA || last.CheckSignature(last.SignatureAlgorithm, last.RawTBSCertificate, last.Signature) == nil {
		candidates = append(candidates, last)
	}
	for _, ca := range candidates {
		if signedBy(chain, []*x509.Certificate{ca}) {
			return ca
		}
	}
	return nil
}

// bundleIsNewer reports whether a CA in the caBundle was issued after the served certificate.
func (e trustEvidence) bundleIsNewer() bool {
	return e.served != nil && slices.ContainsFunc(e.bundle, func(ca *x509.Certificate) bool { return ca.NotBefore.After(e.served[0].NotBefore) })
}

// signedBy reports whether a chain leads to one of the CAs, as of the time when the last of them all became valid.
func signedBy(chain, cas []*x509.Certificate) bool {
	if len(chain) == 0 {
		return false
	}
	return slices.ContainsFunc(cas, func(ca *x509.Certificate) bool {
		newest := slices.MaxFunc(append([]*x509.Certificate{ca}, chain...), func(a, b *x509.Certificate) int { return a.NotBefore.Compare(b.NotBefore) })
		options := x509.VerifyOptions{Roots: pool([]*x509.Certificate{ca}), Intermediates: pool(chain[1:]), CurrentTime: newest.NotBefore}
		_, err := chain[0].Verify(options)
		return err == nil
	})
}

// patchBundle is the command that makes the caBundle trust a CA. It keeps the old ones while some replicas still need them.
func (e trustEvidence) patchBundle(ref *refs.Reference, ca *x509.Certificate) []string {
	bundle := []*x509.Certificate{ca}
	if e.othersTrusted {
		bundle = slices.Concat(e.bundle, bundle)
	}
	return []string{setBundleCommand(ref, bundle)}
}
