package state

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
)

func TestAWorkloadFromAFileReplacesOnlyItsOwnPods(t *testing.T) {
	for _, c := range []struct {
		kind, controllerKind, controller string
		replaced                         bool
	}{
		{"Rollout", "ReplicaSet", "web-5f6d", true},
		{"Rollout", "", "", true},
		{"Rollout", "Job", "migrate", false},
		{"Rollout", "ReplicaSet", "other-abc", false},
		{"DeploymentConfig", "ReplicationController", "web-1", true},
		{"DeploymentConfig", "Job", "migrate", false},
		{"Deployment", "ReplicaSet", "web-abc", true},
		{"Deployment", "Job", "migrate", false},
		// A Rollout that borrows a Deployment's template has pods with the same labels.
		{"Deployment", "ReplicaSet", "web-5f6d", false},
	} {
		selector := labels.Set{"app": "web"}
		pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{
			Namespace: "shop", Name: "running", Labels: labels.Set{"app": "web", "pod-template-hash": "abc"},
		}}
		if c.controller != "" {
			pod.OwnerReferences = []metav1.OwnerReference{{Kind: c.controllerKind, Name: c.controller, Controller: new(true)}}
		}
		store := NewStore(Schema{})
		store.Table(Pods).Put(pod)
		scaledToZero := &Template{Workload: Workload{Kind: c.kind, Name: "web", PodLabels: selector}, Selector: selector}
		if before, _ := store.rollOut("shop", scaledToZero); (len(before) > 0) != c.replaced {
			t.Errorf("%s web and a pod of %s %s: want replaced to be %t", c.kind, c.controllerKind, c.controller, c.replaced)
		}
	}
}
