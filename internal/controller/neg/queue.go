package neg

import (
	"context"
	"sync"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/workqueue"

	"github.com/kubeplumb/plumb/internal/sleep"
)

const (
	workers = 16
	// apiTimeout bounds the requests to the API server that one step makes.
	apiTimeout = 30 * time.Second
)

// syncFunc brings one object up to date, and may ask to be called again after a while.
type syncFunc func(context.Context, types.NamespacedName) (requeueAfter time.Duration, err error)

// queue calls a syncFunc for each name that is added, and again with backoff while that fails.
type queue struct {
	workqueue.TypedRateLimitingInterface[types.NamespacedName]
	kind string
	sync syncFunc

	mu sync.Mutex
	// running holds when each sync that is under way began.
	running map[types.NamespacedName]time.Time
}

func newQueue(kind string, sync syncFunc) *queue {
	backoff := workqueue.NewTypedItemExponentialFailureRateLimiter[types.NamespacedName](50*time.Millisecond, 30*time.Second)
	return &queue{
		TypedRateLimitingInterface: workqueue.NewTypedRateLimitingQueue(backoff),
		kind:                       kind,
		sync:                       sync,
		running:                    map[types.NamespacedName]time.Time{},
	}
}

func (q *queue) start(ctx context.Context, tasks *sync.WaitGroup) {
	for range workers {
		tasks.Go(func() {
			for {
				name, closed := q.Get()
				if closed || ctx.Err() != nil {
					return
				}
				q.process(ctx, name)
				q.Done(name)
			}
		})
	}
}

func (q *queue) process(ctx context.Context, name types.NamespacedName) {
	q.mu.Lock()
	q.running[name] = time.Now()
	q.mu.Unlock()
	defer func() {
		q.mu.Lock()
		defer q.mu.Unlock()
		delete(q.running, name)
	}()

	bounded, cancel := context.WithTimeout(ctx, apiTimeout)
	defer cancel()
	requeueAfter, err := q.sync(bounded, name)
	if err != nil {
		if ctx.Err() == nil {
			syncErrors.WithLabelValues(q.kind).Inc()
			logr.FromContextOrDiscard(ctx).Error(err, "Could not sync; will retry", "step", q.kind, "object", name.String())
			q.AddRateLimited(name)
		}
		return
	}
	q.Forget(name)
	if requeueAfter > 0 {
		q.AddAfter(name, requeueAfter)
	}
}

// runningSince returns the name of a sync that began before a time and has not returned.
func (q *queue) runningSince(limit time.Time) (types.NamespacedName, bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	for name, began := range q.running {
		if began.Before(limit) {
			return name, true
		}
	}
	return types.NamespacedName{}, false
}

// every calls task after each period, counted from the end of the last call.
func every(ctx context.Context, period time.Duration, task func(context.Context)) {
	for sleep.For(ctx, period) {
		task(ctx)
	}
}

// retry calls task until it succeeds or the context ends.
func retry(ctx context.Context, failure string, task func(context.Context) error) {
	for delay := 250 * time.Millisecond; ; delay = min(2*delay, 30*time.Second) {
		err := task(ctx)
		if err == nil || ctx.Err() != nil {
			return
		}
		logr.FromContextOrDiscard(ctx).Error(err, failure+"; will retry")
		if !sleep.For(ctx, delay) {
			return
		}
	}
}
