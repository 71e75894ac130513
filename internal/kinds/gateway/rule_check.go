package gateway

import (
	"slices"

	"k8s.io/apimachinery/pkg/types"

	"github.com/kubeplumb/plumb/finding"
	"github.com/kubeplumb/plumb/internal/kinds/conflict"
	"github.com/kubeplumb/plumb/internal/kinds/traefik"
	"github.com/kubeplumb/plumb/internal/refs"
	"github.com/kubeplumb/plumb/internal/text"
	"github.com/kubeplumb/plumb/internal/trace"
)

// checkRules returns, for each rule, what keeps requests from all of its backends, or nil.
func checkRules(p *trace.Pass) []*trace.Finding {
	route := routeOf(p.Referrer)
	var reading *trace.Finding
	if route.canConflict() {
		_, reading = conflict.ReadOthers(p, hostsOf(p.Referrer)...)
	}
	findings := make([]*trace.Finding, len(route.rules))
	for i, r := range route.rules {
		f := reading
		if f == nil {
			f = checkConflict(p, r)
		}
		findings[i] = trace.Worse(f, checkFilters(p, r))
	}
	return findings
}

func checkFilters(p *trace.Pass, r *rule) (worst *trace.Finding) {
	fails := "Requests to " + r.subject + " fail."
	route := routeOf(p.Referrer)
	for _, to := range route.parents {
		writer := route.writerFor(to.Object)
		for _, filter := range r.filters {
			if slices.Contains(writer.lacksFilters, filter) {
				return trace.Broken(finding.RouteRejected, "%s has no %s filter, and answers 500 for a rule that has one.", writer.name, filter).
					At("filter "+string(filter)).WithConsequence(fails).WithFix("Remove the filter", p.EditReferrer())
			}
		}
	}
	for _, name := range r.middlewares {
		worst = trace.Worse(worst, traefik.Middlewares.Check(p, types.NamespacedName{Namespace: p.Referrer.Namespace, Name: name}))
	}
	if worst.Is(finding.Broken) {
		return worst.WithConsequence(fails)
	}
	return worst
}

// withoutBackendInUse returns a result for each faulty rule that has no backend whose result could say so.
func withoutBackendInUse(p *trace.Pass, findings []*trace.Finding) (results []trace.Result) {
	inUse := func(ref *refs.Reference) bool { return ref.Unused == "" && backendOf(ref).role != mirrors }
	for i, r := range routeOf(p.Referrer).rules {
		if slices.ContainsFunc(r.references, inUse) {
			continue
		}
		f := findings[i]
		if r.totalWeight == 0 && !r.redirects && !r.extended && !routeOf(p.Referrer).inMesh() {
			f = trace.Worse(f, trace.Broken(finding.NoBackend, "Every backend of the rule has the weight 0.").At("no backend").
				WithConsequence(text.Capitalize(trafficOf(r.references[0]))+" fail.").WithFix("Give a backend a weight above 0", p.EditReferrer()))
		}
		if f != nil {
			results = append(results, trace.Result{Field: r.field(), Subject: r.subject, Key: r.matchID, Finding: f})
		}
	}
	return results
}
