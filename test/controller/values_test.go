package controller

import (
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"
)

func TestValuesReachThePod(t *testing.T) {
	digest := "sha256:" + strings.Repeat("0", 64)
	rendered, err := helm(t.Context(), "template", "plumb", chart, "--show-only=templates/deployment.yaml", "--set-json", `{
		"controllers": ["neg"], "neg": {"credentialsSecret": "federation"}, "image": {"tag": "1", "digest": "`+digest+`"},
		"podLabels": {"team": "edge", "app.kubernetes.io/name": "other"},
		"extraEnv": [{"name": "NO_PROXY", "value": "*"}],
		"extraVolumes": [{"name": "token", "projected": {"sources": [{"serviceAccountToken": {"path": "token", "audience": "pool"}}]}}],
		"extraVolumeMounts": [{"name": "token", "mountPath": "/var/run/service-account"}]}`)
	must(t, err)
	var deployment appsv1.Deployment
	must(t, yaml.UnmarshalStrict([]byte(rendered), &deployment))
	labels, pod := deployment.Spec.Template.Labels, deployment.Spec.Template.Spec
	admitPod(t, pod)
	if labels["team"] != "edge" || labels["app.kubernetes.io/name"] != "plumb-controller" {
		t.Errorf("the labels are %v", labels)
	}
	container := pod.Containers[0]
	if container.Image != "plumb-controller:1@"+digest {
		t.Errorf("the image is %s", container.Image)
	}
	if len(container.Env) != 2 || len(container.VolumeMounts) != 2 || len(pod.Volumes) != 2 {
		t.Errorf("want the credentials and the extras:\n%s", rendered)
	}
	if security := pod.SecurityContext; security.RunAsUser != nil || !*security.RunAsNonRoot {
		t.Errorf("OpenShift needs to choose the user: %+v", security)
	}
}

func TestTheDisruptionBudgetSelectsTheReplicas(t *testing.T) {
	name := metav1.ObjectMeta{Namespace: home, Name: release}
	budget, deployment := &policyv1.PodDisruptionBudget{ObjectMeta: name}, &appsv1.Deployment{ObjectMeta: name}
	must(t, cluster.Get(t.Context(), budget))
	must(t, cluster.Get(t.Context(), deployment))
	if budget.Spec.Selector.String() != deployment.Spec.Selector.String() || budget.Spec.MaxUnavailable.IntValue() != 1 {
		t.Errorf("the budget is %+v", budget.Spec)
	}
}

func TestUnknownValuesAreRejected(t *testing.T) {
	for _, key := range []string{"replica", "image.name", "neg.projekt", "monitoring.dashboards", "serviceAccount.name", "resources.limit"} {
		output, err := helm(t.Context(), "template", chart, "--set", key+"=1")
		if err == nil {
			t.Errorf("%s was accepted", key)
		}
		must(t, contains(output, "schema", key[strings.LastIndex(key, ".")+1:]))
	}
}
