package trace

import (
	"cmp"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/kubeplumb/plumb/finding"
	"github.com/kubeplumb/plumb/internal/refs"
	"github.com/kubeplumb/plumb/internal/state"
)

// followExternalName traces the Service of this cluster that an ExternalName Service points at. A fault there is the reference's too.
// Without a fault the result is Unverified: only some controllers follow an ExternalName,
// and the API server's host may not resolve the cluster's names.
func (p *Pass) followExternalName(ref *refs.Reference, service *state.Service, depth int) *Finding {
	target, inCluster := state.ServiceNamedBy(service.ExternalName)
	if !inCluster || depth == state.MaxExternalNames {
		return Unverified("", "Service %s is an ExternalName for %s, which plumb does not follow.", ref.Service, service.ExternalName)
	}
	unverified := Unverified("", "Service %s is an ExternalName for Service %s.", ref.Service, target)
	f := p.checkExternalNameTarget(ref, service, target, depth)
	switch {
	case f == nil:
		return unverified.Append("That has a ready endpoint, but not every caller follows an ExternalName.")
	case f.Awaited:
		return f
	case f.Verdict != finding.Unverified:
		return f.WithMessage(unverified.Message + " " + f.Message).At("Service " + target.String())
	}
	unverified.Unread = f.Unread
	if f.Reason == finding.Forbidden {
		unverified = unverified.WithReason(f.Reason).WithFixOf(f)
	}
	return unverified.Append("%s", f.Message)
}

func (p *Pass) checkExternalNameTarget(ref *refs.Reference, service *state.Service, target types.NamespacedName, depth int) *Finding {
	targetService, err := p.State.Service(target)
	if targetService == nil && err == nil && p.State.Loss(target) == nil {
		if p.State.Offline() {
			return Unverified("", "That is not in the files.")
		}
		p.State.ReadAgain(state.Services, target)
		return Broken(finding.ServiceNotFound, "Service %s does not exist.", target).
			WithFix("Create that Service, or correct the externalName", ServiceObject(ref.Service).Edit())
	}
	next := *ref
	next.Service, next.Port = target, dialledPort(ref, service)
	backend := p.backend(&next, depth+1)
	switch {
	case backend.Finding == nil:
		return nil
	case len(backend.Replicas) > 0:
		// Terminating pods may still answer, and plumb does not probe them here.
		return p.Await(backend.Finding.WithVerdict(finding.Unverified))
	case backend.Stop == PortMissing:
		// Callers differ in the port that they dial, and a headless Service's name leads to the pods' own ports.
		return backend.Finding.WithVerdict(finding.Unverified)
	}
	return backend.Finding
}

// dialledPort is the port that a caller of an ExternalName Service most likely dials. The API server ignores the Service's ports.
func dialledPort(ref *refs.Reference, service *state.Service) intstr.IntOrString {
	if ref.Call != nil {
		return ref.Port
	}
	for _, port := range service.Ports {
		if namesPort(ref.Port, port) {
			return intstr.FromInt32(cmp.Or(port.TargetPort.IntVal, port.Port))
		}
	}
	return ref.Port
}
