package scenario

import (
	"github.com/kubeplumb/plumb/finding"
	"github.com/kubeplumb/plumb/internal/lab"
)

var demo = []row{{
	name: "storefront", kinds: ingress, about: "A working site with TLS, in the middle of a rollout.",
	setup: all(replicas(3), stopped, notReady, secured(nil, lab.For("storefront.example.com"))),
	truth: works, want: healthy,
}, {
	name: "cart", kinds: ingress, about: "A site that returns 502: its app listens on another port than the Service's targetPort.",
	setup: all(func(a *lab.App) { last(a).Port = 3000 }, behindProxy), then: awaitProxy,
	truth: fails(refused), want: broken(finding.ConnectionRefused).naming("502"),
}, {
	name: "checkout", kinds: ingress, about: "A site whose only pod keeps crashing.",
	setup: waiting("CrashLoopBackOff"),
	truth: fails(noEndpoints), want: broken(finding.PodsNotReady).naming("CrashLoopBackOff"),
}, {
	name: "search", kinds: ingress, about: "A site whose Service still selects the previous release.",
	setup: selectorOff,
	truth: fails(noEndpoints), want: broken(finding.SelectorMatchesNoPods).naming("track"),
}, {
	name: "preview", kinds: ingress, about: "A site that is scaled to zero on purpose.",
	setup: scaledToZero,
	truth: fails(noEndpoints), want: idle(finding.ScaledToZero),
}, {
	name: "quota", kinds: validating, about: "A working webhook with two replicas.",
	setup: replicas(2),
	truth: works, want: proven,
}, {
	name: "policy", kinds: validating, about: "A pod webhook with one replica of three that made its own CA.",
	setup: all(guardsPods("payments"), replicas(3), ownCA),
	truth: failsSometimes(untrusted), want: degraded(finding.CertificateUntrusted).naming("policy-2"),
}, {
	name: "image-scanner", kinds: validating, about: "A fail-open pod webhook whose certificate has expired.",
	setup: all(guardsPods("builds"), failOpen, issued(lapsed)),
	truth: skipped, want: broken(finding.CertificateExpired),
}, {
	name: "sidecar-injector", kinds: mutating, about: "A pod webhook on a port that the control plane's firewall does not allow.",
	setup: all(guardsPods("mesh-apps"), firewalled),
	truth: fails(timedOut), want: broken(finding.UnreachableFromAPIServer).naming("8443"),
}, {
	name: "defaults", kinds: mutating, about: "A working webhook whose certificate has five days left.",
	setup: issued(expiring),
	truth: works, want: atRisk(finding.CertificateExpiring),
}, {
	name: "metrics", kinds: apiService, about: "An aggregated API whose Service names a port that the pod does not.",
	setup: targetPortUnknown,
	truth: fails(noEndpoints), want: broken(finding.TargetPortNotFound).naming("main-port"),
}, {
	name: "billing", kinds: apiService, about: "A working aggregated API that lets in only the API server.",
	setup: demandsClientCertificate,
	truth: works, want: proven,
}, {
	name: "inventory", kinds: converter, about: "A CRD whose converter was uninstalled.",
	setup: uninstalled,
	truth: fails(noService), want: broken(finding.ServiceNotFound),
}}
