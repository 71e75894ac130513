package openshift

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubeplumb/plumb/finding"
	"github.com/kubeplumb/plumb/internal/text"
	"github.com/kubeplumb/plumb/internal/trace"
)

const statusField = "status.ingress"

// checkAdmission returns a result for each router that has not admitted the Route, or one if no router has seen it.
func checkAdmission(p *trace.Pass) (results []trace.Result) {
	r := routeOf(p.Referrer)
	if p.Referrer.FromFile() {
		return nil
	}
	if len(r.routers) == 0 {
		f := trace.Unverified(finding.NoStatus, "No router has written a status for this Route. Either none selects it, or none writes one.")
		const advice = "Check that the routeSelector and namespaceSelector of some IngressController match the Route"
		return []trace.Result{{Field: statusField, Finding: f.At("no status").WithFix(advice, p.DescribeReferrer())}}
	}
	admitted := r.admitted()
	for _, router := range r.routers {
		f := r.checkRouter(router)
		if f.Is(finding.Broken) {
			p.State.ReadAgain(p.Kind.Type, p.Referrer.Key())
		}
		if f.Is(finding.Broken) && admitted {
			f = f.WithVerdict(finding.Degraded)
		}
		if f != nil {
			f = f.Relayed().WithFix("See what the router says of the Route", p.DescribeReferrer())
			results = append(results, trace.Result{Field: statusField, Subject: "router " + router.RouterName, Finding: f})
		}
	}
	return results
}

func (r *route) checkRouter(router RouterStatus) *trace.Finding {
	condition := r.admission(router)
	switch condition.Status {
	case corev1.ConditionTrue:
		return nil
	case corev1.ConditionFalse:
		const format = "Router %s says Admitted=False (%s: %q)."
		reason := finding.RouteRejected
		if condition.Reason == hostAlreadyClaimed {
			reason = finding.RouteConflict
		}
		return trace.Broken(reason, format, router.RouterName, text.Clip(condition.Reason), text.Clip(condition.Message)).
			At("Admitted=False").WithConsequence("The Route gets no traffic through router " + router.RouterName + ".")
	}
	return trace.Unverified(finding.NotReconciled, "Router %s has not yet decided on the Route as it is now.", router.RouterName).
		At("status not current")
}

// admitted reports whether any router has admitted the Route.
func (r *route) admitted() bool { return slices.ContainsFunc(r.routers, r.admittedBy) }

func (r *route) admittedBy(router RouterStatus) bool {
	return r.admission(router).Status == corev1.ConditionTrue
}

// admission returns a router's Admitted condition. It is empty if there is none, or if it is about an earlier host.
func (r *route) admission(router RouterStatus) Condition {
	at := slices.IndexFunc(router.Conditions, func(c Condition) bool { return c.Type == "Admitted" })
	aboutOtherHost := r.writtenHost != "" && router.Host != "" && router.Host != r.writtenHost
	if at < 0 || aboutOtherHost {
		return Condition{}
	}
	return router.Conditions[at]
}
