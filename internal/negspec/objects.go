package negspec

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
)

// IngressGetsNEGs reports whether an Ingress's backends get NEGs. As in ingress-gce, only the
// class annotation can say so: an Ingress with spec.ingressClassName alone gets none.
func IngressGetsNEGs(ingress *networkingv1.Ingress, moreClasses ...string) bool {
	switch class := ingress.Annotations["kubernetes.io/ingress.class"]; class {
	case "":
		return ingress.Spec.IngressClassName == nil
	case "gce", "gce-internal", "gce-multi-cluster":
		return true
	default:
		return slices.Contains(moreClasses, class)
	}
}

// TerminatingOrDone reports whether a pod is terminating or has finished, and so belongs in no NEG.
func TerminatingOrDone(pod *corev1.Pod) bool {
	return pod.DeletionTimestamp != nil || pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
}

// WaitsForGate reports whether a live pod has the Gate, and the Gate is not open yet.
func WaitsForGate(pod *corev1.Pod) bool {
	hasGate := slices.Contains(pod.Spec.ReadinessGates, corev1.PodReadinessGate{ConditionType: Gate})
	return hasGate && !TerminatingOrDone(pod) && GateCondition(pod).Status != corev1.ConditionTrue
}

// GateCondition returns a pod's condition for the Gate, or the zero value if it has none.
func GateCondition(pod *corev1.Pod) corev1.PodCondition {
	for _, condition := range pod.Status.Conditions {
		if condition.Type == Gate {
			return condition
		}
	}
	return corev1.PodCondition{}
}
