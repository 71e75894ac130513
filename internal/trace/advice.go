package trace

import (
	"fmt"
	"net/http"
	"slices"
	"strings"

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
	case replica.Port == kubeletPort && mayBeKubelets(f) && (pod == nil || pod.MeshSidecar == ""):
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
		evidence := gatherTrustEvidence(w.State, w.ref, pod, f)
		advice, commands := fixUntrusted(w.ref, evidence, w.restart(pod), w.onReferrer("edit"))
		return f.fixBy(advice+colon(commands), commands...)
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

// mayBeKubelets reports whether a fault could be that of a kubelet's TLS. Many backends, cert-manager's
// among them, use its port, so a certificate that is for a Service or only for localhost rules that out.
func mayBeKubelets(f *fault) bool {
	if f.served == nil {
		return f.reason == finding.TLSHandshakeFailed || f.reason == finding.CertificateNameMismatch
	}
	names := f.served.DNSNames
	return !slices.Equal(names, []string{"localhost"}) && !slices.ContainsFunc(names, func(name string) bool { return strings.Contains(name+".", ".svc.") })
}

// cannotAuthorize reports whether an aggregated server failed to ask the API server what a caller may do. It
// then fails everyone but system:masters, to which administrators and the aggregator's own check belong.
func cannotAuthorize(reply probe.Attempt) bool {
	return reply.Status == http.StatusInternalServerError && strings.Contains(reply.Text, "subjectaccessreviews")
}

// adviseOnAuth knows the two ways in which an aggregated server's delegation to the API server goes wrong.
func adviseOnAuth(f *fault, reply probe.Attempt) *fault {
	switch {
	case cannotAuthorize(reply):
		f.also("It cannot ask the API server what a caller may do, so it serves only members of system:masters.").
			fixBy("Bind the ClusterRole system:auth-delegator to its ServiceAccount.")
	case strings.HasSuffix(reply.Text, ": 401") || strings.HasSuffix(reply.Text, ": 403"):
		f.fixBy("It does not accept the aggregator's client certificate. Let it read the ConfigMap kube-system/extension-apiserver-authentication, " +
			"and check its --requestheader flags against the API server's --proxy-client-cert-file.")
	}
	return f
}

func describeListening(f *fault, pod *state.Pod, port int32) {
	if len(pod.Ports) > 0 && !slices.ContainsFunc(pod.Ports, func(p corev1.ContainerPort) bool { return p.ContainerPort == port }) || f.reason == finding.NotTLS && len(pod.Ports) > 1 {
		f.also("The pod declares %s.", text.And(containerPorts(pod)))
	}
	if f.reason == finding.ConnectionRefused && len(pod.ReadinessPorts) > 0 && !slices.Contains(pod.ReadinessPorts, port) {
		f.also("It counts as ready because its readiness probe tests another port, %d.", pod.ReadinessPorts[0])
	}
}
