package refs

import (
	"fmt"
	"hash/fnv"
	"slices"
	"strconv"
	"strings"

	"k8s.io/utils/ptr"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"
)

// NewID returns the ID of the thing that parts describe. IDs are opaque, and the same in every process.
func NewID(parts ...string) string {
	hash := fnv.New64a()
	for _, part := range parts {
		hash.Write([]byte(part))
		hash.Write([]byte{0})
	}
	return strconv.FormatUint(hash.Sum64(), 36)
}

// FieldID returns the ID of a field and what it holds. It leaves out list indexes, which change when another entry is added.
func FieldID(field string, parts ...string) string {
	withoutIndexes := strings.Map(func(r rune) rune {
		if '0' <= r && r <= '9' {
			return -1
		}
		return r
	}, field)
	return NewID(withoutIndexes, NewID(parts...))
}

// IDSet makes the IDs of one referrer unique, by numbering entries that are exact duplicates.
type IDSet map[string]int

// Unique returns id the first time, and a new ID each time after that.
func (s IDSet) Unique(id string) string {
	s[id]++
	if s[id] == 1 {
		return id
	}
	return NewID(id, strconv.Itoa(s[id]))
}

// assignIDs gives each reference its ID. A webhook is known by its name, wherever it points.
// A rule may have several backends, so each of those is known by the rule's match and by its target.
func (r *Referrer) assignIDs() {
	seen := IDSet{}
	for _, ref := range r.References {
		var id string
		switch {
		case ref.Backend != nil:
			id = FieldID(ref.Field, ref.match, ref.Backend.Kind.String(), ref.Backend.NamespacedName.String(), ref.Port.String())
		case ref.match != "":
			id = FieldID(ref.Field, ref.Subject, ref.match, ref.Service.Name, ref.Port.String())
		default:
			id = FieldID(ref.Field, ref.Subject)
		}
		ref.ID = seen.Unique(id)
	}
}

// httpMatchID identifies the requests that a rule matches. Defaults are filled in, so that a file and the cluster agree.
func httpMatchID(matches []gatewayv1.HTTPRouteMatch) string {
	var ids []string
	for _, match := range orOneEmpty(matches) {
		path := ptr.Deref(match.Path, gatewayv1.HTTPPathMatch{})
		parts := []string{
			string(ptr.Deref(path.Type, gatewayv1.PathMatchPathPrefix)), ptr.Deref(path.Value, "/"), string(ptr.Deref(match.Method, "")),
		}
		for _, header := range match.Headers {
			parts = append(parts, fmt.Sprintf("%s: %s", header.Name, header.Value))
		}
		for _, param := range match.QueryParams {
			parts = append(parts, fmt.Sprintf("?%s=%s", param.Name, param.Value))
		}
		ids = append(ids, NewID(parts...))
	}
	slices.Sort(ids)
	return NewID(ids...)
}

// grpcMatchID identifies the calls that a rule matches.
func grpcMatchID(matches []gatewayv1.GRPCRouteMatch) string {
	var ids []string
	for _, match := range orOneEmpty(matches) {
		method := ptr.Deref(match.Method, gatewayv1.GRPCMethodMatch{})
		parts := []string{ptr.Deref(method.Service, ""), ptr.Deref(method.Method, "")}
		for _, header := range match.Headers {
			parts = append(parts, fmt.Sprintf("%s: %s", header.Name, header.Value))
		}
		ids = append(ids, NewID(parts...))
	}
	slices.Sort(ids)
	return NewID(ids...)
}
