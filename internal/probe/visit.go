package probe

import (
	"context"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/kubeplumb/plumb/internal/sleep"
)

const (
	// requestsPerBackend is how many visits may load one Service at once. One that has taken slowVisit no longer counts.
	requestsPerBackend = 16
	slowVisit          = time.Second
)

// Visit is one request for an app. It goes through the controller, and then to the app's own replicas where that tells more.
type Visit struct {
	Service types.NamespacedName
	Request AppRequest

	// Controller is empty where there is none to go through.
	Controller []ControllerReplica
	// TLS is set where visitors use it. AnyHost is set for a rule that names no host.
	TLS, AnyHost bool

	Replicas []Address
	// BackendTLS is set where the replicas are expected to speak TLS.
	BackendTLS bool
	// ProbeReplicas asks for them to be probed even if the request works.
	ProbeReplicas bool
}

// Visited is what a visit showed.
type Visited struct {
	Passages []Passage
	// Replicas is in the order of the visit's. It is empty if they were not probed, and OverBudget is set if they should have been.
	Replicas   []AppReplica
	OverBudget bool
	// Protocol is what the replicas were asked in. It is TCP where they only got a connection.
	Protocol Protocol
}

// requestKey names a request, as the app would see it.
type requestKey struct {
	service types.NamespacedName
	port    int32
	AppRequest
}

type visitKey struct {
	requestKey
	// route makes a visit from before any pod changed count for nothing.
	route string
}

func (v Visit) requestKey() requestKey {
	key := requestKey{service: v.Service, AppRequest: v.Request}
	if len(v.Replicas) > 0 {
		key.port = v.Replicas[0].Port
	}
	return key
}

func (v Visit) key() visitKey {
	return visitKey{v.requestKey(), fmt.Sprint(v.Controller, v.Replicas, v.TLS, v.AnyHost, v.BackendTLS, v.ProbeReplicas)}
}

func (v Visit) probeOf(at Address, protocol Protocol) appProbeKey {
	request, scheme := v.Request, "http"
	request.Protocol = protocol
	if v.TLS {
		scheme = "https"
	}
	return newAppProbeKey(at, request, v.BackendTLS, scheme)
}

// Visit returns what a visit showed, or nil while that is wanted.
func (v *View) Visit(visit Visit) *Visited {
	// The budget for routine probes is spent here, in the order of the report, so that each run probes the same backends.
	var routine *Protocol
	if visit.ProbeReplicas || len(visit.Controller) == 0 {
		routine = v.round.budget.routine(visit)
	}
	if routine == nil && len(visit.Controller) == 0 {
		return &Visited{OverBudget: true}
	}
	key := visit.key()
	look := func(r *Round) *Visited { return r.paced(key, func() *Visited { return r.visit(visit, routine) }) }
	v.round.mu.Lock()
	defer v.round.mu.Unlock()
	return ask(v, func(r *Round) map[visitKey]*Visited { return r.visits }, key, look)
}

// visit takes the protocol of the replicas' routine probes, or nil if they get none.
func (r *Round) visit(visit Visit, routine *Protocol) *Visited {
	turns := r.perBackend.Get(visit.Service, func() chan struct{} { return make(chan struct{}, requestsPerBackend) })
	defer takeTurn(turns, slowVisit)()
	forward := func(protocol Protocol) {
		inParallel(len(visit.Replicas), func(i int) { r.probeApp(visit.probeOf(visit.Replicas[i], protocol)) })
	}
	// These probes run beside the request, so that a backend which hangs costs one timeout and not two.
	if routine != nil && len(visit.Controller) > 0 {
		r.background.Go(func() { forward(*routine) })
	}
	waiting, answered := context.WithCancel(r.ctx)
	r.background.Go(func() {
		if sleep.For(waiting, slowVisit+r.queueingDelay()) && r.budget.afterFailure(visit) {
			forward(visit.Request.Protocol)
		}
	})
	visited := &Visited{Passages: r.throughController(visit)}
	answered()

	needed, failed := needsReplicas(visited.Passages)
	protocol := routine
	if failed && r.budget.afterFailure(visit) {
		protocol = &visit.Request.Protocol
	} else if needed && protocol == nil {
		protocol = r.budget.routine(visit)
	}
	if protocol == nil {
		visited.OverBudget = needed
		return visited
	}
	reached := slices.ContainsFunc(visited.Passages, func(p Passage) bool { return p.Answer.Succeeded() && !p.Unmatched() })
	// At level connect, a port that takes a connection gets nothing more.
	doubtPodIP := r.AppLevel() == Call && *protocol == HTTP && (failed || !reached)
	visited.Protocol, visited.Replicas = *protocol, make([]AppReplica, len(visit.Replicas))
	inParallel(len(visit.Replicas), func(i int) {
		key := visit.probeOf(visit.Replicas[i], *protocol)
		visited.Replicas[i] = r.withProxied(r.probeApp(key), key, doubtPodIP)
	})
	return visited
}

// takeTurn waits for room in a semaphore, and returns the function that ends the turn. It also ends by itself after the limit.
func takeTurn(turns chan struct{}, limit time.Duration) (end func()) {
	turns <- struct{}{}
	timer := time.AfterFunc(limit, func() { <-turns })
	return func() {
		if timer.Stop() {
			<-turns
		}
	}
}
