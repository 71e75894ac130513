package state

import (
	"crypto/tls"
	"crypto/x509"
	"strings"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"

	"github.com/kubeplumb/plumb/internal/refs"
	"github.com/kubeplumb/plumb/internal/resource"
)

// Secrets is the Secret kind. Lists return TLS Secrets alone.
var Secrets = &resource.Type{
	GroupVersionResource: corev1.SchemeGroupVersion.WithResource("secrets"),
	Kind:                 "Secret",
	Namespaced:           true,
	New:                  func() resource.Object { return &corev1.Secret{} },
	ListFilter:           "type=" + string(corev1.SecretTypeTLS),
}

// IngressClasses is the IngressClass kind.
var IngressClasses = &resource.Type{
	GroupVersionResource: networkingv1.SchemeGroupVersion.WithResource("ingressclasses"),
	Kind:                 "IngressClass",
	New:                  func() resource.Object { return &networkingv1.IngressClass{} },
}

// Secret is the public half of a TLS Secret. The key is never kept.
type Secret struct {
	// Leaf is nil when tls.crt holds no certificate that parses.
	Leaf *x509.Certificate
	// WrongKey is set when tls.key is the key of another certificate.
	WrongKey bool
	// Empty is set when there is no tls.crt at all.
	Empty bool
	// Injectable is set when cert-manager may copy the Secret's CA into a caBundle.
	Injectable bool
	// Chain is kept only for a Secret from a file, where it stands in for a handshake.
	Chain []*x509.Certificate
}

func newSecret(secret *corev1.Secret) *Secret {
	chain := refs.Certificates(secret.Data[corev1.TLSCertKey])
	kept := &Secret{
		Empty:      len(secret.Data[corev1.TLSCertKey]) == 0,
		Injectable: secret.Annotations["cert-manager.io/allow-direct-injection"] == "true",
	}
	if len(chain) == 0 {
		return kept
	}
	if secret.UID == "" {
		kept.Chain = chain
	}
	leaf := chain[0]
	_, err := tls.X509KeyPair(secret.Data[corev1.TLSCertKey], secret.Data[corev1.TLSPrivateKeyKey])
	kept.Leaf = &x509.Certificate{
		Subject: leaf.Subject, NotBefore: leaf.NotBefore, NotAfter: leaf.NotAfter,
		DNSNames: leaf.DNSNames, IPAddresses: leaf.IPAddresses,
	}
	// A key that Go cannot read may still be one that the Ingress's controller can.
	kept.WrongKey = err != nil && strings.Contains(err.Error(), "does not match public key")
	return kept
}

// IngressClass is what the trace reads of an IngressClass.
type IngressClass struct {
	Name, Controller string
	Default          bool
}

func newIngressClass(class *networkingv1.IngressClass) *IngressClass {
	return &IngressClass{
		Name:       class.Name,
		Controller: class.Spec.Controller,
		Default:    class.Annotations[networkingv1.AnnotationIsDefaultIngressClass] == "true",
	}
}
