package trace

import (
	"slices"

	"k8s.io/apimachinery/pkg/types"

	"github.com/kubeplumb/plumb/finding"
	"github.com/kubeplumb/plumb/internal/refs"
	"github.com/kubeplumb/plumb/internal/state"
	"github.com/kubeplumb/plumb/internal/text"
)

// serviceRemoved is nil unless a removal took the Service. The cause is then known, and needs no search.
func (w *walk) serviceRemoved() *fault {
	loss := w.State.Loss(w.ref.Service)
	if loss == nil {
		return nil
	}
	return broken(finding.ServiceNotFound, "Service %s would be gone%s.", w.ref.Service, ifSo(loss.To.Type != state.Services, ", with its namespace"))
}

// endpointsRemoved is nil unless a removal took ready endpoints. None of those left is ready.
func (w *walk) endpointsRemoved(left []Replica) *fault {
	loss := w.State.Loss(w.ref.Service)
	if loss == nil || len(loss.Replicas) == 0 {
		return nil
	}
	f := broken(finding.SelectorMatchesNoPods, "Service %s would have no ready endpoint: %s would go with %s.", w.ref.Service, text.And(loss.Replicas), loss.To)
	stays := slices.IndexFunc(left, func(r Replica) bool { return !r.Terminating })
	switch {
	case len(w.service.Selector) == 0:
		f.reason = finding.NoEndpoints
	case stays >= 0:
		f.reason = finding.PodsNotReady
		f.also("What stays, such as %s, is not ready.", left[stays].Name())
	}
	f.replicas = loss.Replicas
	if loss.To.Type == state.Nodes {
		f.also("A replica would first have to become ready on another node.")
		f.fixBy("Cordon the node, and have a replica ready on another before you drain it:", text.Kubectl("", "cordon", loss.To.Name))
	}
	return f.at("no ready endpoints")
}

// Behind gives a webhook the fault of the aggregated API that serves it.
func Behind(hook, api Outcome) Outcome {
	w := &walk{from: hook.From, ref: hook.Ref}
	f := &fault{verdict: api.Verdict, reason: api.Reason, message: api.Message, fix: api.Fix, hop: "APIService " + api.Name}
	behind := w.outcome(hook.Field, hook.Subject, f)
	behind.Change = api.Change
	return behind
}

// SaveAndRemove is the command that deletes a referrer once a copy of it is in a file.
func SaveAndRemove(from *refs.Referrer) string {
	w := &walk{from: from}
	return w.savingFirst(from.Kind.Singular()+"-"+from.Name, w.onReferrer("delete"))
}

// NEGsRemoved returns an outcome if a removal leaves a Service's network endpoint groups with nothing that serves.
func NEGsRemoved(view *state.View, service *refs.Referrer) []Outcome {
	name := types.NamespacedName{Namespace: service.Namespace, Name: service.Name}
	loss := view.Loss(name)
	if loss == nil || service.NEGs.Status == "" {
		return nil
	}
	w := &walk{Input: Input{State: view}, from: service, ref: &refs.Reference{From: service, Service: name}}
	var f *fault
	if from, _ := view.Slices(name); loss.Whole {
		f = w.serviceRemoved()
	} else if w.service, _ = view.Service(name); w.service != nil && !readyOnOtherPorts(from) {
		f = w.endpointsRemoved(nil)
	}
	if f == nil {
		return nil
	}
	w.ref, f.consequence = nil, "The load balancers that use its NEGs would have no backend."
	outcome := w.outcome(refs.NEGField, "NEGs", f)
	outcome.Change = finding.Introduced
	return []Outcome{outcome}
}
