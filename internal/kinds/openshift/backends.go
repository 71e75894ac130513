package openshift

import (
	"slices"

	"github.com/kubeplumb/plumb/finding"
	"github.com/kubeplumb/plumb/internal/refs"
	"github.com/kubeplumb/plumb/internal/trace"
	"github.com/kubeplumb/plumb/internal/trace/traffic"
)

// checkBackends checks each backend, and then weighs its fault against the others.
func checkBackends(checker *traffic.Checker) []trace.Result {
	results := make([]trace.Result, len(checker.Referrer.References))
	for i, ref := range checker.Referrer.References {
		results[i] = checker.Check(ref)
	}
	if !slices.ContainsFunc(results, answers) {
		return results
	}
	for i, result := range results {
		if result.Finding.Is(finding.Broken) {
			results[i].Finding = besideWorkingBackend(result)
		}
	}
	return results
}

// answers reports whether a backend's share of the requests may get an answer.
func answers(result trace.Result) bool {
	return !result.Finding.Is(finding.Broken) && !result.Finding.Is(finding.Idle)
}

// besideWorkingBackend softens a fault. The router balances over endpoints, so a backend that has none gets no requests.
func besideWorkingBackend(result trace.Result) *trace.Finding {
	if result.Backend != nil && len(result.Backend.Replicas) == 0 {
		return result.Finding.WithVerdict(finding.AtRisk).
			WithConsequence("The router gives this backend's share of the requests to " + result.Ref.Subject + " to the others.")
	}
	return result.Finding.WithVerdict(finding.Degraded)
}

// checkWeights returns a result if no backend gets any request.
func checkWeights(p *trace.Pass) []trace.Result {
	if slices.ContainsFunc(p.Referrer.References, func(ref *refs.Reference) bool { return ref.Unused == "" }) {
		return nil
	}
	subject := routeOf(p.Referrer).subject()
	f := trace.Broken(finding.NoBackend, "Every backend has the weight 0.").At("no backend").
		WithConsequence("The router answers requests to "+subject+" with 503.").WithFix("Give a backend a weight above 0", p.EditReferrer())
	return []trace.Result{{Field: "spec.to.weight", Subject: subject, Finding: f}}
}
