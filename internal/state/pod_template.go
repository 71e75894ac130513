package state

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubeplumb/plumb/internal/resource"
)

// registerPodTemplates adds a second table for pods and for each workload, which keeps the whole pod.
// These are read by name, and only for a webhook's match condition that looks at more than labels.
func (s *Store) registerPodTemplates() {
	s.podTemplates = map[string]*table[*corev1.Pod]{}
	addPodTemplates(s, corev1.GroupName, "Pod", func(pod *corev1.Pod) *corev1.PodTemplateSpec {
		// The replacement of an owned pod is not scheduled yet when it is created.
		if len(pod.OwnerReferences) > 0 {
			pod.Spec.NodeName = ""
		}
		return &corev1.PodTemplateSpec{ObjectMeta: pod.ObjectMeta, Spec: pod.Spec}
	})
	addPodTemplates(s, appsv1.GroupName, "Deployment", func(d *appsv1.Deployment) *corev1.PodTemplateSpec { return &d.Spec.Template })
	addPodTemplates(s, appsv1.GroupName, "StatefulSet", func(s *appsv1.StatefulSet) *corev1.PodTemplateSpec { return &s.Spec.Template })
	addPodTemplates(s, appsv1.GroupName, "DaemonSet", func(d *appsv1.DaemonSet) *corev1.PodTemplateSpec { return &d.Spec.Template })
}

func addPodTemplates[T any, O resource.PointerTo[T]](s *Store, group, kind string, templateOf func(O) *corev1.PodTemplateSpec) {
	of := &resource.Type{Kind: kind, Namespaced: true, New: func() resource.Object { return O(new(T)) }}
	of.Group, of.Version, of.Resource = group, "v1", strings.ToLower(kind)+"s"
	s.podTemplates[kind] = register(s, newTable(of, func(object O) *corev1.Pod {
		template := templateOf(object)
		pod := &corev1.Pod{ObjectMeta: template.ObjectMeta, Spec: template.Spec}
		if pod.Name == "" {
			pod.Name, pod.GenerateName = object.GetName()+"-0", object.GetName()+"-"
		}
		return pod
	}), nil)
}

func (s *Store) isPodTemplate(kind *resource.Type) bool {
	t := s.podTemplates[kind.Kind]
	return t != nil && t.kind == kind
}

// PodTemplate returns a pod in full, or the pod that a workload would create. It is nil if that is not known.
func (v *View) PodTemplate(kind string, name types.NamespacedName) *corev1.Pod {
	t := v.store.podTemplates[kind]
	if t == nil {
		return nil
	}
	pod, _ := get(v, t, name)
	return pod
}

// OnePodOfEachWorkload names an active pod of each workload, in any namespace, that a label selector matches. They are sorted.
func (v *View) OnePodOfEachWorkload(selector string) []types.NamespacedName {
	scope := resource.Scope{Selector: selector}
	if v.Require(Pods, scope, Required) != nil {
		return nil
	}
	type key struct{ selector string }
	return Cached(v, key{selector}, func() []types.NamespacedName {
		first := map[string]types.NamespacedName{}
		for r := range v.store.pods.each(scope) {
			workload := r.namespace + "/" + cmp.Or(r.value.Owner, r.name)
			if held, found := first[workload]; !r.value.Inactive && (!found || r.name < held.Name) {
				first[workload] = types.NamespacedName{Namespace: r.namespace, Name: r.name}
			}
		}
		return slices.SortedFunc(maps.Values(first), func(a, b types.NamespacedName) int { return cmp.Compare(a.String(), b.String()) })
	})
}
