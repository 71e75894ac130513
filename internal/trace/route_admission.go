package trace

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/kubeplumb/plumb/internal/refs"
	"github.com/kubeplumb/plumb/internal/state"
	"github.com/kubeplumb/plumb/internal/text"
)

// refusesKind says why a listener takes no route of this kind, if it does not.
func (a *attachment) refusesKind(l *state.Listener) string {
	kind := a.from.Kind
	listed := slices.Contains(l.Kinds, a.self().Kind)
	if len(l.Kinds) > 0 && !listed {
		var kinds []string
		for _, other := range l.Kinds {
			kinds = append(kinds, other.Kind+ifSo(other.Group != kind.Group, "."+other.Group))
		}
		return "takes only " + text.And(kinds)
	}
	// A protocol of a controller's own may carry anything.
	carries := true
	switch l.Protocol {
	case gatewayv1.HTTPProtocolType, gatewayv1.HTTPSProtocolType:
		carries = kind == refs.HTTPRoutes || kind == refs.GRPCRoutes
	case gatewayv1.TLSProtocolType:
		// A listener that passes TLS through must refuse a TCPRoute, but a controller that has not is believed.
		carries = kind == refs.TLSRoutes || kind == refs.TCPRoutes && (l.Terminates || listed && a.accepted())
	case gatewayv1.TCPProtocolType:
		carries = kind == refs.TCPRoutes
	case gatewayv1.UDPProtocolType:
		carries = kind == refs.UDPRoutes
	}
	return ifSo(!carries, "is for "+string(l.Protocol))
}

// admits reports whether an object in a namespace may attach to one in home. With a doubt, plumb cannot tell.
func (a *attachment) admits(admission state.Admission, home, namespace string) (_ bool, doubt *fault) {
	switch {
	case admission.From != gatewayv1.NamespacesFromSelector:
		return admission.From == gatewayv1.NamespacesFromAll || admission.From == gatewayv1.NamespacesFromSame && home == namespace, nil
	case admission.Selector == nil:
		return false, nil
	}
	// Every namespace is labelled with its name, so that much needs no read.
	requirements, _ := admission.Selector.Requirements()
	if !slices.ContainsFunc(requirements, func(r labels.Requirement) bool { return r.Key() != corev1.LabelMetadataName }) {
		return admission.Selector.Matches(labels.Set{corev1.LabelMetadataName: namespace}), nil
	}
	have, err := a.State.NamespaceLabels(namespace)
	switch {
	case err != nil:
		return false, a.unreadable(state.Namespaces, "", err)
	case have == nil:
		return false, unverified("", "Namespace %s must be labelled %s, and its labels are not known.", namespace, admission.Selector)
	}
	return admission.Selector.Matches(have), nil
}

// admitted is "namespace infra only".
func admitted(admission state.Admission, home string) string {
	switch {
	case admission.From == gatewayv1.NamespacesFromSame:
		return "namespace " + home + " only"
	case admission.From == gatewayv1.NamespacesFromSelector && admission.Selector != nil:
		return "namespaces labelled " + admission.Selector.String()
	}
	return "no namespace"
}
