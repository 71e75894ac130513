package scenario

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/kubeplumb/plumb/finding"
	"github.com/kubeplumb/plumb/internal/lab"
)

var ingresses = []row{{
	name: "ingress-plain", kinds: ingress, about: "One path to one ready pod, with a class and an address.",
	truth: works, want: healthy.at(finding.Probe),
}, {
	name: "ingress-proxied", kinds: ingress, about: "The same behind a controller in the cluster.",
	setup: behindProxy, then: awaitProxy,
	truth: works, want: proven,
}, {
	name: "ingress-one-closed", kinds: ingress, about: "One of three ready replicas has not opened its port.",
	setup: all(replicas(3), stopped),
	truth: failsSometimes(refused), want: degraded(finding.ConnectionRefused).naming("{app}-2"),
}, {
	name: "ingress-loopback-only", kinds: ingress, about: "The app listens only on localhost.",
	setup: func(a *lab.App) { last(a).LoopbackOnly = true },
	truth: fails(refused), want: broken(finding.UnreachableFromController).naming("localhost"),
}, {
	name: "ingress-sandboxed", kinds: ingress, about: "Port-forward is refused, and the pod's address works.",
	setup: sandboxed,
	truth: works, want: healthy.at(finding.Probe),
}, {
	name: "ingress-port-name", kinds: ingress, about: "The backend names its port.",
	setup: backendPort(networkingv1.ServiceBackendPort{Name: "http"}),
	truth: works, want: healthy,
}, {
	name: "ingress-port-name-wrong", kinds: ingress, about: "The backend names a port that the Service lacks.",
	setup: backendPort(networkingv1.ServiceBackendPort{Name: "web"}),
	truth: fails(`no endpoints available`), want: broken(finding.ServicePortNotFound).naming("http"),
}, {
	name: "ingress-target-port", kinds: ingress, about: "The backend has the pod's port in place of the Service's.",
	setup: backendPort(networkingv1.ServiceBackendPort{Number: 8080}),
	truth: fails(noPort), want: broken(finding.ServicePortNotFound),
}, {
	name: "ingress-nginx-target-port", kinds: ingress, about: "The backend has the pod's port, under ingress-nginx, which accepts that.",
	setup: all(backendPort(networkingv1.ServiceBackendPort{Number: 8080}), controlledBy("k8s.io/ingress-nginx")),
	truth: cannotBeAsked, want: healthy,
}, {
	name: "ingress-udp-first", kinds: ingress, about: "A UDP port without endpoints comes before the TCP port of the same number.",
	setup: all(udpPortAt(0), func(a *lab.App) { a.Service.Spec.Ports[0].TargetPort = intstr.FromString("quic") }),
	truth: cannotBeAsked, want: healthy,
}, {
	name: "ingress-default-only", kinds: ingress, about: "The Ingress has a default backend and no rules.",
	setup: func(a *lab.App) { a.Ingress.Spec.DefaultBackend, a.Ingress.Spec.Rules = backend(a), nil },
	truth: works, want: healthy,
}, {
	name: "ingress-default-missing", kinds: ingress, about: "The rules work, and the default backend's Service is missing.",
	setup: func(a *lab.App) { a.Ingress.Spec.DefaultBackend = backendNamed(a, "error-pages") },
	truth: fails(noService), want: broken(finding.ServiceNotFound).naming("error-pages"),
}, {
	name: "ingress-second-path", kinds: ingress, about: "The first path works, and the second one's Service is missing.",
	setup: func(a *lab.App) {
		rule := a.Ingress.Spec.Rules[0].HTTP
		rule.Paths = append(rule.Paths, networkingv1.HTTPIngressPath{Path: "/api", PathType: rule.Paths[0].PathType, Backend: *backendNamed(a, "orders")})
	},
	truth: fails(noService), want: broken(finding.ServiceNotFound).naming("orders"),
}, {
	name: "ingress-host-only", kinds: ingress, about: "A second rule has a host and no paths.",
	setup: func(a *lab.App) {
		a.Ingress.Spec.Rules = append(a.Ingress.Spec.Rules, networkingv1.IngressRule{Host: "www." + a.Domain()})
	},
	truth: works, want: healthy,
}, {
	name: "ingress-headless", kinds: ingress, about: "The Service is headless.",
	setup: headless,
	truth: works, want: healthy,
}, {
	name: "ingress-hand-written", kinds: ingress, about: "The Service has no selector; its slice has no ready field and names no pod.",
	setup: all(noPod, handWritten),
	truth: cannotBeAsked, want: healthy.at(finding.Objects),
}, {
	name: "ingress-scaled-to-zero", kinds: ingress, about: "An autoscaler took the Deployment to zero.",
	setup: scaledToZero,
	truth: fails(noEndpoints), want: idle(finding.ScaledToZero),
}, {
	name: "ingress-external-name", kinds: ingress, about: "The backend is an ExternalName Service.",
	setup: func(a *lab.App) {
		a.Service.Spec, a.Replicas = corev1.ServiceSpec{Type: corev1.ServiceTypeExternalName, ExternalName: "origin.example.com"}, nil
	},
	truth: cannotBeAsked, want: unverified(),
}, {
	name: "ingress-alias", kinds: ingress, about: "The backend is an ExternalName for a working Service, which only some controllers follow.",
	setup: aliased,
	truth: cannotBeAsked, want: unverified().naming("{app}/origin"),
}, {
	name: "ingress-alias-dangling", kinds: ingress, about: "The backend is an ExternalName for a Service that is gone.",
	setup: all(aliased, uninstalled),
	truth: cannotBeAsked, want: broken(finding.ServiceNotFound).naming("{app}/origin"),
}, {
	name: "ingress-resource", kinds: ingress, about: "The backend is a resource, not a Service.",
	setup: all(uninstalled, func(a *lab.App) {
		*backend(a) = networkingv1.IngressBackend{Resource: &corev1.TypedLocalObjectReference{APIGroup: new("example.com"), Kind: "Bucket", Name: "assets"}}
	}),
	truth: cannotBeAsked, want: unverified(),
}, {
	name: "ingress-alb-response", kinds: ingress, about: "The backend is an AWS load balancer action with a fixed response.",
	setup: all(uninstalled, albAction(`{"type":"fixed-response","fixedResponseConfig":{"statusCode":"503"}}`)),
	truth: cannotBeAsked, want: unverified().or(finding.Healthy),
}, {
	name: "ingress-alb-forward", kinds: ingress, about: "The backend is an AWS load balancer action that forwards to a working Service.",
	setup: func(a *lab.App) {
		albAction(fmt.Sprintf(`{"type":"forward","forwardConfig":{"targetGroups":[{"serviceName":%q,"servicePort":"80"}]}}`, a.Name))(a)
	},
	truth: cannotBeAsked, want: healthy.or(finding.Unverified),
}, {
	name: "ingress-class-missing", kinds: ingress, about: "The class does not exist, and there is no address.",
	setup: all(noClass, noAddress),
	truth: cannotBeAsked, want: broken(finding.IngressClassNotFound),
}, {
	name: "ingress-class-unlisted", kinds: ingress, about: "The class has no object, yet a controller published a host name.",
	setup: all(noClass, func(a *lab.App) {
		a.Ingress.Status.LoadBalancer.Ingress[0] = networkingv1.IngressLoadBalancerIngress{Hostname: "lb.example.com"}
	}),
	truth: works, want: healthy,
}, {
	name: "ingress-class-annotation", kinds: ingress, about: "The class is `gce`, by annotation and with no object, and there is an address.",
	setup: all(noClass, func(a *lab.App) {
		a.Ingress.Spec.IngressClassName, a.Annotations = nil, map[string]string{"kubernetes.io/ingress.class": "gce"}
	}),
	truth: works, want: healthy,
}, {
	name: "ingress-passed-over", kinds: ingress, about: "There is no address, while another Ingress of the class has one.",
	setup: all(func(a *lab.App) {
		sibling := a.Ingress.DeepCopy()
		sibling.Name = "sibling"
		a.Extra = append(a.Extra, sibling)
	}, noAddress),
	truth: cannotBeAsked, want: broken(finding.NoAddress),
}, {
	name: "ingress-no-addresses", kinds: ingress, about: "The controller publishes no address for any Ingress.",
	setup: noAddress,
	truth: works, want: unverified(finding.NoAddress),
}, {
	name: "ingress-tls", kinds: ingress, about: "The TLS Secret has a wildcard certificate that covers the host.",
	setup: secured(nil, lab.For("*.example.com")),
	truth: works, want: healthy,
}, {
	name: "ingress-tls-opaque", kinds: ingress, about: "The TLS Secret is good, and of type Opaque.",
	setup: secured(func(secret *corev1.Secret) { secret.Type = corev1.SecretTypeOpaque }, lab.For("*.example.com")),
	truth: works, want: healthy,
}, {
	name: "ingress-tls-default", kinds: ingress, about: "The TLS entry names no Secret, so the controller's default applies.",
	setup: func(a *lab.App) { a.Ingress.Spec.TLS = []networkingv1.IngressTLS{{Hosts: []string{a.Domain()}}} },
	truth: works, want: healthy,
}, {
	name: "ingress-tls-missing", kinds: ingress, about: "The TLS Secret does not exist.",
	setup: secretMissing,
	truth: cannotBeAsked, want: broken(finding.SecretNotFound).naming("{app}-tls"),
}, {
	name: "ingress-tls-alb", kinds: ingress, about: "The TLS Secret does not exist, under the AWS load balancer controller, which takes certificates from ACM.",
	setup: all(secretMissing, controlledBy("ingress.k8s.aws/alb")),
	truth: cannotBeAsked, want: unverified(finding.SecretNotFound).naming("ACM"),
}, {
	name: "ingress-tls-istio", kinds: ingress, about: "The TLS Secret does not exist, under Istio, which looks in its gateway's namespace.",
	setup: all(secretMissing, controlledBy("istio.io/ingress-controller")),
	truth: cannotBeAsked, want: unverified(finding.SecretNotFound).naming("gateway"),
}, {
	name: "ingress-tls-delegated", kinds: ingress, about: "Contour's annotation names another namespace for the TLS Secret, which has expired there.",
	setup: all(delegated(lapsed), controlledBy("projectcontour.io/ingress-controller")),
	truth: cannotBeAsked, want: broken(finding.CertificateExpired).naming("certificates/{app}-tls"),
}, {
	name: "ingress-tls-delegated-valid", kinds: ingress, about: "Contour's annotation names another namespace for the TLS Secret, which is valid there.",
	setup: all(delegated(), controlledBy("projectcontour.io/ingress-controller")),
	truth: cannotBeAsked, want: unverified().naming("TLSCertificateDelegation"),
}, {
	name: "ingress-tls-not-contour", kinds: ingress, about: "The same, under a controller that ignores Contour's annotation.",
	setup: delegated(),
	truth: cannotBeAsked, want: broken(finding.SecretNotFound),
}, {
	name: "ingress-tls-istio-home", kinds: ingress, about: "The TLS Secret does not exist, under Istio, for an Ingress in its gateway's namespace.",
	setup: all(secretMissing, controlledBy("istio.io/ingress-controller"), func(a *lab.App) { a.Ingress.Namespace, a.Ingress.Spec.Rules[0].HTTP = "istio-system", nil }),
	truth: cannotBeAsked, want: broken(finding.SecretNotFound),
}, {
	name: "ingress-tls-expired", kinds: ingress, about: "The TLS Secret's certificate has expired.",
	setup: secured(nil, lab.For("*.example.com"), lapsed),
	truth: cannotBeAsked, want: broken(finding.CertificateExpired),
}, {
	name: "ingress-tls-early", kinds: ingress, about: "The TLS Secret's certificate is valid from tomorrow.",
	setup: secured(nil, lab.For("*.example.com"), lab.Valid(lab.Day, 90*lab.Day)),
	truth: cannotBeAsked, want: broken(finding.CertificateNotYetValid),
}, {
	name: "ingress-tls-expiring", kinds: ingress, about: "The TLS Secret's 90-day certificate has five days left.",
	setup: secured(nil, lab.For("*.example.com"), expiring),
	truth: works, want: atRisk(finding.CertificateExpiring),
}, {
	name: "ingress-tls-other-host", kinds: ingress, about: "The TLS Secret's certificate is for another host.",
	setup: secured(nil, lab.For("staging.example.org")),
	truth: cannotBeAsked, want: broken(finding.CertificateNameMismatch).naming("staging.example.org"),
}, {
	name: "ingress-tls-malformed", kinds: ingress, about: "The TLS Secret holds no certificate that parses.",
	setup: secured(func(secret *corev1.Secret) { secret.Data[corev1.TLSCertKey] = []byte("placeholder") }),
	truth: cannotBeAsked, want: broken(finding.CertificateInvalid),
}}

