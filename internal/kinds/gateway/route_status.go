package gateway

import (
	"slices"
	"strings"

	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/kubeplumb/plumb/finding"
	"github.com/kubeplumb/plumb/internal/refs"
	"github.com/kubeplumb/plumb/internal/trace"
)

// decided reports whether a controller has accepted or rejected the route as it is now.
func (s parentStatus) decided() bool { return s.accepted() || s.conditions.current(accepted).isFalse() }

func (s parentStatus) accepted() bool { return s.conditions.current(accepted).isTrue() }

// statuses returns the entries of the route's status that are about the parent.
func (a attachment) statuses() []parentStatus {
	if a.Referrer.FromFile() {
		return nil
	}
	var exact, similar []parentStatus
	for _, status := range a.route.statuses {
		if status.parent.Object != a.parent.Object || len(status.conditions) == 0 {
			continue
		}
		if status.parent == a.parent {
			exact = append(exact, status)
		} else if !slices.Contains(a.route.parents, status.parent) && status.parent.overlaps(a.parent) {
			// Some controllers drop the section or the port, or write an entry for each listener.
			similar = append(similar, status)
		}
	}
	if slices.ContainsFunc(exact, parentStatus.decided) {
		return exact
	}
	if slices.ContainsFunc(similar, parentStatus.accepted) {
		return slices.DeleteFunc(similar, func(status parentStatus) bool { return !status.accepted() })
	}
	return append(exact, similar...)
}

// overlaps reports whether two references to one object may mean the same listener.
func (p parent) overlaps(other parent) bool {
	sameSection := p.section == "" || other.section == "" || p.section == other.section
	samePort := p.port == 0 || other.port == 0 || p.port == other.port
	return sameSection && samePort
}

func (a attachment) accepted() bool { return slices.ContainsFunc(a.statuses(), parentStatus.accepted) }

// referencesResolved reports whether a controller has resolved the references of the route as it is now.
func referencesResolved(referrer *refs.Referrer) bool {
	resolved := func(status parentStatus) bool { return status.conditions.current(resolvedRefs).isTrue() }
	return !referrer.FromFile() && slices.ContainsFunc(routeOf(referrer).statuses, resolved)
}

// unnamedParents are those that have taken a route which leaves the choice to them.
func unnamedParents(referrer *refs.Referrer) (parents []parent) {
	r := routeOf(referrer)
	leavesChoice := len(r.parents) == 0 || r.defaultGateways
	if referrer.FromFile() || !leavesChoice {
		return nil
	}
	for _, status := range r.statuses {
		named := slices.Contains(referrer.Parents, status.parent.Object)
		if status.decided() && !named && !slices.Contains(parents, status.parent) {
			parents = append(parents, status.parent)
		}
	}
	return parents
}

// checkRouteStatus relays what the controller says of the route. Stale conditions count for nothing, good or bad.
func (a attachment) checkRouteStatus(backends []trace.Result) *trace.Finding {
	statuses := a.statuses()
	var f *trace.Finding
	switch {
	case len(statuses) == 0:
		const format = "No controller has written a status for this route under %s. Either none serves it, or it writes none."
		f = trace.Unverified(finding.NoStatus, format, a.parent.Object).At("no status")
	case !slices.ContainsFunc(statuses, parentStatus.decided):
		const format = "The controller of %s has not yet decided on the route as it is now."
		f = trace.Unverified(finding.NotReconciled, format, a.parent.Object).At("status not current")
	}
	for _, status := range statuses {
		f = trace.Worse(f, a.rejection(status, backends))
	}
	if f == nil {
		return nil
	}
	if f.AtLeast(finding.Degraded) {
		a.State.ReadAgain(a.Kind.Type, a.Referrer.Key())
	}
	return f.Relayed().WithFix("See what the controller says of the route", a.DescribeReferrer())
}

// sharedReasons are those of the Accepted condition that plumb has too.
var sharedReasons = []finding.Reason{
	finding.NoMatchingParent, finding.NotAllowedByListeners, finding.NoMatchingListenerHostname, finding.RefNotPermitted,
}

