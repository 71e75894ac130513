package gateway

import (
	"cmp"
	"fmt"
	"slices"

	"k8s.io/utils/ptr"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/kubeplumb/plumb/internal/refs"
	"github.com/kubeplumb/plumb/internal/text"
)

func decodeHTTPRoute(object *gatewayv1.HTTPRoute, referrer *refs.Referrer) {
	spec := routeSpec{object.Spec.CommonRouteSpec, gatewayv1.HTTPProtocolType, object.Spec.Hostnames}
	host := decodeRoute(referrer, object, spec, object.Status.RouteStatus).firstHost()
	for i, written := range orOneEmpty(object.Spec.Rules) {
		matches := orOneEmpty(written.Matches)
		r := &rule{referrer: referrer, index: i, subject: host + pathOf(matches[0]), matchID: httpMatchID(matches), paths: plainPaths(matches)}
		r.matches, r.redirects = httpMatches(matches), redirects(written.Filters)
		for _, filter := range written.Filters {
			r.noteFilter(filter.Type, filter.ExtensionRef)
		}
		addRule(r)
		for j, to := range written.BackendRefs {
			ref := r.addWeighted(j, to.BackendRef)
			r.addHTTPFilters(ref.Field, to.Filters, ref.Unused)
			if redirects(to.Filters) {
				ref.Unused = cmp.Or(ref.Unused, "a filter redirects its requests")
			}
		}
		extension := r.addHTTPFilters(r.field(), written.Filters, "")
		if len(written.BackendRefs) == 0 && !r.redirects {
			r.addMissing(extension)
		}
	}
}

func pathOf(match gatewayv1.HTTPRouteMatch) string {
	return ptr.Deref(ptr.Deref(match.Path, gatewayv1.HTTPPathMatch{}).Value, "/")
}

func pathTypeOf(match gatewayv1.HTTPRouteMatch) gatewayv1.PathMatchType {
	return ptr.Deref(ptr.Deref(match.Path, gatewayv1.HTTPPathMatch{}).Type, gatewayv1.PathMatchPathPrefix)
}

// plainPaths are those that a GET matches with no header or query of its own.
func plainPaths(matches []gatewayv1.HTTPRouteMatch) (paths []string) {
	for _, match := range matches {
		plainGET := len(match.Headers)+len(match.QueryParams) == 0 && ptr.Deref(match.Method, gatewayv1.HTTPMethodGet) == gatewayv1.HTTPMethodGet
		if plainGET && pathTypeOf(match) != gatewayv1.PathMatchRegularExpression {
			paths = append(paths, pathOf(match))
		}
	}
	return paths
}

// httpMatchID identifies the requests that a rule matches. Defaults are filled in, so that a file and the cluster agree.
func httpMatchID(matches []gatewayv1.HTTPRouteMatch) string {
	var ids []string
	for _, match := range matches {
		parts := []string{string(pathTypeOf(match)), pathOf(match), string(ptr.Deref(match.Method, ""))}
		for _, header := range match.Headers {
			parts = append(parts, fmt.Sprintf("%s: %s", header.Name, header.Value))
		}
		for _, param := range match.QueryParams {
			parts = append(parts, fmt.Sprintf("?%s=%s", param.Name, param.Value))
		}
		ids = append(ids, refs.NewID(parts...))
	}
	slices.Sort(ids)
	return refs.NewID(ids...)
}

func redirects(filters []gatewayv1.HTTPRouteFilter) bool {
	return slices.ContainsFunc(filters, func(f gatewayv1.HTTPRouteFilter) bool { return f.Type == gatewayv1.HTTPRouteFilterRequestRedirect })
}

// addHTTPFilters adds the backends that filters name, and returns the first extension among them.
func (r *rule) addHTTPFilters(
	under string, filters []gatewayv1.HTTPRouteFilter, unused string,
) (extension *gatewayv1.LocalObjectReference) {
	for i, filter := range filters {
		field := indexed(under+".filters", i)
		r.addMirror(field, filter.RequestMirror, unused)
		if filter.ExternalAuth != nil {
			r.addBackend(field+".externalAuth.backendRef", authorizes, filter.ExternalAuth.BackendRef, unused)
		}
		extension = cmp.Or(extension, filter.ExtensionRef)
	}
	return extension
}

