package refs

import (
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"
)

// Parent is what a route asks to be attached to. Section and Port, where set, narrow it to some listeners.
type Parent struct {
	Object
	Section string
	Port    int32
}

// String is "Gateway infra/public, section https".
func (p Parent) String() string {
	name := p.Object.String()
	if p.Section != "" {
		name += ", section " + p.Section
	}
	if p.Port != 0 {
		name += fmt.Sprintf(", port %d", p.Port)
	}
	return name
}

// Selects reports whether a listener, or a Service's port, is among those meant.
func (p Parent) Selects(name string, port int32) bool {
	return (p.Section == "" || p.Section == name) && (p.Port == 0 || p.Port == port)
}

// IsGateway reports whether the parent has listeners that plumb can read.
func (p Parent) IsGateway() bool { return p.Kind == GatewayKind || p.Kind == ListenerSetKind }

// InMesh reports whether the parent is a Service, or a kind that may stand for one.
// The Gateway API's own kinds never do, even those that plumb does not follow, such as XListenerSet.
func (p Parent) InMesh() bool {
	return p.Kind.Kind == ServiceKind.Kind || p.Kind.Group != gatewayv1.GroupName && p.Kind.Group != experimentalGroup
}

const experimentalGroup = "gateway.networking.x-k8s.io"

// Report is what one controller says of a route under one parent.
type Report struct {
	Parent     Parent
	Controller string
	Conditions Conditions
}

func newRoute(meta metav1.Object, spec gatewayv1.CommonRouteSpec, hostnames []gatewayv1.Hostname, status gatewayv1.RouteStatus) *Route {
	parent := func(p gatewayv1.ParentReference) Parent {
		return Parent{Named(GatewayKind, meta.GetNamespace(), p.Group, p.Kind, p.Namespace, p.Name), string(ptr.Deref(p.SectionName, "")), ptr.Deref(p.Port, 0)}
	}
	route := &Route{DefaultGateways: spec.UseDefaultGateways == gatewayv1.GatewayDefaultScopeAll}
	for _, hostname := range hostnames {
		route.Hostnames = append(route.Hostnames, string(hostname))
	}
	for _, p := range spec.ParentRefs {
		route.Parents = append(route.Parents, parent(p))
	}
	for _, entry := range status.Parents {
		route.Reports = append(route.Reports, Report{parent(entry.ParentRef), string(entry.ControllerName), NewConditions(entry.Conditions, meta.GetGeneration())})
	}
	return route
}

// InMesh reports whether the route has parents, and all of them in a mesh.
func (r *Route) InMesh() bool {
	return len(r.Parents) > 0 && !r.DefaultGateways && !slices.ContainsFunc(r.Parents, func(p Parent) bool { return !p.InMesh() })
}
