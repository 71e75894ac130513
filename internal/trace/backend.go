package trace

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubeplumb/plumb/finding"
	"github.com/kubeplumb/plumb/internal/refs"
	"github.com/kubeplumb/plumb/internal/state"
)

// Backend is what API objects say of the Service that a reference names.
type Backend struct {
	Ref *refs.Reference
	// Service is nil if it is missing or could not be read.
	Service *state.Service
	Port    corev1.ServicePort
	// Endpoints are all those of the port, ready or not. Replicas is a subset of them.
	Endpoints []Replica
	// Replicas are the endpoints that get traffic: the ready ones or, if there are none, those that are terminating and still serve.
	Replicas []Replica

	// Finding is nil if the port has a ready endpoint. Otherwise Stop says at which hop it was found.
	// An ExternalName Service has no endpoints of its own, so it always gets a finding.
	Finding *Finding
	Stop    Stop
}

// Stop is the point at which a trace ended without a ready endpoint. The API server's aggregator tells the same cases apart.
type Stop int

// The stops, in the order of the hops.
const (
	NoStop Stop = iota
	ServiceUnread
	ServiceMissing
	ServiceExternal
	PortMissing
	SlicesUnread
	SlicesMissing
	NoneReady
)

// Backend follows a reference through the three hops that need no probe: Service, port and endpoints.
func (p *Pass) Backend(ref *refs.Reference) *Backend { return p.backend(ref, 0) }

// backend also takes the number of ExternalName Services that led to this one.
func (p *Pass) backend(ref *refs.Reference, externalNames int) *Backend {
	b := &Backend{Ref: ref}

	service, err := p.State.Service(ref.Service)
	if err != nil {
		return b.stopAt(ServiceUnread, p.Unreadable(state.Services, ref.Service.Namespace, err))
	}
	if service == nil {
		return b.stopAt(ServiceMissing, p.serviceNotFound(ref))
	}
	b.Service = service
	if service.ExternalName != "" {
		return b.stopAt(ServiceExternal, p.followExternalName(ref, service, externalNames))
	}

	port, f := p.findPort(ref, service)
	if f != nil {
		return b.stopAt(PortMissing, f)
	}
	return p.BackendOnPort(ref, service, port)
}

// BackendOnPort is the last hop of [Pass.Backend], for a caller that has found the Service and its port already.
func (p *Pass) BackendOnPort(ref *refs.Reference, service *state.Service, port corev1.ServicePort) *Backend {
	b := &Backend{Ref: ref, Service: service, Port: port}
	slices, err := p.State.Slices(ref.Service)
	if err != nil {
		return b.stopAt(SlicesUnread, p.Unreadable(state.EndpointSlices, ref.Service.Namespace, err))
	}
	b.Endpoints = b.endpointsIn(slices)
	b.Replicas = readyOnes(b.Endpoints)
	if len(b.Replicas) > 0 {
		return b
	}

	// The slices may be older than the Service, so the engine is asked to read them again and repeat this trace.
	p.State.ReadAgain(state.EndpointSlices, ref.Service)
	stop := NoneReady
	if len(slices) == 0 {
		stop = SlicesMissing
	}
	// Only plumb impact simulates a removal.
	if f := p.CheckSimulatedEndpointLoss(ref.Service, service, b.Endpoints); f != nil {
		return b.stopAt(stop, f)
	}
	b.Replicas = drainingOnes(b.Endpoints)
	return b.stopAt(stop, p.whyNoEndpoints(b, slices))
}

func (b *Backend) stopAt(stop Stop, f *Finding) *Backend {
	b.Stop, b.Finding = stop, f
	return b
}

// Name is the Service's namespace and name.
func (b *Backend) Name() types.NamespacedName { return b.Ref.Service }

// HasNoReadyEndpoint reports whether the Service and the port exist, and nothing ready is behind them.
func (b *Backend) HasNoReadyEndpoint() bool { return b.Stop == NoneReady || b.Stop == SlicesMissing }

func (b *Backend) serviceFromFile() bool {
	return b != nil && b.Service != nil && b.Service.Source != nil
}

// Unused is the result for a reference that gets no requests.
// It is Idle, and still names a fault that would show as soon as the reference is used.
func (p *Pass) Unused(ref *refs.Reference) Result {
	result := Result{Ref: ref, Finding: Idle("Never called: %s.", ref.Unused)}
	if !ref.HasService() {
		return result
	}
	result.Backend = p.Backend(ref)
	if f := result.Backend.Finding; f.Is(finding.Broken) {
		result.Finding = result.Finding.WithReason(f.Reason).At(f.Location).Append("%s", f.Message)
	}
	return result
}
