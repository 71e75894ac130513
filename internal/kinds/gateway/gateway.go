// Package gateway checks the Gateway API's routes: their backends, and the Gateways and listeners that they attach to.
// What plumb assumes about each Gateway controller is in controllers.go.
package gateway

import (
	"k8s.io/apimachinery/pkg/runtime/schema"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/kubeplumb/plumb/internal/kinds/traefik"
	"github.com/kubeplumb/plumb/internal/refs"
	"github.com/kubeplumb/plumb/internal/resource"
	"github.com/kubeplumb/plumb/internal/trace"
	"github.com/kubeplumb/plumb/internal/trace/traffic"
)

// The kinds of route. A cluster need not have them.
var (
	GRPCRoutes = routeKind("GRPCRoute", "grpcroutes", decodeGRPCRoute)
	HTTPRoutes = withURLs(routeKind("HTTPRoute", "httproutes", decodeHTTPRoute))
	TCPRoutes  = routeKind("TCPRoute", "tcproutes", decodeTCPRoute)
	TLSRoutes  = routeKind("TLSRoute", "tlsroutes", decodeTLSRoute)
	UDPRoutes  = routeKind("UDPRoute", "udproutes", decodeUDPRoute)
)

func routeKind[T any, O resource.PointerTo[T]](kind, plural string, decode func(O, *refs.Referrer)) *trace.Kind {
	needs := append(traffic.Needs(gateways, listenerSets, grants, backendTLSPolicies, caBundles), traefik.Middlewares.Definitions()...)
	return &trace.Kind{
		Type: apiType[T, O](kind, plural),
		Doc: "Each rule, for conflicts; each backend, its ReferenceGrant and BackendTLSPolicy; " +
			"each parent, its listeners and their certificates; the status.",
		Decode:       trace.DecodeAs(decode),
		Check:        check,
		Consequence:  consequence,
		Hosts:        hostsOf,
		Needs:        needs,
		Frontends:    frontends,
		Delivery:     delivery,
		Requests:     requests,
		ServiceField: func(ref *refs.Reference) string { return ref.Field },
		Files:        trace.FileHooks{Persists: persists, Outdated: outdated},
	}
}

func withURLs(kind *trace.Kind) *trace.Kind {
	kind.MatchURL = matchURL
	return kind
}

// apiType describes a kind of the Gateway API. In the fields that plumb reads, every version has the JSON of v1.
func apiType[T any, O resource.PointerTo[T]](kind, plural string) *resource.Type {
	return &resource.Type{
		GroupVersionResource: schema.GroupVersionResource{Group: gatewayv1.GroupName, Version: "v1", Resource: plural},
		Kind:                 kind,
		Namespaced:           true,
		New:                  func() resource.Object { return O(new(T)) },
		Versions:             []string{"v1", "v1beta1", "v1alpha3", "v1alpha2"},
	}
}

// check gives each backend a result. A parent, a listener or a status gets one only if something is wrong with it.
func check(p *trace.Pass, _ *refs.Referrer) {
	p.SetAddress(addressOf(p))
	rules := checkRules(p)
	backends := checkBackends(p, rules)
	for _, result := range append(weigh(backends, rules), withoutBackendInUse(p, rules)...) {
		p.Report(result)
	}
	for _, result := range checkParents(p, backends) {
		p.Report(result)
	}
}
