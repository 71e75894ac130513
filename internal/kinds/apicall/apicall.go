// Package apicall checks the backends that the API server itself calls: admission webhooks, conversion webhooks and aggregated APIs.
//
// There are two sources of evidence. Probes go to each replica, and show which one fails and why. Real calls go through the
// API server, and show what users get, but each meets only one replica. combine.go weighs the two against each other.
package apicall

import (
	"github.com/kubeplumb/plumb/finding"
	"github.com/kubeplumb/plumb/internal/kinds/apicall/lockout"
	"github.com/kubeplumb/plumb/internal/probe"
	"github.com/kubeplumb/plumb/internal/refs"
	"github.com/kubeplumb/plumb/internal/resource"
	"github.com/kubeplumb/plumb/internal/trace"
)

// The kinds whose backends the API server calls.
var (
	ValidatingWebhooks = newKind(refs.ValidatingWebhooks, trace.DecodeAs(decodeValidatingWebhooks), webhookDoc)
	MutatingWebhooks   = newKind(refs.MutatingWebhooks, trace.DecodeAs(decodeMutatingWebhooks), webhookDoc)
	APIServices        = newKind(refs.APIServices, trace.DecodeAs(decodeAPIService), "The caBundle, each replica, and discovery.")
	Conversions        = newKind(refs.CRDs, trace.DecodeAs(decodeCRD), "The conversion webhook: its caBundle, each replica, and a conversion.")
)

const webhookDoc = "Each webhook's caBundle, each replica, a dry run, and whether the webhook blocks its own restart."

func newKind(of *resource.Type, decode func(resource.Object, *refs.Referrer), doc string) *trace.Kind {
	return &trace.Kind{
		Type: of,
		Doc:  doc,
		Decode: func(object resource.Object, referrer *refs.Referrer) {
			decode(object, referrer)
			referrer.Injector = injector(object.GetAnnotations())
		},
		Check:        check,
		Consequence:  consequence,
		ServiceField: serviceField,
		Removal:      removal,
		Annotate:     func(all [][]trace.Outcome) { addUpTimeouts(of, all) },
		Files:        trace.FileHooks{Persists: persists},
	}
}

func check(p *trace.Pass, referrer *refs.Referrer) {
	if len(referrer.References) == 0 && referrer.Kind != refs.CRDs {
		// Some operators fill in their webhooks once they are up, so a wait holds.
		p.Report(trace.Result{Field: "webhooks", Finding: p.Await(trace.Idle("Never called: it lists no webhooks."))})
	}
	for _, ref := range referrer.References {
		if p.InScope(ref) {
			p.Report(checkReference(p, ref))
		}
	}
}

// checkReference runs the checks of one reference in their order.
func checkReference(p *trace.Pass, ref *refs.Reference) trace.Result {
	if ref.Call == nil {
		return trace.Result{Ref: ref, Finding: trace.Healthy("The API server serves it itself.")}
	}
	if ref.Unused != "" {
		return checkUnused(p, ref)
	}
	c := newCall(p, ref)
	var result trace.Result
	bundle := c.checkBundle()
	if bundle.Is(finding.Broken) {
		result = c.withBrokenBundle(bundle)
	} else {
		result = c.checkBackend()
		if !result.Finding.Is(finding.AtRisk) {
			result.Finding = trace.Worse(result.Finding, bundle)
		}
		result.Finding = lockout.Check(p, ref, result.Backend, result.Finding, allWebhooks)
	}
	result.Ref, result.Trail = ref, c.trail(result, bundle)
	result.Finding = c.idleIfUnselected(result)
	// Only the trail needs the observations, which are large.
	result.Details = nil
	return result
}

func checkUnused(p *trace.Pass, ref *refs.Reference) trace.Result {
	result := p.Unused(ref)
	if hook := ref.Call.Admission; hook != nil && len(hook.Rules) == 0 {
		// Some operators fill in their rules once they are up, so a wait holds.
		result.Finding = p.Await(result.Finding)
	}
	return result
}

// call is one reference under check. No method changes it: each returns what it found.
type call struct {
	*trace.Pass
	ref *refs.Reference
	// level is how far this backend may be probed, which may be less than the run's level.
	level probe.Level
	// backend is nil until the Service has been traced, and for a URL.
	backend *trace.Backend
}

// withBrokenBundle is the result where no call can work, whatever the backend does.
func (c call) withBrokenBundle(bundle *trace.Finding) trace.Result {
	result := trace.Result{Finding: bundle}
	if c.Probes.Settings().Discovery && c.ref.Call.Aggregation != nil {
		// The controller reports the same reason as the aggregator, which looks at the Service first.
		result.Backend = c.Backend(c.ref)
	}
	return result
}

// backendName is "Service shop/api", or a URL.
func (c call) backendName() string {
	if c.ref.HasService() {
		return "Service " + c.ref.Service.String()
	}
	return c.ref.URL
}

func (c call) editService() trace.Command { return trace.ServiceObject(c.ref.Service).Edit() }