func (a attachment) rejection(status parentStatus, backends []trace.Result) *trace.Finding {
	acceptance, resolution := status.conditions.current(accepted), status.conditions.current(resolvedRefs)
	if acceptance.isFalse() {
		reason := finding.Reason(acceptance.Reason)
		if !slices.Contains(sharedReasons, reason) {
			reason = finding.RouteRejected
		}
		return a.controllerSays(status, reason, acceptance)
	}
	var f *trace.Finding
	reason, repeats := whatIsUnresolved(resolution, backends)
	if resolution.isFalse() && !repeats && !a.aboutUnusedBackend(status, resolution) {
		f = a.controllerSays(status, reason, resolution)
	}
	if f.Is(finding.Broken) {
		f = f.WithConsequence("Requests that need that reference fail, and some controllers drop its whole rule.")
	}
	if partial := status.conditions.current(string(gatewayv1.RouteConditionPartiallyInvalid)); partial.isTrue() {
		dropped := a.controllerSays(status, finding.RouteRejected, partial)
		f = trace.Worse(f, dropped.WithVerdict(finding.Degraded).WithConsequence("Some of the route's rules are not in force."))
	}
	if resolution.isFalse() {
		return f
	}
	return trace.Worse(f, a.notApplied(status))
}

// notApplied is for a route that its controller has accepted, and has not got into the proxy.
func (a attachment) notApplied(status parentStatus) *trace.Finding {
	c := status.applied()
	notYet := c.Reason == "Pending" || strings.HasSuffix(c.Reason, "InProgress")
	switch {
	case c.Type == "" || c.isTrue():
		return nil
	case c.isFalse() && !notYet:
		return a.controllerSays(status, finding.RouteRejected, c).
			WithConsequence("The route, as it is now, is not in force under " + a.parent.Object.String() + ".")
	}
	return a.controllerSays(status, finding.NotReconciled, c).WithVerdict(finding.Unverified)
}

func (a attachment) controllerSays(status parentStatus, reason finding.Reason, c condition) *trace.Finding {
	f := trace.Broken(reason, "Under %s, the controller %s says %s.", a.parent.Object, status.controller, c).
		At(c.Type + "=" + string(c.Status))
	if reason == finding.RefNotPermitted && a.parent.inMesh() {
		return trace.Unverified("", "%s Some meshes say so and pass the traffic anyway.", f.Message)
	}
	return f
}

// aboutUnusedBackend reports whether an unresolved reference is a backend of weight 0, which costs no request.
func (a attachment) aboutUnusedBackend(status parentStatus, c condition) bool {
	return status.writer().reportsUnusedBackends && slices.ContainsFunc(a.Referrer.References, func(ref *refs.Reference) bool {
		b := backendOf(ref)
		return ref.HasService() && b.role == serves && b.weight == 0 && strings.Contains(c.Message, ref.Service.String()+":")
	})
}

// whatIsUnresolved names what a ResolvedRefs condition complains of, and reports whether a backend's result says so already.
func whatIsUnresolved(c condition, backends []trace.Result) (_ finding.Reason, repeats bool) {
	found := func(verdict finding.Verdict, reason finding.Reason) bool {
		return slices.ContainsFunc(backends, func(r trace.Result) bool { return r.Finding.AtLeast(verdict) && r.Finding.Reason == reason })
	}
	reason := gatewayv1.RouteConditionReason(c.Reason)
	// Some controllers count a backend without endpoints as unresolved.
	aboutEndpoints := strings.Contains(strings.ToLower(c.Reason+c.Message), "endpoint")
	switch {
	case reason == gatewayv1.RouteReasonRefNotPermitted:
		return finding.RefNotPermitted, found(finding.Broken, finding.RefNotPermitted)
	case reason == gatewayv1.RouteReasonInvalidKind || reason == gatewayv1.RouteReasonUnsupportedProtocol:
		return finding.RouteRejected, false
	case aboutEndpoints && found(finding.Idle, finding.ScaledToZero):
		return finding.RouteRejected, true
	case slices.ContainsFunc(backends, func(r trace.Result) bool { return r.Finding.Is(finding.Broken) }):
		return finding.RouteRejected, true
	case found(finding.Idle, finding.ServiceNotFound):
		return finding.ServiceNotFound, false
	}
	return finding.RouteRejected, false
}
