package e2e

import (
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubeplumb/plumb/internal/lab"
)

func TestFailFastEndsAtADeploymentsProgressDeadline(t *testing.T) {
	for _, c := range []struct {
		name string
		kind lab.Kind
		// pod changes the app's only pod, which is ready.
		pod     func(*lab.App)
		status  appsv1.DeploymentStatus
		holdsOn string
	}{
		{"crashing", lab.Ingress, func(app *lab.App) { lab.MarkReady(app.Replicas[0].Pod, false) },
			appsv1.DeploymentStatus{Replicas: 1, UpdatedReplicas: 1}, "PodsNotReady"},
		{"no-pods", lab.Validating, func(app *lab.App) { app.Replicas = nil },
			appsv1.DeploymentStatus{}, "has not created its pods"},
		{"old-pod-serves", lab.Validating, func(*lab.App) {},
			appsv1.DeploymentStatus{Replicas: 2, UpdatedReplicas: 1}, "RolloutUnderWay"},
	} {
		t.Run(c.name, func(t *testing.T) {
			app := cluster.NewApp("deadline-"+c.name, c.kind)
			deployment := withDeployment(t, app)
			c.pod(app)
			must(t, app.Install(t.Context()))
			setProgress := func(status corev1.ConditionStatus, reason string) {
				c.status.ObservedGeneration = 1
				c.status.Conditions = []appsv1.DeploymentCondition{{Type: appsv1.DeploymentProgressing, Status: status, Reason: reason}}
				must(t, setStatus(t.Context(), deployment, c.status))
			}

			setProgress(corev1.ConditionTrue, "ReplicaSetUpdated")
			failFast, plain := startWait(t, waitArguments(app, "--fail-fast")...), startWait(t, waitArguments(app)...)
			failFast.HoldsOn(t, c.holdsOn)

			setProgress(corev1.ConditionFalse, "ProgressDeadlineExceeded")
			failFast.Finish().ExpectExit(t, 1).ExpectSaid(t, "a fault will not heal by itself", "exceeded its progress deadline")
			plain.HoldsOn(t, "exceeded its progress deadline")

			// A new template gets a new deadline, although the old condition stays until the controller sees it.
			deployment.Spec.Template.Spec.Containers[0].Image += ":2"
			must(t, cluster.Patch(t.Context(), deployment, map[string]appsv1.DeploymentSpec{"spec": deployment.Spec}))
			startWait(t, waitArguments(app, "--fail-fast")...).HoldsOn(t, c.holdsOn)
		})
	}
}

// withDeployment creates a Deployment and its ReplicaSet, and plans the app's first pod as theirs.
func withDeployment(t *testing.T, app *lab.App) *appsv1.Deployment {
	t.Helper()
	deployment := deploymentOf(app, 1)
	replicaSet := &appsv1.ReplicaSet{
		ObjectMeta: app.Meta(app.Name + "-abc"),
		Spec:       appsv1.ReplicaSetSpec{Selector: deployment.Spec.Selector, Template: deployment.Spec.Template},
	}
	replicaSet.Labels = map[string]string{appsv1.DefaultDeploymentUniqueLabelKey: "abc"}
	removeAfter(t, app)
	must(t, app.Create(t.Context(), deployment, replicaSet))
	must(t, cluster.Get(t.Context(), replicaSet))
	pod := app.Replicas[0].Pod
	pod.Labels[appsv1.DefaultDeploymentUniqueLabelKey] = "abc"
	pod.OwnerReferences = []metav1.OwnerReference{*metav1.NewControllerRef(replicaSet, appsv1.SchemeGroupVersion.WithKind("ReplicaSet"))}
	return deployment
}
