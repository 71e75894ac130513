package gateway

import (
	"slices"

	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/kubeplumb/plumb/internal/kinds/conflict"
	"github.com/kubeplumb/plumb/internal/refs"
)

// controller is what one Gateway controller does differently from the Gateway API's own description.
// The zero value stands for a controller that plumb does not know.
type controller struct {
	// id is the controllerName that it writes in a route's status.
	id string
	// name is what its users call it. It is set where a message needs it.
	name string

	// reportsUnusedBackends is set if it says ResolvedRefs=False of a backend of weight 0, and still serves the others.
	reportsUnusedBackends bool
	// listensOnPodPorts is set if listeners name its pods' ports, which its Service usually maps to 80 and 443.
	listensOnPodPorts bool
	// certificateOption is a listener's TLS option that names a certificate outside the cluster. Its certificateRefs are then not read.
	certificateOption gatewayv1.AnnotationKey
	// ignoresAge is set if the oldest route need not win where several match alike.
	ignoresAge bool
	// lacksFilters are those for which it answers 500, although its status accepts the route.
	lacksFilters []gatewayv1.HTTPRouteFilterType
	// appliedCondition is a condition of its own in a route's status, which says whether the route has reached the proxy.
	appliedCondition string
}

// controllers is all that plumb assumes about particular Gateway controllers. CONTRIBUTING.md says how to add one.
var controllers = []controller{{
	id:                    "traefik.io/gateway-controller",
	reportsUnusedBackends: true,
	listensOnPodPorts:     true,
	name:                  "Traefik",
	ignoresAge:            true,
	lacksFilters:          []gatewayv1.HTTPRouteFilterType{gatewayv1.HTTPRouteFilterRequestMirror},
}, {
	id:               "konghq.com/kic-gateway-controller",
	appliedCondition: "Programmed",
}, {
	// GKE.
	id:               "networking.gke.io/gateway",
	appliedCondition: "Reconciled",
}, {
	// AWS VPC Lattice.
	id:                "application-networking.k8s.aws/gateway-api-controller",
	certificateOption: "application-networking.k8s.aws/certificate-arn",
}}

// writer returns the controller that wrote a status.
func (s parentStatus) writer() controller {
	if at := slices.IndexFunc(controllers, func(c controller) bool { return c.id == s.controller }); at >= 0 {
		return controllers[at]
	}
	return controller{}
}

// writerFor returns the controller that has written the route's status under a parent.
func (r *route) writerFor(parent refs.Object) controller {
	if at := slices.IndexFunc(r.statuses, func(s parentStatus) bool { return s.parent.Object == parent }); at >= 0 {
		return r.statuses[at].writer()
	}
	return controller{}
}

// precedence is the API's, as far as the controller follows it.
func (c controller) precedence() conflict.Precedence {
	return conflict.Precedence{FirstRule: true, Oldest: !c.ignoresAge, TieByName: 1}
}

// applied returns the current condition that says whether a route has reached the proxy, or an empty one.
// It does not ask who wrote it, since controllers have copied these conditions, and some let users choose their ID.
func (s parentStatus) applied() condition {
	for _, c := range controllers {
		if found := s.conditions.current(c.appliedCondition); found.Type != "" {
			return found
		}
	}
	return condition{}
}

// hasOutsideCertificate reports whether a listener's options name a certificate that is not in a Secret.
func hasOutsideCertificate(tls gatewayv1.ListenerTLSConfig) bool {
	return slices.ContainsFunc(controllers, func(c controller) bool { return tls.Options[c.certificateOption] != "" })
}
