package gateway

import (
	"cmp"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/kubeplumb/plumb/internal/refs"
)

// route is what the checks read of a route, besides its references.
type route struct {
	// protocol is that of the listeners which the route needs. HTTP stands for HTTPS too.
	protocol  gatewayv1.ProtocolType
	hostnames []string
	parents   []parent
	rules     []*rule
	// statuses are for parents past and present.
	statuses []parentStatus
	// defaultGateways is set where Gateways that the route does not name may take it.
	defaultGateways bool
}

func routeOf(referrer *refs.Referrer) *route { return referrer.Details.(*route) }

// parent is what a route asks to be attached to. The section and port, where set, narrow it to some listeners.
type parent struct {
	refs.Object
	section string
	port    int32
}

// parentStatus is what one controller says of a route under one parent.
type parentStatus struct {
	parent     parent
	controller string
	conditions conditions
}

// routeSpec has the fields that all kinds of route share.
type routeSpec struct {
	gatewayv1.CommonRouteSpec
	protocol  gatewayv1.ProtocolType
	hostnames []gatewayv1.Hostname
}

func decodeRoute(referrer *refs.Referrer, meta metav1.Object, spec routeSpec, status gatewayv1.RouteStatus) *route {
	decodeParent := func(p gatewayv1.ParentReference) parent {
		object := objectRef{p.Group, p.Kind, p.Namespace, p.Name}.withDefaults(gatewayKind, referrer.Namespace)
		return parent{object, string(ptr.Deref(p.SectionName, "")), ptr.Deref(p.Port, 0)}
	}
	r := &route{protocol: spec.protocol, defaultGateways: spec.UseDefaultGateways == gatewayv1.GatewayDefaultScopeAll}
	for _, hostname := range spec.hostnames {
		r.hostnames = append(r.hostnames, string(hostname))
	}
	referrer.Host = cmp.Or(r.hostnames...)
	for _, ref := range spec.ParentRefs {
		p := decodeParent(ref)
		r.parents, referrer.Parents = append(r.parents, p), append(referrer.Parents, p.Object)
	}
	for _, entry := range status.Parents {
		r.statuses = append(r.statuses, parentStatus{
			parent:     decodeParent(entry.ParentRef),
			controller: string(entry.ControllerName),
			conditions: newConditions(entry.Conditions, meta.GetGeneration()),
		})
	}
	referrer.Details = r
	return r
}

func (r *route) firstHost() string {
	if len(r.hostnames) == 0 {
		return "*"
	}
	return r.hostnames[0]
}

// inMesh reports whether the route has parents, and all of them are in a mesh.
func (r *route) inMesh() bool {
	if len(r.parents) == 0 || r.defaultGateways {
		return false
	}
	return !slices.ContainsFunc(r.parents, func(p parent) bool { return !p.inMesh() })
}

// String is "Gateway infra/public, section https".
func (p parent) String() string {
	name := p.Object.String()
	if p.section != "" {
		name += ", section " + p.section
	}
	if p.port != 0 {
		name += fmt.Sprintf(", port %d", p.port)
	}
	return name
}

// selects reports whether a listener, or a Service's port, is among those meant.
func (p parent) selects(name string, port int32) bool {
	if p.section != "" && p.section != name {
		return false
	}
	return p.port == 0 || p.port == port
}

// isGateway reports whether the parent has listeners that plumb can read.
func (p parent) isGateway() bool { return p.Kind == gatewayKind || p.Kind == listenerSetKind }

// inMesh reports whether the parent is a Service, or a kind that may stand for one.
// The Gateway API's own kinds never do, even those that plumb does not follow, such as XListenerSet.
func (p parent) inMesh() bool {
	const experimentalGroup = "gateway.networking.x-k8s.io"
	ofGatewayAPI := p.Kind.Group == gatewayv1.GroupName || p.Kind.Group == experimentalGroup
	return p.Kind.Kind == refs.ServiceKind.Kind || !ofGatewayAPI
}
