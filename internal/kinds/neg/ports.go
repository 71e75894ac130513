package neg

import (
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kubeplumb/plumb/finding"
	"github.com/kubeplumb/plumb/internal/kinds/ingress"
	"github.com/kubeplumb/plumb/internal/negspec"
	"github.com/kubeplumb/plumb/internal/refs"
	"github.com/kubeplumb/plumb/internal/resource"
	"github.com/kubeplumb/plumb/internal/state"
	"github.com/kubeplumb/plumb/internal/trace"
)

// ports are the Service's ports that have NEGs.
type ports struct {
	wanted []negspec.Port
	// possible are further ports that a controller with other settings could have given NEGs. It is nil if any port could have them.
	possible sets.Set[int32]
}

// selectPorts applies the annotation to the Service. After a Broken finding there are no ports to check.
func selectPorts(p *trace.Pass, service *state.Service) (ports, *trace.Finding) {
	asked := annotationsOf(p.Referrer)
	if asked.malformed != nil {
		return ports{}, invalidAnnotation(p, finding.NEGAnnotationInvalid, asked.malformed.Error())
	}
	usedByIngresses, possible := ingressPorts(p, service)
	selection, err := asked.request.Select(service.Ports, usedByIngresses)
	if err != nil {
		return ports{}, invalidAnnotation(p, finding.ServicePortNotFound, err.Error())
	}
	// An Ingress that names an unknown port has a result of its own, and the controller keeps the NEGs that it has.
	if selection.UnknownIngressPort != "" || selection.UnknownKey != "" {
		possible = nil
	}
	selected := ports{selection.Ports, possible}
	if selection.UnknownKey == "" {
		return selected, nil
	}
	f := invalidAnnotation(p, finding.NEGAnnotationInvalid, selection.UnknownKey)
	if len(selection.Ports) > 0 {
		f = f.WithVerdict(finding.AtRisk).WithConsequence("That key has no effect.")
	}
	return selected, f
}

func invalidAnnotation(p *trace.Pass, reason finding.Reason, cause string) *trace.Finding {
	return trace.Broken(reason, "On Service %s, %s.", p.Referrer.Key(), cause).At("annotation").
		WithFix("Correct the annotation", p.EditReferrer()).
		WithConsequence("The NEGs that it asks for are not made.")
}

// ingressPorts returns the ports that Ingresses are sure to need NEGs for, and the value of [ports.possible].
func ingressPorts(p *trace.Pass, service *state.Service) (needed []intstr.IntOrString, possible sets.Set[int32]) {
	possible = sets.New[int32]()
	if !annotationsOf(p.Referrer).request.Ingress {
		return nil, possible
	}
	namespace := p.Referrer.Namespace
	if err := p.State.Require(ingress.Type, resource.Scope{Namespace: namespace}, state.Required); err != nil {
		p.NoteUnread(ingress.Type, namespace, err)
		return nil, nil
	}
	// The status has had no chance to follow an Ingress from a file.
	if p.State.HasRelease() {
		return nil, nil
	}
	for _, backend := range ingressBackends(p.State, namespace)[p.Referrer.Name] {
		if port, found := negspec.FindPort(service.Ports, backend.Port); found {
			possible.Insert(port.Port)
		}
		if ingress.GetsNEGs(backend.From) {
			needed = append(needed, backend.Port)
		}
	}
	return needed, possible
}

// ingressBackends returns the references of a namespace's Ingresses, by the name of their Service.
func ingressBackends(view *state.View, namespace string) map[string][]*refs.Reference {
	type key struct{ namespace string }
	return state.Cached(view, key{namespace}, func() map[string][]*refs.Reference {
		byService := map[string][]*refs.Reference{}
		for _, referrer := range view.HeldReferrers(ingress.Type, resource.Scope{Namespace: namespace}) {
			for _, ref := range referrer.References {
				byService[ref.Service.Name] = append(byService[ref.Service.Name], ref)
			}
		}
		return byService
	})
}

// endpointsOf returns the endpoints of the ports, without those that are terminating.
func endpointsOf(p *trace.Pass, service *state.Service, wanted []negspec.Port) (endpoints []trace.Replica, _ *trace.Finding) {
	slices, err := p.State.Slices(p.Referrer.Key())
	if err != nil {
		return nil, p.Unreadable(state.EndpointSlices, p.Referrer.Namespace, err)
	}
	for _, port := range wanted {
		for _, endpoint := range trace.Resolve(service, port.ServicePort, slices) {
			if !endpoint.Terminating {
				endpoints = append(endpoints, endpoint)
			}
		}
	}
	return endpoints, nil
}
