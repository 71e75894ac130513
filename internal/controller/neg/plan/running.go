package plan

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kubeplumb/plumb/internal/negspec"
)

// RunningPods records which IPs the running pods of a namespace hold on the VMs of one zone.
type RunningPods struct {
	addresses sets.Set[Endpoint]
	// unlocated holds the IPs of pods whose VM is not known, because their Node is missing or has no known zone.
	unlocated sets.Set[string]
}

// RunningIn indexes the pods that run in a zone. A terminating pod does not count: its IP is about to be reused.
func RunningIn(zone string, pods []*corev1.Pod, topology Topology) RunningPods {
	running := RunningPods{addresses: sets.New[Endpoint](), unlocated: sets.New[string]()}
	for _, pod := range pods {
		if pod.Status.Phase != corev1.PodRunning || negspec.TerminatingOrDone(pod) {
			continue
		}
		node, located := topology.Node(pod.Spec.NodeName)
		for _, ip := range pod.Status.PodIPs {
			if !located {
				running.unlocated.Insert(ip.IP)
			} else if node.Zone == zone {
				running.addresses.Insert(Endpoint{Instance: node.Instance, IP: ip.IP})
			}
		}
	}
	return running
}

// Has reports whether a running pod has the endpoint's IP on the endpoint's VM.
func (r RunningPods) Has(endpoint Endpoint) bool {
	return r.addresses.Has(endpoint.host()) || r.unlocated.Has(endpoint.IP)
}
