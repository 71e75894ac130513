package state

import (
	"maps"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	"github.com/kubeplumb/plumb/internal/resource"
)

// Workload is what the trace reads of a Deployment, StatefulSet, DaemonSet or ReplicaSet.
type Workload struct {
	Kind, Name string
	PodLabels  labels.Set
	// Wanted is the desired number of replicas.
	Wanted int32
	// MissingPods is how many pods its controller has yet to create.
	MissingPods int32
	// Independent is false for a Deployment's ReplicaSet, whose count says nothing of what the user wants.
	Independent bool
	// RollingOut is set while a rollout has old pods left to replace, or has yet to start.
	RollingOut bool
	// PastDeadline is set while a Deployment's rollout has exceeded its progressDeadlineSeconds.
	PastDeadline bool
	// CreateError is the controller's message about why it cannot create pods.
	CreateError string
	// NetworkPlugin is set for the DaemonSet of a network plugin.
	NetworkPlugin bool
}

// String is the workload as kubectl names it.
func (w *Workload) String() string { return strings.ToLower(w.Kind) + "/" + w.Name }

func workloadTables() []*table[*Workload] {
	daemonSets := workloadTable("DaemonSet", 2, readDaemonSet)
	// DaemonSets are few, and their volumes show a network plugin.
	daemonSets.kind.Skip = nil
	replicaSets := workloadTable("ReplicaSet", 3, readReplicaSet)
	// Most ReplicaSets are revisions of Deployments, which need not be downloaded.
	replicaSets.kind.LabelFilter = "!" + appsv1.DefaultDeploymentUniqueLabelKey
	return []*table[*Workload]{
		workloadTable("Deployment", 3, readDeployment), workloadTable("StatefulSet", 3, readStatefulSet), daemonSets, replicaSets,
	}
}

func readDeployment(d *appsv1.Deployment, w *Workload) {
	w.PodLabels, w.Wanted = d.Spec.Template.Labels, ptr.Deref(d.Spec.Replicas, 1)
	w.MissingPods = w.Wanted - d.Status.Replicas
	changed := hasUnobservedChange(d, d.Status.ObservedGeneration)
	if !d.Spec.Paused {
		w.RollingOut = changed || d.Status.Replicas > d.Status.UpdatedReplicas
	}
	for _, condition := range d.Status.Conditions {
		replicaFailure := condition.Type == appsv1.DeploymentReplicaFailure && condition.Status == corev1.ConditionTrue
		if replicaFailure || condition.Reason == "ReplicaSetCreateError" {
			w.CreateError = condition.Message
		}
		if condition.Type == appsv1.DeploymentProgressing && condition.Reason == "ProgressDeadlineExceeded" {
			// A change that the controller has yet to see starts a new rollout, with a new deadline.
			w.PastDeadline = !changed
		}
	}
}

func readStatefulSet(s *appsv1.StatefulSet, w *Workload) {
	w.PodLabels, w.Wanted = s.Spec.Template.Labels, ptr.Deref(s.Spec.Replicas, 1)
	w.MissingPods = w.Wanted - s.Status.Replicas
	if s.Spec.UpdateStrategy.Type == appsv1.OnDeleteStatefulSetStrategyType {
		return
	}
	partition := ptr.Deref(ptr.Deref(s.Spec.UpdateStrategy.RollingUpdate, appsv1.RollingUpdateStatefulSetStrategy{}).Partition, 0)
	hasOldPods := s.Status.UpdateRevision != s.Status.CurrentRevision && s.Status.Replicas-partition > s.Status.UpdatedReplicas
	w.RollingOut = hasOldPods || hasUnobservedChange(s, s.Status.ObservedGeneration)
}

func readDaemonSet(d *appsv1.DaemonSet, w *Workload) {
	// Nobody scales a DaemonSet: one that fits no node is not down on purpose.
	w.PodLabels, w.Wanted = d.Spec.Template.Labels, max(1, d.Status.DesiredNumberScheduled)
	w.MissingPods = d.Status.DesiredNumberScheduled - d.Status.CurrentNumberScheduled
	w.NetworkPlugin = IsNetworkPlugin(d.Name, &d.Spec.Template)
	if d.Spec.UpdateStrategy.Type == appsv1.OnDeleteDaemonSetStrategyType {
		return
	}
	hasOldPods := d.Status.CurrentNumberScheduled > d.Status.UpdatedNumberScheduled
	w.RollingOut = hasOldPods || hasUnobservedChange(d, d.Status.ObservedGeneration)
}

func readReplicaSet(r *appsv1.ReplicaSet, w *Workload) {
	w.PodLabels, w.Wanted = r.Spec.Template.Labels, ptr.Deref(r.Spec.Replicas, 1)
	w.Independent = ptr.Deref(metav1.GetControllerOfNoCopy(r), metav1.OwnerReference{}).Kind != "Deployment"
}

// hasUnobservedChange is false for a workload that its controller has never seen, which has no pods to replace.
func hasUnobservedChange(workload metav1.Object, observed int64) bool {
	return observed > 0 && observed < workload.GetGeneration()
}

// workloadTable takes the protobuf field number of spec.template, whose pod spec it leaves undecoded.
func workloadTable[T any, O resource.PointerTo[T]](
	kind string, templateField resource.FieldNumber, read func(O, *Workload),
) *table[*Workload] {
	return newTable(&resource.Type{
		GroupVersionResource: appsv1.SchemeGroupVersion.WithResource(strings.ToLower(kind) + "s"),
		Kind:                 kind,
		Namespaced:           true,
		New:                  func() resource.Object { return O(new(T)) },
		Skip:                 resource.Fields{2: {templateField: {2: nil}}},
	}, func(object O) *Workload {
		workload := &Workload{Kind: kind, Name: object.GetName(), Independent: true}
		read(object, workload)
		if object.GetDeletionTimestamp() != nil {
			workload.MissingPods, workload.CreateError = 0, ""
		}
		return workload
	})
}

// WorkloadList is every workload of one kind, or the reason why they are not known.
type WorkloadList struct {
	Kind      *resource.Type
	Workloads []Named[*Workload]
	Err       error
}

// AllWorkloads lists the cluster's workloads. It leaves out ReplicaSets, of which the store holds only some.
func (v *View) AllWorkloads() []WorkloadList {
	var all []WorkloadList
	for _, t := range v.store.workloads {
		if t.kind.LabelFilter != "" {
			continue
		}
		list := WorkloadList{Kind: t.kind, Err: v.Require(t.kind, resource.Scope{}, Required)}
		for r := range t.each(resource.Scope{}) {
			list.Workloads = append(list.Workloads, Named[*Workload]{types.NamespacedName{Namespace: r.namespace, Name: r.name}, r.value})
		}
		all = append(all, list)
	}
	return all
}

// withoutPodName splits off the label that a StatefulSet gives each pod, which no template has.
func withoutPodName(selector labels.Set) (templateLabels labels.Set, podName string) {
	templateLabels = maps.Clone(selector)
	delete(templateLabels, appsv1.StatefulSetPodNameLabel)
	return templateLabels, selector[appsv1.StatefulSetPodNameLabel]
}

// couldOwn reports whether the workload could create a pod of that name. The empty name stands for any.
func (w *Workload) couldOwn(podName string) bool {
	if podName == "" {
		return true
	}
	return w.Kind == "StatefulSet" && strings.TrimRight(podName, "0123456789") == w.Name+"-"
}
