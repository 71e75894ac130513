package scenario

import (
	"context"
	"crypto/tls"
	"errors"

	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/kubeplumb/plumb/finding"
	"github.com/kubeplumb/plumb/internal/lab"
)

var connections = []row{{
	name: "port-closed", kinds: calledByAPI, about: "The pod is ready, and nothing listens on its port.",
	setup: stopped,
	truth: fails(refused), want: broken(finding.ConnectionRefused),
}, {
	name: "ready-too-soon", kinds: validating, about: "The readiness probe asks the metrics port, which opens before the webhook's.",
	setup: all(stopped, func(a *lab.App) {
		last(a).Pod.Spec.Containers[0].ReadinessProbe = &corev1.Probe{ProbeHandler: corev1.ProbeHandler{
			HTTPGet: &corev1.HTTPGetAction{Path: "/metrics", Port: intstr.FromInt32(7472)},
		}}
	}),
	truth: fails(refused), want: broken(finding.ConnectionRefused).naming("readiness", "7472"),
}, {
	name: "one-closed", kinds: calledByAPI, about: "One of three ready replicas is a standby that has not opened its port.",
	setup: all(replicas(3), stopped),
	truth: failsSometimes(refused), want: degraded(finding.ConnectionRefused).naming("{app}-2"),
}, {
	name: "firewall", kinds: calledByAPI, about: "A firewall drops the control plane's packets to the pod; port-forward passes.",
	setup: firewalled,
	truth: fails(timedOut), want: broken(finding.UnreachableFromAPIServer).naming("8443"),
}, {
	name: "one-firewalled", kinds: validating, about: "The control plane cannot reach one of three replicas.",
	setup: all(replicas(3), firewalled),
	truth: failsSometimes(timedOut), want: degraded(finding.UnreachableFromAPIServer).naming("{app}-2"),
}, {
	name: "cluster-ip-dropped", kinds: []lab.Kind{lab.Validating, lab.APIService}, about: "Packets to the cluster IP are dropped, while every pod answers.",
	setup: all(impatientByClusterIP, func(a *lab.App) {
		// The range's first addresses are left for fixed use.
		a.Service.Spec.ClusterIP = map[lab.Kind]string{lab.Validating: "10.96.0.21", lab.APIService: "10.96.0.22"}[a.Kind]
	}),
	then:  func(ctx context.Context, a *lab.App) error { return cutOff(ctx, a, a.Service.Spec.ClusterIP) },
	undo:  func(ctx context.Context, a *lab.App) error { return a.Lab().Unblock(ctx, a.Service.Spec.ClusterIP) },
	truth: fails(timedOut), want: broken(finding.UnreachableFromAPIServer).at(finding.EndToEnd),
	byEndpoint: &expectation{works, proven},
}, {
	name: "loopback-only", kinds: calledByAPI, about: "The server is bound to the pod's loopback, so only port-forward reaches it.",
	setup: func(a *lab.App) { last(a).LoopbackOnly = true },
	truth: fails(refused), want: broken(finding.ConnectionRefused, finding.UnreachableFromAPIServer),
}, {
	name: "sandboxed", kinds: calledByAPI, about: "The pod runs under gVisor: port-forward is refused, and its address works.",
	setup: sandboxed,
	truth: works, want: proven,
}, {
	name: "sandboxed-untrusted", kinds: validating, about: "Port-forward is refused, so only the real call shows the untrusted certificate.",
	setup: all(sandboxed, ownCA),
	truth: fails(untrusted), want: broken(finding.CertificateUntrusted).at(finding.EndToEnd),
}, {
	name: "plain-http", kinds: calledByAPI, about: "The server speaks HTTP without TLS.",
	setup: plaintext,
	truth: fails(noTLS), want: broken(finding.NotTLS),
}, {
	name: "old-tls", kinds: calledByAPI, about: "The server speaks nothing newer than TLS 1.1.",
	setup: func(a *lab.App) { last(a).TLS.MinVersion, last(a).TLS.MaxVersion = tls.VersionTLS10, tls.VersionTLS11 },
	truth: fails(`protocol version`), want: broken(finding.TLSHandshakeFailed),
}, {
	name: "sni-only", kinds: webhooks, about: "The server has a certificate only for clients that send its name, which pods/proxy does not.",
	setup: func(a *lab.App) {
		last(a).TLS.GetCertificate = func(hello *tls.ClientHelloInfo) (*tls.Certificate, error) {
			if hello.ServerName != a.Host() {
				return nil, errors.New("unknown server name")
			}
			return last(a).Certificate(), nil
		}
	},
	truth: works, want: proven,
}, {
	name: "client-cert-sent", kinds: admitters, about: "The webhook demands a client certificate, and the API server is set up to send one.",
	setup: all(demandsClientCertificate, func(a *lab.App) {
		a.Ref.Port, a.Service.Spec.Ports[0].Port = lab.ClientCertificatePort, lab.ClientCertificatePort
	}),
	truth: works, want: proven,
}, {
	name: "client-cert-unsent", kinds: webhooks, about: "The webhook demands a client certificate that the API server does not send.",
	setup: demandsClientCertificate,
	truth: fails(`certificate required|bad certificate`), want: broken(finding.TLSHandshakeFailed).at(finding.EndToEnd),
}, {
	name: "client-cert-fail-open", kinds: validating, about: "A fail-open webhook demands a client certificate, and only the API server's metrics show that it gets none.",
	setup: all(demandsClientCertificate, failOpen),
	truth: skipped, want: unverified(finding.TLSHandshakeFailed),
}, {
	name: "mesh-hangs-up", kinds: webhooks, about: "A mesh in strict mutual TLS hangs up on the API server; port-forward passes it by.",
	setup: behindMesh(lab.HangsUp),
	truth: fails(`EOF|connection reset`), want: broken(finding.UnreachableFromAPIServer).naming("mesh"),
}, {
	name: "mesh-demands-cert", kinds: validating, about: "The mesh asks the API server for a client certificate, which the server itself does not.",
	setup: behindMesh(lab.DemandsCertificate),
	truth: fails(`certificate required|bad certificate`), want: broken(finding.UnreachableFromAPIServer).naming("mesh"),
}, {
	name: "mesh-fail-open", kinds: admitters, about: "The mesh hangs up on the calls to a fail-open webhook.",
	setup: all(behindMesh(lab.HangsUp), failOpen),
	truth: skipped, want: broken(finding.UnreachableFromAPIServer).at(finding.EndToEnd).naming("mesh"),
}}

