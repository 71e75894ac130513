package controller

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"path"
	"slices"
	"testing"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/kubeplumb/plumb/internal/engine"
	"github.com/kubeplumb/plumb/internal/kinds"
	"github.com/kubeplumb/plumb/internal/kube"
	"github.com/kubeplumb/plumb/internal/lab"
	"github.com/kubeplumb/plumb/internal/lab/labtest"
	"github.com/kubeplumb/plumb/internal/resource"
	"github.com/kubeplumb/plumb/internal/state"
	"github.com/kubeplumb/plumb/internal/state/live"
)

func clientBehind(t *testing.T, intercept labtest.Intercept) *kube.Client {
	t.Helper()
	config, err := clientcmd.BuildConfigFromFlags("", labtest.Proxy(t, cluster, intercept))
	must(t, err)
	client, err := kube.New(config)
	must(t, err)
	t.Cleanup(client.Close)
	return client
}

// watched is a store and the watcher that fills it.
type watched struct {
	store *state.Store
	*live.Watcher
}

func watchBehind(t *testing.T, intercept labtest.Intercept, queries ...resource.Query) watched {
	t.Helper()
	store := state.NewStore(kinds.All().Schema())
	w := watched{store, live.NewWatcher(t.Context(), clientBehind(t, intercept), store, func() {})}
	t.Cleanup(w.Close)
	store.Lock()
	defer store.Unlock()
	for _, query := range queries {
		w.Start(query)
	}
	return w
}

func (w watched) await(t *testing.T, what string, holds func() bool) {
	t.Helper()
	eventually(t, func(context.Context) error {
		w.store.Lock()
		defer w.store.Unlock()
		if !holds() {
			return errors.New("expected that " + what)
		}
		return nil
	})
}

func TestAKindThatWasForbiddenBeforeAnOutageIsNotBehindDuringIt(t *testing.T) {
	reads := readsOf(slicesPath)
	w := watchBehind(t, func(w http.ResponseWriter, r *http.Request, apiServer http.Handler) {
		if r.URL.Path == "/api/v1/secrets" {
			// The API server itself refuses this user.
			r.Header.Set("Impersonate-User", "nobody")
		}
		reads.intercept(w, r, apiServer)
	}, resource.Query{Type: state.Secrets}, resource.Query{Type: state.EndpointSlices})
	forbidden := func() bool { return apierrors.IsForbidden(w.store.Table(state.Secrets).Outcome(resource.Scope{})) }
	w.await(t, "Secrets are forbidden", forbidden)

	reads.fail()
	w.await(t, "EndpointSlices are behind", func() bool { return w.Behind(state.EndpointSlices) })
	// This brings forward the next try of the forbidden watch.
	w.store.Lock()
	w.Relist()
	w.store.Unlock()
	w.await(t, "only EndpointSlices are behind", func() bool {
		return forbidden() && !w.Behind(state.Secrets) && w.Behind(state.EndpointSlices)
	})
}

func TestARelistRemovesAPodThatOnlyTheBrokenWatchStillHeld(t *testing.T) {
	isolate(t)
	app := newApp(t, "relisted", lab.Ingress)
	pod := app.Replicas[0].Pod
	pod.Labels["active"] = "true"
	install(t, app)
	all, active := labels.Set{"app": app.Name}, labels.Set{"active": "true"}
	podsWith := func(selector labels.Set) resource.Query {
		return resource.Query{Type: state.Pods, Scope: resource.Scope{Namespace: app.Name, Selector: selector.String()}}
	}
	reads := &faultyReads{affects: func(r *http.Request) bool { return r.URL.Query().Get("labelSelector") == active.String() }}
	w := watchBehind(t, reads.intercept, podsWith(all), podsWith(active))
	awaitPods := func(selector labels.Set, want ...string) {
		t.Helper()
		w.await(t, fmt.Sprint(selector, " selects ", want), func() bool {
			pods, err := w.store.View().PodsSelected(app.Name, selector)
			return err == nil && slices.EqualFunc(pods, want, func(pod *state.Pod, name string) bool { return pod.Name == name })
		})
	}
	awaitPods(all, pod.Name)
	awaitPods(active, pod.Name)

	// The pod leaves the broken watch's scope, so that watch's next list does not replace it. Then it is deleted.
	reads.fail()
	must(t, cluster.Patch(t.Context(), pod, json.RawMessage(`{"metadata":{"labels":{"active":null}}}`)))
	must(t, app.Replicas[0].Delete(t.Context()))
	next := app.AddReplica()
	must(t, next.Create(t.Context()))
	awaitPods(all, pod.Name, next.Pod.Name)

	reads.restore()
	awaitPods(all, next.Pod.Name)
}

func TestOnlyResultsThatDependOnABrokenWatchAreBehind(t *testing.T) {
	isolate(t)
	app := newApp(t, "behind", lab.Ingress)
	install(t, app)
	reads := &faultyReads{affects: func(r *http.Request) bool { return path.Base(r.URL.Path) == "endpointslices" }}
	selection, err := engine.ParseSelection(kinds.All(), []string{"ingress/" + app.Name, "apiservice/v1.apps"}, app.Name, "")
	must(t, err)
	monitor := engine.NewMonitor(t.Context(),
		engine.Job{Client: clientBehind(t, reads.intercept), Selection: selection},
		engine.Schedule{Resync: 100 * time.Millisecond})
	defer monitor.Close()
	awaitBehind := func(want map[string]bool) {
		t.Helper()
		eventually(t, func(context.Context) error {
			snapshot, err := monitor.Next()
			if err != nil {
				return err
			}
			got := map[string]bool{}
			for _, status := range snapshot.Statuses {
				if !status.Pending {
					got[status.Name] = status.Behind
				}
			}
			if !maps.Equal(got, want) {
				return fmt.Errorf("behind: %v, want %v", got, want)
			}
			return nil
		})
	}
	awaitBehind(map[string]bool{app.Name: false, "v1.apps": false})
	reads.fail()
	awaitBehind(map[string]bool{app.Name: true, "v1.apps": false})
	reads.restore()
	awaitBehind(map[string]bool{app.Name: false, "v1.apps": false})
}
