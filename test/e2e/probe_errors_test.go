package e2e

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"sync/atomic"
	"testing"

	registrationv1 "k8s.io/api/admissionregistration/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/kubeplumb/plumb/internal/lab"
	"github.com/kubeplumb/plumb/internal/lab/labtest"
)

func TestWaitProbesAgainUntilNoProbeIsThrottled(t *testing.T) {
	app := cluster.NewApp("throttled-rounds", lab.Validating)
	installWorking(t, app)
	// The real call passes throughout, so only the throttled port-forward can hold the wait.
	for name, allowed := range map[string]int32{"from the first round": 0, "in the round that confirms": 1} {
		t.Run(name, func(t *testing.T) {
			var tunnels atomic.Int32
			var lifted atomic.Bool
			server := throttling(t, func(r *http.Request) bool {
				return pathHas("/portforward")(r) && tunnels.Add(1) > allowed && !lifted.Load()
			})
			cmd := exec.CommandContext(t.Context(), plumbBinary, waitArguments(app, server, "--fail-fast")...)
			cmd.Env = []string{"HOME=" + t.TempDir(), "KUBECONFIG=" + os.DevNull}
			w := labtest.Start(t, cmd)
			w.HoldsOn(t, "throttled")
			seen := tunnels.Load()
			labtest.Eventually(t, func(context.Context) error {
				if more := tunnels.Load() - seen; more < 3 {
					return fmt.Errorf("only %d more port-forwards", more)
				}
				return nil
			})
			lifted.Store(true)
			keepsPromise(t, w, app)
		})
	}
}

func TestAnAggregatedAPIsErrorInALookUpHoldsNoWait(t *testing.T) {
	api := cluster.NewApp("erring-api", lab.APIService)
	var erring atomic.Bool
	serve := api.Handler()
	api.Replicas[0].Handler = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		// The aggregator's own check still passes, so clients get this error and not a 503.
		if erring.Load() && r.Header.Get("X-Remote-User") != "system:kube-aggregator" {
			http.Error(w, "the database is down", http.StatusInternalServerError)
			return
		}
		serve.ServeHTTP(w, r)
	})
	installWorking(t, api)
	erring.Store(true)
	discovery := cluster.Client.CoreV1().RESTClient().Get().AbsPath("/apis", api.Domain(), "v1").MaxRetries(0)
	if err := discovery.Do(t.Context()).Error(); !apierrors.IsInternalError(err) {
		t.Fatalf("discovery should fail with 500: %v", err)
	}

	// To find a dry run for these rules, plumb looks the API's resources up.
	hook := cluster.NewApp("on-erring-api", lab.Validating)
	hook.Webhooks[0].Rules[0].Rule = registrationv1.Rule{
		APIGroups: []string{api.Domain()}, APIVersions: []string{"v1"}, Resources: []string{"*"},
	}
	installApps(t, hook)
	plumb(t, waitArguments(hook, "--timeout=20s")...).ExpectExit(t, 0).ExpectSaid(t, "nothing that plumb can safely dry-run")
}
