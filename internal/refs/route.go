package refs

import (
	"fmt"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"
)

// Route is how traffic gets to a Gateway API route.
type Route struct {
	Hostnames []string
	Parents   []Parent
	// Reports are the entries of the status, for parents past and present.
	Reports []Report
	// DefaultGateways is set where Gateways that the route does not name may take it.
	DefaultGateways bool
}

// Role is what a route sends to a backend.
type Role int

const (
	// Serves means a share of the rule's requests.
	Serves Role = iota
	// Mirrors means copies, whose answers are dropped.
	Mirrors
	// Authorizes means a question about each request, which fails without an answer.
	Authorizes
	// Missing stands for the backend that a rule needs and does not have.
	Missing
)

// Backend is what a route's reference has beyond any other.
type Backend struct {
	Object
	Role Role
	// Rule is the index of the rule. Those of its backends that serve split the requests by Weight.
	Rule   int
	Weight int32
	// Paths are those of its rule that a plain GET matches.
	Paths []string
}

// Protocol is that of the Service's port.
func (r *Reference) Protocol() corev1.Protocol {
	if r.From != nil && r.From.Kind == UDPRoutes {
		return corev1.ProtocolUDP
	}
	return corev1.ProtocolTCP
}

// rule adds the references of one of a route's rules.
type rule struct {
	*Referrer
	index   int
	subject string
	match   string
}

func (r rule) add(ref *Reference) {
	ref.match = r.match
	r.Referrer.add(ref)
}

func (r rule) field() string { return indexed("spec.rules", r.index) }

func indexed(field string, i int) string { return field + "[" + strconv.Itoa(i) + "]" }

func (r rule) addBackend(field string, role Role, to gatewayv1.BackendObjectReference, unused string) *Reference {
	named := Named(ServiceKind, r.Namespace, to.Group, to.Kind, to.Namespace, to.Name)
	ref := &Reference{Field: field, Subject: r.subject, Unused: unused, Backend: &Backend{Object: named, Role: role, Rule: r.index}}
	switch {
	case named.Name == "":
		ref.Backend.Role = Missing
	case named.Kind == ServiceKind:
		ref.Service, ref.Port = named.NamespacedName, intstr.FromInt32(ptr.Deref(to.Port, 0))
	default:
		ref.Opaque = fmt.Sprintf("The backend is %s %s, which only the route's controller understands.", named.Kind, named.NamespacedName)
	}
	r.add(ref)
	return ref
}

func (r rule) addWeighted(i int, to gatewayv1.BackendRef) *Reference {
	ref := r.addBackend(indexed(r.field()+".backendRefs", i), Serves, to.BackendObjectReference, "")
	if ref.Backend.Weight = ptr.Deref(to.Weight, 1); ref.Backend.Weight == 0 {
		ref.Unused = "its weight is 0"
	}
	return ref
}

// addMirror is given why the filter never runs, if it does not.
func (r rule) addMirror(filter string, mirror *gatewayv1.HTTPRequestMirrorFilter, unused string) {
	if mirror == nil {
		return
	}
	if ptr.Deref(mirror.Percent, 100) == 0 || mirror.Fraction != nil && mirror.Fraction.Numerator == 0 {
		unused = "it mirrors none of the requests"
	}
	r.addBackend(filter+".requestMirror.backendRef", Mirrors, mirror.BackendRef, unused)
}

// addMissing is for a rule without backends, which an extension may answer in their place.
func (r rule) addMissing(extension *gatewayv1.LocalObjectReference) {
	ref := &Reference{Field: r.field(), Subject: r.subject, Backend: &Backend{Role: Missing, Rule: r.index}}
	if extension != nil {
		ref.Opaque = fmt.Sprintf("The rule has no backend, and leaves the answer to %s %s, which only the route's controller understands.", extension.Kind, extension.Name)
	}
	r.add(ref)
}
