package neg

import (
	"context"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kubeplumb/plumb/internal/controller/neg/plan"
	"github.com/kubeplumb/plumb/internal/resource"
)

type (
	// endpointHealth maps a NEG's endpoints to their health states. It leaves out those that no backend service reports on.
	endpointHealth map[plan.Endpoint]string
	// backendsByNEG maps each NEG that is in use to the name of a backend service that uses it.
	backendsByNEG map[plan.Ref]string
)

// healthPoller polls the cloud for the pods that wait at the readiness gate. Pods that need the same list share one request.
// Its methods never block, so a zone that does not answer delays no pod in another.
type healthPoller struct {
	run      *run
	ctx      context.Context
	requests sync.WaitGroup

	mu          sync.Mutex
	healthPolls map[plan.Ref]*poll[endpointHealth]
	backendPoll poll[backendsByNEG]
	lastPruned  time.Time
}

// poll is one list that is fetched repeatedly.
type poll[T any] struct {
	last *pollResult[T]
	// subscribers are the pods to requeue when the request in flight ends. It is nil if there is no such request.
	subscribers sets.Set[types.NamespacedName]
}

type pollResult[T any] struct {
	began, ended time.Time
	value        T
	err          error
}

// maxResultAge is how long the result of a poll may be used.
const maxResultAge = 15 * time.Second

func newHealthPoller(ctx context.Context, r *run) *healthPoller {
	return &healthPoller{run: r, ctx: ctx, healthPolls: map[plan.Ref]*poll[endpointHealth]{}}
}

// health returns the health of a NEG's endpoints, or nil if no result is recent enough for the pod.
func (h *healthPoller) health(w *waitingPod, ref plan.Ref) *pollResult[endpointHealth] {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.prune()
	if h.healthPolls[ref] == nil {
		h.healthPolls[ref] = &poll[endpointHealth]{}
	}
	return h.healthPolls[ref].get(h, w, w.pollInterval(), func() (endpointHealth, error) {
		members, err := h.run.cloud.Health(h.ctx, ref)
		if err != nil {
			return nil, err
		}
		h.run.manager.compareListed(ref, members)
		states := make(endpointHealth, len(members))
		for _, member := range members {
			if member.Health != "" {
				states[member.Endpoint] = member.Health
			}
		}
		return states, nil
	})
}

// backendServices returns the NEGs in use, or nil if no result is recent enough for the pod.
// The list covers the whole project, so it is polled half as often as health.
func (h *healthPoller) backendServices(w *waitingPod) *pollResult[backendsByNEG] {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.backendPoll.get(h, w, 2*w.pollInterval(), func() (backendsByNEG, error) { return h.run.cloud.BackendServices(h.ctx) })
}

// get returns the last result if it is recent enough for the pod, and starts a request if one is due.
func (p *poll[T]) get(h *healthPoller, w *waitingPod, interval time.Duration, fetch func() (T, error)) *pollResult[T] {
	// A pod is requeued one interval after its last sync, which is a little less than one interval after the last result.
	due := p.last == nil || time.Since(p.last.ended) > interval*3/4
	if due && p.subscribers == nil {
		p.start(h, fetch)
	}
	if p.subscribers != nil {
		p.subscribers.Insert(resource.NameOf(w.pod))
	}
	if p.last == nil || p.last.began.Before(w.membershipChanged) || time.Since(p.last.ended) > maxResultAge {
		return nil
	}
	return p.last
}

func (p *poll[T]) start(h *healthPoller, fetch func() (T, error)) {
	p.subscribers = sets.New[types.NamespacedName]()
	h.requests.Go(func() {
		result := &pollResult[T]{began: time.Now()}
		result.value, result.err = fetch()
		result.ended = time.Now()
		h.mu.Lock()
		defer h.mu.Unlock()
		for pod := range p.subscribers {
			h.run.pods.Add(pod)
		}
		p.last, p.subscribers = result, nil
	})
}

// prune drops the polls that no pod needs any more.
func (h *healthPoller) prune() {
	if time.Since(h.lastPruned) < maxResultAge {
		return
	}
	h.lastPruned = time.Now()
	for ref, p := range h.healthPolls {
		if p.subscribers == nil && time.Since(p.last.ended) > maxResultAge {
			delete(h.healthPolls, ref)
		}
	}
}
