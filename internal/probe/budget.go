package probe

import (
	"sync"

	"k8s.io/apimachinery/pkg/types"
)

// The budget of a run, in probes of an app's replicas. Each needs a tunnel, which costs the API server and a kubelet some work.
const (
	// RoutineProbes is for backends against which nothing is known. FailureProbes is kept for those of requests that failed.
	RoutineProbes = 200
	FailureProbes = 1000
	// routineRequests is how many different requests a backend's replicas get as a routine. Its other hosts share one connection.
	routineRequests = 4
)

// budget decides which backends are probed. It gives the same answer each time that it is asked about the same visit.
type budget struct {
	mu sync.Mutex
	// paid holds the probes that have been allowed.
	paid                         map[requestKey]bool
	requests                     map[types.NamespacedName]int
	spentRoutine, spentOnFailure int
}

// routine returns the protocol in which a visit's replicas may be probed, or nil if they may not.
func (b *budget) routine(visit Visit) *Protocol {
	b.mu.Lock()
	defer b.mu.Unlock()
	key := visit.requestKey()
	if !b.paid[key] && (b.requests[visit.Service] >= routineRequests || key.Protocol == TCP) {
		key.AppRequest = AppRequest{Protocol: TCP}
	}
	if !b.pay(key, len(visit.Replicas), &b.spentRoutine, RoutineProbes) {
		return nil
	}
	return &key.Protocol
}

// afterFailure reports whether a visit's replicas may get its request.
func (b *budget) afterFailure(visit Visit) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.pay(visit.requestKey(), len(visit.Replicas), &b.spentOnFailure, FailureProbes)
}

// pay allows a backend as long as anything is left, so that one with many replicas is not passed over.
func (b *budget) pay(key requestKey, replicas int, spent *int, limit int) bool {
	if b.paid[key] {
		return true
	}
	if *spent >= limit {
		return false
	}
	if b.paid == nil {
		b.paid, b.requests = map[requestKey]bool{}, map[types.NamespacedName]int{}
	}
	b.paid[key] = true
	b.requests[key.service]++
	*spent += replicas
	return true
}
