package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/rest"

	"github.com/kubeplumb/plumb/internal/kinds"
	"github.com/kubeplumb/plumb/internal/kube"
	"github.com/kubeplumb/plumb/internal/lab"
	"github.com/kubeplumb/plumb/internal/resource"
	"github.com/kubeplumb/plumb/internal/state"
	"github.com/kubeplumb/plumb/internal/state/live"
)

// heldBack is a reply whose writes wait while a lock is held.
type heldBack struct {
	http.ResponseWriter
	*sync.Mutex
}

func (h heldBack) Write(p []byte) (int, error) {
	h.Lock()
	defer h.Unlock()
	return h.ResponseWriter.Write(p)
}

func (h heldBack) Unwrap() http.ResponseWriter { return h.ResponseWriter }

func TestAWatchTakesAwayNoPodThatAnotherHolds(t *testing.T) {
	app := cluster.NewApp("overlap", lab.Ingress)
	leader := app.Replicas[0].Pod
	leader.Labels["active"] = "true"
	installApps(t, app)
	all, active := labels.Set{"app": app.Name}, labels.Set{"active": "true"}

	var late sync.Mutex
	server := gateway(t, func(w http.ResponseWriter, r *http.Request, apiServer http.Handler) {
		switch {
		case r.URL.Path == "/api/v1/pods":
			<-r.Context().Done()
		case r.FormValue("labelSelector") == active.String():
			apiServer.ServeHTTP(heldBack{w, &late}, r)
		default:
			apiServer.ServeHTTP(w, r)
		}
	})
	client, err := kube.New(&rest.Config{Host: strings.TrimPrefix(server, "--server=")})
	must(t, err)
	defer client.Close()
	store := state.NewStore(kinds.All().Schema())
	watcher := live.NewWatcher(t.Context(), client, store, func() {})
	defer watcher.Close()
	awaitPods := func(selector labels.Set, want int) {
		t.Helper()
		must(t, lab.Eventually(t.Context(), func(context.Context) error {
			store.Lock()
			defer store.Unlock()
			watcher.Start(resource.Query{Type: state.Pods, Scope: resource.Scope{Namespace: app.Name, Selector: selector.String()}})
			if pods, err := store.View().PodsSelected(app.Name, selector); err != nil || len(pods) != want {
				return fmt.Errorf("%s selects %d pods, not %d: %w", selector, len(pods), want, err)
			}
			return nil
		}))
	}
	awaitPods(all, 1)
	awaitPods(active, 1)

	// A wider watch ends before it has read anything.
	store.Lock()
	watcher.Start(resource.Query{Type: state.Pods})
	watcher.Drop(func(query resource.Query) bool { return query.Namespace == "" })
	store.Unlock()
	awaitPods(all, 1)

	// The pod leaves one watch, which hears of it last. The next leader shows that it has.
	late.Lock()
	must(t, cluster.Patch(t.Context(), leader, json.RawMessage(`{"metadata":{"labels":{"active":null}}}`)))
	awaitPods(active, 0)
	late.Unlock()
	next := app.AddReplica()
	next.Pod.Labels = active
	must(t, next.Create(t.Context()))
	awaitPods(active, 1)
	awaitPods(all, 1)

	must(t, app.Replicas[0].Delete(t.Context()))
	awaitPods(all, 0)
}
