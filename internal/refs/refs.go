// Package refs holds the one shape that every kind of referring object is decoded into.
//
// A referrer is an object that names Services, such as an Ingress. A reference is one place where it does so.
package refs

import (
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/kubeplumb/plumb/finding"
	"github.com/kubeplumb/plumb/internal/resource"
)

// Referrer is what the trace needs of an object that names Services.
type Referrer struct {
	Kind            *resource.Type
	Namespace, Name string
	UID             types.UID
	Labels          map[string]string
	// Created is the creation time in Unix seconds. It is 0 for an object that a cluster has yet to create.
	Created int64
	// Ignore lists the entries of the ignore annotation.
	Ignore IgnoreList
	// Injector is the annotation that asks for the caBundle to be filled in, as key=value.
	Injector string
	// ProbePath is the value of the probe-path annotation.
	ProbePath string
	// Origin is nil unless annotations or owners say who installed the object.
	Origin     *Origin
	References []*Reference
	// Host is the first host of a route, whose rules all serve the same hosts.
	Host string
	// Parents are the objects that the referrer attaches itself to, such as a route's Gateways.
	Parents []Object

	// Unusable says why the object cannot be relied on although it exists, such as "is being deleted".
	Unusable string
	// OnlyByName leaves the object out of a run unless the user names it. Most CRDs, for example, name no Service.
	OnlyByName bool
	// Source is set for an object from a file.
	Source *Source
	// Details holds what only the package of this kind reads.
	Details any
}

// NewReferrer reads the metadata that all kinds share. The kind's decoder adds the rest.
func NewReferrer(kind *resource.Type, object resource.Object) *Referrer {
	annotations := object.GetAnnotations()
	referrer := &Referrer{
		Kind:      kind,
		Namespace: object.GetNamespace(),
		Name:      object.GetName(),
		UID:       object.GetUID(),
		Labels:    object.GetLabels(),
		Ignore:    AnnotatedIgnores(object),
		Origin:    originOf(object),
		ProbePath: strings.TrimSpace(annotations[finding.ProbePathAnnotation]),
	}
	if created := object.GetCreationTimestamp(); !created.IsZero() {
		referrer.Created = created.Unix()
	}
	if object.GetDeletionTimestamp() != nil {
		referrer.Unusable = "is being deleted"
	}
	return referrer
}

// Add appends a reference. Its ID comes from its field and subject, and from the keys.
// Give keys where those two do not identify it, as when one rule has several backends.
func (r *Referrer) Add(ref *Reference, keys ...string) {
	ref.From, ref.ID = r, FieldID(ref.Field, append(keys, ref.Subject)...)
	r.References = append(r.References, ref)
}

// Key is the referrer's namespace and name.
func (r *Referrer) Key() types.NamespacedName {
	return types.NamespacedName{Namespace: r.Namespace, Name: r.Name}
}

// FromFile reports whether the referrer has yet to be applied. Its status then says nothing,
// and what normally arrives at run time, such as an issued certificate, is not missing yet.
func (r *Referrer) FromFile() bool { return r.Source != nil }

// Reference is one place where a referrer names a backend.
type Reference struct {
	From *Referrer
	// ID is unique within the referrer, and stays the same when other entries are added, removed or moved.
	ID string
	// Field is the path of the reference in its object.
	Field string
	// Subject is what people call the reference: a webhook's name, or a host and path.
	Subject string
	// Host is the host whose requests it serves, where that differs among the referrer's references.
	Host string

	// Service and Port, or URL, are the backend. A local APIService has neither.
	Service types.NamespacedName
	Port    intstr.IntOrString
	URL     string
	// AllPorts is set where the reference names no port, and traffic goes to every port of the Service.
	AllPorts bool

	// Unused says why the backend gets no requests, such as "its weight is 0".
	Unused string
	// Opaque is a sentence that says why plumb cannot follow the reference.
	Opaque string
	// Invalid is set where the API server would refuse the object, which only a file can show.
	// Opaque then says why, in a clause that follows the field's name.
	Invalid bool
	// UDP is set where the Service's port must be a UDP port.
	UDP bool

	// Limit lowers the probe level for this backend.
	Limit ProbeLimit
	// Call is set where the API server is the caller.
	Call *Call
	// Details holds what only the package of the referrer's kind reads.
	Details any
}

// HasService reports whether the backend is a Service.
func (r *Reference) HasService() bool { return r.Service.Name != "" }

// PortName is the port's name or number. It is empty for a reference to all ports.
func (r *Reference) PortName() string {
	if r.AllPorts {
		return ""
	}
	return r.Port.String()
}

// Protocol is the protocol that the Service's port must have.
func (r *Reference) Protocol() corev1.Protocol {
	if r.UDP {
		return corev1.ProtocolUDP
	}
	return corev1.ProtocolTCP
}

// Object names an object of any kind.
type Object struct {
	Kind schema.GroupKind
	types.NamespacedName
}

// ServiceKind is the Kind of an Object that is a Service.
var ServiceKind = schema.GroupKind{Kind: "Service"}

// String is "Gateway infra/public".
func (o Object) String() string { return o.Kind.Kind + " " + o.NamespacedName.String() }
