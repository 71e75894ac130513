package scenario

import (
	"slices"

	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/kubeplumb/plumb/finding"
	"github.com/kubeplumb/plumb/internal/lab"
)

var services = []row{{
	name: "plain", kinds: calledByAPI, about: "One ready replica with a good certificate.",
	truth: works, want: proven,
}, {
	name: "service-missing", kinds: everyKind, about: "The app was removed and left its referrer behind.",
	setup: uninstalled,
	truth: fails(noService), want: broken(finding.ServiceNotFound),
}, {
	name: "service-misspelt", kinds: everyKind, about: "The Service's name differs from the reference by one letter.",
	setup: func(a *lab.App) { a.Service.Name += "s" },
	truth: fails(noService), want: broken(finding.ServiceNotFound).naming("{app}s"),
}, {
	name: "service-elsewhere", kinds: calledByAPI, about: "The reference keeps the scaffold's namespace; the Service is in another.",
	setup: func(a *lab.App) { a.Ref.Namespace = "system" },
	truth: fails(noService), want: broken(finding.ServiceNotFound).naming("{app}/{app}"),
}, {
	name: "port-missing", kinds: everyKind, about: "The Service has no port of that number.",
	setup: func(a *lab.App) { a.Service.Spec.Ports[0].Port = 9443 },
	truth: fails(noPort), want: broken(finding.ServicePortNotFound).naming("9443"),
}, {
	name: "port-unusual", kinds: calledByAPI, about: "The reference names the second of two ports, and it is not 443.",
	setup: func(a *lab.App) {
		a.Ref.Port, a.Service.Spec.Ports[0].Port = 9443, 9443
		a.Service.Spec.Ports = slices.Insert(a.Service.Spec.Ports, 0, corev1.ServicePort{Name: "metrics", Port: 443})
	},
	truth: works, want: proven,
}, {
	name: "port-unnamed", kinds: everyKind, about: "The Service's port has no name, and the pod declares no port at all.",
	setup: func(a *lab.App) { a.Service.Spec.Ports[0].Name, last(a).Pod.Spec.Containers[0].Ports = "", nil },
	truth: works, want: healthy,
}, {
	name: "node-port", kinds: everyKind, about: "The Service is of type NodePort.",
	setup: nodePort,
	truth: works, want: healthy,
}, {
	name: "node-port-not-ready", kinds: apiService, about: "A NodePort Service, for which the API server diagnoses no endpoints, has no ready pod.",
	setup: all(nodePort, notReady),
	truth: fails(noEndpoints + "|" + refused), want: broken(finding.PodsNotReady),
}, {
	name: "headless", kinds: calledByAPI, about: "The Service is headless.",
	setup: headless,
	truth: fails(`cannot route to service with ClusterIP "None"`), want: broken(finding.ServiceHeadless),
	byEndpoint: &expectation{works, proven},
}, {
	name: "external-name", kinds: calledByAPI, about: "An ExternalName Service leads to a server outside the cluster.",
	setup: func(a *lab.App) {
		a.Ref.Port, last(a).Pod = last(a).Port, nil
		a.Service.Spec = corev1.ServiceSpec{Type: corev1.ServiceTypeExternalName, ExternalName: last(a).IP}
	},
	truth: works, want: proven,
	byEndpoint: &expectation{fails(`unsupported service type "ExternalName"`), broken().naming("ExternalName")},
}, {
	name: "external-name-inside", kinds: []lab.Kind{lab.Validating, lab.Ingress}, about: "An ExternalName Service names a Service of the cluster that has no ready pod.",
	setup: all(waiting("CrashLoopBackOff"), aliased),
	truth: cannotBeAsked, want: broken(finding.PodsNotReady).naming("ExternalName", "{app}/origin", "CrashLoopBackOff"),
}, {
	name: "local-traffic", kinds: validating, about: "The Service has internalTrafficPolicy: Local, and no replica is on the API server's node.",
	setup: onOtherNodes,
	truth: fails(timedOut), want: broken(finding.UnreachableFromAPIServer).naming("internalTrafficPolicy"),
	byEndpoint: &expectation{works, proven},
}, {
	name: "local-traffic-untested", kinds: validating, about: "The same for a webhook that sees only deletes, so that plumb makes no real call.",
	setup: all(onOtherNodes, only(admissionregistrationv1.Delete)),
	truth: fails(timedOut), want: unverified(finding.UnreachableFromAPIServer).naming("internalTrafficPolicy"),
	byEndpoint: &expectation{works, unverified(finding.UnreachableFromAPIServer)},
}, {
	name: "udp-port-second", kinds: []lab.Kind{lab.Validating, lab.Ingress}, about: "A UDP port follows the TCP port of the same number.",
	setup: udpPortAt(1),
	truth: works, want: healthy,
}, {
	name: "udp-port-first", kinds: validating, about: "A UDP port comes before the TCP port of the same number, and endpoint routing takes the first.",
	setup: udpPortAt(0),
	truth: works, want: proven,
	byEndpoint: &expectation{fails(refused), broken()},
}}

func nodePort(a *lab.App) { a.Service.Spec.Type = corev1.ServiceTypeNodePort }
func headless(a *lab.App) { a.Service.Spec.ClusterIP = corev1.ClusterIPNone }

// onOtherNodes lists the replicas without a node, so that kube-proxy takes none for its own.
var onOtherNodes = all(impatientByClusterIP, handWritten, func(a *lab.App) {
	a.Service.Spec.InternalTrafficPolicy = new(corev1.ServiceInternalTrafficPolicyLocal)
})

// aliased renames the Service, and gives the old name to an ExternalName for it.
func aliased(a *lab.App) {
	a.Service.Name = "origin"
	a.Extra = append(a.Extra, &corev1.Service{ObjectMeta: a.Meta(a.Name), Spec: corev1.ServiceSpec{
		Type: corev1.ServiceTypeExternalName, ExternalName: "origin." + a.Name + ".svc.cluster.local",
	}})
}

func udpPortAt(index int) edit {
	return func(a *lab.App) {
		udp := corev1.ServicePort{Name: "quic", Protocol: corev1.ProtocolUDP, Port: a.Ref.Port, TargetPort: intstr.FromInt32(7443)}
		a.Service.Spec.Ports = slices.Insert(a.Service.Spec.Ports, index, udp)
	}
}
