package refs

import (
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/kubeplumb/plumb/internal/text"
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

// IsGateway reports whether the parent has listeners.
func (p Parent) IsGateway() bool { return p.Kind == GatewayKind || p.Kind == ListenerSetKind }

// Report is what one controller says of a route under one parent.
type Report struct {
	Parent     Parent
	Controller string
	Conditions Conditions
}

// Condition is what the trace reads of a status condition.
type Condition struct {
	Type, Reason, Message string
	Status                metav1.ConditionStatus
	// Stale is set for a condition about an earlier generation.
	Stale bool
}

// Conditions are those of one status.
type Conditions []Condition

// NewConditions takes a condition that names no generation as current, since nothing could show otherwise.
// It leaves out the placeholders that the CRDs put in a status before any controller writes to it.
func NewConditions(from []metav1.Condition, generation int64) Conditions {
	kept := make(Conditions, 0, len(from))
	for _, c := range from {
		if c.Status == metav1.ConditionUnknown && c.ObservedGeneration == 0 {
			continue
		}
		kept = append(kept, Condition{
			Type: c.Type, Status: c.Status, Reason: c.Reason, Message: c.Message,
			Stale: c.ObservedGeneration != 0 && c.ObservedGeneration < generation,
		})
	}
	return kept
}

// Current returns the condition of a type, which is empty if it is stale or was never written.
func (cs Conditions) Current(conditionType string) Condition {
	if at := slices.IndexFunc(cs, func(c Condition) bool { return c.Type == conditionType && !c.Stale }); at >= 0 {
		return cs[at]
	}
	return Condition{}
}

// True is false, too, for a condition that is Unknown or empty.
func (c Condition) True() bool { return c.Status == metav1.ConditionTrue }

// False is false, too, for a condition that is Unknown or empty.
func (c Condition) False() bool { return c.Status == metav1.ConditionFalse }

// String is `Accepted=False (UnsupportedValue: "no such filter")`.
func (c Condition) String() string {
	if c.Message == "" {
		return fmt.Sprintf("%s=%s (%s)", c.Type, c.Status, text.Clip(c.Reason))
	}
	return fmt.Sprintf("%s=%s (%s: %q)", c.Type, c.Status, text.Clip(c.Reason), text.Clip(c.Message))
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

// InMesh reports whether the route has parents, and none with listeners.
func (r *Route) InMesh() bool {
	return len(r.Parents) > 0 && !r.DefaultGateways && !slices.ContainsFunc(r.Parents, Parent.IsGateway)
}
