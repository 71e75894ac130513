package controller

import (
	"context"
	"fmt"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubeplumb/plumb/internal/lab"
)

// awaitQueuedEvents returns when the events of all earlier changes have been written, by causing a later one.
func awaitQueuedEvents(t *testing.T, name string) {
	t.Helper()
	marker := newApp(t, name, lab.Ingress)
	marker.Service, marker.Replicas = nil, nil
	install(t, marker)
	awaitEvents(t, marker.Name, "ServiceNotFound")
}

func TestAnALBActionWithOneBrokenTargetRaisesOneEvent(t *testing.T) {
	isolate(t)
	p := startPod(t, release, "--leader-elect=false")
	forwardTo := func(second string) map[string]string {
		const action = `{"forwardConfig":{"targetGroups":[{"serviceName":"alb","servicePort":80},{"serviceName":%q,"servicePort":80}]}}`
		return map[string]string{"alb.ingress.kubernetes.io/actions.split": fmt.Sprintf(action, second)}
	}
	app := newApp(t, "alb", lab.Ingress)
	plain := *app.Ingress.Spec.Rules[0].DeepCopy()
	app.Annotations = forwardTo("gone")
	app.Ingress.Spec.Rules[0].HTTP.Paths[0].Backend.Service = &networkingv1.IngressServiceBackend{
		Name: "split", Port: networkingv1.ServiceBackendPort{Name: "use-annotation"},
	}
	install(t, app)
	p.AwaitMetric(t, 1, "plumb_faults", "ServiceNotFound")

	// A rule in front of the action moves it to another field.
	plain.Host = "other.example.com"
	rules := []networkingv1.IngressRule{plain, app.Ingress.Spec.Rules[0]}
	must(t, cluster.Patch(t.Context(), app.Ingress, spec(map[string]any{"rules": rules})))
	p.AwaitMetric(t, 2, "plumb_references", `kind="Ingress"`, "Healthy")
	awaitQueuedEvents(t, "alb-marker")
	awaitEvents(t, app.Name, "ServiceNotFound")

	must(t, cluster.Patch(t.Context(), app.Ingress, map[string]any{"metadata": map[string]any{"annotations": forwardTo(app.Name)}}))
	awaitEvents(t, app.Name, "ServiceNotFound", "Recovered")
	must(t, contains(p.Stderr(), "A faulty reference was removed or replaced"))
}

func TestAScaleUpFromZeroRaisesNoEvent(t *testing.T) {
	isolate(t)
	ctx, p := t.Context(), startPod(t, release, "--leader-elect=false")
	app := newApp(t, "scaled", lab.Ingress)
	replica := app.Replicas[0]
	deployment := &appsv1.Deployment{ObjectMeta: app.Meta(app.Name), Spec: appsv1.DeploymentSpec{
		Replicas: new(int32(0)),
		Selector: &metav1.LabelSelector{MatchLabels: replica.Pod.Labels},
		Template: corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: replica.Pod.Labels}, Spec: replica.Pod.Spec},
	}}
	app.Replicas, app.Extra = nil, []lab.Object{deployment}
	t.Cleanup(func() { must(t, replica.Delete(context.Background())) })
	install(t, app)
	p.AwaitMetric(t, 1, "plumb_references", `kind="Ingress"`, "Idle")

	must(t, cluster.Patch(ctx, deployment, spec(map[string]any{"replicas": 1})))
	awaitQueuedEvents(t, "scaled-without-pods")
	lab.MarkReady(replica.Pod, false)
	must(t, replica.Create(ctx))
	awaitQueuedEvents(t, "scaled-starting")
	must(t, replica.SetReady(ctx, true))
	p.AwaitMetric(t, 1, "plumb_references", `kind="Ingress"`, "Healthy")
	awaitQueuedEvents(t, "scaled-ready")
	awaitEvents(t, app.Name)
}
