package trace

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"

	"github.com/kubeplumb/plumb/internal/state"
)

// Replica is an endpoint on one of a Service's ports.
type Replica struct {
	state.Endpoint
	Port int32
	// Managed is set when Kubernetes writes the endpoint, and Unmanaged when nothing would remove it if its pod went.
	Managed, Unmanaged bool
}

// Name is the pod's, or else the address.
func (r Replica) Name() string { return cmp.Or(r.Pod, r.Address) }

// Resolve returns every endpoint of a Service's port, ready or not, once each and by name.
func Resolve(service *state.Service, port corev1.ServicePort, from []*state.Slice) []Replica {
	// Dual stack lists each pod twice.
	primary := slices.ContainsFunc(from, func(s *state.Slice) bool { return s.Family == service.Family && len(s.Endpoints) > 0 })
	// Whoever writes all the slices of a Service that has a selector stands in for the controller.
	standIn := !slices.ContainsFunc(from, func(s *state.Slice) bool { return s.Managed })
	var replicas []Replica
	for _, slice := range from {
		at := slices.IndexFunc(slice.Ports, func(p state.SlicePort) bool {
			return p.Name == port.Name && (p.Protocol == "" || p.Protocol == cmp.Or(port.Protocol, corev1.ProtocolTCP))
		})
		if at < 0 || slice.Family == discoveryv1.AddressTypeFQDN || primary && slice.Family != service.Family {
			continue
		}
		// The controller leaves its slices behind when a Service loses its selector.
		kept := len(service.Selector) > 0 && (slice.Managed || standIn)
		replicas = slices.Grow(replicas, len(slice.Endpoints))
		for _, endpoint := range slice.Endpoints {
			replicas = append(replicas, Replica{Endpoint: endpoint, Port: slice.Ports[at].Number, Managed: slice.Managed, Unmanaged: !kept})
		}
	}
	// An address can be in two slices, or pass from a terminating pod to a new one. The liveliest counts.
	slices.SortFunc(replicas, func(a, b Replica) int {
		return cmp.Or(cmp.Compare(a.Address, b.Address), cmp.Compare(a.Port, b.Port), cmp.Compare(liveliness(b), liveliness(a)), cmp.Compare(a.Pod, b.Pod))
	})
	replicas = slices.CompactFunc(replicas, func(a, b Replica) bool { return a.Address == b.Address && a.Port == b.Port })
	slices.SortStableFunc(replicas, func(a, b Replica) int { return cmp.Compare(a.Name(), b.Name()) })
	return replicas
}

func liveliness(r Replica) int {
	switch {
	case r.Terminating:
		return 0
	case !r.Ready:
		return 1
	}
	return 2
}
