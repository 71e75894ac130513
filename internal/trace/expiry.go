package trace

import (
	"crypto/x509"
	"time"
)

// Expiry is when a certificate expires.
type Expiry struct {
	// Source says where the certificate is: "serving", "caBundle", "spec.tls" or "secret/NAMESPACE/NAME".
	Source string
	At     time.Time
}

// NoteExpiry records a certificate's expiry in the outcomes. The certificate may be nil.
func (p *Pass) NoteExpiry(source string, certificate *x509.Certificate) {
	if certificate != nil {
		p.expiries = append(p.expiries, Expiry{source, certificate.NotAfter})
	}
}
