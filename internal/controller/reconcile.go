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

// Name is the controller's in events and user agents.
const Name = "plumb-controller"

const (
	// ProbeAttempts is how many probes in a row must fail before that counts.
	ProbeAttempts = 3
	// ProbeRetry is the time between their starts.
	ProbeRetry = time.Second
	// FaultyProbeInterval is the longest wait between probes of a backend that fails, so that a repair shows soon.
	FaultyProbeInterval = 10 * time.Second
)

var reconcileFailures = promauto.With(metrics.Registry).NewCounter(prometheus.CounterOpts{
	Name: "plumb_reconcile_failures_total",
	Help: "Reconciles that could not read or write what they had to. Lost races and shutdowns do not count.",
})

// Complete builds a controller that retries soon, however long it has failed.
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

// Trigger is a source of requests for a controller of cluster-scoped objects. It never blocks, and does nothing before the controller starts.
type Trigger struct {
	mu    sync.Mutex
	queue workqueue.TypedRateLimitingInterface[reconcile.Request]
	// First is reconciled when the controller starts, if it is set.
	First string
}

// Start makes a Trigger a source.Source.
func (t *Trigger) Start(_ context.Context, queue workqueue.TypedRateLimitingInterface[reconcile.Request]) error {
	t.mu.Lock()
	t.queue = queue
	t.mu.Unlock()
	if t.First != "" {
		t.Reconcile(t.First)
	}
	return nil
}

// Reconcile asks for a look at one object.
func (t *Trigger) Reconcile(name string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.queue != nil {
		t.queue.Add(reconcile.Request{NamespacedName: types.NamespacedName{Name: name}})
	}
}

func (*Trigger) String() string { return "trigger" }
