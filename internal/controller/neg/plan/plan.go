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

// socket is unique within a NEG, whatever the instance.
func (e Endpoint) socket() Endpoint { return Endpoint{IP: e.IP, Port: e.Port} }

func compareEndpoints(a, b Endpoint) int {
	return cmp.Or(cmp.Compare(a.IP, b.IP), cmp.Compare(a.Port, b.Port), cmp.Compare(a.Instance, b.Instance))
}

// Wanted is what one NEG is to be. The zero value is a NEG to be emptied and then deleted.
type Wanted struct {
	Exists    bool
	Endpoints sets.Set[Endpoint]
	// Spared holds the IPs of live pods that cannot be judged. They are neither attached nor detached.
	Spared sets.Set[string]
}

// Presence is what is known of an endpoint in a NEG.
type Presence int

// The presences. Unsure is what a call that failed leaves behind.
const (
	Absent Presence = iota
	Attached
	Attaching
	Detaching
	Unsure
)

// Actual is one NEG in the cloud, with the calls that are under way.
type Actual struct {
	Exists    bool
	Endpoints map[Endpoint]Presence
}

// Steps can all be taken now, except that Attach waits for Create. Plan again after each.
type Steps struct {
	Create         bool
	Attach, Detach []Endpoint
	Delete         bool
}

// For returns the steps from actual towards wanted.
func For(wanted Wanted, actual Actual) Steps {
	steps := Steps{
		Create: wanted.Exists && !actual.Exists,
		Delete: !wanted.Exists && actual.Exists && len(actual.Endpoints) == 0,
	}
	// An address that moves to another instance must leave the old one first.
	occupied := sets.New[Endpoint]()
	for endpoint, presence := range actual.Endpoints {
		if wanted.Endpoints.Has(endpoint) || wanted.Spared.Has(endpoint.IP) {
			continue
		}
		occupied.Insert(endpoint.socket())
		if presence == Attached || presence == Unsure {
			steps.Detach = append(steps.Detach, endpoint)
		}
	}
	for endpoint := range wanted.Endpoints {
		// A detach can drain for an hour, and attaching again cancels it.
		if presence := actual.Endpoints[endpoint]; presence != Attached && presence != Attaching && !occupied.Has(endpoint.socket()) {
			steps.Attach = append(steps.Attach, endpoint)
		}
	}
	slices.SortFunc(steps.Attach, compareEndpoints)
	slices.SortFunc(steps.Detach, compareEndpoints)
	return steps
}
