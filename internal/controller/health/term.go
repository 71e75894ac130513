package health

import (
	"context"
	"errors"
	"sync/atomic"

	"k8s.io/apimachinery/pkg/util/sets"
	apiregistrationv1 "k8s.io/kube-aggregator/pkg/apis/apiregistration/v1"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/kubeplumb/plumb/api/v1alpha1"
	"github.com/kubeplumb/plumb/internal/controller"
	"github.com/kubeplumb/plumb/internal/refs"
	"github.com/kubeplumb/plumb/internal/resource"
)

const servingWorkers = 4

// term passes the monitor's reports to the reconcilers of one term as leader.
type term struct {
	// report has only what was observed since the term began. It is nil until the cluster has been listed again.
	report           atomic.Pointer[report]
	summary, serving controller.Trigger
}

// publish stores a report, and enqueues the objects whose status it may change.
func (t *term) publish(next *report, changed []key) {
	next = next.withoutStale()
	previous := t.report.Swap(next)
	t.summary.Enqueue(v1alpha1.ReferenceHealthName)
	if previous == nil || previous.unlisted.Has(refs.APIServices) {
		// Results that changed while the kind was unlisted have not been written.
		for _, r := range next.results[refs.APIServices] {
			t.serving.Enqueue(r.name)
		}
	}
	for _, k := range changed {
		if k.kind == refs.APIServices {
			t.serving.Enqueue(k.name)
		}
	}
}

// setUpTerm adds the reconcilers that write the monitor's results. They start once the lease is acquired.
func (m *monitor) setUpTerm(_ context.Context, mgr manager.Manager) error {
	events, err := controller.NewEvents(mgr)
	if err != nil {
		return err
	}
	t := &term{summary: controller.Trigger{Initial: v1alpha1.ReferenceHealthName}}
	summary := &summaryReconciler{
		client: mgr.GetClient(), apiReader: mgr.GetAPIReader(), term: t,
		events: newTransitionRecorder(events), synced: sets.New[*resource.Type](),
	}
	serving := &servingReconciler{client: mgr.GetClient(), term: t}
	summaries := builder.ControllerManagedBy(mgr).Named("referencehealth").For(&v1alpha1.ReferenceHealth{}).WatchesRawSource(&t.summary)
	apiServices := builder.ControllerManagedBy(mgr).Named("serving").For(&apiregistrationv1.APIService{}).WatchesRawSource(&t.serving)
	start := manager.RunnableFunc(func(context.Context) error {
		m.startTerm(t)
		return nil
	})
	return errors.Join(
		controller.Complete(summaries, 1, summary.reconcile),
		controller.Complete(apiServices, servingWorkers, serving.reconcile),
		mgr.Add(start),
	)
}
