package traffic

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/kubeplumb/plumb/finding"
	"github.com/kubeplumb/plumb/internal/state"
	"github.com/kubeplumb/plumb/internal/text"
	"github.com/kubeplumb/plumb/internal/trace"
)

// doubtTargetPort is for a backend that no probe has reached. A pod may listen on a port that it does not declare, so this is only a hint.
// In a large cluster that is not worth the reading of every pod.
func (c *Checker) doubtTargetPort(backend *trace.Backend) *trace.Finding {
	replica := backend.Replicas[0]
	cheap := c.FewReplicas || c.State.Offline() || c.Referrer.FromFile()
	if !cheap || backend.Ref.UDP || backend.Ref.AllPorts || replica.Pod == "" || backend.Port.TargetPort.Type != intstr.Int {
		return nil
	}
	pod, _ := c.State.Pod(types.NamespacedName{Namespace: backend.Name().Namespace, Name: replica.Pod})
	if pod == nil || len(pod.Ports) == 0 || pod.MeshSidecar != "" || declares(pod, replica.Port) {
		return nil
	}
	const format = "Service %s sends port %d to %d, and its pods declare only %s. They may listen there all the same."
	declared := text.And(trace.ContainerPorts(pod))
	return trace.Unverified(finding.TargetPortNotFound, format, backend.Name(), backend.Port.Port, replica.Port, declared).
		At("targetPort not declared").
		WithFix("Correct the targetPort, or declare the port in the pod", trace.ServiceObject(backend.Name()).Edit())
}

// declares reports whether a pod names a port, in its containers' ports or in a readiness probe.
func declares(pod *state.Pod, number int32) bool {
	return slices.Contains(pod.ReadinessPorts, number) ||
		slices.ContainsFunc(pod.Ports, func(port corev1.ContainerPort) bool { return port.ContainerPort == number })
}
