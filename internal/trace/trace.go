// Package trace follows a reference, and stops at the first hop that fails:
//
//	reference → Service → port → endpoints → connection → TLS → answer
//
// It does no I/O. It asks views of the state and of the probes, which note what
// they lack; a result is final once a pass over its referrer lacked nothing.
package trace

import (
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubeplumb/plumb/finding"
	"github.com/kubeplumb/plumb/internal/probe"
	"github.com/kubeplumb/plumb/internal/refs"
	"github.com/kubeplumb/plumb/internal/state"
)

// Input is all that a trace depends on.
type Input struct {
	State  *state.View
	Probes *probe.View
	Now    time.Time
	// Rollouts makes replicas that are about to be replaced count for nothing.
	Rollouts bool
	// Hops makes each result carry its Trace.
	Hops bool
}

// Referrer traces the references of an object that are in scope. It gives at least one outcome.
func Referrer(in Input, referrer *refs.Referrer, inScope func(*refs.Reference) bool) []Outcome {
	if referrer.NEGs != nil {
		return negs(in, referrer)
	}
	if referrer.Route != nil {
		return route(in, referrer, inScope)
	}
	outcomes := make([]Outcome, 0, len(referrer.References))
	for _, ref := range referrer.References {
		if inScope(ref) {
			w := &walk{Input: in, from: referrer, ref: ref}
			outcomes = append(outcomes, w.outcome(ref.Field, ref.Subject, w.reference()))
		}
	}
	if referrer.Entrance != nil {
		outcomes = append(outcomes, entrance(in, referrer)...)
		recordEntrance(outcomes)
	}
	if len(outcomes) > 0 {
		return outcomes
	}
	w := &walk{Input: in, from: referrer}
	if referrer.Unused != "" {
		return []Outcome{w.outcome("webhooks", "", &fault{verdict: finding.Idle, message: "Never called: " + referrer.Unused + "."})}
	}
	return []Outcome{w.outcome("spec", "", &fault{verdict: finding.Healthy, message: "It names no Service."})}
}

// walk is one reference on its way through the hops.
type walk struct {
	Input
	from *refs.Referrer
	ref  *refs.Reference

	// What the hops so far have found.
	service          *state.Service
	evidence         finding.Evidence
	notes            []string
	obstacle, noCall probe.Attempt
	stop             Stop
	unread           *Unread
	port             corev1.ServicePort
	// awaited is the first doubt that time may remove. For a wait it outranks a mere risk.
	awaited   *fault
	looksWide bool
	trail     *trail
	// aliases counts the ExternalNames that led here.
	aliases int
}

func (w *walk) reference() *fault {
	ref := w.ref
	switch {
	case ref.Opaque != "":
		return w.orRequested(unverified("", "%s", ref.Opaque))
	case ref.Call == nil && !ref.HasService():
		return &fault{verdict: finding.Healthy, message: "The API server serves it itself."}
	case ref.Unused != "":
		return w.unused()
	case ref.Call != nil:
		return w.unlessUnselected(w.called())
	}
	replicas, f := w.replicas()
	if f != nil {
		return w.orRequested(f)
	}
	if f := w.rollout(replicas); f != nil {
		return f
	}
	if f := w.routed(replicas); f != nil {
		return f
	}
	return w.requested()
}

// unused still names a fault, which would show as soon as the reference is used.
func (w *walk) unused() *fault {
	idle := &fault{verdict: finding.Idle, message: "Never called: " + w.ref.Unused + "."}
	if !w.ref.HasService() {
		return idle
	}
	if _, f := w.replicas(); f != nil && f.verdict == finding.Broken {
		idle.reason, idle.hop = f.reason, f.hop
		idle.also("%s", f.message)
	}
	return idle
}
