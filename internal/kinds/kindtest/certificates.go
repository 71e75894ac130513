package kindtest

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"fmt"
	"strconv"
	"strings"
	"text/template"
	"time"

	"github.com/kubeplumb/plumb/internal/lab"
)

const day = 24 * time.Hour

var trustedCA, otherCA = lab.NewCA("trusted"), lab.NewCA("other")

// certificates are the functions of a fixture's template, whose delimiters are << and >>:
//
//	caBundle: <<ca>>                   the CA of the replicas' certificates; <<expiredCA>> is one that has expired
//	data: <<secret "valid" "a.com">>   a TLS Secret's data, with one of the certificates of [issue]
//	<<pem "valid" "a.com">>            the fields certificate and key, in PEM
var certificates = template.FuncMap{
	"ca":        func() string { return encode(trustedCA.PEM()) },
	"expiredCA": func() string { return encode(lab.NewCA("expired", lab.Valid(-9*day, -day)).PEM()) },
	"secret": func(variant, host string) string {
		certificate, key := keyPair(variant, host)
		return fmt.Sprintf("{tls.crt: %s, tls.key: %s}", encode(certificate), encode(key))
	},
	"pem": func(variant, host string) string {
		certificate, key := keyPair(variant, host)
		return "certificate: " + strconv.Quote(string(certificate)) + ", key: " + strconv.Quote(string(key))
	},
}

func encode(data []byte) string { return base64.StdEncoding.EncodeToString(data) }

// keyPair also knows the variant wrong-key.
func keyPair(variant, host string) (certificate, key []byte) {
	issued := issue(variant, host)
	if variant == "wrong-key" {
		return lab.CertificatePEM(issued), lab.KeyPEM(issue(variant, host))
	}
	return lab.CertificatePEM(issued), lab.KeyPEM(issued)
}

// issue returns a certificate for a host. It is valid unless the variant names a fault.
func issue(variant, host string) *tls.Certificate {
	switch variant {
	case "expired":
		return trustedCA.Issue(lab.For(host), lab.Valid(-90*day, -day))
	case "expiring":
		return trustedCA.Issue(lab.For(host), lab.Valid(-89*day, day))
	case "not-yet-valid":
		return trustedCA.Issue(lab.For(host), lab.Valid(day, 90*day))
	case "wrong-name":
		return trustedCA.Issue(lab.For("other.example.com"))
	case "client-only":
		return trustedCA.Issue(lab.For(host), lab.UsableFor(x509.ExtKeyUsageClientAuth))
	case "public", "public-alone", "private-alone":
		return fromIntermediate(variant, host)
	case "untrusted":
		return otherCA.Issue(lab.For(host))
	}
	return trustedCA.Issue(lab.For(host))
}

// fromIntermediate leaves the intermediate out of the chain of a variant that ends in -alone.
func fromIntermediate(variant, host string) *tls.Certificate {
	issued := trustedCA.Intermediate("R3").Issue(lab.For(host), func(c *x509.Certificate) {
		if domainValidated, err := x509.ParseOID("2.23.140.1.2.1"); err == nil && strings.HasPrefix(variant, "public") {
			c.Policies = []x509.OID{domainValidated}
		}
	})
	if strings.HasSuffix(variant, "-alone") {
		issued.Certificate = issued.Certificate[:1]
	}
	return issued
}
