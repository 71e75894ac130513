package neg

import (
	"context"
	"encoding/json"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubeplumb/plumb/internal/negspec"
)

// gate holds what is known about the pods that wait.
type gate struct {
	*lookout
	waiters sync.Map
}

func newGate(ctx context.Context, r *run) *gate { return &gate{lookout: newLookout(ctx, r)} }

// waiter is a held pod. Only what was seen after basisAt counts for it.
type waiter struct {
	pod     *corev1.Pod
	since   time.Time
	basis   string
	basisAt time.Time
}

// pace slows the polls for a pod that has been held for long.
func (w *waiter) pace() time.Duration {
	if time.Since(w.basisAt) > 2*time.Minute {
		return 5 * time.Second
	}
	return time.Second
}

func (r *run) syncPod(ctx context.Context, name types.NamespacedName) (time.Duration, error) {
	var current corev1.PodCondition
	var held bool
	pod := cached[corev1.Pod](r.objects.pods, name)
	if pod != nil {
		current, held = negspec.Held(pod)
	}
	if !held {
		r.gate.waiters.Delete(name)
		return 0, nil
	}
	known, _ := r.gate.waiters.Load(name)
	w, _ := known.(*waiter)
	if w == nil || w.pod.UID != pod.UID {
		w = &waiter{since: time.Now(), basisAt: time.Now()}
		r.gate.waiters.Store(name, w)
	}
	w.pod = pod
	if r.fleet.isPaused() {
		return time.Second, nil
	}
	now := r.judgePod(w)
	if timeout := r.options.GateTimeout; timeout > 0 && (now.reason == gateHeld || now.reason == "") && time.Since(pod.CreationTimestamp.Time) > timeout {
		now = rule(gateTimedOut, "Not seen healthy within the gate's timeout of %s.", timeout)
	}
	if now == (ruling{}) || now.reason == gateHeld && now == (ruling{current.Reason, current.Message}) {
		return w.pace(), nil
	}
	return w.pace(), r.patchGate(ctx, pod, current, now)
}

func (r *run) patchGate(ctx context.Context, pod *corev1.Pod, current corev1.PodCondition, now ruling) error {
	condition := corev1.PodCondition{Type: negspec.Gate, Status: corev1.ConditionTrue, Reason: now.reason, Message: now.message, LastTransitionTime: metav1.Now()}
	var patch struct {
		Metadata struct {
			UID             types.UID `json:"uid"`
			ResourceVersion string    `json:"resourceVersion"`
		} `json:"metadata"`
		Status corev1.PodStatus `json:"status"`
	}
	if now.reason == gateHeld {
		condition.Status = corev1.ConditionFalse
	}
	if condition.Status == current.Status {
		condition.LastTransitionTime = current.LastTransitionTime
	}
	// With the version, a cache that lags cannot close a gate that has been opened.
	patch.Metadata.UID, patch.Metadata.ResourceVersion, patch.Status.Conditions = pod.UID, pod.ResourceVersion, []corev1.PodCondition{condition}
	body, err := json.Marshal(patch)
	if err != nil {
		return err
	}
	_, err = r.kube.CoreV1().Pods(pod.Namespace).Patch(ctx, pod.Name, types.StrategicMergePatchType, body, metav1.PatchOptions{}, "status")
	switch {
	case apierrors.IsNotFound(err) || apierrors.IsConflict(err):
		return nil // The watch is about to bring the pod's change.
	case err == nil && now.reason != gateHeld:
		gatesOpened.WithLabelValues(now.reason).Inc()
		r.events.Event(pod, corev1.EventTypeNormal, now.reason, now.message)
	}
	return err
}
