package gateway

import (
	"slices"

	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/kubeplumb/plumb/finding"
	"github.com/kubeplumb/plumb/internal/refs"
	"github.com/kubeplumb/plumb/internal/text"
	"github.com/kubeplumb/plumb/internal/trace"
)

const listenersNotValid = string(gatewayv1.GatewayReasonListenersNotValid)

// checkGatewayStatus relays what the controller says of a Gateway or a ListenerSet.
func (a attachment) checkGatewayStatus(g *gateway) *trace.Finding {
	ready, acceptance := g.conditions.readiness(), g.conditions.current(accepted)
	// Invalid listeners do not stop the others of a Gateway that is programmed.
	partlyServing := ready.isTrue() && acceptance.Reason == listenersNotValid
	var f *trace.Finding
	switch {
	case g.blamesOnlyListeners():
		return nil
	case acceptance.isFalse() && !partlyServing:
		f = trace.Broken(finding.GatewayNotProgrammed, "%s has %s.", g.Object, acceptance)
	case g.lacksAddress():
		f = trace.Broken(finding.NoAddress, "%s has %s.", g.Object, ready)
	case ready.isFalse():
		f = trace.Broken(finding.GatewayNotProgrammed, "%s has %s.", g.Object, ready)
	case ready.isTrue() || a.Referrer.FromFile() || g.fromFile:
		return nil
	case g.conditions.pending():
		f = trace.Unverified(finding.NotReconciled, "The controller has not yet said whether %s, as it is now, is programmed.", g.Object)
	default:
		class := text.If(g.class != "", ", of class "+g.class+",")
		f = trace.Unverified(finding.NoStatus, "No controller has said whether %s%s is programmed.", g.Object, class)
	}
	return g.relay(f.At(g.String()))
}

// relay marks a finding as coming from the Gateway's status, and points the user there.
func (g *gateway) relay(f *trace.Finding) *trace.Finding {
	return f.Relayed().WithFix("See what the controller says of the "+g.Kind.Kind, kubectlObject(g.Object).Describe())
}

// blamesOnlyListeners reports whether all that a Gateway says against itself is that some listener fails, and each says whether it does.
// Releases before v0.6 say so in Ready. Some controllers say so in Accepted, and go on serving the other listeners.
func (g *gateway) blamesOnlyListeners() bool {
	ready, acceptance := g.conditions.readiness(), g.conditions.current(accepted)
	var blames bool
	if acceptance.isFalse() {
		blames = acceptance.Reason == listenersNotValid && !ready.isFalse()
	} else if ready.Type != programmed {
		blames = ready.Reason == listenersNotValid || ready.Reason == "ListenersNotReady"
	}
	return blames && !slices.ContainsFunc(g.listeners, func(l listener) bool { return !l.hasVerdict() })
}

// hasVerdict reports whether a listener's conditions say if it works.
func (l listener) hasVerdict() bool {
	return l.conditions.readiness().Type != "" || l.conditions.current(accepted).isFalse() || l.conditions.current(resolvedRefs).isFalse()
}

func (g *gateway) lacksAddress() bool {
	ready := g.conditions.readiness()
	return ready.isFalse() && ready.Reason == string(gatewayv1.GatewayReasonAddressNotAssigned)
}

// checkClientCertificate is about the certificate that a Gateway shows to backends, which only ResolvedRefs tells of.
func checkClientCertificate(g *gateway) *trace.Finding {
	c := g.conditions.current(resolvedRefs)
	reasons := []gatewayv1.GatewayConditionReason{gatewayv1.GatewayReasonInvalidClientCertificateRef, gatewayv1.GatewayReasonRefNotPermitted}
	if !c.isFalse() || !slices.Contains(reasons, gatewayv1.GatewayConditionReason(c.Reason)) {
		return nil
	}
	return g.relay(trace.Unverified("", "%s has %s. It cannot reach a backend that asks for its client certificate.", g.Object, c))
}

// checkListenerStatus is nil for a listener without conditions, since its Gateway's speak for it.
func (a attachment) checkListenerStatus(owner *gateway, l *listener) *trace.Finding {
	down := func(c condition) *trace.Finding { return owner.relay(listenerDown(owner, l, "has "+c.String())) }
	ready, acceptance, resolution := l.conditions.readiness(), l.conditions.current(accepted), l.conditions.current(resolvedRefs)
	conflict := l.conditions.current(string(gatewayv1.ListenerConditionConflicted))
	// A listener goes on serving past an unknown route kind, and may past one bad certificate of several.
	hasSpareCertificate := ready.isTrue() && len(l.certificates) > 1
	tolerated := resolution.Reason == string(gatewayv1.ListenerReasonInvalidRouteKinds) || hasSpareCertificate
	waitsForAddress := ready.Reason != string(gatewayv1.ListenerReasonInvalid) && slices.ContainsFunc(a.owners, (*gateway).lacksAddress)
	switch {
	case acceptance.isFalse():
		return down(acceptance)
	case conflict.isTrue() && !ready.isTrue():
		return down(conflict)
	case resolution.isFalse() && ready.isTrue() && aboutClientCA(owner, l, resolution):
		return down(resolution).WithVerdict(finding.Degraded).WithConsequence("Listener " + l.name + " does not trust the clients of that CA.")
	case resolution.isFalse() && !tolerated:
		return down(resolution)
	case ready.isFalse() && !waitsForAddress:
		return down(ready)
	case ready.isFalse() || ready.isTrue():
		return nil
	case a.Referrer.FromFile() || !l.conditions.pending():
		return a.checkListenerConflict(owner, l)
	}
	const format = "The controller has not yet said whether listener %s of %s, as it is now, is programmed."
	return owner.relay(trace.Unverified(finding.NotReconciled, format, l.name, owner.Object).At("listener " + l.name))
}

func listenerDown(owner *gateway, l *listener, why string) *trace.Finding {
	return trace.Broken(finding.GatewayNotProgrammed, "Listener %s of %s %s.", l.name, owner.Object, why).At("listener " + l.name).
		WithConsequence("The route gets no traffic through listener " + l.name + ".")
}

// aboutClientCA reports whether an unresolved reference is to one of the CAs that clients are checked against.
func aboutClientCA(owner *gateway, l *listener, c condition) bool {
	switch gatewayv1.ListenerConditionReason(c.Reason) {
	case gatewayv1.ListenerReasonInvalidCACertificateRef, gatewayv1.ListenerReasonInvalidCACertificateKind:
		return true
	case gatewayv1.ListenerReasonRefNotPermitted:
		return !slices.ContainsFunc(l.certificates, func(o refs.Object) bool { return o.Namespace != owner.Namespace })
	}
	return false
}
