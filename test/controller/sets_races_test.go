package controller

import (
	"context"
	"fmt"
	"net/http"
	"sync/atomic"
	"testing"

	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kubeplumb/plumb/api/v1alpha1"
)

const apiServicesPath = "/apis/apiregistration.k8s.io/v1/apiservices"

var setsOnly = []string{"--controllers=apiservices", "--leader-elect=false"}

// heldRequest is a proxy that, once armed, holds up the next request to the APIService collection that has a method.
type heldRequest struct {
	method           string
	armed            atomic.Bool
	arrived, release chan struct{}
	// created counts the APIServices that were created.
	created atomic.Int32
}

func holdNext(method string) *heldRequest {
	return &heldRequest{method: method, arrived: make(chan struct{}), release: make(chan struct{})}
}

func (h *heldRequest) intercept(w http.ResponseWriter, r *http.Request, apiServer http.Handler) {
	toCollection := r.URL.Path == apiServicesPath && !r.URL.Query().Has("watch")
	if toCollection && r.Method == h.method && h.armed.CompareAndSwap(true, false) {
		close(h.arrived)
		select {
		case <-h.release:
		case <-r.Context().Done():
		}
	}
	apiServer.ServeHTTP(w, r)
	if toCollection && r.Method == http.MethodPost {
		h.created.Add(1)
	}
}

func (h *heldRequest) await(t *testing.T) {
	t.Helper()
	eventually(t, func(ctx context.Context) error {
		select {
		case <-h.arrived:
			return nil
		case <-ctx.Done():
			return ctx.Err()
		}
	})
}

func expectCount(counter *atomic.Int32, want int32) error {
	if got := counter.Load(); got != want {
		return fmt.Errorf("%d APIServices were created, not %d", got, want)
	}
	return nil
}

func TestASetThatIsForceDeletedDuringACreateLeavesNoAPIService(t *testing.T) {
	isolate(t)
	app, create := backend(t, "forced"), holdNext(http.MethodPost)
	create.armed.Store(true)
	startBehind(t, create.intercept, setsOnly...)
	set := newSet(t, "forced", v1alpha1.Managed, entryFor(app))
	create.await(t)
	forceDelete(t, set)
	close(create.release)
	eventually(t, func(context.Context) error { return expectCount(&create.created, 1) })
	awaitGone(t, app.APIService)
}

func TestAnAPIServiceIsNotCreatedAgainAfterItsSetIsForceDeleted(t *testing.T) {
	isolate(t)
	app, list := backend(t, "recreated"), holdNext(http.MethodGet)
	p := startBehind(t, list.intercept, setsOnly...)
	set := newSet(t, "recreated", v1alpha1.Managed, entryFor(app))
	awaitSet(t, set, available)

	// A reconcile has read the set, and lists the APIServices only after both are gone.
	list.armed.Store(true)
	editSet(t, set, func(s *v1alpha1.APIServiceSetSpec) { s.APIServices[0].Spec.VersionPriority++ })
	list.await(t)
	forceDelete(t, set)
	must(t, cluster.Delete(t.Context(), app.APIService))
	close(list.release)

	// Reconciles of one name run in order, so this set's status shows that the held one has ended.
	awaitSet(t, newSet(t, set.Name, v1alpha1.Removed), "False Removed")
	must(t, p.Stop())
	must(t, expectCount(&list.created, 1))
}

func TestThrottledDiscoveryChangesNoSet(t *testing.T) {
	isolate(t)
	app := backend(t, "throttled-set")
	discovery := &throttle{affects: func(r *http.Request) bool { return r.URL.Path == "/apis/"+app.Domain()+"/v1" }}
	p := startBehind(t, discovery.intercept, setsOnly...)
	set := newSet(t, "throttled", v1alpha1.Managed, entryFor(app))
	awaitSet(t, set, available)
	logged := len(p.Stderr())

	discovery.on.Store(true)
	awaitMore(t, &discovery.bursts, 6)
	must(t, admin.Get(t.Context(), client.ObjectKeyFromObject(set), set))
	if !meta.IsStatusConditionTrue(set.Status.Conditions, v1alpha1.APIServicesAvailable) {
		t.Errorf("throttling was blamed on the backend: %+v\n%s", set.Status.Conditions, p.Stderr()[logged:])
	}
}
