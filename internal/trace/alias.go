package trace

import (
	"cmp"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/kubeplumb/plumb/finding"
	"github.com/kubeplumb/plumb/internal/state"
)

// externalName follows one that names a Service of this cluster. A fault there is the reference's too. Without one
// the doubt stands: only some controllers follow an ExternalName, and the API server's host may not know the cluster's names.
func (w *walk) externalName() *fault {
	target, inCluster := state.AliasOf(w.service.ExternalName)
	if !inCluster || w.aliases == state.MaxAliases {
		return unverified("", "Service %s is an ExternalName for %s, which plumb does not follow.", w.ref.Service, w.service.ExternalName)
	}
	w.looksWide = true
	doubt := unverified("", "Service %s is an ExternalName for Service %s.", w.ref.Service, target)
	f := w.behindAlias(target)
	switch {
	case f == nil:
		return doubt.also("That has a ready endpoint, but not every caller follows an ExternalName.")
	case f.verdict == finding.Unverified:
		if doubt.also("%s", f.message); f.reason == finding.Forbidden {
			doubt.reason, doubt.fix = f.reason, f.fix
		}
		return doubt
	}
	f.message = doubt.message + " " + f.message
	return f.at("Service " + target.String())
}

func (w *walk) behindAlias(target types.NamespacedName) *fault {
	ref := *w.ref
	ref.Service, ref.Port = target, w.dialledPort()
	next := &walk{Input: w.Input, from: w.from, ref: &ref, aliases: w.aliases + 1}
	next.Hops = false

	if service, err := w.State.Service(target); service == nil && err == nil && w.State.Loss(target) == nil {
		if w.State.Offline() {
			return unverified("", "That is not in the files.")
		}
		w.State.ReadAgain(state.Services, target)
		return broken(finding.ServiceNotFound, "Service %s does not exist.", target).fixBy("Create that Service, or correct the externalName:", w.onService("edit"))
	}
	draining, f := next.replicas()
	w.notes, w.unread = append(w.notes, next.notes...), next.unread
	if f != nil && len(draining) > 0 {
		w.await(f.as(finding.Unverified))
	}
	// Callers differ in the port that they dial, and a headless Service's name leads to the pods' own ports.
	if f != nil && (next.stop == PortMissing || len(draining) > 0) {
		return f.as(finding.Unverified)
	}
	return f
}

// dialledPort is the likeliest port for a caller of an ExternalName. The API server takes no notice of the Service's ports.
func (w *walk) dialledPort() intstr.IntOrString {
	for _, port := range w.service.Ports {
		if w.ref.Call == nil && namesPort(w.ref.Port, port) {
			return intstr.FromInt32(cmp.Or(port.TargetPort.IntVal, port.Port))
		}
	}
	return w.ref.Port
}
