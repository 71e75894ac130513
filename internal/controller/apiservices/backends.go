package apiservices

import (
	"context"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"
	apiregistrationv1 "k8s.io/kube-aggregator/pkg/apis/apiregistration/v1"

	"github.com/kubeplumb/plumb/api/v1alpha1"
	"github.com/kubeplumb/plumb/internal/controller"
	"github.com/kubeplumb/plumb/internal/kinds/apicall"
	"github.com/kubeplumb/plumb/internal/kube"
	"github.com/kubeplumb/plumb/internal/refs"
	"github.com/kubeplumb/plumb/internal/resource"
	"github.com/kubeplumb/plumb/internal/state"
	"github.com/kubeplumb/plumb/internal/state/live"
	"github.com/kubeplumb/plumb/internal/trace"
)

const (
	// watchTimeout is how long a watch may be broken, while the API server answers, before sets get ErrorCheckingPrecondition.
	watchTimeout = 15 * time.Second
	// outageGap tells a broken watch, which causes a reconcile each second, from an API server that was down in between.
	outageGap = 5 * time.Second
)

// backends watches the Services that sets name, and their endpoints. The store's lock guards it.
type backends struct {
	store   *state.Store
	watcher *live.Watcher
	trigger *controller.Trigger
	// namespaces maps a set's name to the namespaces of its Services.
	namespaces map[string][]string
	broken     bool
	// firstSeenBroken and lastSeenBroken span the reconciles in a row that met a broken watch.
	firstSeenBroken, lastSeenBroken time.Time
}

func newBackends(ctx context.Context, cluster *kube.Client, trigger *controller.Trigger) *backends {
	b := &backends{store: state.NewStore(trace.Kinds{apicall.APIServices}.Schema()), trigger: trigger, namespaces: map[string][]string{}}
	b.watcher = live.NewWatcher(ctx, cluster, b.store, b.enqueueAffected)
	return b
}

// enqueueAffected enqueues the sets whose backends may have changed. While a watch is broken, that is all of them.
func (b *backends) enqueueAffected() {
	changed := sets.New[string]()
	for _, namespaces := range b.watcher.TakeChanges() {
		changed = changed.Union(namespaces)
	}
	wasBroken := b.broken
	b.broken = b.watcher.Err() != nil
	all := changed.Has("") || b.broken || wasBroken
	for set, namespaces := range b.namespaces {
		if all || slices.ContainsFunc(namespaces, changed.Has) {
			b.trigger.Enqueue(set)
		}
	}
}

// track has a set reconciled whenever the backends of these entries may have changed.
func (b *backends) track(set string, entries []v1alpha1.APIServiceTemplate) {
	b.store.Lock()
	defer b.store.Unlock()
	delete(b.namespaces, set)
	for _, entry := range entries {
		if service := entry.Spec.Service; service != nil {
			b.namespaces[set] = append(b.namespaces[set], service.Namespace)
		}
	}
}

// precondition checks that the APIService's Service has a ready endpoint on the port. known is false while reads are under way.
func (b *backends) precondition(api *apiregistrationv1.APIService) (unmet *problem, known bool) {
	if api.Spec.Service == nil {
		return nil, true
	}
	b.store.Lock()
	defer b.store.Unlock()
	view := b.store.View()
	outcome := trace.RunCheck(trace.Input{State: view}, apicall.APIServices, apicall.APIServices.Referrer(api), checkEndpoints)[0]
	var unread []resource.Query
	for _, want := range view.TakeWants() {
		if want.Need == state.Required {
			unread = append(unread, want.Query)
		}
	}
	b.watcher.Want(unread)

	switch watchErr := b.watcher.Err(); {
	case watchErr != nil && b.brokenForLong():
		return &problem{v1alpha1.ReasonErrorCheckingPrecondition, watchErr.Error()}, true
	case watchErr != nil || len(unread) > 0:
		return nil, false
	case outcome.Stop == trace.NoStop:
		return nil, true
	case outcome.Stop == trace.ServiceUnread || outcome.Stop == trace.SlicesUnread:
		return &problem{v1alpha1.ReasonErrorCheckingPrecondition, controller.Cause(outcome.Reason, outcome.Message)}, true
	}
	return &problem{v1alpha1.ReasonPreconditionNotReady, controller.Cause(outcome.Reason, outcome.Message)}, true
}

// brokenForLong notes that a reconcile met a broken watch, and reports whether that has lasted past watchTimeout.
func (b *backends) brokenForLong() bool {
	now := time.Now()
	if now.Sub(b.lastSeenBroken) > outageGap {
		b.firstSeenBroken = now
	}
	b.lastSeenBroken = now
	return now.Sub(b.firstSeenBroken) > watchTimeout
}

// nearOutage reports whether the API server is down, or has only just come back.
func (b *backends) nearOutage() bool {
	b.store.Lock()
	defer b.store.Unlock()
	return b.watcher.RecentOutage()
}

// checkEndpoints follows an APIService as far as its endpoints, and no further.
func checkEndpoints(p *trace.Pass, api *refs.Referrer) {
	backend := p.Backend(api.References[0])
	p.Report(trace.Result{Ref: backend.Ref, Backend: backend, Finding: backend.Finding})
}
