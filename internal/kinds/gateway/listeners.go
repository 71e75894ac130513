package gateway

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/kubeplumb/plumb/finding"
	"github.com/kubeplumb/plumb/internal/state"
	"github.com/kubeplumb/plumb/internal/text"
	"github.com/kubeplumb/plumb/internal/trace"
)

// servingListener is a listener that takes a route's traffic, and the hosts for which it does. The empty host is any.
type servingListener struct {
	*listener
	hosts []string
}

// matchListeners narrows a parent's listeners by section, kind, namespace and hostname.
// The finding is Broken if none is left, and Unverified if plumb is not sure of some.
func (a attachment) matchListeners(owner *gateway) ([]servingListener, *trace.Finding) {
	var serving, uncertain []servingListener
	var refusals, otherHosts []string
	var unknownNamespace, displaced *trace.Finding
	attached := false
	for i := range owner.listeners {
		l := &owner.listeners[i]
		if !a.parent.selects(l.name, l.port) {
			continue
		}
		refusal, unknown := a.whyRefused(owner, l)
		if refusal != "" {
			refusals = append(refusals, "listener "+l.name+" "+refusal)
			continue
		}
		shared := sharedHosts(l.hostname, a.route.hostnames)
		if len(shared) == 0 {
			otherHosts = append(otherHosts, l.hostname)
			continue
		}
		attached = true
		hosts, lost := a.ownHosts(l, shared)
		displaced = trace.Worse(displaced, lost)
		switch {
		case len(hosts) == 0:
		case unknown == nil:
			serving = append(serving, servingListener{l, hosts})
		default:
			unknownNamespace, uncertain = unknown, append(uncertain, servingListener{l, hosts})
		}
	}
	if len(serving) == 0 && len(uncertain) == 1 && a.accepted() {
		// The controller has attached the route, and only this listener can have taken it.
		return uncertain, displaced
	}
	if attached {
		return serving, trace.Worse(unknownNamespace, displaced)
	}
	return nil, a.noListener(owner, otherHosts, refusals)
}

func (a attachment) noListener(owner *gateway, otherHosts, refusals []string) *trace.Finding {
	if len(otherHosts) > 0 {
		slices.Sort(otherHosts)
		const format = "%s takes such routes for %s, not %s."
		taken := text.And(slices.Compact(otherHosts))
		return trace.Broken(finding.NoMatchingListenerHostname, format, a.parent, taken, text.Or(a.route.hostnames)).
			At("no listener for the host").WithFix("Correct the route's hostnames, or add a listener for them", a.EditReferrer())
	}
	if len(refusals) > 0 {
		const format = "%s does not allow %ss from namespace %s: %s."
		return trace.Broken(finding.NotAllowedByListeners, format, owner.Object, a.Kind.Kind, a.Referrer.Namespace, text.And(refusals)).
			At("not allowed").
			WithFix("Name another listener, or allow the route in the listener's allowedRoutes", kubectlObject(owner.Object).Edit())
	}
	var existing []string
	for _, l := range owner.listeners {
		existing = append(existing, trace.DescribePort(l.port, l.name))
	}
	return a.noSuchSection("listener", existing)
}

// whyRefused completes "listener X …" for a listener that does not allow the route. With a finding, plumb cannot tell.
func (a attachment) whyRefused(owner *gateway, l *listener) (refusal string, unknown *trace.Finding) {
	listed := slices.Contains(l.kinds, a.Kind.GroupKind())
	if len(l.kinds) > 0 && !listed {
		var kinds []string
		for _, other := range l.kinds {
			kinds = append(kinds, other.Kind+text.If(other.Group != a.Kind.Group, "."+other.Group))
		}
		return "takes only " + text.And(kinds), nil
	}
	if !a.carriedBy(l, listed) {
		return "is for " + string(l.protocol), nil
	}
	allowed, unknown := l.allowedRoutes.allows(a.Pass, owner.Namespace, a.Referrer.Namespace)
	if !allowed && unknown == nil {
		return "allows routes from " + l.allowedRoutes.describe(owner.Namespace), nil
	}
	return "", unknown
}

// carriedBy reports whether a listener's protocol fits the route. Listed is set if its allowedRoutes name the route's kind.
func (a attachment) carriedBy(l *listener, listed bool) bool {
	switch l.protocol {
	case gatewayv1.HTTPProtocolType, gatewayv1.HTTPSProtocolType:
		return a.route.protocol == gatewayv1.HTTPProtocolType
	case gatewayv1.TLSProtocolType:
		if a.route.protocol == gatewayv1.TCPProtocolType {
			// A listener that passes TLS through must refuse a TCPRoute, but a controller that has not is believed.
			return l.terminatesTLS || (listed && a.accepted())
		}
		return a.route.protocol == l.protocol
	case gatewayv1.TCPProtocolType, gatewayv1.UDPProtocolType:
		return a.route.protocol == l.protocol
	}
	// A protocol of a controller's own may carry anything.
	return true
}

// allows reports whether an object in a namespace may attach to one in the owner's. With a finding, plumb cannot tell.
func (n allowedNamespaces) allows(p *trace.Pass, ownerNamespace, namespace string) (_ bool, unknown *trace.Finding) {
	switch {
	case n.from == gatewayv1.NamespacesFromAll:
		return true, nil
	case n.from == gatewayv1.NamespacesFromSame:
		return namespace == ownerNamespace, nil
	case n.from != gatewayv1.NamespacesFromSelector || n.selector == nil:
		return false, nil
	}
	// Every namespace is labelled with its name, so a selector on that alone needs no read.
	requirements, _ := n.selector.Requirements()
	if !slices.ContainsFunc(requirements, func(r labels.Requirement) bool { return r.Key() != corev1.LabelMetadataName }) {
		return n.selector.Matches(labels.Set{corev1.LabelMetadataName: namespace}), nil
	}
	actual, err := p.State.NamespaceLabels(namespace)
	if err != nil {
		return false, p.Unreadable(state.Namespaces, "", err)
	}
	if actual == nil {
		return false, trace.Unverified("", "Namespace %s must be labelled %s, and its labels are not known.", namespace, n.selector)
	}
	return n.selector.Matches(actual), nil
}

// describe is "namespace infra only".
func (n allowedNamespaces) describe(ownerNamespace string) string {
	switch {
	case n.from == gatewayv1.NamespacesFromSame:
		return "namespace " + ownerNamespace + " only"
	case n.from == gatewayv1.NamespacesFromSelector && n.selector != nil:
		return "namespaces labelled " + n.selector.String()
	}
	return "no namespace"
}