var clusterWide = []row{{
	name: "blocks-everything", kinds: validating, about: "A dead webhook on `*/*` rejects every write and every probe; a working APIService beside it must stay Healthy.",
	alone: true, bystander: true,
	setup: all(stopped, func(a *lab.App) {
		everything := []string{"*"}
		a.Webhooks[0].NamespaceSelector = nil
		a.Webhooks[0].Rules = []admissionregistrationv1.RuleWithOperations{{
			Operations: []admissionregistrationv1.OperationType{admissionregistrationv1.OperationAll},
			Rule:       admissionregistrationv1.Rule{APIGroups: everything, APIVersions: everything, Resources: []string{"*/*"}},
		}}
	}),
	truth: fails(refused), want: broken(finding.ConnectionRefused).at(finding.EndToEnd),
}, {
	name: "kubelet-down", kinds: validating, about: "The kubelet is down, so every port-forward fails while the pods serve.",
	alone: true, bystander: true,
	then:  func(_ context.Context, a *lab.App) error { a.Lab().StopKubelet(); return nil },
	undo:  func(ctx context.Context, a *lab.App) error { return a.Lab().StartKubelet(ctx) },
	truth: works, want: proven,
}, {
	name: "tunnel-down", kinds: validating, about: "The control plane's tunnel to the nodes has no agent.",
	alone: true,
	then:  func(ctx context.Context, a *lab.App) error { return a.Lab().BreakTunnel(ctx) },
	undo:  func(ctx context.Context, a *lab.App) error { return a.Lab().MendTunnel(ctx) },
	truth: fails(`No agent available`), want: broken(finding.UnreachableFromAPIServer),
}}

func behindMesh(mesh lab.Mesh) edit { return func(a *lab.App) { last(a).BehindMesh(mesh) } }

func sandboxed(a *lab.App) { last(a).Sandboxed = true }

func demandsClientCertificate(a *lab.App) {
	last(a).TLS.ClientAuth, last(a).TLS.ClientCAs = tls.RequireAndVerifyClientCert, a.Lab().ClientCA.Pool()
}

// cutOff also restarts the server, so that no connection from before lingers.
func cutOff(ctx context.Context, a *lab.App, ip string) error {
	if err := a.Lab().Block(ctx, ip); err != nil {
		return err
	}
	return last(a).Start(ctx)
}
