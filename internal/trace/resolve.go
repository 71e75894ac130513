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
	// Managed is set when the EndpointSlice controller wrote the endpoint.
	Managed bool
	// Unmanaged is set when nothing would remove the endpoint if its pod went.
	Unmanaged bool
}

// Name is the pod's name, or else the address.
func (r Replica) Name() string { return cmp.Or(r.Pod, r.Address) }

// Resolve returns every endpoint of a Service's port, ready or not, once each and sorted by name.
func Resolve(service *state.Service, port corev1.ServicePort, from []*state.Slice) []Replica {
	// A dual-stack Service lists each pod twice. Only the primary family counts, if it has any endpoints.
	hasPrimary := slices.ContainsFunc(from, func(s *state.Slice) bool { return s.Family == service.Family && len(s.Endpoints) > 0 })
	// If the EndpointSlice controller wrote none of the slices of a Service with a selector, another controller does its job.
	otherController := !slices.ContainsFunc(from, func(s *state.Slice) bool { return s.Managed })
	var replicas []Replica
	for _, slice := range from {
		number, hasPort := slicePort(slice, port)
		secondary := hasPrimary && slice.Family != service.Family
		if !hasPort || secondary || slice.Family == discoveryv1.AddressTypeFQDN {
			continue
		}
		// The controller leaves its slices behind when a Service loses its selector.
		maintained := len(service.Selector) > 0 && (slice.Managed || otherController)
		replicas = slices.Grow(replicas, len(slice.Endpoints))
		for _, endpoint := range slice.Endpoints {
			replicas = append(replicas, Replica{Endpoint: endpoint, Port: number, Managed: slice.Managed, Unmanaged: !maintained})
		}
	}
	// An address can be in two slices, or pass from a terminating pod to a new one. The entry that is closest to ready counts.
	slices.SortFunc(replicas, func(a, b Replica) int {
		return cmp.Or(
			cmp.Compare(a.Address, b.Address), cmp.Compare(a.Port, b.Port), cmp.Compare(readiness(b), readiness(a)), cmp.Compare(a.Pod, b.Pod))
	})
	replicas = slices.CompactFunc(replicas, func(a, b Replica) bool { return a.Address == b.Address && a.Port == b.Port })
	slices.SortStableFunc(replicas, func(a, b Replica) int { return cmp.Compare(a.Name(), b.Name()) })
	return replicas
}

// slicePort returns the number that a slice gives to a port of its Service.
func slicePort(slice *state.Slice, port corev1.ServicePort) (number int32, found bool) {
	for _, candidate := range slice.Ports {
		sameProtocol := candidate.Protocol == "" || candidate.Protocol == cmp.Or(port.Protocol, corev1.ProtocolTCP)
		if candidate.Name == port.Name && sameProtocol {
			return candidate.Number, true
		}
	}
	return 0, false
}

func readiness(r Replica) int {
	switch {
	case r.Terminating:
		return 0
	case !r.Ready:
		return 1
	}
	return 2
}

// endpointsIn returns the endpoints of the backend's port or, for a reference that uses them all, those of every port.
func (b *Backend) endpointsIn(from []*state.Slice) (endpoints []Replica) {
	if !b.Ref.AllPorts {
		return Resolve(b.Service, b.Port, from)
	}
	for _, port := range b.Service.Ports {
		if port.Protocol == b.Ref.Protocol() {
			endpoints = append(endpoints, Resolve(b.Service, port, from)...)
		}
	}
	return endpoints
}

// readyOnes returns the same slice if every endpoint is ready, which is the usual case.
func readyOnes(endpoints []Replica) []Replica {
	notReady := func(r Replica) bool { return !r.Ready }
	if !slices.ContainsFunc(endpoints, notReady) {
		return endpoints
	}
	return slices.DeleteFunc(slices.Clone(endpoints), notReady)
}

// drainingOnes returns the endpoints that are terminating and still serve. kube-proxy uses them when none is ready.
func drainingOnes(endpoints []Replica) []Replica {
	return slices.DeleteFunc(slices.Clone(endpoints), func(r Replica) bool { return !r.Serving || !r.Terminating })
}
