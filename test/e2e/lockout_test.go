package e2e

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubeplumb/plumb/finding"
	"github.com/kubeplumb/plumb/internal/lab"
)

// awaitReport runs plumb until judge is content with its report.
func awaitReport(t *testing.T, judge func(*finding.Report) error, args ...string) (report *finding.Report) {
	t.Helper()
	must(t, lab.Eventually(t.Context(), func(context.Context) error {
		report = plumb(t, append(args, "-o", "json")...).Report(t)
		return judge(report)
	}))
	return report
}

func expectLockOuts(t *testing.T, report *finding.Report, cases []lockOutCase, verdict finding.Verdict) {
	t.Helper()
	for _, c := range cases {
		got := worstFor(t, report, c.App)
		switch locked := got.Reason == finding.SelfLockOut; {
		case c.says == "" && (locked || (got.Verdict == finding.Healthy) != (verdict == finding.AtRisk)):
			t.Errorf("%s is in no lock-out: %s", c.Name, describe(got))
		case c.says != "" && (!locked || got.Verdict != verdict || !strings.Contains(got.Message, c.says)):
			t.Errorf("%s: want %s SelfLockOut with %q, got %s", c.Name, verdict, c.says, describe(got))
		}
	}
}

func TestLockOuts(t *testing.T) {
	ctx, cases := t.Context(), lockOutCases()
	for name, value := range labelledNamespaces {
		must(t, cluster.NewApp(name, lab.Validating).CreateNamespace(ctx))
		label := map[string]metav1.ObjectMeta{"metadata": {Labels: map[string]string{"guard": value}}}
		must(t, cluster.Patch(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}}, label))
	}
	// The webhooks come last, and only once their Services route, since they intercept each other's pods.
	var apps []*lab.App
	for _, c := range cases {
		apps = append(apps, c.App)
		removeAfter(t, c.App)
		for _, step := range []func(context.Context) error{c.CreateNamespace, c.CreateReplicas, c.CreateService, c.CreateExtra} {
			must(t, step(ctx))
		}
	}
	for _, app := range apps {
		must(t, app.AwaitEndpoints(ctx))
	}
	must(t, cluster.AwaitProxy(ctx))
	for _, app := range apps {
		must(t, app.CreateReferrer(ctx))
	}
	for _, c := range cases {
		must(t, lab.Eventually(ctx, func(ctx context.Context) error { return c.comeBack(ctx, c.App) }))
	}

	t.Run("while up", func(t *testing.T) {
		for _, user := range []string{cluster.Kubeconfig, userWith(t, "", shippedRules(t, "probe-none")).Kubeconfig} {
			report := plumb(t, "check", "-A", "--probe=none", "-o", "json", "--kubeconfig="+user).ExpectExit(t, 0).Report(t)
			expectLockOuts(t, report, cases, finding.AtRisk)
			if len(report.Summary.Notes) > 0 {
				t.Errorf("notes: %q", report.Summary.Notes)
			}
		}
	})
	t.Run("a wait passes, and names it", func(t *testing.T) {
		some := slices.DeleteFunc(slices.Clone(cases), func(c lockOutCase) bool {
			return !slices.Contains([]string{"lock-label", "lock-image", "lock-network", "lock-ring-a", "free-label"}, c.Name)
		})
		args := []string{"wait", "-o", "json", "--timeout=1m"}
		for _, c := range some {
			args = append(args, argumentFor(c.App))
		}
		expectLockOuts(t, plumb(t, args...).ExpectExit(t, 0).Report(t), some, finding.AtRisk)
	})
	t.Run("what the user may not read is no finding", func(t *testing.T) {
		rules := shippedRules(t, "probe-none")
		for _, resource := range []string{"namespaces", "pods", "daemonsets", "deployments"} {
			rules = without(rules, resource)
		}
		report := checkAs(t, userWith(t, "", rules), "-A", "--probe=none").Report(t)
		for _, c := range cases {
			if got := worstFor(t, report, c.App); c.says == "" && got.Verdict != finding.Healthy {
				t.Errorf("%s: %s", c.Name, describe(got))
			}
		}
		expectNote(t, report, "Could not tell whether webhook lock-label.example.com")
	})

	ringA := cases[slices.IndexFunc(cases, func(c lockOutCase) bool { return c.Name == "lock-ring-a" })]
	must(t, ringA.Replicas[0].Delete(ctx))
	t.Run("one of a ring can come back", func(t *testing.T) {
		awaitReport(t, func(report *finding.Report) error {
			if got := worstFor(t, report, ringA.App); got.Reason != finding.SelectorMatchesNoPods {
				return fmt.Errorf("%s", describe(got))
			}
			return nil
		}, "check", "--probe=none", argumentFor(ringA.App))
	})

	for _, app := range apps {
		app.Replicas[0].Stop()
		must(t, app.Replicas[0].Delete(ctx))
	}
	for _, c := range cases {
		if err := c.comeBack(ctx, c.App); (err != nil) != (c.says != "") || err != nil && !strings.Contains(err.Error(), "failed calling webhook") {
			t.Errorf("%s, coming back: %v", c.Name, err)
		}
	}
	down := awaitReport(t, func(report *finding.Report) error {
		if slices.ContainsFunc(apps, func(app *lab.App) bool { return worstFor(t, report, app).Verdict != finding.Broken }) {
			return fmt.Errorf("not all are down: %+v", report.Summary)
		}
		return nil
	}, "check", "-A", "--probe=none")
	expectLockOuts(t, down, cases, finding.Broken)

	t.Run("a workload that was deleted is the cause", func(t *testing.T) {
		app := cases[slices.IndexFunc(cases, func(c lockOutCase) bool { return c.Name == "lock-network" })].App
		must(t, cluster.Delete(ctx, plainDeployment(app)))
		got := worst(plumb(t, "check", "--probe=none", "-o", "json", argumentFor(app)).Report(t).Results)
		if got.Reason != finding.SelectorMatchesNoPods || !strings.Contains(got.Message, "Beware of a lock-out") {
			t.Error(describe(got))
		}
	})
	t.Run("so is a pod that fits no node", func(t *testing.T) {
		app := cases[slices.IndexFunc(cases, func(c lockOutCase) bool { return c.Name == "lock-leases" })].App
		pod := app.Replicas[0].Pod.DeepCopy()
		pod.Spec.NodeName, pod.Status = "", corev1.PodStatus{Phase: corev1.PodPending, Conditions: []corev1.PodCondition{{
			Type: corev1.PodScheduled, Status: corev1.ConditionFalse, Reason: corev1.PodReasonUnschedulable,
			Message: "0/1 nodes are available: 1 node(s) didn't match Pod's node affinity/selector.",
		}}}
		must(t, app.Create(ctx, pod))
		got := worst(plumb(t, "check", "--probe=none", "-o", "json", argumentFor(app)).Report(t).Results)
		if got.Reason != finding.PodsNotReady || !strings.Contains(got.Message, "Beware of a lock-out") {
			t.Error(describe(got))
		}
	})
	t.Run("the fixes end it", func(t *testing.T) {
		script := []string{"set -e"}
		for _, c := range cases {
			if c.says != "" {
				script = append(script, strings.Split(worstFor(t, down, c.App).Fix, "\n")[1:]...)
			}
		}
		// It is in no ring, but is down and on the pods of one.
		script = append(script, "kubectl delete validatingwebhookconfiguration/free-beside-ring")
		if output, err := cluster.Laptop(ctx, "sh", "-c", strings.Join(script, "\n")).CombinedOutput(); err != nil {
			t.Fatalf("%v\n%s", err, output)
		}
		for _, c := range cases {
			must(t, lab.Eventually(ctx, func(ctx context.Context) error { return c.comeBack(ctx, c.App) }))
		}
		if after := plumb(t, "check", "-A", "--probe=none"); strings.Contains(after.Stdout, string(finding.SelfLockOut)) {
			t.Errorf("a lock-out is left:\n%s", after.Stdout)
		}
	})
}

