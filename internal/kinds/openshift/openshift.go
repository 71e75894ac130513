// Package openshift checks OpenShift Routes, as OpenShift's own router reads them.
package openshift

import (
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubeplumb/plumb/finding"
	"github.com/kubeplumb/plumb/internal/refs"
	"github.com/kubeplumb/plumb/internal/resource"
	"github.com/kubeplumb/plumb/internal/text"
	"github.com/kubeplumb/plumb/internal/trace"
	"github.com/kubeplumb/plumb/internal/trace/traffic"
)

// Type is the Route kind.
var Type = &resource.Type{
	GroupVersionResource: schema.GroupVersionResource{Group: "route.openshift.io", Version: "v1", Resource: "routes"},
	Kind:                 "Route",
	Namespaced:           true,
	New:                  func() resource.Object { return &Route{} },
	Versions:             []string{"v1"},
	Ambiguous:            true,
	Aggregated:           true,
}

// Routes checks Routes.
var Routes = &trace.Kind{
	Type: Type,
	Doc: "OpenShift's Route: `to` and each of `alternateBackends`, on the port that `targetPort` names; the certificate; " +
		"each router's `Admitted` condition. A backend without endpoints beside one that works is AtRisk, since the router passes it over. " +
		"Tested against a CRD of the same shape, not against OpenShift.",
	Decode:        trace.DecodeAs(decode),
	Check:         check,
	Consequence:   consequence,
	SameNamespace: true,
	Needs:         traffic.Needs(),
	FindPort:      findPort,
	Hosts:         func(r *refs.Referrer) []string { return []string{routeOf(r).host} },
	Frontends:     frontends,
	Delivery:      delivery,
	Requests:      requests,
	MatchURL:      matchURL,
	ServiceField:  func(ref *refs.Reference) string { return ref.Field },
	Files:         trace.FileHooks{Merge: merge, Persists: persists},
}

// check gives each backend a result. The weights, the certificate and the routers get one only if something is wrong with them.
func check(p *trace.Pass, _ *refs.Referrer) {
	p.SetAddress(routeOf(p.Referrer).address())
	admission := checkAdmission(p)
	checker := traffic.NewChecker(p)
	if slices.ContainsFunc(admission, func(result trace.Result) bool { return result.Finding.Is(finding.Broken) }) {
		checker = checker.ObjectsOnly()
	}
	for _, result := range checkBackends(checker) {
		p.Report(result)
	}
	for _, result := range slices.Concat(checkWeights(p), checkCertificate(p), checkConflict(p), admission) {
		p.Report(result)
	}
}

func consequence(ref *refs.Reference, f *trace.Finding) string {
	return text.If(f.Is(finding.Degraded), "some ") + "requests to " + ref.Subject + " fail."
}

// persists is true for a router's rejection, unless the files change the host, the path or the certificate.
func persists(live, withFiles trace.Outcome) bool {
	old, planned := routeOf(live.From), routeOf(withFiles.From)
	sameHost := planned.host == "" || planned.host == old.host
	return live.FromStatus && sameHost && planned.path == old.path && planned.certificateID == old.certificateID
}
