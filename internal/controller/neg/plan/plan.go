// Package plan decides what NEGs a Service is to have, and which steps lead
// there from what the cloud holds. It is pure: no I/O and no clock.
package plan

import (
	"cmp"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"
)

// Endpoint is one member of a NEG.
type Endpoint struct {
	Instance, IP string
	Port         int32
}

func (e Endpoint) String() string { return fmt.Sprintf("%s:%d on %s", e.IP, e.Port, e.Instance) }

// socket is the endpoint's IP and port, which are unique within a NEG whatever the instance.
func (e Endpoint) socket() Endpoint { return Endpoint{IP: e.IP, Port: e.Port} }

// host identifies the endpoint's pod: its VM and IP, without the port.
func (e Endpoint) host() Endpoint { return Endpoint{Instance: e.Instance, IP: e.IP} }

func compareEndpoints(a, b Endpoint) int {
	return cmp.Or(cmp.Compare(a.IP, b.IP), cmp.Compare(a.Port, b.Port), cmp.Compare(a.Instance, b.Instance))
}

// Wanted is what one NEG is to be.
type Wanted struct {
	// Exists is false for a NEG that is to be deleted. Its endpoints are kept current until then,
	// because Google refuses the delete while a backend service sends traffic to them.
	Exists      bool
	Endpoints   sets.Set[Endpoint]
	PodVersions PodVersions
	// KeptIPs holds the IPs of live pods whose endpoints are not known for now. They are neither attached nor detached.
	KeptIPs sets.Set[string]
	// Orphaned is set when the NEG's Service or port is gone. Nothing is attached then, and an endpoint stays while Running has it.
	Orphaned bool
	Running  RunningPods
	// NeedsPodList is set when no EndpointSlice says which pods belong. A live list of the pods must then confirm each detach.
	NeedsPodList bool
}

// keeps reports whether an endpoint that is in the NEG may stay.
func (w Wanted) keeps(endpoint Endpoint) bool {
	return w.Endpoints.Has(endpoint) || w.KeptIPs.Has(endpoint.IP) || w.Running.Has(endpoint)
}

// PodVersions maps each wanted endpoint to the resourceVersion of its pod, which is empty where no live pod is known.
type PodVersions map[Endpoint]string

// Update returns the endpoints that are new or whose pod has changed, and the versions to compare with next time.
// An unknown version is no change: the pod is terminating or is not cached yet, and the next known version will tell.
func (last PodVersions) Update(current PodVersions) (changed []Endpoint, next PodVersions) {
	next = make(PodVersions, len(current))
	for endpoint, version := range current {
		before, wasWanted := last[endpoint]
		next[endpoint] = cmp.Or(version, before)
		updated := before != "" && next[endpoint] != before
		if updated || !wasWanted {
			changed = append(changed, endpoint)
		}
	}
	return changed, next
}

// EndpointState is what is known of an endpoint in a NEG.
type EndpointState int

// The states. Unknown follows a call that failed, or a list that shows the endpoint as draining.
const (
	Absent EndpointState = iota
	Attached
	Attaching
	Detaching
	Unknown
)

// mayAttach is true during a detach too: that can drain for an hour, and attaching again cancels it.
func (p EndpointState) mayAttach() bool { return p != Attached && p != Attaching }

func (p EndpointState) mayDetach() bool { return p == Attached || p == Unknown }

// Actual is one NEG in the cloud, with the calls that are under way.
type Actual struct {
	Exists    bool
	Endpoints map[Endpoint]EndpointState
}

// Steps can all be taken now, except that Attach waits for Create. Plan again after each.
type Steps struct {
	Create         bool
	Attach, Detach []Endpoint
	Delete         bool
}

// maxEndpoints is the most endpoints that Compute Engine allows in one NEG.
const maxEndpoints = 10000

// For returns the steps from actual towards wanted.
func For(wanted Wanted, actual Actual) Steps {
	steps := Steps{Create: wanted.Exists && !actual.Exists, Delete: !wanted.Exists && actual.Exists}
	if !wanted.Exists && !actual.Exists {
		return steps
	}
	// A pod keeps its old port until the new one is attached, unless a full NEG has no room for both.
	waitingHosts, waitingSockets := sets.New[Endpoint](), sets.New[Endpoint]()
	for endpoint := range wanted.Endpoints {
		if actual.Endpoints[endpoint] != Attached {
			waitingHosts.Insert(endpoint.host())
			waitingSockets.Insert(endpoint.socket())
		}
	}
	hasRoom := len(actual.Endpoints) < maxEndpoints

	// An address that moves to another instance must leave the old one first.
	occupied := sets.New[Endpoint]()
	for endpoint, state := range actual.Endpoints {
		if wanted.keeps(endpoint) {
			continue
		}
		occupied.Insert(endpoint.socket())
		awaitsNewPort := hasRoom && waitingHosts.Has(endpoint.host()) && !waitingSockets.Has(endpoint.socket())
		if !awaitsNewPort && state.mayDetach() {
			steps.Detach = append(steps.Detach, endpoint)
		}
	}
	for endpoint := range wanted.Endpoints {
		if actual.Endpoints[endpoint].mayAttach() && !occupied.Has(endpoint.socket()) {
			steps.Attach = append(steps.Attach, endpoint)
		}
	}
	slices.SortFunc(steps.Attach, compareEndpoints)
	slices.SortFunc(steps.Detach, compareEndpoints)
	return steps
}
