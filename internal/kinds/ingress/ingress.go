// Package ingress checks Ingresses. What plumb assumes about each ingress controller is in controllers.go.
package ingress

import (
	"cmp"
	"slices"

	networkingv1 "k8s.io/api/networking/v1"

	"github.com/kubeplumb/plumb/finding"
	"github.com/kubeplumb/plumb/internal/kinds/traefik"
	"github.com/kubeplumb/plumb/internal/refs"
	"github.com/kubeplumb/plumb/internal/resource"
	"github.com/kubeplumb/plumb/internal/text"
	"github.com/kubeplumb/plumb/internal/trace"
	"github.com/kubeplumb/plumb/internal/trace/traffic"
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
		traffic.Needs(classes, traefik.TLSStores), traefik.Middlewares.Definitions(), traefik.TLSOptions.Definitions()),
	SameNamespace: true,
	FindPort:      findPort,
	Frontends:     frontends,
	Delivery:      delivery,
	Requests:      requests,
	Hosts:         hostsOf,
	MatchURL:      matchURL,
	ServiceField:  serviceField,
	Removal:       removal,
	Files:         trace.FileHooks{Legacy: legacyVersions, Annotations: annotationKeys, Merge: merge, Persists: persists},
}

// check gives each backend a result. The address, the TLS entries and the annotations get one only if something is wrong with them.
func check(p *trace.Pass, referrer *refs.Referrer) {
	p.SetAddress(detailsOf(referrer).address)
	faults := slices.Concat(checkAddress(p), checkTLS(p), checkAnnotations(p))
	checker := traffic.NewChecker(p)
	if slices.ContainsFunc(faults, stopsRequests) {
		checker = checker.ObjectsOnly()
	}
	var secured []string
	for _, ref := range referrer.References {
		if !p.InScope(ref) {
			continue
		}
		result := checkBackend(checker, ref)
		if p.Hops {
			result.Trail = cmp.Or(result.Trail, &trace.Trail{})
			result.Trail.Entry = entryHops(detailsOf(referrer), faults)
		}
		secured = append(secured, result.SecuredHosts...)
		p.Report(result)
	}
	for _, fault := range append(faults, checkHostsCovered(p)...) {
		p.Report(unlessSecured(fault, secured))
	}
}

// stopsRequests is false for a missing TLS Secret. Only a request shows whether the controller has another certificate for its hosts.
func stopsRequests(fault trace.Result) bool {
	_, aboutTLS := fault.Details.(tlsDetails)
	return fault.Finding.StopsRequests() && (!aboutTLS || fault.Finding.Reason != finding.SecretNotFound)
}

// checkBackend checks a reference's rule, and then its backend.
func checkBackend(checker *traffic.Checker, ref *refs.Reference) trace.Result {
	p := checker.Pass
	ofRule := checkRule(p, ref)
	if result, isRedirect := redirected(p, ref); isRedirect {
		result.Finding = trace.Worse(result.Finding, ofRule)
		return result
	}
	result := checker.CheckAfter(ref, trace.Worse(ofRule, checkLoadBalancerHealth(p, ref)))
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
