package trace

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubeplumb/plumb/finding"
	"github.com/kubeplumb/plumb/internal/probe"
	"github.com/kubeplumb/plumb/internal/state"
	"github.com/kubeplumb/plumb/internal/text"
)

const kubeletPort = 10250

// advise takes a fault that a call showed one step further, with what the replica's pod says, and gives it a fix.
func (w *walk) advise(f *fault, replica Replica) *fault {
	var pod *state.Pod
	if replica.Pod != "" {
		pod, _ = w.State.Pod(types.NamespacedName{Namespace: w.ref.Service.Namespace, Name: replica.Pod})
	}
	inTLS := slices.Contains([]finding.Reason{finding.TLSHandshakeFailed, finding.CertificateNameMismatch, finding.CertificateUntrusted}, f.reason)
	switch {
	case inTLS && replica.Port == kubeletPort && (pod == nil || pod.MeshSidecar == ""):
		f.also("Port %d is also the kubelet's: where a pod shares its node's address, the kubelet answers in its place.", kubeletPort)
		if f.reason == finding.CertificateNameMismatch {
			return f.fixBy("If that is the node's certificate, move the server and the Service's targetPort to another port:", w.onService("edit"))
		}
	case inTLS && pod != nil && pod.MeshSidecar != "":
		return f.also("The mesh sidecar %s may be taking the port.", pod.MeshSidecar).
			fixBy(fmt.Sprintf("Exempt port %d from the sidecar, or make mutual TLS permissive on it.", replica.Port))
	case pod != nil && (f.reason == finding.ConnectionRefused || f.reason == finding.NotTLS):
		describeListening(f, pod, replica.Port)
	}
	if f.fix != "" {
		return f
	}
	switch f.reason {
	case finding.ConnectionRefused:
		return f.fixBy("Make the targetPort the port that the server listens on, and have the readiness probe test it, so that a replica which is not listening gets no traffic:", w.logs(replica)...)
	case finding.NotTLS:
		return f.fixBy("Point the targetPort at the server's HTTPS port, or turn TLS on.")
	case finding.CertificateExpired, finding.CertificateExpiring:
		return f.fixBy("Renew the certificate. If its Secret is already renewed, restart the pods so that they load it"+colon(w.restart(pod)), w.restart(pod)...)
	case finding.CertificateUntrusted:
		return f.fixBy("Put that CA in the caBundle or, if the certificate is the stale one, restart the pods so that they load the current one"+colon(w.restart(pod)), w.restart(pod)...)
	case finding.CertificateNameMismatch:
		return f.fixBy("Issue the certificate with the DNS name " + probe.ServerName(w.ref) + ".")
	case finding.CertificateInvalid, finding.CertificateNotYetValid:
		entry, _ := finding.Lookup(string(f.reason))
		return f.fixBy(entry.Fix)
	case "":
		return f
	}
	return f.fixBy("The backend's log should say why"+colon(w.logs(replica)), w.logs(replica)...)
}

func describeListening(f *fault, pod *state.Pod, port int32) {
	if len(pod.Ports) > 0 && !slices.ContainsFunc(pod.Ports, func(p corev1.ContainerPort) bool { return p.ContainerPort == port }) || f.reason == finding.NotTLS && len(pod.Ports) > 1 {
		f.also("The pod declares %s.", text.And(containerPorts(pod)))
	}
	if f.reason == finding.ConnectionRefused && len(pod.ReadinessPorts) > 0 && !slices.Contains(pod.ReadinessPorts, port) {
		f.also("It counts as ready because its readiness probe tests another port, %d.", pod.ReadinessPorts[0])
	}
}
