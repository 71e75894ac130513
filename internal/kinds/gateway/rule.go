package gateway

import (
	"fmt"
	"strconv"

	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/kubeplumb/plumb/internal/kinds/traefik"
	"github.com/kubeplumb/plumb/internal/refs"
)

// role is what a route sends to a backend.
type role int

const (
	// serves means a share of the rule's requests.
	serves role = iota
	// mirrors means copies, whose answers are dropped.
	mirrors
	// authorizes means a question about each request, which fails without an answer.
	authorizes
	// missing stands for the backend that a rule needs and does not have.
	missing
)

// backend is what the checks read of a route's reference, besides its Service and port.
type backend struct {
	refs.Object
	role role
	rule *rule
	// weight is the backend's share of its rule's requests.
	weight int32
}

func backendOf(ref *refs.Reference) *backend { return ref.Details.(*backend) }

// rule is one of a route's rules. Its methods add the rule's references to the referrer.
type rule struct {
	referrer *refs.Referrer
	index    int
	subject  string
	// matchID tells the rule from others with the same subject.
	matchID string
	// paths are those of the rule that a plain GET matches.
	paths []string
	// totalWeight is the sum of its backends' weights.
	totalWeight int

	matches    []match
	references []*refs.Reference
	// filters are the types of the rule's own filters, and middlewares the Traefik Middlewares that they name.
	filters     []gatewayv1.HTTPRouteFilterType
	middlewares []string
	// redirects is set if a filter of the rule does, and extended if one is a controller's own, which may answer by itself.
	redirects, extended bool
}

// addRule adds a rule to its route.
func addRule(r *rule) {
	route := routeOf(r.referrer)
	route.rules = append(route.rules, r)
}

// noteFilter takes one of the rule's own filters.
func (r *rule) noteFilter(filter gatewayv1.HTTPRouteFilterType, extension *gatewayv1.LocalObjectReference) {
	r.filters, r.extended = append(r.filters, filter), r.extended || extension != nil
	if extension != nil && extension.Group == traefik.Group && extension.Kind == "Middleware" {
		r.middlewares = append(r.middlewares, string(extension.Name))
	}
}

func (r *rule) field() string { return indexed("spec.rules", r.index) }

func indexed(field string, i int) string { return field + "[" + strconv.Itoa(i) + "]" }

func (r *rule) addBackend(field string, role role, to gatewayv1.BackendObjectReference, unused string) *refs.Reference {
	object := objectRef{to.Group, to.Kind, to.Namespace, to.Name}.withDefaults(refs.ServiceKind, r.referrer.Namespace)
	b := &backend{Object: object, role: role, rule: r}
	ref := &refs.Reference{Field: field, Subject: r.subject, Unused: unused, Details: b}
	ref.UDP = routeOf(r.referrer).protocol == gatewayv1.UDPProtocolType
	switch {
	case object.Name == "":
		b.role = missing
	case object.Kind == refs.ServiceKind:
		ref.Service, ref.Port = object.NamespacedName, intstr.FromInt32(ptr.Deref(to.Port, 0))
	default:
		ref.Opaque = fmt.Sprintf("The backend is %s %s, which only the route's controller understands.", object.Kind, object.NamespacedName)
	}
	r.referrer.Add(ref, r.matchID, object.Kind.Group, object.Kind.Kind, object.Namespace, object.Name, ref.Port.String())
	r.references = append(r.references, ref)
	return ref
}

func (r *rule) addWeighted(i int, to gatewayv1.BackendRef) *refs.Reference {
	ref := r.addBackend(indexed(r.field()+".backendRefs", i), serves, to.BackendObjectReference, "")
	weight := ptr.Deref(to.Weight, 1)
	backendOf(ref).weight = weight
	r.totalWeight += int(weight)
	if weight == 0 {
		ref.Unused = "its weight is 0"
	}
	return ref
}

// addMirror is given why the filter never runs, if it does not.
func (r *rule) addMirror(filter string, mirror *gatewayv1.HTTPRequestMirrorFilter, unused string) {
	if mirror == nil {
		return
	}
	noFraction := mirror.Fraction != nil && mirror.Fraction.Numerator == 0
	if noFraction || ptr.Deref(mirror.Percent, 100) == 0 {
		unused = "it mirrors none of the requests"
	}
	r.addBackend(filter+".requestMirror.backendRef", mirrors, mirror.BackendRef, unused)
}

// addMissing is for a rule without backends. An extension, if there is one, may answer in their place.
func (r *rule) addMissing(extension *gatewayv1.LocalObjectReference) {
	ref := &refs.Reference{Field: r.field(), Subject: r.subject, Details: &backend{role: missing, rule: r}}
	if extension != nil {
		const format = "The rule has no backend, and leaves the answer to %s %s, which only the route's controller understands."
		ref.Opaque = fmt.Sprintf(format, extension.Kind, extension.Name)
	}
	r.referrer.Add(ref, r.matchID)
	r.references = append(r.references, ref)
}

// orOneEmpty gives a route without rules one rule without a backend, and a rule without matches one that matches all.
func orOneEmpty[T any](items []T) []T {
	if len(items) == 0 {
		return make([]T, 1)
	}
	return items
}
