package controller

import (
	"context"
	"fmt"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	apiregistrationv1 "k8s.io/kube-aggregator/pkg/apis/apiregistration/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kubeplumb/plumb/api/v1alpha1"
)

// awaitRights asks the API server. A right is "verb group resource/subresource".
func awaitRights(t *testing.T, account string, rights map[string]bool) {
	t.Helper()
	for right, want := range rights {
		words := strings.Split(right, " ")
		resource, subresource, _ := strings.Cut(words[2], "/")
		review := &authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{
			User:               "system:serviceaccount:" + home + ":" + account,
			ResourceAttributes: &authorizationv1.ResourceAttributes{Verb: words[0], Group: words[1], Resource: resource, Subresource: subresource},
		}}
		eventually(t, func(ctx context.Context) error {
			answer, err := cluster.Client.AuthorizationV1().SubjectAccessReviews().Create(ctx, review, metav1.CreateOptions{})
			if err == nil && answer.Status.Allowed != want {
				err = fmt.Errorf("%q is allowed: %v", right, !want)
			}
			return err
		})
	}
}

// admitPod has the API server judge a pod by the restricted standard, which the namespace enforces.
func admitPod(t *testing.T, spec corev1.PodSpec) {
	t.Helper()
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: home, Name: "trial"}, Spec: spec}
	must(t, admin.Create(t.Context(), pod, client.DryRunAll))
}

func TestChartFromInstallToUninstall(t *testing.T) {
	isolate(t)
	const name = "other-plumb-controller"
	ctx := t.Context()
	upgrade := func(values string) {
		_, err := helm(ctx, "upgrade", "--install", "other", chart, "--set", values)
		must(t, err)
	}
	upgrade("monitoring.dashboard=true")
	awaitRights(t, name, map[string]bool{
		"update apiregistration.k8s.io apiservices/status": true, "get  pods/proxy": true,
		"list  secrets": false, "get  secrets": false, "create  pods/portforward": false, "create  pods/proxy": false,
		"update apiregistration.k8s.io apiservices": false, "delete apiregistration.k8s.io apiservices": false,
		"list kubeplumb.io apiservicesets": false, "update coordination.k8s.io leases": false,
	})
	upgrade("controllers={apiservices},readSecrets=true")
	awaitRights(t, name, map[string]bool{
		"create apiregistration.k8s.io apiservices": true, "update apiregistration.k8s.io apiservices/status": false,
		"get  pods/proxy": false, "list  secrets": false,
	})
	upgrade("controllers={health,apiservices},readSecrets=true")
	awaitRights(t, name, map[string]bool{"list  secrets": true})
	deployment := &appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Namespace: home, Name: name}}
	must(t, cluster.Get(ctx, deployment))
	admitPod(t, deployment.Spec.Template.Spec)

	app := backend(t, "survivor")
	set := newSet(t, "survivor", v1alpha1.Managed, entryFor(app))
	startPod(t, name)
	awaitSet(t, set, available)
	awaitServing(t, app.APIService.Name, "True Passed")

	// The controller runs on, as a pod that is slow to end would.
	uninstalled := make(chan error, 1)
	go func() { _, err := helm(ctx, "uninstall", "other"); uninstalled <- err }()
	runJob(t, name+"-cleanup")
	must(t, <-uninstalled)

	var list apiregistrationv1.APIServiceList
	must(t, admin.List(ctx, &list))
	for _, api := range list.Items {
		if len(api.Status.Conditions) != 1 || api.Status.Conditions[0].Type != apiregistrationv1.Available {
			t.Errorf("%s is left with %+v", api.Name, api.Status.Conditions)
		}
	}
	if _, err := getHealth(ctx); !apierrors.IsNotFound(err) {
		t.Errorf("the ReferenceHealth is left (%v)", err)
	}
	must(t, admin.Delete(ctx, set))
	awaitGone(t, set)
	registered(t, app)
	for _, object := range cleanupObjects(name + "-cleanup") {
		awaitGone(t, object)
	}
}

func cleanupObjects(name string) []client.Object {
	namespaced, clusterScoped := metav1.ObjectMeta{Namespace: home, Name: name}, metav1.ObjectMeta{Name: name}
	return []client.Object{
		&batchv1.Job{ObjectMeta: namespaced}, &corev1.ServiceAccount{ObjectMeta: namespaced},
		&rbacv1.ClusterRole{ObjectMeta: clusterScoped}, &rbacv1.ClusterRoleBinding{ObjectMeta: clusterScoped},
	}
}

func TestTheCleanupJobStillRunsAfterHelmHasTimedOut(t *testing.T) {
	isolate(t)
	const name = "late-plumb-controller"
	ctx := t.Context()
	_, err := helm(ctx, "install", "late", chart)
	must(t, err)
	p := startPod(t, name, "--leader-elect=false")
	awaitWebhooks(t, v1alpha1.ValidatingWebhookError, noFault)
	awaitServing(t, "v1.apps", "True Local")
	must(t, p.Stop())

	if output, err := helm(ctx, "uninstall", "late", "--timeout=5s"); err == nil {
		t.Fatalf("helm did not wait for the Job: %s", output)
	}
	runJob(t, name+"-cleanup")
	api, err := getAPIService(ctx, "v1.apps")
	must(t, err)
	if left := conditionOf(api, "Serving"); left.Type != "" {
		t.Errorf("v1.apps is left with %+v", left)
	}
	for _, object := range cleanupObjects(name + "-cleanup") {
		must(t, admin.Delete(ctx, object, client.PropagationPolicy(metav1.DeletePropagationBackground)))
	}
}

// runJob does the part of the Job controller and the kubelet, which the lab lacks.
func runJob(t *testing.T, name string) {
	job := &batchv1.Job{ObjectMeta: metav1.ObjectMeta{Namespace: home, Name: name}}
	eventually(t, func(ctx context.Context) error { return cluster.Get(ctx, job) })
	pod := job.Spec.Template.Spec
	admitPod(t, pod)
	eventually(t, func(ctx context.Context) error {
		cmd, err := cluster.InPod(ctx, home, pod.ServiceAccountName, binary, pod.Containers[0].Args...)
		if err != nil {
			return err
		}
		if output, err := cmd.CombinedOutput(); err != nil {
			return fmt.Errorf("%w: %s", err, output)
		}
		return nil
	})
	now := metav1.Now()
	status := batchv1.JobStatus{StartTime: &now, CompletionTime: &now, Succeeded: 1, Conditions: []batchv1.JobCondition{
		{Type: batchv1.JobSuccessCriteriaMet, Status: corev1.ConditionTrue}, {Type: batchv1.JobComplete, Status: corev1.ConditionTrue},
	}}
	must(t, cluster.Patch(t.Context(), job, map[string]any{"status": status}, "status"))
}

func TestBadFlags(t *testing.T) {
	for flag, want := range map[string]string{
		"--controllers=helth": "unknown controller", "--controllers=": "no controller",
		"--probe-interval=0": "at least 1s", "--kubeconfig=/dev/null": "set KUBECONFIG",
	} {
		output, err := onLaptop(t.Context(), binary, flag)
		if err == nil || contains(output, want) != nil {
			t.Errorf("%s: %v: %s", flag, err, output)
		}
	}
}
