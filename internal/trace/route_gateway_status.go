package trace

import (
	"slices"

	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/kubeplumb/plumb/finding"
	"github.com/kubeplumb/plumb/internal/refs"
	"github.com/kubeplumb/plumb/internal/state"
)

// readiness is the Programmed condition, which the earliest releases called Ready.
func readiness(conditions refs.Conditions) refs.Condition {
	if slices.ContainsFunc(conditions, func(c refs.Condition) bool { return c.Type == programmed }) {
		return conditions.Current(programmed)
	}
	return conditions.Current("Ready")
}

// awaited reports whether conditions that do not say "programmed" show a controller that has yet to.
func awaited(conditions refs.Conditions) bool {
	return slices.ContainsFunc(conditions, func(c refs.Condition) bool { return c.Stale || c.Type == programmed || c.Type == accepted && !c.True() })
}

// gatewayStatus is the controller's word on a Gateway or a ListenerSet.
func (a *attachment) gatewayStatus(gateway *state.Gateway) *fault {
	ready, acceptance := readiness(gateway.Conditions), gateway.Conditions.Current(accepted)
	var f *fault
	switch {
	case leftToListeners(gateway):
		return nil
	// Invalid listeners do not stop the others of a Gateway that is programmed.
	case acceptance.False() && (!ready.True() || acceptance.Reason != listenersNotValid):
		f = broken(finding.GatewayNotProgrammed, "%s has %s.", gateway.Object, acceptance)
	case unaddressed(gateway):
		f = broken(finding.NoAddress, "%s has %s.", gateway.Object, ready)
	case ready.False():
		f = broken(finding.GatewayNotProgrammed, "%s has %s.", gateway.Object, ready)
	case ready.True() || a.unapplied() || gateway.Unapplied:
		return nil
	case !awaited(gateway.Conditions):
		f = unverified(finding.NoStatus, "No controller has said whether %s%s is programmed.", gateway.Object, ifSo(gateway.Class != "", ", of class "+gateway.Class+","))
	default:
		f = unverified(finding.NotReconciled, "The controller has not yet said whether %s, as it is now, is programmed.", gateway.Object)
	}
	return a.askController(gateway, f.at(gateway.String()))
}

const listenersNotValid = string(gatewayv1.GatewayReasonListenersNotValid)

// leftToListeners reports whether all that a Gateway says against itself is that some listener fails, and each says whether it does.
// Releases before v0.6 say so in Ready. Traefik says so in Accepted, and goes on serving the other listeners.
func leftToListeners(gateway *state.Gateway) bool {
	ready, acceptance := readiness(gateway.Conditions), gateway.Conditions.Current(accepted)
	early := !acceptance.False() && ready.Type != programmed && (ready.Reason == listenersNotValid || ready.Reason == "ListenersNotReady")
	refused := acceptance.False() && acceptance.Reason == listenersNotValid && !ready.False()
	return (early || refused) && !slices.ContainsFunc(gateway.Listeners, func(l state.Listener) bool {
		return readiness(l.Conditions).Type == "" && !l.Conditions.Current(accepted).False() && !l.Conditions.Current(resolvedRefs).False()
	})
}

// clientCertificate is a doubt about the certificate that a Gateway shows to backends, of which no other condition tells.
func (a *attachment) clientCertificate(gateway *state.Gateway) *fault {
	c := gateway.Conditions.Current(resolvedRefs)
	if reason := gatewayv1.GatewayConditionReason(c.Reason); !c.False() || reason != gatewayv1.GatewayReasonInvalidClientCertificateRef && reason != gatewayv1.GatewayReasonRefNotPermitted {
		return nil
	}
	return a.askController(gateway, unverified("", "%s has %s. It cannot reach a backend that asks for its client certificate.", gateway.Object, c))
}

func unaddressed(gateway *state.Gateway) bool {
	ready := readiness(gateway.Conditions)
	return ready.False() && ready.Reason == string(gatewayv1.GatewayReasonAddressNotAssigned)
}

func (a *attachment) askController(gateway *state.Gateway, f *fault) *fault {
	f.reported = true
	return f.fixBy("See what the controller says of the "+gateway.Kind.Kind+":", onGateway("describe", gateway.Object))
}

// listenerStatus is nil for a listener without conditions, whose Gateway's speak for it.
func (a *attachment) listenerStatus(gateway *state.Gateway, l listener) *fault {
	conditions := l.Conditions
	ready, resolution := readiness(conditions), conditions.Current(resolvedRefs)
	// A listener goes on serving past an unknown route kind, and may past one bad certificate of several.
	tolerated := resolution.Reason == string(gatewayv1.ListenerReasonInvalidRouteKinds) || ready.True() && len(l.Certificates) > 1
	var bad refs.Condition
	switch acceptance, conflict := conditions.Current(accepted), conditions.Current(string(gatewayv1.ListenerConditionConflicted)); {
	case acceptance.False():
		bad = acceptance
	case conflict.True() && !ready.True():
		bad = conflict
	case resolution.False() && ready.True() && aboutClientCA(gateway, l, resolution):
		f := listenerDown(gateway, l.Listener, "has "+resolution.String()).as(finding.Degraded)
		f.consequence = "Listener " + l.Name + " does not trust the clients of that CA."
		return a.askController(gateway, f)
	case resolution.False() && !tolerated:
		bad = resolution
	case ready.False() && ready.Reason != string(gatewayv1.ListenerReasonInvalid) && slices.ContainsFunc(a.chain, unaddressed):
		// It only waits for the Gateway's address.
		return nil
	case ready.False():
		bad = ready
	case ready.True():
		return nil
	case a.unapplied() || !awaited(conditions):
		return a.conflict(gateway, l.Listener)
	default:
		f := unverified(finding.NotReconciled, "The controller has not yet said whether listener %s of %s, as it is now, is programmed.", l.Name, gateway.Object)
		return a.askController(gateway, f.at("listener "+l.Name))
	}
	return a.askController(gateway, listenerDown(gateway, l.Listener, "has "+bad.String()))
}

func listenerDown(gateway *state.Gateway, l *state.Listener, why string) *fault {
	f := broken(finding.GatewayNotProgrammed, "Listener %s of %s %s.", l.Name, gateway.Object, why).at("listener " + l.Name)
	f.consequence = "The route gets no traffic through listener " + l.Name + "."
	return f
}

// aboutClientCA reports whether an unresolved reference is to one of the CAs that clients are checked against.
func aboutClientCA(gateway *state.Gateway, l listener, c refs.Condition) bool {
	switch gatewayv1.ListenerConditionReason(c.Reason) {
	case gatewayv1.ListenerReasonInvalidCACertificateRef, gatewayv1.ListenerReasonInvalidCACertificateKind:
		return true
	case gatewayv1.ListenerReasonRefNotPermitted:
		return !slices.ContainsFunc(l.Certificates, func(o refs.Object) bool { return o.Namespace != gateway.Namespace })
	}
	return false
}
