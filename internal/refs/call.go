package refs

import (
	"crypto/x509"
	"encoding/pem"
	"iter"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"
	apiregistrationv1 "k8s.io/kube-aggregator/pkg/apis/apiregistration/v1"
)

// DefaultPort is that of a webhook or APIService that names none.
const DefaultPort = 443

// Call is how the API server calls a backend. Exactly one of Admission, Conversion and Aggregation is set.
type Call struct {
	Path    string
	Timeout time.Duration
	// Bundle holds the certificates of the caBundle that parse.
	Bundle []*x509.Certificate
	// HasBundle is false where the API server uses its host's roots.
	HasBundle bool
	// Placeholder is set for a bundle that is too short to have been meant as one, such as a line break.
	Placeholder bool
	SkipVerify  bool

	Admission   *Admission
	Conversion  *Conversion
	Aggregation *Aggregation
}

// Conversion is the part of a call that is particular to a conversion webhook.
type Conversion struct {
	schema.GroupResource
	Kind          string
	Namespaced    bool
	ReviewVersion string
	// Storage is the version that new objects are stored in.
	Storage string
	// Served lists the versions that clients may ask for.
	Served []string
	// Other is a served or once stored version that is not Storage.
	Other string
}

// Aggregation is the part of a call that is particular to an APIService.
type Aggregation struct {
	schema.GroupVersion
	// Available is the API server's condition, or nil before it has written one.
	Available *apiregistrationv1.APIServiceCondition
}

// NewAggregation reads an APIService.
func NewAggregation(api *apiregistrationv1.APIService) *Aggregation {
	aggregation := &Aggregation{GroupVersion: schema.GroupVersion{Group: api.Spec.Group, Version: api.Spec.Version}}
	for _, condition := range api.Status.Conditions {
		if condition.Type == apiregistrationv1.Available {
			aggregation.Available = &condition
		}
	}
	return aggregation
}

// Unavailable reports whether the API server's condition is anything but True, and its message if so.
func (a *Aggregation) Unavailable() (message string, unavailable bool) {
	switch {
	case a.Available == nil:
		return "", true
	case a.Available.Status == apiregistrationv1.ConditionTrue:
		return "", false
	}
	return a.Available.Message, true
}

// ServerName is the name that the API server sends and verifies for a Service.
func (r *Reference) ServerName() string { return r.Service.Name + "." + r.Service.Namespace + ".svc" }

// Loopback reports whether the API server calls itself, with its own CA and credentials.
func (r *Reference) Loopback() bool {
	return r.Call != nil && r.ServerName() == "kubernetes.default.svc" && r.Port.IntVal == DefaultPort
}

// Certificates returns the certificates in PEM data that parse. Like the API server, it skips the rest.
func Certificates(data []byte) iter.Seq[*x509.Certificate] {
	return func(yield func(*x509.Certificate) bool) {
		for block, rest := pem.Decode(data); block != nil; block, rest = pem.Decode(rest) {
			if block.Type != "CERTIFICATE" || len(block.Headers) != 0 {
				continue
			}
			certificate, err := x509.ParseCertificate(block.Bytes)
			if err == nil && !yield(certificate) {
				return
			}
		}
	}
}
