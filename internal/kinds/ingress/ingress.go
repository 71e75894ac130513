// Package ingress checks Ingresses. What plumb assumes about each ingress controller is in controllers.go.
package ingress

import (
	"slices"

	networkingv1 "k8s.io/api/networking/v1"

	"github.com/kubeplumb/plumb/finding"
	"github.com/kubeplumb/plumb/internal/kinds/traefik"
	"github.com/kubeplumb/plumb/internal/refs"
	"github.com/kubeplumb/plumb/internal/resource"
	"github.com/kubeplumb/plumb/internal/state"
	"github.com/kubeplumb/plumb/internal/text"
	"github.com/kubeplumb/plumb/internal/trace"
)

// Type is the Ingress kind.
var Type = &resource.Type{
	GroupVersionResource: networkingv1.SchemeGroupVersion.WithResource("ingresses"),
	Kind:                 "Ingress",
	Namespaced:           true,
	ShortNames:           []string{"ing"},
	New:                  func() resource.Object { return &networkingv1.Ingress{} },
}

// Kind checks Ingresses.
var Kind = &trace.Kind{
	Type: Type,
	Doc: "Each path's backend and the default backend, conflicts, the class, the address, the Secret of each `tls` entry, " +
		"and the objects that well-known annotations name.",
	Decode:      trace.DecodeAs(decode),
	Check:       check,
	Consequence: consequence,
	Needs: slices.Concat(
		[]state.Definition{classes, traefik.TLSStores}, traefik.Middlewares.Definitions(), traefik.TLSOptions.Definitions()),
	SameNamespace: true,
	FindPort:      findPort,
	Requests:      requests,
	Hosts:         hostsOf,
	MatchURL:      matchURL,
	ServiceField:  serviceField,
	Removal:       removal,
	Files:         trace.FileHooks{Legacy: legacyVersions, Annotations: annotationKeys, Merge: merge, Persists: persists},
}

// check gives each backend a result. The address, the TLS entries and the annotations get one only if something is wrong with them.
func check(p *trace.Pass, referrer *refs.Referrer) {
	faults := slices.Concat(checkAddress(p), checkTLS(p), checkAnnotations(p))
	if slices.ContainsFunc(faults, func(fault trace.Result) bool { return fault.Finding.StopsRequests() }) {
		defer p.SuspendProbes()()
	}
	var trail *trace.Trail
	if p.Hops {
		trail = &trace.Trail{Entry: entryHops(detailsOf(referrer), faults)}
	}
	for _, ref := range referrer.References {
		if p.InScope(ref) {
			result := checkBackend(p, ref)
			result.Trail = trail
			p.Report(result)
		}
	}
	for _, fault := range append(faults, checkHostsCovered(p)...) {
		p.Report(fault)
	}
}

// checkBackend checks a reference's rule, and then its backend.
func checkBackend(p *trace.Pass, ref *refs.Reference) trace.Result {
	ofRule := checkRule(p, ref)
	if result, isRedirect := redirected(p, ref); isRedirect {
		result.Finding = trace.Worse(result.Finding, ofRule)
		return result
	}
	result := p.CheckTrafficAfter(ref, trace.Worse(ofRule, checkLoadBalancerHealth(p, ref)))
	result.Finding = mayBePlaceholder(p, result)
	return result
}

// entryHops shows the address and the TLS entries that have no fault.
func entryHops(ingress *details, faults []trace.Result) (hops []finding.Hop) {
	if ingress.address != "" {
		hops = append(hops, trace.NewHop("address", nil, ingress.address+text.If(ingress.class != "", ", class "+ingress.class)))
	}
	for i, entry := range ingress.tls {
		faulty := slices.ContainsFunc(faults, func(r trace.Result) bool { return r.Field == tlsField(i) })
		if entry.SecretName != "" && !faulty {
			hops = append(hops, trace.NewHop("Secret", nil, entry.SecretName+text.If(len(entry.Hosts) > 0, ", for "+text.And(entry.Hosts))))
		}
	}
	return hops
}

func consequence(ref *refs.Reference, f *trace.Finding) string {
	some := text.If(f.Is(finding.Degraded), "some ")
	if ruleOf(ref).isDefault {
		return some + "requests that match no rule fail."
	}
	return some + "requests to " + ref.Subject + " fail."
}

func serviceField(ref *refs.Reference) string {
	return text.If(!ruleOf(ref).indirect, ref.Field+".service")
}

// removal is nil for an Ingress that may work without a backend, such as a redirect, and for one that no release installed.
func removal(ref *refs.Reference) *trace.Removal {
	if detailsOf(ref.From).customized || len(ref.From.Installers()) == 0 {
		return nil
	}
	return &trace.Removal{
		Cost:    "Removing it also gives up its hosts and ports, and any load balancer or DNS record that was made for it.",
		Advice:  "save the leftover and remove it",
		Command: trace.ReferrerObject(ref.From).Delete(),
	}
}
