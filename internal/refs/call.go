package refs

import (
	"bytes"
	"crypto/x509"
	"encoding/pem"
	"iter"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"
)

// DefaultPort is that of a webhook or APIService that names none.
const DefaultPort = 443

func newCall(caBundle []byte, timeout time.Duration) *Call {
	return &Call{Timeout: timeout, HasBundle: len(caBundle) > 0, Placeholder: len(caBundle) > 0 && len(bytes.TrimSpace(caBundle)) <= 2, Bundle: slices.Collect(Certificates(caBundle))}
}

func (r *Reference) callService(namespace, name string, port *int32, path *string) {
	r.Service = types.NamespacedName{Namespace: namespace, Name: name}
	r.Port = intstr.FromInt32(ptr.Deref(port, DefaultPort))
	r.Call.Path = ptr.Deref(path, "")
}

// Certificates returns the certificates in PEM data that parse. Like the API
// server, it passes over the rest.
func Certificates(data []byte) iter.Seq[*x509.Certificate] {
	return func(yield func(*x509.Certificate) bool) {
		for block, rest := pem.Decode(data); block != nil; block, rest = pem.Decode(rest) {
			if block.Type != "CERTIFICATE" || len(block.Headers) != 0 {
				continue
			}
			if certificate, err := x509.ParseCertificate(block.Bytes); err == nil && !yield(certificate) {
				return
			}
		}
	}
}

func injector(annotations map[string]string) string {
	for _, key := range []string{
		"cert-manager.io/inject-ca-from",
		"cert-manager.io/inject-ca-from-secret",
		"cert-manager.io/inject-apiserver-ca",
		"service.beta.openshift.io/inject-cabundle",
		"service.alpha.openshift.io/inject-cabundle",
	} {
		if value, ok := annotations[key]; ok {
			return key + "=" + value
		}
	}
	return ""
}

// reviewVersion is the first of a webhook's versions that the API server can send.
func reviewVersion(accepted []string) string {
	for _, version := range accepted {
		if version == "v1" || version == "v1beta1" {
			return version
		}
	}
	return "v1"
}
