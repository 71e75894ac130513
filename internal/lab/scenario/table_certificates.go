package scenario

import (
	"crypto/tls"
	"crypto/x509"
	"net/url"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/kubeplumb/plumb/finding"
	"github.com/kubeplumb/plumb/internal/lab"
)

var certificates = []row{{
	name: "bundle-empty", kinds: calledByAPI, about: "Nothing has injected the caBundle.",
	setup: noBundle,
	truth: fails(untrusted), want: broken(finding.CABundleMissing),
}, {
	name: "system-roots", kinds: calledByAPI, about: "The caBundle is empty, and the API server's system roots trust the certificate.",
	setup: func(a *lab.App) { a.CA = a.Lab().PublicCA; all(noBundle, issued())(a) },
	truth: works, want: proven,
}, {
	name: "bundle-not-pem", kinds: calledByAPI, about: "An upgrade overwrote the caBundle with bytes that are not PEM.",
	setup: func(a *lab.App) {
		a.Ref.CABundle = []byte("placeholder")
		if a.Kind == lab.Conversion {
			noObjects(a) // none could be stored
		}
	},
	// Newer API servers never make such an APIService available, nor serve such a CRD.
	truth: fails(badBundle + "|no Available condition|error resolving resource|^the server " + notFound), want: broken(finding.CABundleInvalid),
}, {
	name: "bundle-expired", kinds: calledByAPI, about: "The CA has run out, while the serving certificate has months left.",
	setup: signedByCA(lapsed),
	truth: fails(outOfDate), want: broken(finding.CABundleExpired),
}, {
	name: "bundle-expiring", kinds: validating, about: "The CA has five days left, and the serving certificate a year.",
	setup: signedByCA(expiring),
	truth: works, want: atRisk(finding.CertificateExpiring),
}, {
	name: "bundle-old-and-new", kinds: calledByAPI, about: "The caBundle holds an expired CA and an expiring one beside the CA in use.",
	setup: func(a *lab.App) {
		a.Ref.CABundle = slices.Concat(lab.NewCA("first", lapsed).PEM(), lab.NewCA("second", expiring).PEM(), a.CA.PEM())
	},
	truth: works, want: proven,
}, {
	name: "bundle-with-junk", kinds: validating, about: "The caBundle holds text and a block that does not parse, beside the CA.",
	setup: func(a *lab.App) {
		junk := lab.CertificatePEM(&tls.Certificate{Certificate: [][]byte{[]byte("junk")}})
		a.Ref.CABundle = slices.Concat([]byte("# rotated by a script\n"), junk, a.CA.PEM())
	},
	truth: works, want: proven,
}, {
	name: "bundle-is-leaf", kinds: validating, about: "The caBundle is the serving certificate itself.",
	setup: func(a *lab.App) { a.Ref.CABundle = lab.CertificatePEM(last(a).Certificate()) },
	truth: works, want: proven,
}, {
	name: "bundle-rotated", kinds: calledByAPI, about: "The caBundle has a new CA; the pod still serves a certificate of the old one.",
	setup: func(a *lab.App) { a.Ref.CABundle = lab.NewCA("next", lab.Valid(-time.Hour, 3650*lab.Day)).PEM() },
	truth: fails(untrusted), want: broken(finding.CertificateUntrusted).naming("restart"),
}, {
	name: "one-untrusted", kinds: calledByAPI, about: "One of three replicas made its own CA.",
	setup: all(replicas(3), ownCA),
	truth: failsSometimes(untrusted), want: degraded(finding.CertificateUntrusted).naming("{app}-2"),
}, {
	name: "chain-complete", kinds: calledByAPI, about: "The server sends the intermediate CA that leads to the bundle's root.",
	setup: throughIntermediate,
	truth: works, want: proven,
}, {
	name: "chain-incomplete", kinds: validating, about: "The server leaves out the intermediate CA.",
	setup: all(throughIntermediate, func(a *lab.App) { cert := last(a).Certificate(); cert.Certificate = cert.Certificate[:1] }),
	truth: fails(untrusted), want: broken(finding.CertificateUntrusted),
}, {
	name: "cert-expired", kinds: calledByAPI, about: "The Secret was renewed; the process serves the expired certificate that it loaded at start.",
	setup: func(a *lab.App) {
		a.Extra = append(a.Extra, tlsSecret(a, last(a).Certificate()))
		issued(lapsed)(a)
	},
	truth: fails(outOfDate), want: broken(finding.CertificateExpired).naming("restart"),
}, {
	name: "one-expired", kinds: validating, about: "One of three replicas serves an expired certificate.",
	setup: all(replicas(3), issued(lapsed)),
	truth: failsSometimes(outOfDate), want: degraded(finding.CertificateExpired).naming("{app}-2"),
}, {
	name: "cert-early", kinds: calledByAPI, about: "The certificate is valid from tomorrow.",
	setup: issued(lab.Valid(lab.Day, 90*lab.Day)),
	truth: fails(outOfDate), want: broken(finding.CertificateNotYetValid),
}, {
	name: "cert-expiring", kinds: calledByAPI, about: "A 90-day certificate has five days left.",
	setup: issued(expiring),
	truth: works, want: atRisk(finding.CertificateExpiring),
}, {
	name: "cert-short-lived", kinds: validating, about: "A one-day certificate has 20 hours left.",
	setup: issued(lab.Valid(-4*time.Hour, 20*time.Hour)),
	truth: works, want: proven,
}, {
	name: "cert-long-lived", kinds: validating, about: "A certificate in the last sixth of its life has 45 days left.",
	setup: issued(lab.Valid(-320*lab.Day, 45*lab.Day)),
	truth: works, want: proven,
}, {
	name: "name-too-long", kinds: calledByAPI, about: "The certificate has the Service's name only with `.cluster.local`.",
	setup: func(a *lab.App) { last(a).SetCertificate(a.CA.Issue(lab.For(a.Host() + ".cluster.local"))) },
	truth: fails(wrongName), want: broken(finding.CertificateNameMismatch).naming(".svc.cluster.local"),
}, {
	name: "name-wildcard", kinds: validating, about: "The certificate is for every Service of the namespace.",
	setup: func(a *lab.App) { last(a).SetCertificate(a.CA.Issue(lab.For("*." + a.Name + ".svc"))) },
	truth: works, want: proven,
}, {
	name: "common-name-only", kinds: validating, about: "The Service's name is in the common name alone.",
	setup: issued(func(c *x509.Certificate) { c.DNSNames = nil }),
	truth: fails(`legacy Common Name`), want: broken(finding.CertificateNameMismatch),
}, {
	name: "node-answers", kinds: validating, about: "The webhook's port is 10250, where the kubelet answers with the node's certificate.",
	setup: func(a *lab.App) {
		last(a).Port, a.Service.Spec.Ports[0].TargetPort = lab.KubeletPort, intstr.FromInt32(lab.KubeletPort)
		last(a).SetCertificate(lab.NewCA("cluster").Issue(lab.For(lab.NodeName)))
	},
	truth: fails(wrongName), want: broken(finding.CertificateNameMismatch).naming(lab.NodeName, "kubelet"),
}, {
	name: "renamed-on-10250", kinds: validating, about: "The webhook's port is 10250, as cert-manager's is, and its certificate is for the Service's old name.",
	setup: func(a *lab.App) {
		last(a).Port, a.Service.Spec.Ports[0].TargetPort = lab.KubeletPort, intstr.FromInt32(lab.KubeletPort)
		last(a).SetCertificate(a.CA.Issue(lab.For("old." + a.Name + ".svc")))
	},
	truth: fails(wrongName), want: broken(finding.CertificateNameMismatch).naming("Issue the certificate"),
}, {
	name: "injector-behind", kinds: validating, about: "The CA was made anew, and the injector has not updated the caBundle.",
	setup: func(a *lab.App) {
		a.Ref.CABundle, a.Annotations = lab.NewCA("earlier").PEM(), map[string]string{"cert-manager.io/inject-ca-from-secret": a.Name + "/ca"}
	},
	truth: fails(`unknown authority`), want: broken(finding.CertificateUntrusted).naming("the injector runs"),
}, {
	name: "strict-mesh", kinds: validating, about: "A mesh's sidecar in strict mutual TLS takes the port, with a certificate that has no DNS name.",
	setup: all(demandsClientCertificate, func(a *lab.App) {
		pod := last(a).Pod
		pod.Spec.Containers = append(pod.Spec.Containers, corev1.Container{Name: "istio-proxy", Image: "example.com/proxy:1.0"})
		lab.MarkReady(pod, true)
		last(a).SetCertificate(lab.NewCA("mesh").Issue(func(c *x509.Certificate) {
			c.URIs = []*url.URL{{Scheme: "spiffe", Host: "cluster.local", Path: "/ns/" + a.Name + "/sa/default"}}
		}))
	}),
	truth: fails(`not valid for any names`), want: broken(finding.CertificateNameMismatch, finding.CertificateUntrusted).naming("istio-proxy"),
}, {
	name: "cert-for-clients", kinds: calledByAPI, about: "The certificate's key usage is client authentication only.",
	setup: issued(lab.UsableFor(x509.ExtKeyUsageClientAuth)),
	truth: fails(`incompatible key usage`), want: broken(finding.CertificateInvalid),
}, {
	name: "cert-sha1", kinds: validating, about: "The certificate is signed with SHA-1.",
	setup: issued(func(c *x509.Certificate) { c.SignatureAlgorithm = x509.ECDSAWithSHA1 }),
	truth: fails(`insecure algorithm`), want: broken(finding.CertificateInvalid),
}, {
	name: "cert-malformed", kinds: validating, about: "The certificate does not parse.",
	setup: func(a *lab.App) { last(a).Certificate().Certificate = [][]byte{[]byte("junk")} },
	truth: fails(`failed to parse certificate`), want: broken(finding.CertificateInvalid),
}}

func noBundle(a *lab.App) { a.Ref.CABundle = nil }

func signedByCA(validity lab.CertOption) edit {
	return all(func(a *lab.App) {
		a.CA = lab.NewCA(a.Name+"-ca", validity)
		a.Ref.CABundle = a.CA.PEM()
	}, issued())
}

func throughIntermediate(a *lab.App) {
	last(a).SetCertificate(a.CA.Intermediate("issuing").Issue(lab.For(a.Host())))
}

func tlsSecret(a *lab.App, cert *tls.Certificate) *corev1.Secret {
	return &corev1.Secret{
		ObjectMeta: a.Meta(a.Name + "-tls"), Type: corev1.SecretTypeTLS,
		Data: map[string][]byte{corev1.TLSCertKey: lab.CertificatePEM(cert), corev1.TLSPrivateKeyKey: lab.KeyPEM(cert)},
	}
}
