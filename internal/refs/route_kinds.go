package refs

import (
	"cmp"
	"slices"

	"k8s.io/utils/ptr"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/kubeplumb/plumb/internal/resource"
	"github.com/kubeplumb/plumb/internal/text"
)

// The Gateway API's routes, which a cluster need not have.
var (
	GRPCRoutes = routeKind("GRPCRoute", "grpcroutes", describeGRPCRoute)
	HTTPRoutes = routeKind("HTTPRoute", "httproutes", describeHTTPRoute)
	TCPRoutes  = routeKind("TCPRoute", "tcproutes", func(route *gatewayv1.TCPRoute, r *Referrer) {
		r.Route = newRoute(route, route.Spec.CommonRouteSpec, nil, route.Status.RouteStatus)
		describeStreams(r, route.Spec.Rules)
	})
	TLSRoutes = routeKind("TLSRoute", "tlsroutes", func(route *gatewayv1.TLSRoute, r *Referrer) {
		r.Route = newRoute(route, route.Spec.CommonRouteSpec, route.Spec.Hostnames, route.Status.RouteStatus)
		describeStreams(r, route.Spec.Rules)
	})
	UDPRoutes = routeKind("UDPRoute", "udproutes", func(route *gatewayv1.UDPRoute, r *Referrer) {
		r.Route = newRoute(route, route.Spec.CommonRouteSpec, nil, route.Status.RouteStatus)
		describeStreams(r, route.Spec.Rules)
	})
)

func routeKind[T any, O interface {
	*T
	resource.Object
}](kind, plural string, describe func(O, *Referrer)) *Kind {
	return &Kind{
		Type:     GatewayType(kind, plural, func() resource.Object { return O(new(T)) }),
		describe: func(o resource.Object, r *Referrer) { describe(o.(O), r) },
	}
}

// orOneEmpty makes a route without rules one whose only rule has no backend.
func orOneEmpty[R any](rules []R) []R {
	if len(rules) == 0 {
		return make([]R, 1)
	}
	return rules
}

func (r *Route) firstHost() string {
	if len(r.Hostnames) == 0 {
		return "*"
	}
	return r.Hostnames[0]
}

func describeHTTPRoute(route *gatewayv1.HTTPRoute, referrer *Referrer) {
	referrer.Route = newRoute(route, route.Spec.CommonRouteSpec, route.Spec.Hostnames, route.Status.RouteStatus)
	for i, spec := range orOneEmpty(route.Spec.Rules) {
		path := "/"
		if len(spec.Matches) > 0 && spec.Matches[0].Path != nil {
			path = ptr.Deref(spec.Matches[0].Path.Value, path)
		}
		r, paths := rule{referrer, i, referrer.Route.firstHost() + path, httpMatchID(spec.Matches)}, plainPaths(spec.Matches)
		for j, backend := range spec.BackendRefs {
			ref := r.addWeighted(j, backend.BackendRef)
			ref.Backend.Paths = paths
			r.addHTTPFilters(ref.Field, backend.Filters, ref.Unused)
			if redirects(backend.Filters) {
				ref.Unused = cmp.Or(ref.Unused, "a filter redirects its requests")
			}
		}
		if extension := r.addHTTPFilters(r.field(), spec.Filters, ""); len(spec.BackendRefs) == 0 && !redirects(spec.Filters) {
			r.addMissing(extension)
		}
	}
}

// plainPaths are those that a GET matches with no header or query of its own.
func plainPaths(matches []gatewayv1.HTTPRouteMatch) (paths []string) {
	for _, match := range orOneEmpty(matches) {
		path := ptr.Deref(match.Path, gatewayv1.HTTPPathMatch{})
		if len(match.Headers)+len(match.QueryParams) == 0 && ptr.Deref(match.Method, gatewayv1.HTTPMethodGet) == gatewayv1.HTTPMethodGet &&
			ptr.Deref(path.Type, "") != gatewayv1.PathMatchRegularExpression {
			paths = append(paths, ptr.Deref(path.Value, "/"))
		}
	}
	return paths
}

func redirects(filters []gatewayv1.HTTPRouteFilter) bool {
	return slices.ContainsFunc(filters, func(f gatewayv1.HTTPRouteFilter) bool { return f.Type == gatewayv1.HTTPRouteFilterRequestRedirect })
}

func (r rule) addHTTPFilters(under string, filters []gatewayv1.HTTPRouteFilter, unused string) (extension *gatewayv1.LocalObjectReference) {
	for i, filter := range filters {
		field := indexed(under+".filters", i)
		r.addMirror(field, filter.RequestMirror, unused)
		if filter.ExternalAuth != nil {
			r.addBackend(field+".externalAuth.backendRef", Authorizes, filter.ExternalAuth.BackendRef, unused)
		}
		extension = cmp.Or(extension, filter.ExtensionRef)
	}
	return extension
}

func describeGRPCRoute(route *gatewayv1.GRPCRoute, referrer *Referrer) {
	referrer.Route = newRoute(route, route.Spec.CommonRouteSpec, route.Spec.Hostnames, route.Status.RouteStatus)
	for i, spec := range orOneEmpty(route.Spec.Rules) {
		r := rule{referrer, i, referrer.Route.firstHost(), grpcMatchID(spec.Matches)}
		if len(spec.Matches) > 0 && spec.Matches[0].Method != nil {
			method := spec.Matches[0].Method
			r.subject += "/" + ptr.Deref(method.Service, "*") + "/" + ptr.Deref(method.Method, "*")
		}
		for j, backend := range spec.BackendRefs {
			ref := r.addWeighted(j, backend.BackendRef)
			r.addGRPCFilters(ref.Field, backend.Filters, ref.Unused)
		}
		if extension := r.addGRPCFilters(r.field(), spec.Filters, ""); len(spec.BackendRefs) == 0 {
			r.addMissing(extension)
		}
	}
}

func (r rule) addGRPCFilters(under string, filters []gatewayv1.GRPCRouteFilter, unused string) (extension *gatewayv1.LocalObjectReference) {
	for i, filter := range filters {
		r.addMirror(indexed(under+".filters", i), filter.RequestMirror, unused)
		extension = cmp.Or(extension, filter.ExtensionRef)
	}
	return extension
}

// describeStreams reads rules that have nothing but backends.
func describeStreams[R gatewayv1.TCPRouteRule | gatewayv1.TLSRouteRule | gatewayv1.UDPRouteRule](referrer *Referrer, rules []R) {
	for i, spec := range orOneEmpty(rules) {
		r, backends := rule{referrer, i, text.And(referrer.Route.Hostnames), ""}, gatewayv1.TCPRouteRule(spec).BackendRefs
		for j, backend := range backends {
			r.addWeighted(j, backend)
		}
		if len(backends) == 0 {
			r.addMissing(nil)
		}
	}
}
