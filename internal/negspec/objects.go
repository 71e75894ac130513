package negspec

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
)

// Counts reports whether an Ingress's backends get NEGs. As in ingress-gce, only the
// class annotation can say so: an Ingress with spec.ingressClassName alone never counts.
func Counts(ingress *networkingv1.Ingress, moreClasses ...string) bool {
	switch class := ingress.Annotations["kubernetes.io/ingress.class"]; class {
	case "":
		return ingress.Spec.IngressClassName == nil
	case "gce", "gce-internal", "gce-multi-cluster":
		return true
	default:
		return slices.Contains(moreClasses, class)
	}
}

// Leaving reports whether a pod is terminating or has finished, and so belongs in no NEG.
func Leaving(pod *corev1.Pod) bool {
	return pod.DeletionTimestamp != nil || pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
}

// Held reports whether a live pod waits for the Gate, and returns the Gate's condition if there is one.
func Held(pod *corev1.Pod) (condition corev1.PodCondition, held bool) {
	if Leaving(pod) || !slices.Contains(pod.Spec.ReadinessGates, corev1.PodReadinessGate{ConditionType: Gate}) {
		return condition, false
	}
	if at := slices.IndexFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool { return c.Type == Gate }); at >= 0 {
		condition = pod.Status.Conditions[at]
	}
	return condition, condition.Status != corev1.ConditionTrue
}
