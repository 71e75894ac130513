package state

import (
	"bytes"
	"cmp"
	"crypto/ecdsa"
	"crypto/rsa"
	"crypto/tls"
	"crypto/x509"
	"encoding/asn1"
	"encoding/pem"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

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

// Secret is the public half of a TLS Secret. The key is never kept.
type Secret struct {
	// Leaf is nil when tls.crt holds no certificate that parses.
	Leaf *x509.Certificate
	// WrongKey is set when tls.key is the key of another certificate.
	WrongKey bool
	// MissingIssuer names the public CA's intermediate that signed the certificate, if tls.crt lacks it.
	MissingIssuer string
	// Empty is set when there is no tls.crt at all.
	Empty bool
	// Injectable is set when cert-manager may copy the Secret's CA into a caBundle.
	Injectable bool
	// Chain is kept only for a Secret from a file, where it stands in for a handshake.
	Chain []*x509.Certificate

	serving *ServingCertificates
}

func newSecret(secret *corev1.Secret) *Secret {
	chain := secret.Data[corev1.TLSCertKey]
	kept := ParseKeyPair(chain, secret.Data[corev1.TLSPrivateKeyKey])
	kept.Injectable = secret.Annotations["cert-manager.io/allow-direct-injection"] == "true"
	if secret.UID == "" {
		kept.Chain = slices.Collect(refs.Certificates(chain))
	}
	kept.serving = servingCertificates(secret, kept.Leaf)
	return kept
}

// ParseKeyPair reads a certificate and its key in PEM, as a TLS Secret holds them.
func ParseKeyPair(chain, key []byte) *Secret {
	kept := &Secret{Empty: len(chain) == 0}
	for leaf := range refs.Certificates(chain) {
		kept.Leaf = &x509.Certificate{
			Subject: leaf.Subject, NotBefore: leaf.NotBefore, NotAfter: leaf.NotAfter,
			DNSNames: leaf.DNSNames, IPAddresses: leaf.IPAddresses,
		}
		kept.WrongKey = !containsPublicKey(key, leaf) && isWrongKey(chain, key)
		kept.MissingIssuer = missingIssuer(leaf, chain)
		break
	}
	return kept
}

// publicPolicies is the CA/Browser Forum's arc for the certificates of public sites. It forbids a root to sign one directly.
var publicPolicies = asn1.ObjectIdentifier{2, 23, 140, 1, 2}

// missingIssuer is empty for the certificate of a private CA, whose clients may trust its issuer directly.
func missingIssuer(leaf *x509.Certificate, chain []byte) string {
	isPublic := func(policy asn1.ObjectIdentifier) bool {
		return len(policy) > 0 && publicPolicies.Equal(policy[:len(policy)-1])
	}
	if !slices.ContainsFunc(leaf.PolicyIdentifiers, isPublic) {
		return ""
	}
	for certificate := range refs.Certificates(chain) {
		if bytes.Equal(certificate.RawSubject, leaf.RawIssuer) {
			return ""
		}
	}
	return cmp.Or(leaf.Issuer.CommonName, leaf.Issuer.String())
}

// containsPublicKey is a quick test that a key belongs to a certificate. Loading the key is slow,
// and an RSA or ECDSA key file holds its public half too.
func containsPublicKey(key []byte, leaf *x509.Certificate) bool {
	var public []byte
	switch known := leaf.PublicKey.(type) {
	case *rsa.PublicKey:
		public = known.N.Bytes()
	case *ecdsa.PublicKey:
		public, _ = known.Bytes()
	}
	block, _ := pem.Decode(key)
	if len(public) == 0 || block == nil {
		return false
	}
	return strings.HasSuffix(block.Type, "PRIVATE KEY") && bytes.Contains(block.Bytes, public)
}

// isWrongKey reports whether a key belongs to another certificate. It is false for a key that Go cannot read, since a proxy may.
func isWrongKey(chain, key []byte) bool {
	_, err := tls.X509KeyPair(chain, key)
	return err != nil && strings.Contains(err.Error(), "does not match public key")
}
