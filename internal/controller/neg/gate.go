package neg

import (
	"context"
	"encoding/json"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubeplumb/plumb/internal/negspec"
)

// waitingPod is a pod whose readiness gate is not open yet.
type waitingPod struct {
	pod       *corev1.Pod
	firstSeen time.Time
	// membershipKey identifies the pod's NEGs and endpoints. A poll that began before membershipChanged says nothing about them.
	membershipKey     string
	membershipChanged time.Time
}

// pollInterval is longer for a pod that has waited long.
func (w *waitingPod) pollInterval() time.Duration {
	if time.Since(w.membershipChanged) > 2*time.Minute {
		return 5 * time.Second
	}
	return time.Second
}

// syncPod updates the condition of a pod's readiness gate.
func (r *run) syncPod(ctx context.Context, name types.NamespacedName) (time.Duration, error) {
	pod := cached[corev1.Pod](r.objects.pods, name)
	if pod == nil || !negspec.WaitsForGate(pod) {
		r.waitingPods.Delete(name)
		return 0, nil
	}
	stored, _ := r.waitingPods.Load(name)
	w, _ := stored.(*waitingPod)
	if w == nil || w.pod.UID != pod.UID {
		w = &waitingPod{firstSeen: time.Now(), membershipChanged: time.Now()}
		r.waitingPods.Store(name, w)
	}
	w.pod = pod
	if r.manager.isPaused() {
		return time.Second, nil
	}

	decision := decideGate(w, r.membershipOf(pod), r.poller).withTimeout(pod, r.options.GateTimeout)
	current := negspec.GateCondition(pod)
	alreadySet := !decision.opens() && decision == gateDecision{current.Reason, current.Message}
	if decision == undecided || alreadySet {
		return w.pollInterval(), nil
	}
	return w.pollInterval(), r.patchGate(ctx, pod, decision)
}

func (r *run) patchGate(ctx context.Context, pod *corev1.Pod, decision gateDecision) error {
	condition := corev1.PodCondition{
		Type: negspec.Gate, Status: corev1.ConditionFalse, Reason: decision.reason, Message: decision.message, LastTransitionTime: metav1.Now(),
	}
	if decision.opens() {
		condition.Status = corev1.ConditionTrue
	}
	if current := negspec.GateCondition(pod); current.Status == condition.Status {
		condition.LastTransitionTime = current.LastTransitionTime
	}
	var patch struct {
		Metadata struct {
			UID types.UID `json:"uid"`
			// ResourceVersion keeps a stale cache from closing a gate that has been opened.
			ResourceVersion string `json:"resourceVersion"`
		} `json:"metadata"`
		Status corev1.PodStatus `json:"status"`
	}
	patch.Metadata.UID = pod.UID
	patch.Metadata.ResourceVersion = pod.ResourceVersion
	patch.Status.Conditions = []corev1.PodCondition{condition}
	body, err := json.Marshal(patch)
	if err != nil {
		return err
	}
	_, err = r.kube.CoreV1().Pods(pod.Namespace).Patch(ctx, pod.Name, types.StrategicMergePatchType, body, metav1.PatchOptions{}, "status")
	if apierrors.IsNotFound(err) || apierrors.IsConflict(err) {
		return nil // The pod has changed, and the watch will requeue it.
	}
	if err == nil && decision.opens() {
		gatesOpened.WithLabelValues(decision.reason).Inc()
		r.events.Event(pod, corev1.EventTypeNormal, decision.reason, decision.message)
	}
	return err
}