func noClass(a *lab.App)   { a.IngressClass = nil }
func noAddress(a *lab.App) { a.Ingress.Status = networkingv1.IngressStatus{} }

var secretMissing = secured(func(secret *corev1.Secret) { secret.Name = "other" }, lab.For("*.example.com"))

func controlledBy(controller string) edit {
	return func(a *lab.App) { a.IngressClass.Spec.Controller = controller }
}

// delegated puts the TLS Secret in another namespace, which Contour's annotation names.
func delegated(options ...lab.CertOption) edit {
	return all(secured(func(secret *corev1.Secret) { secret.Namespace = "certificates" }, append(options, lab.For("*.example.com"))...), func(a *lab.App) {
		a.Annotations = map[string]string{"projectcontour.io/tls-cert-namespace": "certificates"}
	})
}

func backend(a *lab.App) *networkingv1.IngressBackend {
	return &a.Ingress.Spec.Rules[0].HTTP.Paths[0].Backend
}

func backendNamed(a *lab.App, service string) *networkingv1.IngressBackend {
	other := backend(a).DeepCopy()
	other.Service.Name = service
	return other
}

func backendPort(port networkingv1.ServiceBackendPort) edit {
	return func(a *lab.App) { backend(a).Service.Port = port }
}

func albAction(action string) edit {
	return func(a *lab.App) {
		a.IngressClass.Spec.Controller = "ingress.k8s.aws/alb"
		a.Annotations = map[string]string{"alb.ingress.kubernetes.io/actions.route": action}
		backend(a).Service = &networkingv1.IngressServiceBackend{Name: "route", Port: networkingv1.ServiceBackendPort{Name: "use-annotation"}}
	}
}

// secured adds a TLS entry and its Secret, which change may alter if not nil.
func secured(change func(*corev1.Secret), options ...lab.CertOption) edit {
	return func(a *lab.App) {
		secret := tlsSecret(a, a.CA.Issue(options...))
		a.Ingress.Spec.TLS = []networkingv1.IngressTLS{{Hosts: []string{a.Domain()}, SecretName: secret.Name}}
		if change != nil {
			change(secret)
		}
		a.Extra = append(a.Extra, secret)
	}
}
