package apicall

import (
	"crypto/x509"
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
	"github.com/kubeplumb/plumb/internal/trace"
)

const kubeletPort = 10250

// withAdvice adds to a finding what the pod of one failing replica shows, and gives it a fix. The replica may be empty.
func (c call) withAdvice(f *trace.Finding, replica probedReplica) *trace.Finding {
	var pod *state.Pod
	if replica.Pod != "" {
		pod, _ = c.State.Pod(types.NamespacedName{Namespace: c.ref.Service.Namespace, Name: replica.Pod})
	}
	// served is the chain that the finding is about, if a probe saw it.
	var served []*x509.Certificate
	if replica.finding != nil && replica.finding.Reason == f.Reason {
		served = replica.seen.Handshake.Chain
	}
	inMesh := pod != nil && pod.MeshSidecar != ""
	handshakeReasons := []finding.Reason{finding.TLSHandshakeFailed, finding.CertificateNameMismatch, finding.CertificateUntrusted}
	inTLS := slices.Contains(handshakeReasons, f.Reason)
	switch {
	case replica.Port == kubeletPort && !inMesh && mayBeKubelet(f.Reason, served):
		f = f.Append("Port %d is also the kubelet's: where a pod shares its node's address, the kubelet answers in its place.", kubeletPort)
		if f.Reason == finding.CertificateNameMismatch {
			return f.WithFix("If that is the node's certificate, move the server and the Service's targetPort to another port", c.editService())
		}
	case inTLS && inMesh:
		return f.Append("The mesh sidecar %s may be taking the port.", pod.MeshSidecar).
			WithFix(fmt.Sprintf("Exempt port %d from the sidecar, or make mutual TLS permissive on it", replica.Port))
	case pod != nil:
		f = withDeclaredPorts(f, pod, replica.Port)
	}
	if f.Fix.Advice != "" || f.Reason == "" {
		return f
	}
	fix := c.usualFix(f, replica.Pod, pod, served)
	return f.WithFix(fix.Advice, fix.Commands...)
}

// usualFix is the fix for a finding's reason. The pod is nil if it could not be read.
func (c call) usualFix(f *trace.Finding, podName string, pod *state.Pod, served []*x509.Certificate) trace.Fix {
	namespace := c.ref.Service.Namespace
	var logs, restart []trace.Command
	if podName != "" {
		logs = []trace.Command{trace.PodLogs(namespace, podName)}
	}
	// A pod without an owner would not come back.
	if pod != nil && pod.Owner != "" {
		restart = []trace.Command{trace.Kubectl(trace.Changes, namespace, "rollout", "restart", pod.Owner)}
	}
	switch f.Reason {
	case finding.ConnectionRefused:
		return trace.Fix{Commands: logs, Advice: "Make the targetPort the port that the server listens on, and have the readiness probe " +
			"test it, so that a replica which is not listening gets no traffic"}
	case finding.NotTLS:
		return trace.Fix{Advice: "Point the targetPort at the server's HTTPS port, or turn TLS on"}
	case finding.CertificateExpired, finding.CertificateExpiring:
		const advice = "Renew the certificate. If its Secret is already renewed, restart the pods so that they load it"
		return trace.Fix{Advice: advice, Commands: restart}
	case finding.CertificateUntrusted:
		return c.fixUntrusted(c.gatherTrustEvidence(pod, served, f.Is(finding.Degraded)), restart)
	case finding.CertificateNameMismatch:
		return trace.Fix{Advice: "Issue the certificate with the DNS name " + probe.ServerName(c.ref)}
	case finding.CertificateInvalid, finding.CertificateNotYetValid:
		entry, _ := finding.Lookup(string(f.Reason))
		return trace.Fix{Advice: entry.Fix}
	}
	return trace.Fix{Advice: "The backend's log should say why", Commands: logs}
}

// mayBeKubelet reports whether a fault could be that of a kubelet's TLS. Many backends, cert-manager's
// among them, use its port, so a certificate that is for a Service or only for localhost rules that out.
func mayBeKubelet(reason finding.Reason, served []*x509.Certificate) bool {
	if reason != finding.CertificateNameMismatch || len(served) == 0 {
		return reason == finding.TLSHandshakeFailed || reason == finding.CertificateNameMismatch
	}
	names := served[0].DNSNames
	forService := slices.ContainsFunc(names, func(name string) bool { return strings.Contains(name+".", ".svc.") })
	return !forService && !slices.Equal(names, []string{"localhost"})
}

// withDeclaredPorts adds what a pod's spec says of a port that refuses connections, or that does not speak TLS.
func withDeclaredPorts(f *trace.Finding, pod *state.Pod, port int32) *trace.Finding {
	if f.Reason != finding.ConnectionRefused && f.Reason != finding.NotTLS {
		return f
	}
	undeclared := len(pod.Ports) > 0 && !slices.ContainsFunc(pod.Ports, func(p corev1.ContainerPort) bool { return p.ContainerPort == port })
	hasOtherPorts := f.Reason == finding.NotTLS && len(pod.Ports) > 1
	if undeclared || hasOtherPorts {
		f = f.Append("The pod declares %s.", text.And(trace.ContainerPorts(pod)))
	}
	if f.Reason == finding.ConnectionRefused && len(pod.ReadinessPorts) > 0 && !slices.Contains(pod.ReadinessPorts, port) {
		f = f.Append("It counts as ready because its readiness probe tests another port, %d.", pod.ReadinessPorts[0])
	}
	return f
}

// failsDelegatedAuthorization reports whether an aggregated server failed to ask the API server what a caller may do.
// It then fails everyone but system:masters, to which administrators and the aggregator's own check belong.
func failsDelegatedAuthorization(reply probe.Attempt) bool {
	return reply.Status == http.StatusInternalServerError && strings.Contains(reply.Text, "subjectaccessreviews")
}

// withAuthAdvice knows the two ways in which an aggregated server's delegation to the API server goes wrong.
func withAuthAdvice(f *trace.Finding, reply probe.Attempt) *trace.Finding {
	switch {
	case failsDelegatedAuthorization(reply):
		return f.Append("It cannot ask the API server what a caller may do, so it serves only members of system:masters.").
			WithFix("Bind the ClusterRole system:auth-delegator to its ServiceAccount")
	// The aggregator's Available condition ends with the status that it got.
	case reply.Status == http.StatusForbidden, strings.HasSuffix(reply.Text, ": 401"), strings.HasSuffix(reply.Text, ": 403"):
		return f.WithFix("It does not accept the aggregator's client certificate. " +
			"Let it read the ConfigMap kube-system/extension-apiserver-authentication, " +
			"and check its --requestheader flags against the API server's --proxy-client-cert-file")
	}
	return f
}
