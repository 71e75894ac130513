package gateway

import (
	"fmt"
	"slices"

	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/kubeplumb/plumb/finding"
	"github.com/kubeplumb/plumb/internal/probe"
	"github.com/kubeplumb/plumb/internal/refs"
	"github.com/kubeplumb/plumb/internal/text"
	"github.com/kubeplumb/plumb/internal/trace"
	"github.com/kubeplumb/plumb/internal/trace/traffic"
)

// checkBackends checks each backend by itself. It includes those out of scope, since they share rules and a status with the others.
// Rules has the finding of each rule.
func checkBackends(p *trace.Pass, rules []*trace.Finding) []trace.Result {
	checker := traffic.NewChecker(p)
	if takesNoRequests(p) {
		checker = checker.ObjectsOnly()
	}
	results := make([]trace.Result, len(p.Referrer.References))
	for i, ref := range p.Referrer.References {
		b := backendOf(ref)
		earlier := rules[b.rule.index]
		if b.role == mirrors && !earlier.StopsRequests() {
			earlier = nil
		}
		results[i] = checkBackend(checker, ref, earlier)
	}
	return results
}

// takesNoRequests reports whether the route has parents, and each of them has a fault that makes a request pointless.
func takesNoRequests(p *trace.Pass) bool {
	parents := routeOf(p.Referrer).parents
	if p.Probes.Settings().Level == probe.None || len(parents) == 0 {
		return false
	}
	return !slices.ContainsFunc(parents, func(to parent) bool {
		return !slices.ContainsFunc(attach(p, to).check("", nil), func(r trace.Result) bool { return r.Finding.StopsRequests() })
	})
}

// checkBackend puts the finding of its rule, its ReferenceGrant and its BackendTLSPolicy before the usual ones.
func checkBackend(checker *traffic.Checker, ref *refs.Reference, ofRule *trace.Finding) trace.Result {
	p := checker.Pass
	b, self := backendOf(ref), objectOf(p.Referrer)
	if b.role == missing {
		return trace.Result{Ref: ref, Finding: trace.Worse(ofRule, noBackend(p, ref))}
	}
	refused, err := lacksGrant(p.State, self, b.Object)
	if ref.Unused != "" {
		return checkUnused(p, ref, refused)
	}
	if refused {
		return withoutGrant(checker, ref)
	}
	result := checker.CheckAfter(ref, trace.Worse(ofRule, checkBackendTLS(p, ref)))
	if err == nil || result.Finding.AtLeast(finding.Unverified) {
		return result
	}
	result.Finding = p.Unreadable(grants.Type, b.Namespace, err)
	if referencesResolved(p.Referrer) {
		// The controller has checked the grant, so a wait can do without the right to read it.
		result.Finding = result.Finding.Optional()
	}
	return result
}

// checkUnused names a missing grant too, which would show as soon as the backend is used.
func checkUnused(p *trace.Pass, ref *refs.Reference, refused bool) trace.Result {
	result := p.Unused(ref)
	if !refused || result.Finding.Reason != "" || routeOf(p.Referrer).inMesh() || p.Referrer.FromFile() {
		return result
	}
	f := notPermitted(p, objectOf(p.Referrer), backendOf(ref).Object)
	result.Finding = result.Finding.WithReason(f.Reason).Append("%s", f.Message)
	return result
}

func withoutGrant(checker *traffic.Checker, ref *refs.Reference) trace.Result {
	p, to := checker.Pass, backendOf(ref).Object
	if p.State.Offline() && !inFiles(p, ref) {
		return trace.Result{Ref: ref, Finding: trace.Unverified("", "Neither %s nor a ReferenceGrant for it is in the files.", to)}
	}
	if !routeOf(p.Referrer).inMesh() {
		return trace.Result{Ref: ref, Finding: notPermitted(p, objectOf(p.Referrer), to)}
	}
	const format = "No ReferenceGrant lets routes in namespace %s name %s. Some meshes need one, and some do not."
	result := checker.Check(ref)
	result.Finding = trace.Worse(result.Finding, trace.Unverified("", format, p.Referrer.Namespace, to))
	return result
}

func inFiles(p *trace.Pass, ref *refs.Reference) bool {
	if !ref.HasService() {
		return false
	}
	service, _ := p.State.Service(ref.Service)
	return service != nil
}

func noBackend(p *trace.Pass, ref *refs.Reference) *trace.Finding {
	if ref.Opaque != "" {
		return trace.Unverified("", "%s", ref.Opaque)
	}
	if routeOf(p.Referrer).inMesh() {
		return trace.Unverified("", "The rule has no backend. Some meshes then send its requests to the parent Service, and some fail them.")
	}
	const advice = "Give the rule a backend. If it is meant to turn requests away, list NoBackend in the annotation " +
		finding.IgnoreAnnotation
	return trace.Broken(finding.NoBackend, "The rule has no backend, and no filter that answers in place of one.").
		At("no backend").WithFix(advice, p.EditReferrer())
}

// weigh adjusts the findings of backends whose rule has another backend that works, and has no fault that stops them all.
func weigh(backends []trace.Result, rules []*trace.Finding) []trace.Result {
	working := map[*rule]bool{}
	for _, result := range backends {
		if r := backendOf(result.Ref).rule; answers(result) && !rules[r.index].Is(finding.Broken) {
			working[r] = true
		}
	}
	weighed := slices.Clone(backends)
	for i, result := range weighed {
		if result.Finding != nil && working[backendOf(result.Ref).rule] {
			weighed[i].Finding = besideWorkingBackend(result.Ref, result.Finding)
		}
	}
	return weighed
}

// answers reports whether a backend's share of its rule's traffic may get an answer.
func answers(result trace.Result) bool {
	if b := backendOf(result.Ref); b.role != serves || b.weight == 0 {
		return false
	}
	if redirected := result.Ref.Unused != ""; redirected {
		return true
	}
	return !result.Finding.Is(finding.Broken) && !result.Finding.Is(finding.Idle)
}

func besideWorkingBackend(ref *refs.Reference, f *trace.Finding) *trace.Finding {
	b := backendOf(ref)
	// Another backend of this rule serves, so one that is scaled to zero still gets traffic and is not Idle.
	if f.Reason == finding.ScaledToZero && ref.Unused == "" && b.role != mirrors {
		f = f.WithVerdict(finding.Broken)
	}
	if !f.Is(finding.Broken) || b.role != serves {
		return f
	}
	share := fmt.Sprintf("Some %s fail: this backend's share, of weight %d in %d.", trafficOf(ref), b.weight, b.rule.totalWeight)
	return f.WithVerdict(finding.Degraded).WithConsequence(share)
}

// trafficOf is "requests to shop.example.com/api".
func trafficOf(ref *refs.Reference) string {
	noun := "requests"
	switch routeOf(ref.From).protocol {
	case gatewayv1.TCPProtocolType, gatewayv1.TLSProtocolType:
		noun = "connections"
	case gatewayv1.UDPProtocolType:
		noun = "datagrams"
	}
	if ref.Subject == "" {
		return noun + " through this route"
	}
	return noun + " to " + ref.Subject
}

func consequence(ref *refs.Reference, f *trace.Finding) string {
	affected := text.If(f.Is(finding.Degraded), "some ") + trafficOf(ref)
	if backendOf(ref).role == mirrors {
		return affected + " are not mirrored. Clients still get their answers."
	}
	return affected + " fail."
}
