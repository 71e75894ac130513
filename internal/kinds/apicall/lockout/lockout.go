// Package lockout finds admission webhooks that block their own restart.
//
// A webhook that fails closed rejects the requests that it intercepts while its backend is down. If those include a request that
// the backend needs in order to start, such as the creation of its pods, it never comes back. Several webhooks can also form a cycle.
package lockout

import (
	"fmt"
	"slices"
	"strings"

	"github.com/kubeplumb/plumb/finding"
	"github.com/kubeplumb/plumb/internal/refs"
	"github.com/kubeplumb/plumb/internal/state"
	"github.com/kubeplumb/plumb/internal/text"
	"github.com/kubeplumb/plumb/internal/trace"
)

// search looks for a lock-out of one webhook's backend. No method changes it.
type search struct {
	*trace.Pass
	ref     *refs.Reference
	backend *trace.Backend
	// webhooks lists the cluster's. It is called only where one may matter.
	webhooks func(*state.View) ([]*refs.Reference, error)
}

// Check takes the finding of a webhook's backend, which may be nil. It returns that finding, or a lock-out in its place or beside it.
func Check(
	p *trace.Pass, ref *refs.Reference, backend *trace.Backend, f *trace.Finding, webhooks func(*state.View) ([]*refs.Reference, error),
) *trace.Finding {
	if ref.Call.Admission == nil || backend == nil || backend.Service == nil || len(backend.Service.Selector) == 0 {
		return f
	}
	s := search{p, ref, backend, webhooks}
	// Whoever accepts the risk must still hear of an outage, under its own reason.
	accepted := p.Ignores(finding.SelfLockOut)
	if !accepted && s.lacksPods(f) {
		if c := s.activeCycle(f); c != nil {
			return lockedOut(f, c)
		}
	}
	c := s.findCycle(ref, false)
	if c == nil {
		return f
	}
	if !accepted && s.endpointsFrozen(c) {
		return lockedOut(trace.Broken("", "Service %s has no pods, and its endpoints are stale.", ref.Service).At("no pods"), c)
	}
	switch {
	case f == nil || f.Is(finding.Healthy):
		return s.risk(c)
	case accepted, f.Is(finding.Unverified) && p.Waiting:
		// A wait holds on some unverified findings, and would pass on the risk.
		return f
	case f.Is(finding.Unverified), f.Is(finding.AtRisk) && p.Ignores(f.Reason):
		return s.risk(c).Append("%s", f.Message)
	}
	return f.Append("Beware of a lock-out too: %s", c)
}

// activeCycle returns the cycle that keeps the backend down now, or nil. Any webhook on the same Service may be part of it.
func (s search) activeCycle(f *trace.Finding) cycle {
	siblings := slices.DeleteFunc(s.candidates(), func(hook *refs.Reference) bool { return hook.Service != s.ref.Service })
	for _, hook := range append(siblings, s.ref) {
		c := s.findCycle(hook, true)
		if c == nil {
			continue
		}
		if c.certain() || !s.notAskedToStart(f) {
			return c
		}
	}
	return nil
}

func lockedOut(f *trace.Finding, c cycle) *trace.Finding {
	can := "may not"
	if c.certain() {
		can = "cannot"
	}
	return withFix(f.WithReason(finding.SelfLockOut).Append("It %s come back: %s", can, c), c[0])
}

func (s search) risk(c cycle) *trace.Finding {
	would := "may not"
	if c.certain() {
		would = "would not"
	}
	together := text.If(len(c) > 1, " together with those of Service "+c[0].backend.String())
	f := trace.Broken(finding.SelfLockOut, "Service %s %s come back from losing its pods%s: %s", s.ref.Service, would, together, c)
	return withFix(f.WithVerdict(finding.AtRisk).At("its own restart"), c[0])
}

// endpointsFrozen reports whether the pods have gone, and the webhook keeps their endpoints from being removed.
func (s search) endpointsFrozen(c cycle) bool {
	blocksSlices := slices.ContainsFunc(c[0].blocked, func(b blockedRequest) bool { return b.kind == sliceKind })
	if len(c) > 1 || s.backend.Stop != trace.NoStop || !blocksSlices {
		return false
	}
	endpointSlices, _ := s.State.Slices(s.ref.Service)
	handWritten := slices.ContainsFunc(endpointSlices, func(slice *state.Slice) bool { return !slice.Managed })
	pods, err := s.State.PodsSelected(s.ref.Service.Namespace, s.backend.Service.Selector)
	return err == nil && len(pods) == 0 && !handWritten
}

// lacksPods reports whether the fault is one that would end if a pod started.
func (s search) lacksPods(f *trace.Finding) bool {
	if !f.Is(finding.Broken) || !s.backend.HasNoReadyEndpoint() || f.Reason == finding.TargetPortNotFound {
		return false
	}
	if f.Reason != finding.SelectorMatchesNoPods || !mayLockOut(s.ref) {
		return true
	}
	namespace, selector := s.ref.Service.Namespace, s.backend.Service.Selector
	if workloads, _ := s.State.WorkloadsSelected(namespace, selector); len(workloads) > 0 {
		// Its controller may have been refused by something else, such as a quota.
		refusal := workloads[0].CreateError
		return refusal == "" || strings.Contains(refusal, "failed calling webhook")
	}
	pod, found := s.State.SimilarPod(namespace, selector)
	return !found || !trace.Misspelt(selector, pod.Labels)
}

// notAskedToStart reports whether a backend lacks pods because nothing has asked for them.
// A scale-up, a new workload or the install that a wait follows may well work, unless its own requests are blocked.
func (s search) notAskedToStart(f *trace.Finding) bool {
	if s.Waiting || f.Reason == finding.ScaledToZero {
		return true
	}
	if f.Reason != finding.SelectorMatchesNoPods {
		return false
	}
	workloads, err := s.State.WorkloadsSelected(s.ref.Service.Namespace, s.backend.Service.Selector)
	return len(workloads) == 0 && err == nil
}

// String describes the cycle in a clause that ends a sentence.
func (c cycle) String() string {
	if len(c) == 1 {
		return fmt.Sprintf("webhook %s, which it serves, fails closed and intercepts %s.", c[0].hook.Subject, c[0].requests())
	}
	var clauses []string
	server := "it"
	for _, l := range c {
		const format = "webhook %s, which %s serves, fails closed and intercepts what Service %s needs (%s)"
		clauses = append(clauses, fmt.Sprintf(format, l.hook.Subject, server, l.backend, l.requests()))
		server = "that"
	}
	return strings.Join(clauses, "; ") + "."
}

func (l link) requests() string {
	var descriptions []string
	for _, b := range l.blocked {
		if !slices.Contains(descriptions, b.description) {
			descriptions = append(descriptions, b.description)
		}
	}
	return text.And(descriptions)
}
