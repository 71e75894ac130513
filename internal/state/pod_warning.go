package state

import (
	"cmp"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubeplumb/plumb/internal/resource"
)

// PodWarnings is the Event kind. Lists return only the warnings about pods.
var PodWarnings = &resource.Type{
	GroupVersionResource: corev1.SchemeGroupVersion.WithResource("events"),
	Kind:                 "Event",
	Namespaced:           true,
	New:                  func() resource.Object { return &corev1.Event{} },
	NotInFiles:           true,
	ListFilter:           "type=" + corev1.EventTypeWarning + ",involvedObject.kind=Pod",
}

// creationFailures are the reasons of the events that keep a pod in ContainerCreating.
var creationFailures = []string{"FailedMount", "FailedAttachVolume", "FailedMapVolume", "FailedCreatePodSandBox", "NetworkNotReady"}

// podWarning is an event that says why a pod's containers cannot be created. Of any other event, nothing is kept.
type podWarning struct {
	pod     types.UID
	message string
	last    time.Time
	// vague is set for the kubelet's timeout over all volumes, which follows the failure of one.
	vague bool
}

func newPodWarning(event *corev1.Event) *podWarning {
	if !slices.Contains(creationFailures, event.Reason) {
		return nil
	}
	return &podWarning{
		pod: event.InvolvedObject.UID, message: event.Message, last: cmp.Or(event.LastTimestamp.Time, event.EventTime.Time),
		vague: strings.HasPrefix(event.Message, "Unable to attach or mount volumes"),
	}
}

// saysMore prefers a precise warning, and then a newer one.
func (w *podWarning) saysMore(than *podWarning) bool {
	if w.vague != than.vague {
		return than.vague
	}
	return cmp.Or(w.last.Compare(than.last), cmp.Compare(w.message, than.message)) > 0
}

// WhyNotReady is a pod's NotReady message. For a pod that is stuck before its containers start, it adds what its events say.
func (v *View) WhyNotReady(namespace string, pod *Pod) string {
	scope := resource.Scope{Namespace: namespace}
	if pod.NotReady.Creating == "" || v.Require(PodWarnings, scope, Hint) != nil {
		return pod.NotReady.Message
	}
	type key struct{ namespace string }
	byPod := Cached(v, key{namespace}, func() map[types.UID]*podWarning {
		byPod := map[types.UID]*podWarning{}
		for _, w := range v.store.podWarnings.values(scope) {
			if w != nil && (byPod[w.pod] == nil || w.saysMore(byPod[w.pod])) {
				byPod[w.pod] = w
			}
		}
		return byPod
	})
	if w := byPod[pod.NotReady.Creating]; w != nil {
		return withDetail(pod.NotReady.Message, w.message)
	}
	return pod.NotReady.Message
}
