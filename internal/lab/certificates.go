package lab

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"time"
)

// Day is the unit of a certificate's life.
const Day = 24 * time.Hour

// CA is a certificate authority.
type CA struct {
	cert *x509.Certificate
	key  *ecdsa.PrivateKey
	// chain is what a server sends after its own certificate: no root.
	chain [][]byte
}

// CertOption changes a certificate before it is signed.
type CertOption func(*x509.Certificate)

// For adds DNS names and IP addresses. The first is also the common name.
func For(names ...string) CertOption {
	return func(c *x509.Certificate) {
		c.Subject.CommonName = names[0]
		for _, name := range names {
			if ip := net.ParseIP(name); ip != nil {
				c.IPAddresses = append(c.IPAddresses, ip)
			} else {
				c.DNSNames = append(c.DNSNames, name)
			}
		}
	}
}

// Valid sets the start and end of a certificate's life, counted from now.
func Valid(from, until time.Duration) CertOption {
	return func(c *x509.Certificate) { c.NotBefore, c.NotAfter = time.Now().Add(from), time.Now().Add(until) }
}

// UsableFor replaces the extended key usage, which is server authentication.
func UsableFor(usage x509.ExtKeyUsage) CertOption {
	return func(c *x509.Certificate) { c.ExtKeyUsage = []x509.ExtKeyUsage{usage} }
}

// NewCA makes a root that is good for ten years.
func NewCA(name string, options ...CertOption) *CA {
	cert, key := sign(nil, caTemplate(name), options)
	return &CA{cert: cert, key: key}
}

// Intermediate makes a CA under this one.
func (ca *CA) Intermediate(name string, options ...CertOption) *CA {
	cert, key := sign(ca, caTemplate(name), options)
	return &CA{cert: cert, key: key, chain: append([][]byte{cert.Raw}, ca.chain...)}
}

// Issue makes a serving certificate that is good for a year.
func (ca *CA) Issue(options ...CertOption) *tls.Certificate {
	template := &x509.Certificate{KeyUsage: x509.KeyUsageDigitalSignature}
	cert, key := sign(ca, template, append([]CertOption{Valid(-Day, 365*Day), UsableFor(x509.ExtKeyUsageServerAuth)}, options...))
	return &tls.Certificate{Certificate: append([][]byte{cert.Raw}, ca.chain...), PrivateKey: key, Leaf: cert}
}

// PEM returns the CA's certificate as a caBundle.
func (ca *CA) PEM() []byte {
	return CertificatePEM(&tls.Certificate{Certificate: [][]byte{ca.cert.Raw}})
}

// Pool returns a pool that trusts this CA alone.
func (ca *CA) Pool() *x509.CertPool {
	pool := x509.NewCertPool()
	pool.AddCert(ca.cert)
	return pool
}

// CertificatePEM returns the chain as in a Secret's tls.crt.
func CertificatePEM(cert *tls.Certificate) (text []byte) {
	for _, der := range cert.Certificate {
		text = append(text, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})...)
	}
	return text
}

// KeyPEM returns the key as in a Secret's tls.key.
func KeyPEM(cert *tls.Certificate) []byte {
	return pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: must(x509.MarshalPKCS8PrivateKey(cert.PrivateKey))})
}

func caTemplate(name string) *x509.Certificate {
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: name}, KeyUsage: x509.KeyUsageCertSign,
		IsCA: true, BasicConstraintsValid: true,
	}
	Valid(-400*Day, 3650*Day)(template)
	return template
}

// sign makes a key and its certificate, self-signed when issuer is nil.
func sign(issuer *CA, template *x509.Certificate, options []CertOption) (*x509.Certificate, *ecdsa.PrivateKey) {
	for _, option := range options {
		option(template)
	}
	key := must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))
	if issuer == nil {
		issuer = &CA{cert: template, key: key}
	}
	der := must(x509.CreateCertificate(rand.Reader, template, issuer.cert, key.Public(), issuer.key))
	return must(x509.ParseCertificate(der)), key
}
