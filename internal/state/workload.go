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

// Workload is what the trace reads of something that makes pods.
type Workload struct {
	Kind, Name string
	PodLabels  labels.Set
	Wanted     int32
	// Lacking is how many pods its controller has yet to make.
	Lacking int32
	// Independent is false for a Deployment's ReplicaSet, whose count says nothing of what is wanted.
	Independent bool
	// Replacing is set while a rollout has old pods left to replace, or has yet to start.
	Replacing bool
	// Trouble is the controller's word on why it cannot make pods.
	Trouble string
	// Network is set for a network plugin's DaemonSet.
	Network bool
}

// String is the workload as kubectl names it.
func (w *Workload) String() string { return strings.ToLower(w.Kind) + "/" + w.Name }

func workloadTables() []*table[*Workload] {
	tables := []*table[*Workload]{
		workloadTable("Deployment", 3, func(d *appsv1.Deployment, w *Workload) {
			w.PodLabels, w.Wanted = d.Spec.Template.Labels, ptr.Deref(d.Spec.Replicas, 1)
			w.Replacing = !d.Spec.Paused && (unseenChange(d, d.Status.ObservedGeneration) || d.Status.Replicas > d.Status.UpdatedReplicas)
			w.Lacking = w.Wanted - d.Status.Replicas
			for _, condition := range d.Status.Conditions {
				if condition.Type == appsv1.DeploymentReplicaFailure && condition.Status == corev1.ConditionTrue || condition.Reason == "ReplicaSetCreateError" {
					w.Trouble = condition.Message
				}
			}
		}),
		workloadTable("StatefulSet", 3, func(s *appsv1.StatefulSet, w *Workload) {
			w.PodLabels, w.Wanted = s.Spec.Template.Labels, ptr.Deref(s.Spec.Replicas, 1)
			w.Lacking = w.Wanted - s.Status.Replicas
			spared := ptr.Deref(ptr.Deref(s.Spec.UpdateStrategy.RollingUpdate, appsv1.RollingUpdateStatefulSetStrategy{}).Partition, 0)
			w.Replacing = s.Spec.UpdateStrategy.Type != appsv1.OnDeleteStatefulSetStrategyType && (unseenChange(s, s.Status.ObservedGeneration) ||
				s.Status.UpdateRevision != s.Status.CurrentRevision && s.Status.Replicas-spared > s.Status.UpdatedReplicas)
		}),
		workloadTable("DaemonSet", 2, func(d *appsv1.DaemonSet, w *Workload) {
			// Nobody scales a DaemonSet: one that fits no node is not down on purpose.
			w.PodLabels, w.Wanted = d.Spec.Template.Labels, max(1, d.Status.DesiredNumberScheduled)
			w.Lacking = d.Status.DesiredNumberScheduled - d.Status.CurrentNumberScheduled
			w.Network = IsNetworkPlugin(d.Name, &d.Spec.Template)
			w.Replacing = d.Spec.UpdateStrategy.Type != appsv1.OnDeleteDaemonSetStrategyType &&
				(unseenChange(d, d.Status.ObservedGeneration) || d.Status.CurrentNumberScheduled > d.Status.UpdatedNumberScheduled)
		}),
		workloadTable("ReplicaSet", 3, func(r *appsv1.ReplicaSet, w *Workload) {
			w.PodLabels, w.Wanted = r.Spec.Template.Labels, ptr.Deref(r.Spec.Replicas, 1)
			w.Independent = ptr.Deref(metav1.GetControllerOfNoCopy(r), metav1.OwnerReference{}).Kind != "Deployment"
		}),
	}
	// DaemonSets are few, and their volumes show a network plugin.
	tables[2].kind.Skip = nil
	// Most ReplicaSets are Deployments' revisions, which can be left on the server.
	tables[len(tables)-1].kind.LabelFilter = "!" + appsv1.DefaultDeploymentUniqueLabelKey
	return tables
}

// unseenChange is false for a workload that its controller has never seen, which has no pods to replace.
func unseenChange(workload metav1.Object, observed int64) bool {
	return observed > 0 && observed < workload.GetGeneration()
}

// workloadTable takes the protobuf field number of spec.template, whose pod spec it leaves undecoded.
func workloadTable[T any, O interface {
	*T
	resource.Object
}](kind string, templateField resource.FieldNumber, describe func(O, *Workload)) *table[*Workload] {
	return newTable(&resource.Type{
		GroupVersionResource: appsv1.SchemeGroupVersion.WithResource(strings.ToLower(kind) + "s"),
		Kind:                 kind,
		Namespaced:           true,
		New:                  func() resource.Object { return O(new(T)) },
		Skip:                 resource.Fields{2: {templateField: {2: nil}}},
	}, func(object O) *Workload {
		workload := &Workload{Kind: kind, Name: object.GetName(), Independent: true}
		describe(object, workload)
		if object.GetDeletionTimestamp() != nil {
			workload.Lacking, workload.Trouble = 0, ""
		}
		return workload
	})
}

// Census is every workload of one kind, or the reason why they are not known.
type Census struct {
	Kind      *resource.Type
	Workloads []Planned[*Workload]
	Err       error
}

// Census leaves out ReplicaSets, of which the store holds only some.
func (v *View) Census() []Census {
	var all []Census
	for _, t := range v.store.workloads {
		if t.kind.LabelFilter != "" {
			continue
		}
		census := Census{Kind: t.kind, Err: require(v, t, resource.Scope{}, Required)}
		for _, r := range t.rows(resource.Scope{}) {
			census.Workloads = append(census.Workloads, Planned[*Workload]{types.NamespacedName{Namespace: r.namespace, Name: r.name}, r.value})
		}
		all = append(all, census)
	}
	return all
}

// withoutPodIdentity splits off the label that a StatefulSet gives each pod, which no template has.
func withoutPodIdentity(selector labels.Set) (template labels.Set, pod string) {
	template = maps.Clone(selector)
	delete(template, appsv1.StatefulSetPodNameLabel)
	return template, selector[appsv1.StatefulSetPodNameLabel]
}

func (w *Workload) couldOwn(pod string) bool {
	return pod == "" || w.Kind == "StatefulSet" && strings.TrimRight(pod, "0123456789") == w.Name+"-"
}
