// Package refs turns each kind of referring object into references of one shape.
package refs

import (
	"crypto/x509"
	"fmt"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/kubeplumb/plumb/finding"
	"github.com/kubeplumb/plumb/internal/resource"
)

// Kind is a kind of object that names Services.
type Kind struct {
	resource.Type
	describe func(resource.Object, *Referrer)
}

// Kinds returns every referring kind.
func Kinds() []*Kind {
	return []*Kind{APIServices, Conversions, GRPCRoutes, HTTPRoutes, Ingresses, MutatingWebhooks, TCPRoutes, TLSRoutes, UDPRoutes, ValidatingWebhooks}
}

// KindSpeltAs finds a referring kind by any spelling that kubectl takes.
func KindSpeltAs(spelling string) (*Kind, error) {
	var known []string
	for _, kind := range Kinds() {
		if kind.SpeltAs(spelling) {
			return kind, nil
		}
		known = append(known, kind.Singular())
	}
	return nil, fmt.Errorf("unknown kind %q: use %s", spelling, strings.Join(known[:len(known)-1], ", ")+" or "+known[len(known)-1])
}

// Referrer is what the trace needs of a referring object.
type Referrer struct {
	Kind            *Kind
	Namespace, Name string
	UID             types.UID
	Labels          map[string]string
	// Ignore lists the entries of the ignore annotation.
	Ignore []string
	// Injector is the annotation that asks for the caBundle to be filled in, as key=value.
	Injector string
	// Origin is nil unless annotations or owners say who installed the object.
	Origin     *Origin
	References []*Reference
	// Unused says why an object has no references.
	Unused string
	// Unsettled says why the object cannot be relied on although it exists: "is being deleted".
	Unsettled string
	// DefinesNamespaced is set for a CRD whose resources are namespaced.
	DefinesNamespaced bool
	// Entrance is set for an Ingress.
	Entrance *Entrance
	// NEGs is set for a Service that asks for network endpoint groups.
	NEGs *NEGs
	// Route is set for a Gateway API route.
	Route *Route
	// Source is set for an object from a file, whose status says nothing yet.
	Source *Source
}

// Reference is one place where a referrer trusts that something answers.
type Reference struct {
	From *Referrer
	// ID is unique within the referrer, and stays the same when other entries are added, removed or moved.
	ID      string
	Field   string
	Subject string
	// match tells the reference's rule from others with the same subject.
	match string

	// Service and Port, or URL, are the backend. A local APIService has neither.
	Service types.NamespacedName
	Port    intstr.IntOrString
	URL     string

	// Unused says why the backend gets no requests.
	Unused string
	// Opaque says why plumb cannot follow the reference.
	Opaque string
	// Call is set where the API server is the caller.
	Call *Call
	// Backend is set for a route's reference.
	Backend *Backend
}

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
	// Limit lowers the probe level for this backend.
	Limit ProbeLimit

	Admission   *Admission
	Conversion  *Conversion
	Aggregation *Aggregation
}

// Referrer reads an object of this kind.
func (k *Kind) Referrer(object resource.Object) *Referrer {
	annotations := object.GetAnnotations()
	referrer := &Referrer{
		Kind:      k,
		Namespace: object.GetNamespace(),
		Name:      object.GetName(),
		UID:       object.GetUID(),
		Labels:    object.GetLabels(),
		Ignore:    strings.Fields(strings.ReplaceAll(annotations[finding.IgnoreAnnotation], ",", " ")),
		Injector:  injector(annotations),
		Origin:    originOf(object),
	}
	k.describe(object, referrer)
	referrer.assignIDs()
	referrer.limitProbes(AnnotatedProbeLimit(k.Kind, object))
	if object.GetDeletionTimestamp() != nil {
		referrer.Unsettled = "is being deleted"
	}
	return referrer
}

func (r *Referrer) add(ref *Reference) {
	ref.From = r
	r.References = append(r.References, ref)
}

// HasService reports whether the backend is a Service.
func (r *Reference) HasService() bool { return r.Service.Name != "" }

// ServerName is the name that the API server sends and verifies for a Service.
func (r *Reference) ServerName() string { return r.Service.Name + "." + r.Service.Namespace + ".svc" }

// Loopback reports whether the API server calls itself, with its own CA and credentials.
func (r *Reference) Loopback() bool {
	return r.Call != nil && r.ServerName() == "kubernetes.default.svc" && r.Port.IntVal == DefaultPort
}
