package trace

import (
	"slices"
	"strings"

	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/kubeplumb/plumb/finding"
	"github.com/kubeplumb/plumb/internal/refs"
)

// Routes, Gateways, ListenerSets and listeners spell these conditions alike.
const (
	accepted     = string(gatewayv1.RouteConditionAccepted)
	resolvedRefs = string(gatewayv1.RouteConditionResolvedRefs)
	programmed   = string(gatewayv1.GatewayConditionProgrammed)
)

// decided reports whether a controller has accepted or rejected the route as it is now.
func decided(report refs.Report) bool {
	c := report.Conditions.Current(accepted)
	return c.True() || c.False()
}

func acceptedIn(report refs.Report) bool { return report.Conditions.Current(accepted).True() }

// reportsOn returns the entries of the route's status that are about a parent.
func (w *walk) reportsOn(parent refs.Parent) []refs.Report {
	if w.unapplied() {
		return nil
	}
	var exact, near []refs.Report
	for _, report := range w.from.Route.Reports {
		switch about := report.Parent; {
		case about.Object != parent.Object || len(report.Conditions) == 0:
		case about == parent:
			exact = append(exact, report)
		case slices.Contains(w.from.Route.Parents, about):
		// Some controllers drop the section or the port, or write an entry for each listener.
		case (about.Section == "" || parent.Section == "" || about.Section == parent.Section) && (about.Port == 0 || parent.Port == 0 || about.Port == parent.Port):
			near = append(near, report)
		}
	}
	if slices.ContainsFunc(exact, decided) {
		return exact
	}
	if slices.ContainsFunc(near, acceptedIn) {
		return slices.DeleteFunc(near, func(report refs.Report) bool { return !acceptedIn(report) })
	}
	return append(exact, near...)
}

func (a *attachment) reports() []refs.Report { return a.reportsOn(a.parent) }

func (a *attachment) accepted() bool { return slices.ContainsFunc(a.reports(), acceptedIn) }

// controllersResolved reports whether a controller vouches for the references of the route as it is now.
func (w *walk) controllersResolved() bool {
	return !w.unapplied() && slices.ContainsFunc(w.from.Route.Reports, func(report refs.Report) bool { return report.Conditions.Current(resolvedRefs).True() })
}

// unnamedParents are those that have taken a route which leaves the choice to them.
func (w *walk) unnamedParents() (parents []refs.Parent) {
	route := w.from.Route
	if w.unapplied() || len(route.Parents) > 0 && !route.DefaultGateways {
		return nil
	}
	for _, report := range route.Reports {
		named := slices.ContainsFunc(route.Parents, func(p refs.Parent) bool { return p.Object == report.Parent.Object })
		if decided(report) && !named && !slices.Contains(parents, report.Parent) {
			parents = append(parents, report.Parent)
		}
	}
	return parents
}

// routeStatus is the controller's word on the route. Stale conditions count for nothing, good or bad.
func (a *attachment) routeStatus() *fault {
	reports := a.reports()
	var f *fault
	switch {
	case len(reports) == 0:
		f = unverified(finding.NoStatus, "No controller has written a status for this route under %s. Either none serves it, or it writes none.", a.parent.Object).at("no status")
	case !slices.ContainsFunc(reports, decided):
		f = unverified(finding.NotReconciled, "The controller of %s has not yet decided on the route as it is now.", a.parent.Object).at("status not current")
	}
	for _, report := range reports {
		f = worse(f, a.rejection(report))
	}
	if f == nil {
		return nil
	}
	if f.verdict.AtLeast(finding.Degraded) {
		a.State.ReadAgain(&a.from.Kind.Type, a.self().NamespacedName)
	}
	f.reported = true
	return f.fixBy("See what the controller says of the route:", a.onReferrer("describe"))
}

func (a *attachment) rejection(report refs.Report) *fault {
	says := func(reason finding.Reason, c refs.Condition) *fault {
		f := broken(reason, "Under %s, the controller %s says %s.", a.parent.Object, report.Controller, c).at(c.Type + "=" + string(c.Status))
		if reason == finding.RefNotPermitted && a.parent.InMesh() {
			return unverified("", "%s Some meshes say so and pass the traffic anyway.", f.message)
		}
		return f
	}
	acceptance, resolution := report.Conditions.Current(accepted), report.Conditions.Current(resolvedRefs)
	if acceptance.False() {
		reason := finding.Reason(acceptance.Reason)
		if !slices.Contains([]finding.Reason{finding.NoMatchingParent, finding.NotAllowedByListeners, finding.NoMatchingListenerHostname, finding.RefNotPermitted}, reason) {
			reason = finding.RouteRejected
		}
		return says(reason, acceptance)
	}
	var f *fault
	if reason, repeats := a.unresolved(resolution); resolution.False() && !repeats && !a.harmless(report, resolution) {
		f = says(reason, resolution)
		f.consequence = ifSo(f.verdict == finding.Broken, "Requests that need that reference fail, and some controllers drop its whole rule.")
	}
	if partial := report.Conditions.Current(string(gatewayv1.RouteConditionPartiallyInvalid)); partial.True() {
		dropped := says(finding.RouteRejected, partial).as(finding.Degraded)
		dropped.consequence = "Some of the route's rules are not in force."
		f = worse(f, dropped)
	}
	return f
}

// traefikController is the name in the statuses that Traefik writes.
const traefikController = "traefik.io/gateway-controller"

func byTraefik(report refs.Report) bool { return report.Controller == traefikController }

// harmless reports whether an unresolved reference is known to cost no request. Traefik complains
// of a backend of weight 0, and goes on serving the others.
func (a *attachment) harmless(report refs.Report, c refs.Condition) bool {
	return byTraefik(report) && slices.ContainsFunc(a.from.References, func(ref *refs.Reference) bool {
		return ref.HasService() && ref.Backend.Role == refs.Serves && ref.Backend.Weight == 0 && strings.Contains(c.Message, ref.Service.String()+":")
	})
}

// unresolved names what a ResolvedRefs condition complains of, and reports whether a backend's result says so already.
func (a *attachment) unresolved(c refs.Condition) (_ finding.Reason, repeats bool) {
	has := func(verdict finding.Verdict, reasons ...finding.Reason) bool {
		return slices.ContainsFunc(a.backends, func(f *fault) bool { return f.verdict.AtLeast(verdict) && slices.Contains(reasons, f.reason) })
	}
	aboutEndpoints := strings.Contains(strings.ToLower(c.Reason+c.Message), "endpoint")
	switch reason := gatewayv1.RouteConditionReason(c.Reason); {
	case reason == gatewayv1.RouteReasonRefNotPermitted:
		return finding.RefNotPermitted, has(finding.Broken, finding.RefNotPermitted)
	case reason == gatewayv1.RouteReasonInvalidKind || reason == gatewayv1.RouteReasonUnsupportedProtocol:
		return finding.RouteRejected, false
	case aboutEndpoints && has(finding.Idle, finding.ScaledToZero):
		// Some controllers count a backend without endpoints as unresolved.
		return finding.RouteRejected, true
	case slices.ContainsFunc(a.backends, func(f *fault) bool { return f.verdict == finding.Broken }):
		return finding.RouteRejected, true
	case has(finding.Idle, finding.ServiceNotFound):
		return finding.ServiceNotFound, false
	}
	return finding.RouteRejected, false
}
