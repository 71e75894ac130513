package state

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubeplumb/plumb/internal/resource"
)

// networkPlugins are the names, or app labels, of DaemonSets without which pods have no network or Services no route.
var networkPlugins = []string{
	"anetd", "antrea-agent", "aws-node", "azure-cns", "calico-node", "canal", "cilium", "flannel", "kindnet", "kube-flannel",
	"kube-flannel-ds", "kube-ovn-cni", "kube-proxy", "kube-router", "netd", "ovnkube-node", "weave-net",
}

// IsNetworkPlugin knows a DaemonSet by its name, or by its installing a CNI plugin on the node.
// A mesh's plugin serves only the pods in the mesh.
func IsNetworkPlugin(name string, template *corev1.PodTemplateSpec) bool {
	names := []string{name, template.Labels["k8s-app"], template.Labels["app"], template.Labels["app.kubernetes.io/name"]}
	if slices.ContainsFunc(names, func(name string) bool { return slices.Contains(networkPlugins, name) }) {
		return true
	}
	mesh := slices.ContainsFunc([]string{"istio", "linkerd", "kuma", "consul"}, func(mesh string) bool { return strings.Contains(name, mesh) })
	installs := template.Spec.HostNetwork && slices.ContainsFunc(template.Spec.Volumes, func(volume corev1.Volume) bool {
		return volume.HostPath != nil && (strings.HasSuffix(volume.HostPath.Path, "/cni/net.d") || strings.HasSuffix(volume.HostPath.Path, "/cni/bin"))
	})
	return !mesh && (installs || slices.Contains(strings.Split(name, "-"), "cni"))
}

// NetworkPlugins returns the DaemonSets that pods need for their network, in a stable order.
// For a user who may not list them all, it returns those of kube-system, with the error.
func (v *View) NetworkPlugins() ([]Planned[*Workload], error) {
	daemonSets, _ := v.store.workloadSlot(&Workload{Kind: "DaemonSet"})
	err := require(v, daemonSets, resource.Scope{}, Required)
	if err != nil && !errors.Is(err, ErrUnread) {
		_ = require(v, daemonSets, resource.Scope{Namespace: metav1.NamespaceSystem}, Required)
	}
	var plugins []Planned[*Workload]
	for _, r := range daemonSets.rows(resource.Scope{}) {
		if r.value.Network {
			plugins = append(plugins, Planned[*Workload]{types.NamespacedName{Namespace: r.namespace, Name: r.name}, r.value})
		}
	}
	slices.SortFunc(plugins, func(a, b Planned[*Workload]) int { return cmp.Compare(a.String(), b.String()) })
	return plugins, err
}

// registerBlueprints adds a second table for pods and for each workload. It keeps
// a whole pod, and is read by name for match conditions that look past labels.
func (s *Store) registerBlueprints() {
	s.blueprints = map[string]*table[*corev1.Pod]{}
	addBlueprint(s, corev1.SchemeGroupVersion.Group, "Pod", func(pod *corev1.Pod) *corev1.PodTemplateSpec {
		if len(pod.OwnerReferences) > 0 {
			pod.Spec.NodeName = ""
		}
		return &corev1.PodTemplateSpec{ObjectMeta: pod.ObjectMeta, Spec: pod.Spec}
	})
	addBlueprint(s, appsv1.GroupName, "Deployment", func(d *appsv1.Deployment) *corev1.PodTemplateSpec { return &d.Spec.Template })
	addBlueprint(s, appsv1.GroupName, "StatefulSet", func(s *appsv1.StatefulSet) *corev1.PodTemplateSpec { return &s.Spec.Template })
	addBlueprint(s, appsv1.GroupName, "DaemonSet", func(d *appsv1.DaemonSet) *corev1.PodTemplateSpec { return &d.Spec.Template })
}

func addBlueprint[T any, O interface {
	*T
	resource.Object
}](s *Store, group, kind string, templateOf func(O) *corev1.PodTemplateSpec) {
	of := &resource.Type{Kind: kind, Namespaced: true, New: func() resource.Object { return O(new(T)) }}
	of.Group, of.Version, of.Resource = group, "v1", strings.ToLower(kind)+"s"
	s.blueprints[kind] = register(s, newTable(of, func(object O) *corev1.Pod {
		template := templateOf(object)
		pod := &corev1.Pod{ObjectMeta: template.ObjectMeta, Spec: template.Spec}
		if pod.Name == "" {
			pod.Name, pod.GenerateName = object.GetName()+"-0", object.GetName()+"-"
		}
		return pod
	}), nil)
}

func (s *Store) isBlueprint(kind *resource.Type) bool {
	t := s.blueprints[kind.Kind]
	return t != nil && t.kind == kind
}

// Blueprint returns a pod in full, or the one that a workload would make. It is nil if that is not known.
func (v *View) Blueprint(kind string, name types.NamespacedName) *corev1.Pod {
	t := v.store.blueprints[kind]
	if t == nil {
		return nil
	}
	pod, _ := get(v, t, name)
	return pod
}
