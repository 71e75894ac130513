package apicall

import (
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"path"
	"slices"

	"k8s.io/apimachinery/pkg/types"

	"github.com/kubeplumb/plumb/internal/probe"
	"github.com/kubeplumb/plumb/internal/state"
	"github.com/kubeplumb/plumb/internal/text"
	"github.com/kubeplumb/plumb/internal/trace"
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
func (c call) gatherTrustEvidence(pod *state.Pod, served []*x509.Certificate, othersTrusted bool) trustEvidence {
	e := trustEvidence{bundle: c.ref.Call.Bundle, served: served, othersTrusted: othersTrusted}
	if source, injected := c.injectedFrom(injectFromSecret); injected && source.Namespace != "" && source.Name != "" {
		e.injected = c.State.ServingCertificates(source).CAs
	}
	if pod == nil {
		return e
	}
	for _, name := range pod.Secrets {
		secret := types.NamespacedName{Namespace: c.ref.Service.Namespace, Name: name}
		found := c.State.ServingCertificates(secret)
		e.mountedCAs = append(e.mountedCAs, found.CAs...)
		if len(found.Chain) > 0 && found.Chain[0].VerifyHostname(probe.ServerName(c.ref)) == nil {
			e.mounted, e.mountedSecret = found.Chain, secret.String()
		}
	}
	return e
}

// fixUntrusted says which side is stale, and how to repair it. Restart is empty for a pod that would not come back.
func (c call) fixUntrusted(e trustEvidence, restart []trace.Command) trace.Fix {
	const restartPods = "Restart the pods so that they load the current one"
	staleCertificate := func(advice string) trace.Fix { return trace.Fix{Advice: advice, Commands: restart} }
	staleBundle := func(advice string, commands ...trace.Command) trace.Fix {
		injector := "The annotation " + c.Referrer.Injector + " asks for the caBundle to be kept current, so check that the injector runs. "
		return trace.Fix{Advice: text.If(c.Referrer.Injector != "", injector) + advice, Commands: commands}
	}
	bundleIsCurrent := slices.ContainsFunc(e.injected, func(ca *x509.Certificate) bool { return slices.ContainsFunc(e.bundle, ca.Equal) })
	servedCA, mountedCA, secret := e.issuerOf(e.served), e.issuerOf(e.mounted), "Secret "+e.mountedSecret
	switch {
	case signedBy(e.mounted, e.bundle):
		return staleCertificate("The served certificate is stale: " + secret + " has one that the caBundle trusts. " +
			"Restart the pods so that they load it")
	case signedBy(e.served, e.injected):
		return staleBundle("The caBundle is stale. Put the CA from the injector's Secret in it", c.patchBundle(e, servedCA))
	case bundleIsCurrent && e.mounted != nil:
		return staleCertificate("The caBundle is current, and the certificate in " + secret + " is from another CA. " +
			"Have it issued again, and then restart the pods")
	case bundleIsCurrent:
		return staleCertificate("The caBundle is current, so the served certificate is stale. " + restartPods)
	case mountedCA != nil && e.served != nil && !signedBy(e.served, []*x509.Certificate{mountedCA}):
		advice := "The caBundle and the served certificate are both behind " + secret + ". Put its CA in the caBundle, and restart the pods"
		return staleBundle(advice, append([]trace.Command{c.patchBundle(e, mountedCA)}, restart...)...)
	case mountedCA != nil:
		return staleBundle("The caBundle is stale. Put the CA of "+secret+" in it", c.patchBundle(e, mountedCA))
	case e.mounted == nil && e.othersTrusted:
		return staleCertificate("The caBundle trusts the other replicas, so this certificate is stale. " + restartPods)
	case e.mounted == nil && e.bundleIsNewer():
		return staleCertificate("The caBundle has a CA that is newer than the served certificate, so that certificate is probably stale. " +
			restartPods)
	case servedCA != nil:
		return staleBundle("The caBundle is probably stale. If the certificate's issuer is your CA, put it in the caBundle",
			c.patchBundle(e, servedCA))
	case e.mounted != nil || e.served != nil:
		return staleBundle("The caBundle is probably stale, or the server leaves out an intermediate CA. "+
			"Put the CA that signed the certificate in the caBundle", c.EditReferrer())
	}
	return staleBundle("Put the CA that signed the certificate in the caBundle or, if the certificate is the stale one, restart the pods",
		append([]trace.Command{c.EditReferrer()}, restart...)...)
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
	isNewer := func(ca *x509.Certificate) bool { return ca.NotBefore.After(e.served[0].NotBefore) }
	return e.served != nil && slices.ContainsFunc(e.bundle, isNewer)
}

// signedBy reports whether a chain leads to one of the CAs, as of the time when the last of them all became valid.
func signedBy(chain, cas []*x509.Certificate) bool {
	if len(chain) == 0 {
		return false
	}
	byStart := func(a, b *x509.Certificate) int { return a.NotBefore.Compare(b.NotBefore) }
	return slices.ContainsFunc(cas, func(ca *x509.Certificate) bool {
		newest := slices.MaxFunc(append([]*x509.Certificate{ca}, chain...), byStart)
		options := x509.VerifyOptions{Roots: pool([]*x509.Certificate{ca}), Intermediates: pool(chain[1:]), CurrentTime: newest.NotBefore}
		_, err := chain[0].Verify(options)
		return err == nil
	})
}

// patchBundle returns the command that makes the caBundle trust a CA. It keeps the old ones while some replicas still need them.
// Certificates are public, so the command may hold them.
func (c call) patchBundle(e trustEvidence, ca *x509.Certificate) trace.Command {
	certificates := []*x509.Certificate{ca}
	if e.othersTrusted {
		certificates = slices.Concat(e.bundle, certificates)
	}
	var bundle []byte
	for _, certificate := range certificates {
		bundle = append(bundle, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate.Raw})...)
	}
	return trace.ReferrerObject(c.Referrer).JSONPatch(c.bundlePatch(base64.StdEncoding.EncodeToString(bundle))...)
}

// bundlePatch also covers the other webhooks of the configuration that call the same backend.
func (c call) bundlePatch(encoded string) (patch []trace.PatchOperation) {
	if c.ref.Call.Aggregation != nil {
		return []trace.PatchOperation{{Op: "add", Path: "/spec/caBundle", Value: encoded}}
	}
	for _, ref := range c.Referrer.References {
		if ref.Service != c.ref.Service || ref.Port != c.ref.Port || ref.URL != c.ref.URL {
			continue
		}
		clientConfig := trace.JSONPointer(ref.Field)
		if ref.Call.Admission != nil {
			// The test fails the patch if the webhooks have been reordered since the check.
			patch = append(patch, trace.PatchOperation{Op: "test", Path: path.Dir(clientConfig) + "/name", Value: ref.Subject})
		}
		patch = append(patch, trace.PatchOperation{Op: "add", Path: clientConfig + "/caBundle", Value: encoded})
	}
	return patch
}
