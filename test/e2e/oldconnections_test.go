package e2e

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"

	admissionv1 "k8s.io/api/admission/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubeplumb/plumb/finding"
	"github.com/kubeplumb/plumb/internal/lab"
)

func answering(code int) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(code) })
}

// crashesOnProbes answers the API server's reviews, and not plumb's.
func crashesOnProbes() http.Handler {
	return lab.Admit(func(review *admissionv1.AdmissionReview) {
		if review.Request.UserInfo.Username == "plumb-probe" {
			panic(http.ErrAbortHandler)
		}
	})
}

// awaitOnlyReplica returns when new connections to the Service go to this replica.
func awaitOnlyReplica(t *testing.T, app *lab.App, replica *lab.Replica) {
	t.Helper()
	must(t, lab.Eventually(t.Context(), func(ctx context.Context) error {
		list, err := cluster.Client.DiscoveryV1().EndpointSlices(app.Name).List(ctx, metav1.ListOptions{})
		if err != nil {
			return err
		}
		var ready []string
		for _, slice := range list.Items {
			for _, endpoint := range slice.Endpoints {
				if *endpoint.Conditions.Ready {
					ready = append(ready, endpoint.Addresses[0])
				}
			}
		}
		if len(ready) != 1 || ready[0] != replica.IP {
			return fmt.Errorf("ready: %v", ready)
		}
		return nil
	}))
	must(t, cluster.AwaitProxy(t.Context()))
}

// confirmParallelCallsFail makes more calls at once than the API server has connections for.
func confirmParallelCallsFail(t *testing.T, app *lab.App) {
	t.Helper()
	must(t, lab.Eventually(t.Context(), func(ctx context.Context) error {
		errs := make([]error, 30)
		var calls sync.WaitGroup
		for i := range errs {
			calls.Go(func() { errs[i] = app.Call(ctx) })
		}
		calls.Wait()
		if err := errors.Join(errs...); err == nil || !strings.Contains(err.Error(), "failed calling webhook") {
			return errors.Join(errors.New("no call to the webhook failed"), err)
		}
		return nil
	}))
}

func rollOut(t *testing.T, app *lab.App, handler http.Handler) {
	next := app.AddReplica()
	next.Handler = handler
	must(t, next.Create(t.Context()))
	must(t, app.Replicas[0].Terminate(t.Context()))
	awaitOnlyReplica(t, app, next)
}

func switchService(t *testing.T, app *lab.App, handler http.Handler) {
	next := app.AddReplica()
	next.Handler, next.Pod.Labels["app"] = handler, "green"
	must(t, next.Create(t.Context()))
	must(t, cluster.Patch(t.Context(), app.Service, map[string]corev1.ServiceSpec{"spec": {Selector: next.Pod.Labels}}))
	awaitOnlyReplica(t, app, next)
}

func TestAnOldConnectionHidesNoBrokenReplica(t *testing.T) {
	changes := map[string]func(*testing.T, *lab.App, http.Handler){"rollout": rollOut, "switch": switchService}
	reasons := map[int]finding.Reason{http.StatusNotFound: finding.PathNotFound, http.StatusInternalServerError: finding.BadResponse}
	for name, change := range changes {
		for code, reason := range reasons {
			app := cluster.NewApp(fmt.Sprint("old-", name, "-", code), lab.Validating)
			t.Run(app.Name, func(t *testing.T) {
				installWorking(t, app)
				change(t, app, answering(code))
				must(t, app.Call(t.Context()))

				report := plumb(t, "check", argumentFor(app), "-o", "json").ExpectExit(t, 1).Report(t)
				expectResult(t, report, app, finding.Degraded, reason, finding.EndToEnd)
				startWait(t, waitArguments(app)...).HoldsOn(t, string(reason))
				confirmParallelCallsFail(t, app)
			})
		}
	}
}

func TestAHealthyRolloutIsNoAlarmAndHoldsAWaitUntilTheOldPodStops(t *testing.T) {
	for name, handler := range map[string]http.Handler{"plain": lab.Admit(nil), "wary-of-probes": crashesOnProbes()} {
		app := cluster.NewApp("old-healthy-"+name, lab.Validating)
		t.Run(name, func(t *testing.T) {
			old := app.Replicas[0]
			old.Handler = handler
			installWorking(t, app)
			rollOut(t, app, handler)
			expectResult(t, plumb(t, "check", argumentFor(app), "-o", "json").Report(t), app, finding.Healthy, "", finding.EndToEnd)

			w := startWait(t, waitArguments(app, "--fail-fast")...)
			w.HoldsOn(t, old.Pod.Name)
			before := len(old.Requests())
			if must(t, app.Call(t.Context())); len(old.Requests()) == before {
				t.Error("the terminating pod does not answer, so the wait holds for nothing")
			}
			if name == "plain" {
				// No kubelet removes the pod: its deletionTimestamp only passes.
				must(t, cluster.Client.CoreV1().Pods(app.Name).Delete(t.Context(), old.Pod.Name, *metav1.NewDeleteOptions(2)))
			} else {
				must(t, old.Delete(t.Context()))
			}
			keepsPromise(t, w, app)
		})
	}
}

func TestAFirewallThatKeepsOldConnections(t *testing.T) {
	app := cluster.NewApp("old-firewall", lab.Validating)
	app.Webhooks[0].TimeoutSeconds = new(int32(3))
	installWorking(t, app)
	// This leaves a pods/proxy connection open.
	plumb(t, "check", argumentFor(app)).ExpectExit(t, 0)
	must(t, cluster.BlockNew(t.Context(), app.Replicas[0].IP))
	must(t, app.Call(t.Context()))

	w := startWait(t, waitArguments(app)...)
	report := plumb(t, "check", argumentFor(app), "-o", "json").Report(t)
	if got := worstFor(t, report, app); !got.Verdict.AtLeast(finding.AtRisk) || got.Reason != finding.UnreachableFromAPIServer {
		t.Errorf("got %s", describe(got))
	}
	w.HoldsOn(t, "UnreachableFromAPIServer")
	// Only a call without a connection to reuse is sure to fail.
	must(t, app.Replicas[0].Start(t.Context()))
	confirmFailing(t, app, "failed calling webhook")
}
