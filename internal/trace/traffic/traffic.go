// Package traffic follows a visitor's request, for the kinds that an ingress controller or a gateway serves:
//
//	reference → controller → rule → Service → port → endpoints → connection → TLS → answer
//
// A kind says where its requests come in and how they are passed on, in [trace.Kind.Frontends] and [trace.Kind.Delivery].
package traffic

import (
	"github.com/kubeplumb/plumb/finding"
	"github.com/kubeplumb/plumb/internal/probe"
	"github.com/kubeplumb/plumb/internal/refs"
	"github.com/kubeplumb/plumb/internal/state"
	"github.com/kubeplumb/plumb/internal/trace"
)

// Needs lists the kinds that this package reads. A kind that calls it adds them to its own.
func Needs(own ...state.Definition) []state.Definition {
	return append(own, state.StoredNodes, NetworkPolicies)
}

// Checker checks the references of one referrer.
type Checker struct {
	*trace.Pass
	// objectsOnly is set where a fault that is known already would make a request pointless.
	objectsOnly bool
	// paths holds the path to request for each host and backend. It is filled on first use.
	paths map[pathKey]string
}

// NewChecker takes the pass over the referrer.
func NewChecker(p *trace.Pass) *Checker { return &Checker{Pass: p} }

// ObjectsOnly returns a checker that sends nothing.
func (c *Checker) ObjectsOnly() *Checker { return &Checker{Pass: c.Pass, objectsOnly: true} }

// CheckAfter is [Checker.Check] for a reference whose rule has been checked first. That finding may be nil.
func (c *Checker) CheckAfter(ref *refs.Reference, rule *trace.Finding) trace.Result {
	if rule == nil || ref.Unused != "" {
		return c.Check(ref)
	}
	if rule.StopsRequests() {
		result := c.ObjectsOnly().Check(ref)
		result.Finding = rule
		return result
	}
	result := c.Check(ref)
	if trace.Worse(result.Finding, rule) == rule {
		result.Finding, result.Evidence = rule, finding.Objects
	}
	return result
}

// Check follows one reference all the way.
func (c *Checker) Check(ref *refs.Reference) trace.Result {
	if ref.Unused != "" && ref.Opaque == "" {
		return c.Unused(ref)
	}
	ways := c.findWays(ref)
	level := c.probeLevel(ref)
	result := c.checkBackend(ref)
	result.Trail = c.newTrail(ways)

	down := controllersDown(ways)
	if down.Is(finding.Broken) && !result.Finding.Is(finding.Idle) {
		result.Finding = down
		return result
	}
	if result.Finding == nil {
		result = c.checkRequests(result, ways, level)
	}
	if !c.objectsOnly {
		result = c.requestFromOutside(result)
	}
	if !result.Finding.Is(finding.Idle) {
		result.Finding = trace.Worse(result.Finding, down)
	}
	return result
}

// checkBackend takes the hops that objects show: Service, port and endpoints.
func (c *Checker) checkBackend(ref *refs.Reference) trace.Result {
	if ref.Opaque != "" {
		return trace.Result{Ref: ref, Finding: trace.Unverified("", "%s", ref.Opaque)}
	}
	backend := c.Backend(ref)
	f := backend.Finding
	if f == nil {
		f = c.CheckRollout(backend)
	}
	if f == nil {
		f = c.CheckEndpoints(backend)
	}
	return trace.Result{Ref: ref, Backend: backend, Finding: f}
}

// checkRequests takes a result whose endpoints are ready. It probes the app, and asks the objects about whatever the probes leave open.
func (c *Checker) checkRequests(result trace.Result, ways []way, level probe.Level) trace.Result {
	result, done := c.visit(result, ways, level)
	if !done || result.Finding != nil || c.FaultsOnly {
		return result
	}
	if result.Evidence != finding.EndToEnd && !result.Ref.UDP {
		result.Finding = c.doubtPolicies(result.Backend, ways)
	}
	if result.Evidence == "" {
		result.Finding = trace.Worse(result.Finding, c.doubtTargetPort(result.Backend))
	}
	return result
}

// newTrail starts the hops with the controllers. It is nil unless hops are wanted.
func (c *Checker) newTrail(ways []way) *trace.Trail {
	if !c.Hops {
		return nil
	}
	trail := &trace.Trail{}
	for _, controller := range controllersOf(ways) {
		trail.Before = append(trail.Before, controller.hop())
	}
	return trail
}
