package trace

import (
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubeplumb/plumb/finding"
	"github.com/kubeplumb/plumb/internal/refs"
	"github.com/kubeplumb/plumb/internal/state"
)

// route traces a Gateway API route: each backend, and then the way in through each parent.
func route(in Input, referrer *refs.Referrer, inScope func(*refs.Reference) bool) []Outcome {
	walks, faults := make([]*walk, len(referrer.References)), make([]*fault, len(referrer.References))
	answered := map[int]bool{}
	for i, ref := range referrer.References {
		walks[i] = &walk{Input: in, from: referrer, ref: ref}
		faults[i] = walks[i].routeBackend()
		if answers(ref, faults[i]) {
			answered[ref.Backend.Rule] = true
		}
	}
	var outcomes []Outcome
	for i, ref := range referrer.References {
		f := faults[i]
		if f != nil && answered[ref.Backend.Rule] {
			f = besideAnswers(ref, f)
		}
		if inScope(ref) {
			outcomes = append(outcomes, walks[i].outcome(ref.Field, ref.Subject, f))
		}
	}
	if outcomes = append(outcomes, parents(in, referrer, slices.DeleteFunc(faults, func(f *fault) bool { return f == nil }))...); len(outcomes) > 0 {
		return outcomes
	}
	return []Outcome{(&walk{Input: in, from: referrer}).outcome("spec", "", &fault{verdict: finding.Healthy, message: "It names no Service."})}
}

// answers reports whether a backend's share of its rule's traffic may get an answer.
func answers(ref *refs.Reference, f *fault) bool {
	redirected := ref.Unused != ""
	return ref.Backend.Role == refs.Serves && ref.Backend.Weight > 0 && (redirected || f == nil || f.verdict != finding.Broken && f.verdict != finding.Idle)
}

// besideAnswers weighs the fault of a backend whose rule has another that works.
func besideAnswers(ref *refs.Reference, f *fault) *fault {
	// The app is up, so this is no rest: the Gateway goes on calling the backend.
	if f.reason == finding.ScaledToZero && ref.Unused == "" && ref.Backend.Role != refs.Mirrors {
		f = f.as(finding.Broken)
	}
	if f.verdict == finding.Broken && ref.Backend.Role == refs.Serves {
		f = f.as(finding.Degraded)
		f.consequence = fmt.Sprintf("Some %s fail: this backend's share, of weight %d in %d.", routeTraffic(ref), ref.Backend.Weight, ruleWeight(ref))
	}
	return f
}

func ruleWeight(of *refs.Reference) (total int) {
	for _, ref := range of.From.References {
		if ref.Backend.Rule == of.Backend.Rule {
			total += int(ref.Backend.Weight)
		}
	}
	return total
}

// self is the route, as a ReferenceGrant or a listener sees it.
func (w *walk) self() refs.Object {
	return refs.Object{
		Kind:           schema.GroupKind{Group: w.from.Kind.Group, Kind: w.from.Kind.Kind},
		NamespacedName: types.NamespacedName{Namespace: w.from.Namespace, Name: w.from.Name},
	}
}

// routeBackend puts the hop that only routes have, the grant, before the usual ones.
func (w *walk) routeBackend() *fault {
	ref, backend := w.ref, w.ref.Backend
	if backend.Role == refs.Missing {
		return w.noBackend()
	}
	granted, err := w.State.Granted(w.self(), backend.Object)
	refused := !granted && err == nil
	if ref.Unused != "" {
		idle := w.unused()
		if refused && idle.reason == "" && !w.from.Route.InMesh() && !w.unapplied() {
			idle.reason = finding.RefNotPermitted
			idle.also("%s", w.notPermitted(w.self(), backend.Object).message)
		}
		return idle
	}
	switch {
	case refused && w.State.Offline() && !w.backendInFiles():
		return unverified("", "Neither %s nor a ReferenceGrant for it is in the files.", backend.Object)
	case refused && w.from.Route.InMesh():
		return worse(w.reference(), unverified("", "No ReferenceGrant lets routes in namespace %s name %s. Some meshes need one, and some do not.", w.from.Namespace, backend.Object))
	case refused:
		return w.notPermitted(w.self(), backend.Object)
	}
	f := w.reference()
	if err == nil || f != nil && f.verdict.AtLeast(finding.Unverified) {
		return f
	}
	f = w.unreadable(state.ReferenceGrants, backend.Namespace, err)
	if w.controllersResolved() {
		// The controller has checked the grant, so a wait can do without the right to.
		w.unread = nil
	}
	return f
}

func (w *walk) backendInFiles() bool {
	if !w.ref.HasService() {
		return false
	}
	service, _ := w.State.Service(w.ref.Service)
	return service != nil
}

func (w *walk) noBackend() *fault {
	switch {
	case w.ref.Opaque != "":
		return unverified("", "%s", w.ref.Opaque)
	case w.from.Route.InMesh():
		return unverified("", "The rule has no backend. Some meshes then send its requests to the parent Service, and some fail them.")
	}
	return broken(finding.NoBackend, "The rule has no backend, and no filter that answers in place of one.").at("no backend").
		fixBy("Give the rule a backend. If it is meant to turn requests away, list NoBackend in the annotation "+finding.IgnoreAnnotation+":", w.onReferrer("edit"))
}

func (w *walk) notPermitted(from, to refs.Object) *fault {
	w.State.ReadAgain(state.ReferenceGrants, types.NamespacedName{Namespace: to.Namespace})
	return broken(finding.RefNotPermitted, "No ReferenceGrant lets %ss in namespace %s name %s.", from.Kind.Kind, from.Namespace, to).at("no ReferenceGrant").
		fixBy(fmt.Sprintf("Create a ReferenceGrant in namespace %s, from {group: %s, kind: %s, namespace: %s} to {group: %q, kind: %s, name: %s}.",
			to.Namespace, from.Kind.Group, from.Kind.Kind, from.Namespace, to.Kind.Group, to.Kind.Kind, to.Name))
}

// routeTraffic is "requests to shop.example.com/api".
func routeTraffic(ref *refs.Reference) string {
	noun := "requests"
	switch ref.From.Kind {
	case refs.TCPRoutes, refs.TLSRoutes:
		noun = "connections"
	case refs.UDPRoutes:
		noun = "datagrams"
	}
	if ref.Subject == "" {
		return noun + " through this route"
	}
	return noun + " to " + ref.Subject
}

func routeEffect(ref *refs.Reference, some bool) string {
	traffic := ifSo(some, "some ") + routeTraffic(ref)
	if ref.Backend.Role == refs.Mirrors {
		return traffic + " are not mirrored. Clients still get their answers."
	}
	return traffic + " fail."
}
