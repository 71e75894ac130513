package e2e

import (
	"encoding/json"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/kubeplumb/plumb/finding"
	"github.com/kubeplumb/plumb/internal/lab"
)

func TestAScaleUpFromZeroDoesNotBlameTheSelector(t *testing.T) {
	app := cluster.NewApp("scale-up", lab.Ingress)
	deployment := deploymentOf(app, 0)
	app.Replicas, app.Extra = nil, []lab.Object{deployment}
	installApps(t, app)
	expect := func(verdict finding.Verdict, reason finding.Reason) {
		t.Helper()
		expectResult(t, plumb(t, "check", "-n", app.Name, "-o", "json").Report(t), app, verdict, reason, finding.Objects)
	}
	expect(finding.Idle, finding.ScaledToZero)

	must(t, cluster.Patch(t.Context(), deployment, json.RawMessage(`{"spec":{"replicas":1}}`)))
	expect(finding.Broken, finding.PodsNotReady)

	must(t, setStatus(t.Context(), deployment, appsv1.DeploymentStatus{Conditions: []appsv1.DeploymentCondition{{
		Type: appsv1.DeploymentReplicaFailure, Status: corev1.ConditionTrue, Message: "exceeded quota",
	}}}))
	expect(finding.Broken, finding.SelectorMatchesNoPods)
}
