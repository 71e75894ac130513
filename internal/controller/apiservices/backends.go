package apiservices

import (
	"context"
	"slices"
	"time"

	apiregistrationv1 "k8s.io/kube-aggregator/pkg/apis/apiregistration/v1"

	"github.com/kubeplumb/plumb/api/v1alpha1"
	"github.com/kubeplumb/plumb/internal/controller"
	"github.com/kubeplumb/plumb/internal/kube"
	"github.com/kubeplumb/plumb/internal/refs"
	"github.com/kubeplumb/plumb/internal/resource"
	"github.com/kubeplumb/plumb/internal/state"
	"github.com/kubeplumb/plumb/internal/state/live"
	"github.com/kubeplumb/plumb/internal/trace"
)

const (
	// watchPatience is how long watches may be broken, while the API server answers, before that is an error in checking.
	watchPatience = 15 * time.Second
	// A broken watch causes a reconcile each second. A longer gap means that the API server was away.
	outageGap = 5 * time.Second
)

// backends watches the Services that sets name, and no others. The store's lock guards it.
type backends struct {
	store   *state.Store
	watcher *live.Watcher
	trigger *controller.Trigger
	// namespaces holds those of each set's Services, by the set's name.
	namespaces map[string][]string
	broken     bool
	// firstSeenBroken and lastSeenBroken span the reconciles in a row that met a broken watch.
	firstSeenBroken, lastSeenBroken time.Time
}

func newBackends(ctx context.Context, cluster *kube.Client, trigger *controller.Trigger) *backends {
	b := &backends{store: state.NewStore(), trigger: trigger, namespaces: map[string][]string{}}
	b.watcher = live.NewWatcher(ctx, cluster, b.store, b.changed)
	return b
}

func (b *backends) changed() {
	changed := b.watcher.TakeChanges().Namespaces
	if broken := b.watcher.Err() != nil; broken || b.broken {
		b.broken = broken
		changed.Insert("")
	}
	for set, namespaces := range b.namespaces {
		if changed.Has("") || slices.ContainsFunc(namespaces, changed.Has) {
			b.trigger.Enqueue(set)
		}
	}
}

// follow has a set reconciled whenever the backends of these entries may have changed.
func (b *backends) follow(set string, entries []v1alpha1.APIServiceTemplate) {
	b.store.Lock()
	defer b.store.Unlock()
	delete(b.namespaces, set)
	for _, entry := range entries {
		if service := entry.Spec.Service; service != nil {
			b.namespaces[set] = append(b.namespaces[set], service.Namespace)
		}
	}
}

// precondition is nil if the Service has a ready endpoint on the port. It is not known while reads are under way.
func (b *backends) precondition(api *apiregistrationv1.APIService) (unmet *problem, known bool) {
	if api.Spec.Service == nil {
		return nil, true
	}
	b.store.Lock()
	defer b.store.Unlock()
	view := b.store.View()
	outcome := trace.Backend(view, refs.APIServices.Referrer(api).References[0])
	var unread []resource.Query
	for _, want := range view.TakeWants() {
		if want.Need == state.Required {
			unread = append(unread, want.Query)
		}
	}
	b.watcher.Want(unread)

	switch trouble := b.watcher.Err(); {
	case trouble != nil && b.brokenForLong():
		return &problem{v1alpha1.ReasonErrorCheckingPrecondition, trouble.Error()}, true
	case trouble != nil || len(unread) > 0:
		return nil, false
	case outcome.Stop == trace.NoStop:
		return nil, true
	case outcome.Stop == trace.ServiceUnread || outcome.Stop == trace.SlicesUnread:
		return &problem{v1alpha1.ReasonErrorCheckingPrecondition, controller.Cause(outcome.Reason, outcome.Message)}, true
	}
	return &problem{v1alpha1.ReasonPreconditionNotReady, controller.Cause(outcome.Reason, outcome.Message)}, true
}

func (b *backends) brokenForLong() bool {
	now := time.Now()
	if now.Sub(b.lastSeenBroken) > outageGap {
		b.firstSeenBroken = now
	}
	b.lastSeenBroken = now
	return now.Sub(b.firstSeenBroken) > watchPatience
}

// shaken reports whether the API server is away, or has only just come back.
func (b *backends) shaken() bool {
	b.store.Lock()
	defer b.store.Unlock()
	return b.watcher.RecentOutage()
}
