package neg

import (
	"context"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kubeplumb/plumb/internal/controller/neg/plan"
)

// lookout polls the cloud for as long as pods ask, once for all that ask the same.
// Asking never waits, so a zone that does not answer holds up no other's pods.
type lookout struct {
	run   *run
	ctx   context.Context
	polls sync.WaitGroup

	mu       sync.Mutex
	healths  map[plan.Ref]*poll[map[plan.Endpoint]string]
	backends poll[map[plan.Ref]string]
	swept    time.Time
}

// sighting is the answer to one poll.
type sighting[T any] struct {
	began, ended time.Time
	value        T
	err          error
}

type poll[T any] struct {
	last *sighting[T]
	// askers is nil unless a poll is under way.
	askers sets.Set[types.NamespacedName]
}

// shelfLife is how long an answer may be acted on.
const shelfLife = 15 * time.Second

func newLookout(ctx context.Context, r *run) *lookout {
	return &lookout{run: r, ctx: ctx, healths: map[plan.Ref]*poll[map[plan.Endpoint]string]{}}
}

// health returns what backend services say of a NEG's endpoints. It leaves out those of which none has spoken.
func (l *lookout) health(w *waiter, ref plan.Ref) *sighting[map[plan.Endpoint]string] {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.sweep()
	if l.healths[ref] == nil {
		l.healths[ref] = &poll[map[plan.Endpoint]string]{}
	}
	return l.healths[ref].ask(l, w, w.pace(), func() (map[plan.Endpoint]string, error) {
		members, err := l.run.cloud.Health(l.ctx, ref)
		if err != nil {
			return nil, err
		}
		l.run.fleet.compareListed(ref, members)
		states := make(map[plan.Endpoint]string, len(members))
		for _, member := range members {
			if member.Health != "" {
				states[member.Endpoint] = member.Health
			}
		}
		return states, nil
	})
}

// users returns the NEGs that backend services use. The list is of the whole project, so it is made less often.
func (l *lookout) users(w *waiter) *sighting[map[plan.Ref]string] {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.backends.ask(l, w, 2*w.pace(), func() (map[plan.Ref]string, error) { return l.run.cloud.Users(l.ctx) })
}

// ask returns nil if there is no answer that is new enough for the pod. The pod is woken by the next.
func (p *poll[T]) ask(l *lookout, w *waiter, interval time.Duration, fetch func() (T, error)) *sighting[T] {
	// Pods come back after a whole pace, a moment before the interval is up.
	if p.askers == nil && (p.last == nil || time.Since(p.last.ended) > interval*3/4) {
		p.askers = sets.New[types.NamespacedName]()
		l.polls.Go(func() {
			seen := &sighting[T]{began: time.Now()}
			seen.value, seen.err = fetch()
			seen.ended = time.Now()
			l.mu.Lock()
			defer l.mu.Unlock()
			for pod := range p.askers {
				l.run.pods.Add(pod)
			}
			p.last, p.askers = seen, nil
		})
	}
	if p.askers != nil {
		p.askers.Insert(nameOf(w.pod))
	}
	if p.last == nil || p.last.began.Before(w.basisAt) || time.Since(p.last.ended) > shelfLife {
		return nil
	}
	return p.last
}

func (l *lookout) sweep() {
	if time.Since(l.swept) < shelfLife {
		return
	}
	l.swept = time.Now()
	for ref, p := range l.healths {
		if p.askers == nil && time.Since(p.last.ended) > shelfLife {
			delete(l.healths, ref)
		}
	}
}
