package gateway

import (
	"slices"

	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"
)

// controller is what one Gateway controller does differently from the Gateway API's own description.
// The zero value stands for a controller that plumb does not know.
type controller struct {
	// id is the controllerName that it writes in a route's status.
	id string

	// reportsUnusedBackends is set if it says ResolvedRefs=False of a backend of weight 0, and still serves the others.
	reportsUnusedBackends bool
	// listensOnPodPorts is set if listeners name its pods' ports, which its Service usually maps to 80 and 443.
	listensOnPodPorts bool
	// certificateOption is a listener's TLS option that names a certificate outside the cluster. Its certificateRefs are then not read.
	certificateOption gatewayv1.AnnotationKey
}

// controllers is all that plumb assumes about particular Gateway controllers. CONTRIBUTING.md says how to add one.
var controllers = []controller{{
	id:                    "traefik.io/gateway-controller",
	reportsUnusedBackends: true,
	listensOnPodPorts:     true,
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

// hasOutsideCertificate reports whether a listener's options name a certificate that is not in a Secret.
func hasOutsideCertificate(tls gatewayv1.ListenerTLSConfig) bool {
	return slices.ContainsFunc(controllers, func(c controller) bool { return tls.Options[c.certificateOption] != "" })
}
