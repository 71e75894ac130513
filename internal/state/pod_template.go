package state

import (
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
