package e2e

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"sync/atomic"
	"testing"

	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/kubeplumb/plumb/internal/lab"
	"github.com/kubeplumb/plumb/internal/lab/labtest"
)

func TestWaitNamesAMissingPermission(t *testing.T) {
	hook, site := cluster.NewApp("wait-rights", lab.Validating), cluster.NewApp("wait-rights-site", lab.Ingress)
	installWorking(t, hook, site)
	reader := func(verbs ...string) string {
		groups := []string{"", "apps", "discovery.k8s.io", "networking.k8s.io", "admissionregistration.k8s.io"}
		resources := []string{"services", "endpointslices", "ingresses", "validatingwebhookconfigurations", "mutatingwebhookconfigurations"}
		return "--kubeconfig=" + userWith(t, "", []rbacv1.PolicyRule{{APIGroups: groups, Resources: resources, Verbs: verbs}}).Kubeconfig
	}
	lister, watcher := reader("get", "list"), reader("list", "watch")

	plumb(t, waitArguments(site, lister)...).ExpectUnable(t, "not allowed to watch Ingress")
	plumb(t, waitArguments(site, lister, "--timeout=0")...).ExpectExit(t, 0)
	plumb(t, waitArguments(site, watcher)...).ExpectExit(t, 0).ExpectSaid(t, "Not allowed to get or list pods")
	plumb(t, waitArguments(hook, watcher)...).ExpectExit(t, 2).ExpectSaid(t, "create pods/proxy", "--probe=none")
	plumb(t, waitArguments(hook, watcher, "--probe=none")...).ExpectExit(t, 0)
}

func TestWaitSurvivesDeletionAndARestart(t *testing.T) {
	app := cluster.NewApp("wait-restart", lab.Ingress)
	lab.MarkReady(app.Replicas[0].Pod, false)
	installApps(t, app)
	w := startWait(t, waitArguments(app)...)
	w.HoldsOn(t, "PodsNotReady")
	must(t, cluster.Delete(t.Context(), app.Ingress))
	w.HoldsOn(t, "ObjectNotFound")

	must(t, cluster.RestartAPIServer(t.Context()))
	w.HoldsOn(t, "reconnecting")
	must(t, app.Replicas[0].SetReady(t.Context(), true))
	must(t, cluster.Create(t.Context(), app.Ingress))
	keepsPromise(t, w, app)
	// Later tests need kube-proxy back.
	must(t, cluster.AwaitProxy(t.Context()))
}

func TestWaitSharesWatchesAndSurvivesTheirLoss(t *testing.T) {
	app := cluster.NewApp("wait-many", lab.Ingress)
	manifests := "# Source: a chart\n---\napiVersion: v1\nkind: ConfigMap\nmetadata: {name: other}\n"
	for i := range 40 {
		ingress := app.Ingress.DeepCopy()
		ingress.Name = fmt.Sprint("site-", i)
		app.Extra = append(app.Extra, ingress)
		manifests += "---\napiVersion: networking.k8s.io/v1\nkind: Ingress\nmetadata:\n  name: " + ingress.Name + "\n"
	}
	lab.MarkReady(app.Replicas[0].Pod, false)
	installApps(t, app)

	var watches atomic.Int32
	open, drop := context.WithCancel(t.Context())
	server := gateway(t, func(w http.ResponseWriter, r *http.Request, apiServer http.Handler) {
		if r.URL.Query().Has("watch") && open.Err() == nil {
			watches.Add(1)
			r = r.WithContext(open)
		}
		apiServer.ServeHTTP(w, r)
	})
	cmd := exec.CommandContext(t.Context(), plumbBinary, "wait", "-f", "-", "-n", app.Name, "-o", "json", "--timeout=90s", server)
	cmd.Stdin, cmd.Env = strings.NewReader(manifests), []string{"KUBECONFIG=" + os.DevNull}
	w := labtest.Start(t, cmd)
	w.HoldsOn(t, "site-39")
	// One for each kind that the trace reads, and a few narrow ones that wider ones have replaced.
	if n := watches.Load(); n > 16 {
		t.Errorf("%d watches for 40 Ingresses of one Service", n)
	}
	drop()
	must(t, app.Replicas[0].SetReady(t.Context(), true))
	if healthy := keepsPromise(t, w, app).Report(t).Summary.Healthy; healthy != 40 {
		t.Errorf("%d healthy results, want 40", healthy)
	}
}
