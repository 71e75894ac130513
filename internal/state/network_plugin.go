package state

import (
	"cmp"
	"errors"
	"slices"
	"strings"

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

// IsNetworkPlugin recognises a network plugin's DaemonSet by its name, or because it installs a CNI plugin on the node.
func IsNetworkPlugin(name string, template *corev1.PodTemplateSpec) bool {
	names := []string{name, template.Labels["k8s-app"], template.Labels["app"], template.Labels["app.kubernetes.io/name"]}
	if slices.ContainsFunc(names, func(name string) bool { return slices.Contains(networkPlugins, name) }) {
		return true
	}
	// A mesh's CNI plugin serves only the pods in the mesh.
	for _, mesh := range []string{"istio", "linkerd", "kuma", "consul"} {
		if strings.Contains(name, mesh) {
			return false
		}
	}
	installsCNI := template.Spec.HostNetwork && slices.ContainsFunc(template.Spec.Volumes, isCNIDirectory)
	return installsCNI || slices.Contains(strings.Split(name, "-"), "cni")
}

func isCNIDirectory(volume corev1.Volume) bool {
	if volume.HostPath == nil {
		return false
	}
	return strings.HasSuffix(volume.HostPath.Path, "/cni/net.d") || strings.HasSuffix(volume.HostPath.Path, "/cni/bin")
}

// NetworkPlugins returns the DaemonSets that pods need for their network, in a stable order.
// For a user who may not list them all, it returns those of kube-system, with the error.
func (v *View) NetworkPlugins() ([]Named[*Workload], error) {
	daemonSets, _ := v.store.workloadTableAndName(&Workload{Kind: "DaemonSet"})
	err := v.Require(daemonSets.kind, resource.Scope{}, Required)
	if err != nil && !errors.Is(err, ErrUnread) {
		_ = v.Require(daemonSets.kind, resource.Scope{Namespace: metav1.NamespaceSystem}, Required)
	}
	var plugins []Named[*Workload]
	for _, r := range daemonSets.rows(resource.Scope{}) {
		if r.value.NetworkPlugin {
			plugins = append(plugins, Named[*Workload]{types.NamespacedName{Namespace: r.namespace, Name: r.name}, r.value})
		}
	}
	slices.SortFunc(plugins, func(a, b Named[*Workload]) int { return cmp.Compare(a.String(), b.String()) })
	return plugins, err
}
