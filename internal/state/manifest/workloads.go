package manifest

import (
	"slices"
	"strconv"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"

	"github.com/kubeplumb/plumb/internal/state"
)

// workloadKinds all keep their pod template in one of the places that workload has.
var workloadKinds = []string{
	"Pod", "ReplicationController", "Deployment.apps", "StatefulSet.apps", "DaemonSet.apps", "ReplicaSet.apps",
	"Deployment.extensions", "DaemonSet.extensions", "ReplicaSet.extensions", "Job.batch", "CronJob.batch",
	"Rollout.argoproj.io", "DeploymentConfig.apps.openshift.io",
}

type workload struct {
	metav1.PartialObjectMetadata
	Spec struct {
		Replicas    *int32                     `json:"replicas"`
		Ordinals    appsv1.StatefulSetOrdinals `json:"ordinals"`
		Template    corev1.PodTemplateSpec     `json:"template"`
		JobTemplate *batchv1.JobTemplateSpec   `json:"jobTemplate"`
	} `json:"spec"`
}

// maxOrdinals bounds the pods that are predicted for a StatefulSet, which are the only ones that differ from each other.
const maxOrdinals = 64

func addWorkload(b *batch, o object) error {
	decoded, err := decodeWorkload(o)
	if err != nil {
		return err
	}
	spec := &decoded.Spec
	// A Rollout may borrow another workload's template.
	if len(spec.Template.Spec.Containers) == 0 && o.kind == "Rollout" {
		return nil
	}
	if isShortLived(o, &spec.Template.Spec) {
		return nil
	}
	applyPodDefaults(&spec.Template.Spec)
	template := &state.Template{NoReplicaCount: spec.Replicas == nil, Source: o.source, Selector: unlistedSelector(o, spec.Template.Labels)}
	template.Workload = state.Workload{
		Kind: strings.Clone(o.kind), Name: o.Name, PodLabels: spec.Template.Labels, Wanted: ptr.Deref(spec.Replicas, 1),
		Independent: ptr.Deref(metav1.GetControllerOf(decoded), metav1.OwnerReference{}).Kind != "Deployment",
	}
	o.noteUnknownInPods(&spec.Template)
	template.NetworkPlugin = o.kind == "DaemonSet" && state.IsNetworkPlugin(o.Name, &spec.Template)
	predict := func(name string, added labels.Set) {
		pod := state.NewPod(&corev1.Pod{
			ObjectMeta: metav1.ObjectMeta{Name: name, Labels: spec.Template.Labels},
			Spec:       spec.Template.Spec,
			Status:     corev1.PodStatus{Conditions: []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}}},
		})
		pod.Owner = template.String()
		if added != nil {
			pod.Labels = labels.Merge(pod.Labels, added)
		}
		template.Pods = append(template.Pods, pod)
	}
	// Most pods have no name yet. This one reads well in "Pod of deployment/api has…".
	unnamed := "of " + template.String()
	switch o.kind {
	case "Pod":
		predict(o.Name, nil)
		if b.keepStatuses {
			template.Pods[0] = withSavedStatus(o, template.Pods[0])
		}
	case "StatefulSet":
		for i := range min(max(1, template.Wanted), maxOrdinals) {
			ordinal := strconv.Itoa(int(spec.Ordinals.Start + i))
			predict(o.Name+"-"+ordinal, labels.Set{appsv1.StatefulSetPodNameLabel: o.Name + "-" + ordinal, appsv1.PodIndexLabel: ordinal})
		}
	case "Job":
		predict(unnamed, labels.Set{batchv1.JobNameLabel: o.Name, "job-name": o.Name})
	case "DeploymentConfig":
		predict(unnamed, labels.Set{"deploymentconfig": o.Name})
	default:
		predict(unnamed, nil)
	}
	o.into.Workloads = append(o.into.Workloads, state.Named[*state.Template]{NamespacedName: o.NamespacedName, Object: template})
	return nil
}

// isShortLived reports whether a workload's pods only run for a while, with whatever labels they share with the app:
// a chart's test or hook, or a Job that opens no port.
func isShortLived(o object, pod *corev1.PodSpec) bool {
	job := o.kind == "Job" || o.kind == "CronJob"
	if (job || o.kind == "Pod") && o.Get("metadata").Get("annotations").Get("helm.sh/hook").Exists() {
		return true
	}
	return job && !slices.ContainsFunc(pod.Containers, func(c corev1.Container) bool { return len(c.Ports) > 0 })
}

// unlistedSelector is nil but for the long-running kinds that plumb does not list in a cluster.
func unlistedSelector(o object, podLabels labels.Set) labels.Set {
	written := o.Get("spec").Get("selector")
	switch o.kind {
	case "Rollout":
		written = written.Get("matchLabels")
	case "DeploymentConfig", "ReplicationController":
	default:
		return nil
	}
	selector := labels.Set{}
	for key, value := range written.Fields() {
		selector[strings.Clone(key.Text())] = strings.Clone(value.Text())
	}
	if len(selector) == 0 {
		return podLabels
	}
	return selector
}

// withSavedStatus returns a Pod as it was if the file was saved from a cluster with its status, or else the predicted one.
func withSavedStatus(o object, predicted *state.Pod) *state.Pod {
	if !o.Get("metadata").Get("resourceVersion").Exists() || !o.Get("status").Get("conditions").Exists() {
		return predicted
	}
	saved, err := decode(o, func() *corev1.Pod { return &corev1.Pod{} })
	if err != nil {
		return predicted
	}
	return state.NewPod(saved)
}

func decodeWorkload(o object) (*workload, error) {
	if o.kind == "Pod" {
		pod, err := decode(o, func() *corev1.Pod { return &corev1.Pod{} })
		single := &workload{}
		single.Spec.Template = corev1.PodTemplateSpec{ObjectMeta: pod.ObjectMeta, Spec: pod.Spec}
		return single, err
	}
	decoded, err := decode(o, func() *workload { return &workload{} })
	if job := decoded.Spec.JobTemplate; job != nil {
		decoded.Spec.Template = job.Spec.Template
	}
	return decoded, err
}