func TestLockOutSearchCostsNothingWhereNoneCanBe(t *testing.T) {
	apps := []*lab.App{cluster.NewApp("cheap-maps", lab.Validating), onPodCreation("cheap-pods", inNamespaces("tenant"))}
	installApps(t, apps...)
	var paths sync.Map
	server := gateway(t, func(w http.ResponseWriter, r *http.Request, apiServer http.Handler) {
		paths.Store(r.URL.Path, true)
		apiServer.ServeHTTP(w, r)
	})
	plumbInLab(t, "check", "validatingwebhookconfiguration", "--probe=none", "--fail-on=AtRisk", server).ExpectExit(t, 0)
	// The namespaces that the selectors name show whether each webhook is ever called.
	needed := regexp.MustCompile(`(webhookconfigurations|/services(/.*)?|/endpointslices|/namespaces/(tenant|cheap-maps))$`)
	for key := range paths.Range {
		if path := key.(string); !needed.MatchString(path) {
			t.Errorf("plumb read %s", path)
		}
	}
}

const lockOutRelease = `
apiVersion: v1
kind: Namespace
metadata: {name: gate, labels: {%s}}
---
apiVersion: v1
kind: Service
metadata: {name: gate, namespace: gate}
spec: {selector: {app: gate}, ports: [{port: 443}]}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: gate, namespace: gate}
spec:
  template:
    metadata: {labels: {app: gate}}
    spec: {containers: [{name: server, image: example.com/gate}]}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: gate}
webhooks:
  - name: gate.example.com
    clientConfig: {service: {namespace: gate, name: gate}}
    namespaceSelector: {matchExpressions: [{key: exempt, operator: DoesNotExist}]}
    rules: [{operations: [CREATE], apiGroups: [""], apiVersions: [v1], resources: [pods]}]
`

func TestLockOutInFiles(t *testing.T) {
	file := filepath.Join(t.TempDir(), "release.yaml")
	for labels, locked := range map[string]bool{"": true, "exempt: always": false} {
		must(t, os.WriteFile(file, fmt.Appendf(nil, lockOutRelease, labels), 0o600))
		for _, mode := range []string{"--with-cluster=false", "--with-cluster"} {
			got := worst(plumb(t, "check", "-f", file, mode, "-o", "json").ExpectExit(t, 0).Report(t).Results)
			if (got.Reason == finding.SelfLockOut) != locked || locked && (got.Verdict != finding.AtRisk || !strings.Contains(got.Fix, "NotIn, values: [gate]")) {
				t.Errorf("labels %q, %s: %s\n%s", labels, mode, describe(got), got.Fix)
			}
		}
	}
}
