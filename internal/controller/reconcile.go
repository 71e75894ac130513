package controller

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/metrics"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

// Name identifies the controller in events and user agents.
const Name = "plumb-controller"

const (
	// ProbeAttempts is how many probes in a row must fail before a backend is reported as failing.
	ProbeAttempts = 3
	// ProbeRetry is the time between the starts of those probes.
	ProbeRetry = time.Second
	// FaultyProbeInterval is the longest wait between probes of a backend that fails, so that a repair shows soon.
	FaultyProbeInterval = 10 * time.Second
)

var reconcileFailures = promauto.With(metrics.Registry).NewCounter(prometheus.CounterOpts{
	Name: "plumb_reconcile_failures_total",
	Help: "Reconciles that failed to read or write. Conflicts and shutdowns do not count.",
})

// Complete builds a controller whose backoff is capped at a few seconds, so that it recovers soon after a long outage.
// It retries conflicts at once, and does not count them as failures.
func Complete(b *builder.Builder, workers int, reconciler reconcile.Func) error {
	return b.WithOptions(controller.Options{
		MaxConcurrentReconciles: workers,
		RateLimiter:             workqueue.NewTypedItemExponentialFailureRateLimiter[reconcile.Request](10*time.Millisecond, 5*time.Second),
		ReconciliationTimeout:   time.Minute,
	}).Complete(reconcile.Func(func(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
		result, err := reconciler(ctx, request)
		switch {
		case err == nil:
			return result, nil
		case errors.Is(ctx.Err(), context.Canceled):
			return reconcile.Result{}, nil
		case apierrors.IsConflict(err), apierrors.IsAlreadyExists(err):
			return reconcile.Result{RequeueAfter: 20 * time.Millisecond}, nil
		}
		reconcileFailures.Inc()
		return reconcile.Result{}, err
	}))
}

// Trigger lets other goroutines enqueue cluster-scoped objects for a controller.
// It never blocks, and does nothing before the controller starts.
type Trigger struct {
	mu    sync.Mutex
	queue workqueue.TypedRateLimitingInterface[reconcile.Request]
	// Initial, if set, names an object to enqueue when the controller starts.
	Initial string
}

// Start implements source.Source.
func (t *Trigger) Start(_ context.Context, queue workqueue.TypedRateLimitingInterface[reconcile.Request]) error {
	t.mu.Lock()
	t.queue = queue
	t.mu.Unlock()
	if t.Initial != "" {
		t.Enqueue(t.Initial)
	}
	return nil
}

// Enqueue requests a reconcile of one object.
func (t *Trigger) Enqueue(name string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.queue != nil {
		t.queue.Add(reconcile.Request{NamespacedName: types.NamespacedName{Name: name}})
	}
}

func (*Trigger) String() string { return "trigger" }
