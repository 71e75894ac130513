package e2e

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"

	registrationv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/kubeplumb/plumb/finding"
	"github.com/kubeplumb/plumb/internal/lab"
)

func failingOpen(app *lab.App) *lab.App {
	app.Webhooks[0].FailurePolicy = new(registrationv1.Ignore)
	return app
}

func clusterIPOf(t *testing.T, app *lab.App) string {
	service := &corev1.Service{ObjectMeta: app.Meta(app.Name)}
	must(t, cluster.Get(t.Context(), service))
	return service.Spec.ClusterIP
}

// plumbThrough runs plumb as an administrator against another address of the cluster.
func plumbThrough(t *testing.T, server string, args ...string) run {
	t.Helper()
	return plumbInLab(t, append(args, "--kubeconfig="+cluster.Kubeconfig, "--server="+server)...)
}

// confirmThrough returns when a real request through the second API server fails with the words, or passes if there are none.
func confirmThrough(t *testing.T, second *lab.Second, app *lab.App, words string) {
	t.Helper()
	must(t, lab.Eventually(t.Context(), func(ctx context.Context) error {
		err := second.Call(ctx, app)
		switch {
		case words == "":
			return err
		case err == nil || !strings.Contains(err.Error(), words):
			return errors.Join(fmt.Errorf("the call does not fail with %q", words), err)
		}
		return nil
	}))
}

func TestAnAPIServerWithAnHTTPProxy(t *testing.T) {
	skipped := failingOpen(cluster.NewApp("proxied-service", lab.Validating))
	working := failingOpen(cluster.NewApp("proxied-pods", lab.Validating))
	installWorking(t, skipped, working)
	second := cluster.NewSecond()
	// For the first, NO_PROXY lacks the Service. For the other, it lacks the pod.
	second.NoProxy = []string{skipped.Replicas[0].IP, working.Host(), clusterIPOf(t, working)}
	removeAfter(t, second)
	must(t, second.Start(t.Context()))
	confirmThrough(t, second, working, "")
	confirmThrough(t, second, skipped, lab.ErrSkipped.Error())

	report := plumbThrough(t, second.URL(), "check", argumentFor(skipped), argumentFor(working), "-o", "json").Report(t)
	expectResult(t, report, working, finding.Healthy, "", finding.Probe)
	got := expectResult(t, report, skipped, finding.Broken, finding.UnreachableFromAPIServer, finding.EndToEnd)
	if !strings.Contains(got.Fix, "NO_PROXY") {
		t.Errorf("the fix leaves the proxy out: %s", got.Fix)
	}
	plumbThrough(t, second.URL(), waitArguments(working)...).ExpectExit(t, 0)
	plumbThrough(t, second.URL(), waitArguments(skipped, "--timeout=0")...).ExpectExit(t, 1)
}

func TestMetricsThatCannotBeReadAreStated(t *testing.T) {
	app := failingOpen(cluster.NewApp("no-metrics", lab.Validating))
	installWorking(t, app)
	server := failing(t, http.StatusForbidden, "no metrics for you", pathHas("/metrics"))
	report := plumbInLab(t, "check", argumentFor(app), "-o", "json", server).Report(t)
	expectResult(t, report, app, finding.Healthy, "", finding.Probe)
	expectNote(t, report, "/metrics")
}

func TestAnAPIServerBehindAConnectTunnel(t *testing.T) {
	closed, working := cluster.NewApp("tunnel-closed", lab.Validating), cluster.NewApp("tunnel-working", lab.Validating)
	cutOff := cluster.NewApp("tunnel-cut-off", lab.Validating)
	closed.Replicas[0].Stopped = true
	installApps(t, closed)
	installWorking(t, working, cutOff)
	second := cluster.NewSecond()
	second.Tunnel, second.Registered = &lab.ConnectTunnel{}, true
	second.Tunnel.Cut(cutOff.Replicas[0].IP)
	second.Tunnel.Cut(clusterIPOf(t, cutOff))
	removeAfter(t, second)
	must(t, second.Start(t.Context()))
	confirmThrough(t, second, working, "")

	for words, confirmsFirst := range map[string]bool{"502": false, "HTTP response to HTTPS client": true} {
		t.Run("a closed port reads as "+words, func(t *testing.T) {
			second.Tunnel.ConfirmsFirst.Store(confirmsFirst)
			confirmThrough(t, second, closed, words)
			report := plumbThrough(t, second.URL(), "check", "-o", "json").Report(t)
			expectResult(t, report, closed, finding.Broken, finding.ConnectionRefused, finding.EndToEnd)
			expectResult(t, report, cutOff, finding.Broken, finding.UnreachableFromAPIServer, finding.EndToEnd)
			expectResult(t, report, working, finding.Healthy, "", finding.EndToEnd)
		})
	}

	t.Run("one of two behind one address is cut off", func(t *testing.T) {
		second.Tunnel.ConfirmsFirst.Store(false)
		confirmThrough(t, second, cutOff, "502")
		confirmWorking(t, cutOff)
		both, err := second.Balance(t.Context())
		must(t, err)
		for range 3 {
			report := plumbThrough(t, both, "check", argumentFor(cutOff), argumentFor(working), "-o", "json").Report(t)
			if got := worstFor(t, report, cutOff); got.Verdict != finding.Degraded || !strings.Contains(got.Message, "several API servers") {
				t.Errorf("got %s", describe(got))
			}
			expectResult(t, report, working, finding.Healthy, "", finding.EndToEnd)
		}
		plumbThrough(t, both, waitArguments(cutOff, "--timeout=1s")...).ExpectExit(t, 1)
		plumbThrough(t, both, waitArguments(working)...).ExpectExit(t, 0)
	})
}

func TestWaitHoldsOnAStrictMesh(t *testing.T) {
	// This user may make no dry run, so only the probes show it.
	user := userWith(t, "", shippedRules(t, "probe-call", "watch"))
	for _, mesh := range []lab.Mesh{lab.HangsUp, lab.DemandsCertificate} {
		app := failingOpen(cluster.NewApp(fmt.Sprint("wait-mesh-", mesh), lab.Validating))
		replica := app.Replicas[0]
		replica.BehindMesh(mesh)
		installApps(t, app)
		confirmFailing(t, app, lab.ErrSkipped.Error())
		w := startWait(t, waitArguments(app, "--fail-fast", "--kubeconfig="+user.Kubeconfig)...)
		w.HoldsOn(t, "mutual TLS")

		replica.TLS.GetConfigForClient = nil
		must(t, replica.Start(t.Context()))
		w.Finish().ExpectExit(t, 0)
		confirmWorking(t, app)
	}
}

// A tunnel that is closed while the kubelet still writes may leave "broken pipe", which is not tested here.
func TestProbesLeaveNoTLSErrorInTheAPIServersLog(t *testing.T) {
	app := cluster.NewApp("quiet", lab.Validating)
	for range 9 {
		app.AddReplica()
	}
	installWorking(t, app)
	before, err := cluster.APIServerLog()
	must(t, err)
	for range 3 {
		plumb(t, "check", argumentFor(app)).ExpectExit(t, 0)
	}
	after, err := cluster.APIServerLog()
	must(t, err)
	for line := range strings.Lines(after[len(before):]) {
		closedEarly := strings.Contains(line, "broken pipe") || strings.Contains(line, "connection reset by peer")
		if (strings.Contains(line, "upgradeaware.go") && !closedEarly) || strings.Contains(line, "bad record MAC") {
			t.Error(line)
		}
	}
}
