package trace

import (
	"cmp"

	"k8s.io/apimachinery/pkg/types"

	"github.com/kubeplumb/plumb/finding"
	"github.com/kubeplumb/plumb/internal/probe"
	"github.com/kubeplumb/plumb/internal/refs"
	"github.com/kubeplumb/plumb/internal/text"
)

// Result is what a kind reports about one reference, or about one part of its referrer.
type Result struct {
	// Ref is nil for a result that is not about a reference. Field and Subject then say what it is about.
	Ref            *refs.Reference
	Field, Subject string
	// Key goes into the ID of such a result, where its field and subject do not identify it.
	Key string
	// Host is the first host that such a result concerns, if the referrer has no Host.
	Host string

	// Finding is nil for Healthy.
	Finding *Finding
	// Evidence is empty for a result from objects alone.
	Evidence finding.Evidence
	// Backend is what [Pass.Backend] found, if the check got that far.
	Backend *Backend
	Skipped SkippedProbes
	// SecuredHosts are those for which the controller was seen to serve a current certificate.
	SecuredHosts []string

	// Trail adds the kind's own hops to those of the Backend. It is read only if [Input.Hops] is set.
	Trail *Trail
	// Details is passed on to the outcome, for the kind's own hooks.
	Details any
}

func (r Result) id() string {
	if r.Ref != nil {
		return r.Ref.ID
	}
	return refs.FieldID(r.Field, r.Subject, r.Key)
}

// SkippedProbes says why probes that were allowed showed nothing.
type SkippedProbes struct {
	// Replica is what kept a probe from one of the replicas.
	Replica probe.Attempt
	// RealCall is what kept the API server's own call from being made, or from being conclusive.
	RealCall probe.Attempt
}

// Outcome is a result in its published form, with what the engine and the controllers need beside it.
type Outcome struct {
	finding.Result
	// From is nil for an object that could not be read.
	From *refs.Referrer
	// Ref is nil for a result that is not about a reference.
	Ref *refs.Reference
	// UID is the referrer's.
	UID types.UID
	// Host is the host of an Ingress or route that the result concerns, or empty.
	Host string
	// Expiries are those of the certificates that plumb saw while it checked the referrer.
	Expiries []Expiry
	// Notes say what plumb could not see while it checked the referrer.
	Notes   []string
	Stop    Stop
	Skipped SkippedProbes
	Details any

	// These are copied from the [Finding].
	Hangs, Awaited, Stuck, FromStatus bool
	Unread                            *Unread
}

// Report adds a result to the output of the pass.
func (p *Pass) Report(r Result) {
	if r.Ref != nil {
		if !p.InScope(r.Ref) {
			return
		}
		r.Field, r.Subject, r.Host = r.Ref.Field, r.Ref.Subject, r.Ref.Host
	}
	if p.Waiting {
		r.Finding = p.findingForWait(r)
	}
	from := p.Referrer
	out := Outcome{From: from, UID: from.UID, Ref: r.Ref, Skipped: r.Skipped, Details: r.Details, Result: finding.Result{
		Kind: from.Kind.Kind, Namespace: text.Printable(from.Namespace), Name: text.Printable(from.Name),
		ID: r.id(), Field: r.Field, Subject: text.Printable(r.Subject), Target: target(r.Ref), Address: p.address,
		Verdict: finding.Healthy, Evidence: cmp.Or(r.Evidence, finding.Objects),
	}}
	out.Host = text.Printable(cmp.Or(r.Host, from.Host))
	if r.Backend != nil {
		out.Stop = r.Backend.Stop
	}
	if p.Hops {
		out.Trace = p.fullTrace(r)
	}
	if f := r.Finding; f != nil {
		out.Verdict, out.Reason, out.Message = f.Verdict, f.Reason, text.Printable(f.Message)
	}
	if out.Verdict != finding.Healthy {
		p.describeFault(&out, r)
	}
	p.outcomes = append(p.outcomes, out)
}

// findingForWait returns what a wait must hear of: a fault that fails requests, or else what it still has to wait for.
func (p *Pass) findingForWait(r Result) *Finding {
	from, backend := p.Referrer, cmp.Or(r.Backend, &Backend{})
	switch {
	case r.Finding.AtLeast(finding.Degraded):
		return r.Finding
	case from.Unusable != "":
		return p.Await(Unverified(finding.ObjectNotFound, "%s %s %s.", from.Kind.Kind, from.Name, from.Unusable))
	case backend.Service != nil && backend.Service.Terminating:
		return p.Await(Unverified(finding.ServiceNotFound, "Service %s is being deleted.", r.Ref.Service))
	case backend.Finding != nil && backend.Finding.Awaited:
		// A probe that passed does not make the Service's endpoints final.
		return backend.Finding
	}
	return r.Finding
}

func (p *Pass) describeFault(out *Outcome, r Result) {
	f, fix := r.Finding, r.Finding.Fix
	if p.Referrer.FromFile() || r.Backend.serviceFromFile() {
		// No command on a cluster fixes a file.
		fix.Commands = nil
	}
	out.SetFix(fix, p.Commands)
	out.Consequence = text.Printable(p.consequence(r.Ref, f))
	for _, step := range []string{backendName(r.Ref), f.Location} {
		if step != "" {
			out.Path = append(out.Path, text.Printable(step))
		}
	}
	for _, replica := range f.Replicas {
		out.FailingReplicas = append(out.FailingReplicas, text.Printable(replica))
	}
	out.Hangs, out.Awaited, out.Stuck, out.FromStatus, out.Unread = f.Hangs, f.Awaited, f.Stuck, f.FromStatus, f.Unread
	if out.Unread == nil && r.Backend != nil && r.Backend.Finding != nil {
		out.Unread = r.Backend.Finding.Unread
	}
}

func (p *Pass) consequence(ref *refs.Reference, f *Finding) string {
	switch {
	case f.Consequence != "":
		return f.Consequence
	case ref == nil || !f.AtLeast(finding.AtRisk):
		return ""
	case f.Verdict == finding.AtRisk:
		return "When it fails, " + p.Kind.Consequence(ref, f)
	}
	return text.Capitalize(p.Kind.Consequence(ref, f))
}

func target(ref *refs.Reference) *finding.Target {
	switch {
	case ref == nil:
	case ref.HasService():
		return &finding.Target{
			Namespace: text.Printable(ref.Service.Namespace), Name: text.Printable(ref.Service.Name), Port: text.Printable(ref.PortName()),
		}
	case ref.URL != "":
		return &finding.Target{URL: text.Printable(ref.URL)}
	}
	return nil
}

// backendName is the first step of a fault's path: "Service shop/api:443", or a URL.
func backendName(ref *refs.Reference) string {
	switch {
	case ref == nil:
		return ""
	case ref.HasService():
		return "Service " + ref.Service.String() + text.If(!ref.AllPorts, ":"+ref.PortName())
	}
	return ref.URL
}
