package state

import (
	"crypto/x509"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubeplumb/plumb/internal/refs"
)

// The keys under which the usual tools store a serving certificate and its CA: cert-manager and cert-controller,
// kube-webhook-certgen, Knative, and the Operator Lifecycle Manager, whose olmCAKey holds a certificate.
var (
	servingCertificateKeys = []string{corev1.TLSCertKey, "cert", "server-cert.pem"}
	caCertificateKeys      = []string{"ca.crt", "ca", "ca-cert.pem", "olmCAKey"}
)

// ServingCertificates are the whole certificates in a Secret of a backend that the API server calls.
type ServingCertificates struct {
	// Chain starts with the serving certificate. It is empty in a Secret that holds only a CA.
	Chain []*x509.Certificate
	CAs   []*x509.Certificate
}

// servingCertificates is nil for a Secret with a public site's certificate. Those are many, and whole certificates are large.
func servingCertificates(secret *corev1.Secret, leaf *x509.Certificate) *ServingCertificates {
	isServiceName := func(name string) bool { return strings.HasSuffix(name, ".svc") }
	if leaf != nil && len(leaf.DNSNames) > 0 && !slices.ContainsFunc(leaf.DNSNames, isServiceName) {
		return nil
	}
	kept := &ServingCertificates{}
	for _, key := range servingCertificateKeys {
		kept.Chain = slices.AppendSeq(kept.Chain, refs.Certificates(secret.Data[key]))
	}
	for _, key := range caCertificateKeys {
		kept.CAs = slices.AppendSeq(kept.CAs, refs.Certificates(secret.Data[key]))
	}
	return kept
}

// ServingCertificates returns what a Secret holds, or nothing if that is not known. It only improves a fix, so it is read as a hint.
func (v *View) ServingCertificates(name types.NamespacedName) ServingCertificates {
	secret := v.store.secrets.one(name.Namespace, name.Name)
	if secret == nil {
		_ = v.Require(Secrets, named(name), Hint)
		return ServingCertificates{}
	}
	v.Record(Secrets, name.Namespace)
	if secret.serving == nil {
		return ServingCertificates{}
	}
	return *secret.serving
}
