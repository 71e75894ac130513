package gateway

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/utils/ptr"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/kubeplumb/plumb/internal/refs"
)

// match is one of a rule's matches.
type match struct {
	// id is equal for two matches that take the same requests.
	id string
	// path follows the host in a message. For a GRPCRoute it is made of the service and the method.
	path string

	hasHeaders bool
	// isPattern is set for a GRPCRoute's regular expression.
	isPattern bool

	// These are an HTTPRoute's.
	pathType gatewayv1.PathMatchType
	method   gatewayv1.HTTPMethod
	query    []gatewayv1.HTTPQueryParamMatch
}

func httpMatches(written []gatewayv1.HTTPRouteMatch) []match {
	matches := make([]match, len(written))
	for i, w := range written {
		m := match{path: pathOf(w), pathType: pathTypeOf(w), method: ptr.Deref(w.Method, "")}
		m.hasHeaders, m.query = len(w.Headers) > 0, w.QueryParams
		var conditions []string
		for _, header := range w.Headers {
			conditions = append(conditions, matchCondition(strings.ToLower(string(header.Name))+":", header.Type, header.Value))
		}
		for _, param := range w.QueryParams {
			conditions = append(conditions, matchCondition("?"+string(param.Name), param.Type, param.Value))
		}
		slices.Sort(conditions)
		m.id = refs.NewID(append(conditions, string(m.pathType), m.path, string(m.method))...)
		matches[i] = m
	}
	return matches
}

func grpcMatches(written []gatewayv1.GRPCRouteMatch) []match {
	matches := make([]match, len(written))
	for i, w := range written {
		method := ptr.Deref(w.Method, gatewayv1.GRPCMethodMatch{})
		path := "/" + ptr.Deref(method.Service, "*") + "/" + ptr.Deref(method.Method, "*")
		conditions := []string{matchCondition("", method.Type, path)}
		for _, header := range w.Headers {
			conditions = append(conditions, matchCondition(strings.ToLower(string(header.Name))+":", header.Type, header.Value))
		}
		slices.Sort(conditions)
		matches[i] = match{id: refs.NewID(conditions...), path: path, hasHeaders: len(w.Headers) > 0}
		matches[i].isPattern = ptr.Deref(method.Type, "") == gatewayv1.GRPCMethodMatchRegularExpression
	}
	return matches
}

// matchCondition spells one condition of a match. Every type of match defaults to Exact.
func matchCondition[T ~string](name string, matchType *T, value string) string {
	return fmt.Sprintf("%s %s %s", name, ptr.Deref(matchType, "Exact"), value)
}