func decodeGRPCRoute(object *gatewayv1.GRPCRoute, referrer *refs.Referrer) {
	spec := routeSpec{object.Spec.CommonRouteSpec, gatewayv1.HTTPProtocolType, object.Spec.Hostnames}
	host := decodeRoute(referrer, object, spec, object.Status.RouteStatus).firstHost()
	for i, written := range orOneEmpty(object.Spec.Rules) {
		matches := orOneEmpty(written.Matches)
		r := &rule{referrer: referrer, index: i, subject: host, matchID: grpcMatchID(matches), matches: grpcMatches(matches)}
		for _, filter := range written.Filters {
			r.noteFilter(gatewayv1.HTTPRouteFilterType(filter.Type), filter.ExtensionRef)
		}
		addRule(r)
		if method := matches[0].Method; method != nil {
			r.subject += "/" + ptr.Deref(method.Service, "*") + "/" + ptr.Deref(method.Method, "*")
		}
		for j, to := range written.BackendRefs {
			ref := r.addWeighted(j, to.BackendRef)
			r.addGRPCFilters(ref.Field, to.Filters, ref.Unused)
		}
		extension := r.addGRPCFilters(r.field(), written.Filters, "")
		if len(written.BackendRefs) == 0 {
			r.addMissing(extension)
		}
	}
}

// grpcMatchID identifies the calls that a rule matches.
func grpcMatchID(matches []gatewayv1.GRPCRouteMatch) string {
	var ids []string
	for _, match := range matches {
		method := ptr.Deref(match.Method, gatewayv1.GRPCMethodMatch{})
		parts := []string{ptr.Deref(method.Service, ""), ptr.Deref(method.Method, "")}
		for _, header := range match.Headers {
			parts = append(parts, fmt.Sprintf("%s: %s", header.Name, header.Value))
		}
		ids = append(ids, refs.NewID(parts...))
	}
	slices.Sort(ids)
	return refs.NewID(ids...)
}

func (r *rule) addGRPCFilters(
	under string, filters []gatewayv1.GRPCRouteFilter, unused string,
) (extension *gatewayv1.LocalObjectReference) {
	for i, filter := range filters {
		r.addMirror(indexed(under+".filters", i), filter.RequestMirror, unused)
		extension = cmp.Or(extension, filter.ExtensionRef)
	}
	return extension
}

func decodeTCPRoute(object *gatewayv1.TCPRoute, referrer *refs.Referrer) {
	decodeRoute(referrer, object, routeSpec{object.Spec.CommonRouteSpec, gatewayv1.TCPProtocolType, nil}, object.Status.RouteStatus)
	decodeStreamRules(referrer, object.Spec.Rules)
}

func decodeTLSRoute(object *gatewayv1.TLSRoute, referrer *refs.Referrer) {
	spec := routeSpec{object.Spec.CommonRouteSpec, gatewayv1.TLSProtocolType, object.Spec.Hostnames}
	decodeRoute(referrer, object, spec, object.Status.RouteStatus)
	decodeStreamRules(referrer, object.Spec.Rules)
}

func decodeUDPRoute(object *gatewayv1.UDPRoute, referrer *refs.Referrer) {
	decodeRoute(referrer, object, routeSpec{object.Spec.CommonRouteSpec, gatewayv1.UDPProtocolType, nil}, object.Status.RouteStatus)
	decodeStreamRules(referrer, object.Spec.Rules)
}

// decodeStreamRules reads rules that have nothing but backends.
func decodeStreamRules[R gatewayv1.TCPRouteRule | gatewayv1.TLSRouteRule | gatewayv1.UDPRouteRule](referrer *refs.Referrer, rules []R) {
	for i, written := range orOneEmpty(rules) {
		r := &rule{referrer: referrer, index: i, subject: text.And(routeOf(referrer).hostnames)}
		// Controllers differ on what further rules of a TLSRoute mean, so only the first claims its hosts.
		if i == 0 && routeOf(referrer).protocol == gatewayv1.TLSProtocolType {
			r.matches = make([]match, 1)
		}
		addRule(r)
		backends := gatewayv1.TCPRouteRule(written).BackendRefs
		for j, to := range backends {
			r.addWeighted(j, to)
		}
		if len(backends) == 0 {
			r.addMissing(nil)
		}
	}
}
