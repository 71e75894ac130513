package e2e

import (
	"strings"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/kubeplumb/plumb/finding"
	"github.com/kubeplumb/plumb/internal/lab"
)

func TestLeftovers(t *testing.T) {
	apps := oneOfEachKind("left")
	for _, app := range apps {
		withoutBackend(app).Annotations = map[string]string{"meta.helm.sh/release-name": "old", "meta.helm.sh/release-namespace": "tools"}
	}
	onlyPods, onlyWorkload := cluster.NewApp("running-pods", lab.Validating), cluster.NewApp("scaled-down", lab.Validating)
	onlyWorkload.Extra = append(onlyWorkload.Extra, deploymentOf(onlyWorkload, 0))
	onlyPods.Service = nil
	shared := cluster.NewApp("shared-hooks", lab.Validating)
	installApps(t, append(apps, onlyPods, withoutBackend(onlyWorkload), shared)...)
	dir := t.TempDir()
	inShell(t, dir, `kubectl label validatingwebhookconfiguration/shared-hooks olm.owner=guard.v1 && kubectl patch validatingwebhookconfiguration/shared-hooks -p '
{"webhooks":[{"name":"gone.example.com","sideEffects":"None","admissionReviewVersions":["v1"],"clientConfig":{"service":{"namespace":"nowhere","name":"gone"}},
"rules":[{"operations":["CREATE"],"apiGroups":[""],"apiVersions":["v1"],"resources":["configmaps"],"scope":"Namespaced"}],
"namespaceSelector":{"matchLabels":{"kubernetes.io/metadata.name":"shared-hooks"}}}]}'`).ExpectExit(t, 0)
	confirmFailing(t, shared, "gone.example.com")
	report := plumb(t, "check", "-A", "-o", "json", "--probe=none", "--kubeconfig", cluster.Kubeconfig).ExpectExit(t, 1).Report(t)

	fixOf := func(t *testing.T, app *lab.App, phrases ...string) (command string) {
		t.Helper()
		fix := expectResult(t, report, app, finding.Broken, finding.ServiceNotFound, finding.Objects).Fix
		run{Stdout: fix}.ExpectPrinted(t, phrases...)
		_, command, _ = strings.Cut(fix, "\n")
		return command
	}
	for app, cost := range map[*lab.App]string{apps[0]: "ends its enforcement", apps[1]: "ends its enforcement", apps[2]: "out of the API", apps[4]: "its hosts"} {
		t.Run(string(app.Kind), func(t *testing.T) {
			dir := t.TempDir()
			inShell(t, dir, fixOf(t, app, "leftover of Helm release old in namespace tools", cost)).ExpectExit(t, 0)
			if err := cluster.Get(t.Context(), app.Referrer()); !apierrors.IsNotFound(err) {
				t.Errorf("it is still there: %v", err)
			}
			inShell(t, dir, "kubectl create -f *.yaml").ExpectExit(t, 0)
			must(t, cluster.Get(t.Context(), app.Referrer()))
		})
	}
	t.Run("a CRD keeps its objects", func(t *testing.T) {
		command := fixOf(t, apps[3], "Keep the CRD", "loses fields")
		if strings.Contains(command, "delete") {
			t.Fatal(command)
		}
		inShell(t, dir, command).ExpectExit(t, 0)
		confirmWorking(t, apps[3])
	})
	t.Run("one webhook of several", func(t *testing.T) {
		inShell(t, dir, fixOf(t, shared, "the operator guard.v1", "ends its enforcement")).ExpectExit(t, 0)
		confirmWorking(t, shared)
	})
	t.Run("a backend that is still there is no leftover", func(t *testing.T) {
		for app, remains := range map[*lab.App]string{onlyPods: "pod/" + onlyPods.Replicas[0].Pod.Name, onlyWorkload: "deployment/scaled-down"} {
			if command := fixOf(t, app, remains, "Create the Service"); strings.Contains(command, "delete") {
				t.Error(command)
			}
		}
	})
}
