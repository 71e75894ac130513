package scenario

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/kubeplumb/plumb/finding"
	"github.com/kubeplumb/plumb/internal/lab"
)

var endpoints = []row{{
	name: "three-replicas", kinds: everyKind, about: "Three replicas, all good.",
	setup: replicas(3),
	truth: works, want: healthy,
}, {
	name: "selector-off", kinds: everyKind, about: "One label of the selector differs from the pod's.",
	setup: selectorOff,
	truth: fails(noEndpoints), want: broken(finding.SelectorMatchesNoPods).naming("track", "canary"),
}, {
	name: "crash-loop", kinds: everyKind, about: "The only pod keeps crashing.",
	setup: waiting("CrashLoopBackOff"),
	truth: fails(noEndpoints), want: broken(finding.PodsNotReady).naming("CrashLoopBackOff"),
}, {
	name: "image-pull", kinds: []lab.Kind{lab.Validating, lab.Ingress}, about: "The only pod's image cannot be pulled.",
	setup: all(waiting("ImagePullBackOff"), func(a *lab.App) { last(a).Pod.Status.Phase = corev1.PodPending }),
	truth: fails(noEndpoints), want: broken(finding.PodsNotReady).naming("ImagePullBackOff"),
}, {
	name: "pending", kinds: []lab.Kind{lab.Validating, lab.Ingress}, about: "The only pod fits on no node, so it is in no slice.",
	setup: all(stopped, func(a *lab.App) {
		last(a).Pod.Spec.NodeName = ""
		last(a).Pod.Status = corev1.PodStatus{Phase: corev1.PodPending, Conditions: []corev1.PodCondition{{
			Type: corev1.PodScheduled, Status: corev1.ConditionFalse,
			Reason: corev1.PodReasonUnschedulable, Message: "0/1 nodes are available: 1 Insufficient memory.",
		}}}
	}),
	truth: fails(noEndpoints), want: broken(finding.PodsNotReady).naming("unschedulable"),
}, {
	name: "readiness-gate", kinds: ingress, about: "The containers are ready, but a load balancer's readiness gate is never set.",
	setup: func(a *lab.App) {
		pod := last(a).Pod
		pod.Spec.ReadinessGates = []corev1.PodReadinessGate{{ConditionType: "cloud.google.com/load-balancer-neg-ready"}}
		pod.Status.Conditions = []corev1.PodCondition{
			{Type: corev1.ContainersReady, Status: corev1.ConditionTrue},
			{Type: corev1.PodReady, Status: corev1.ConditionFalse, Reason: "ReadinessGatesNotReady"},
		}
	},
	truth: fails(noEndpoints), want: broken(finding.PodsNotReady).naming("load-balancer-neg-ready"),
}, {
	name: "target-port-unknown", kinds: everyKind, about: "The Service's targetPort is a name that the pod does not declare.",
	setup: targetPortUnknown,
	truth: fails(noEndpoints), want: broken(finding.TargetPortNotFound).naming("main-port"),
}, {
	name: "target-port-per-pod", kinds: everyKind, about: "A named targetPort is another number in each of two pods.",
	setup: all(replicas(2), func(a *lab.App) {
		port := &last(a).Pod.Spec.Containers[0].Ports[0]
		a.Service.Spec.Ports[0].TargetPort = intstr.FromString(port.Name)
		port.ContainerPort, last(a).Port = 9443, 9443
	}),
	truth: works, want: healthy,
}, {
	name: "scaled-to-zero", kinds: calledByAPI, about: "The Deployment behind a backend of the API server is scaled to zero.",
	setup: scaledToZero,
	truth: fails(noEndpoints), want: broken(finding.ScaledToZero),
}, {
	name: "rollout", kinds: everyKind, about: "A new pod is still starting, beside two ready ones.",
	setup: all(replicas(3), stopped, notReady),
	truth: works, want: healthy,
}, {
	name: "draining", since: 26, kinds: validating, about: "The only pod is terminating and still serves, which is enough for kube-proxy alone.",
	then:  func(ctx context.Context, a *lab.App) error { return last(a).Terminate(ctx) },
	truth: works, want: healthy.or(finding.Unverified, finding.AtRisk),
	byEndpoint: &expectation{fails(noEndpoints), broken(finding.PodsNotReady, finding.NoEndpoints)},
}, {
	name: "published-unready", kinds: validating, about: "publishNotReadyAddresses sends requests to a pod that is not ready and answers.",
	setup: all(publishNotReady, notReady),
	truth: works, want: healthy,
}, {
	name: "published-unready-site", kinds: []lab.Kind{lab.Ingress}, about: "The same behind an Ingress, where objects cannot show that the pod answers.",
	setup: all(publishNotReady, notReady),
	truth: works, want: unverified(finding.PodsNotReady),
}, {
	name: "published-dead", kinds: validating, about: "publishNotReadyAddresses sends requests to a crashing pod, one of three.",
	setup: all(publishNotReady, replicas(3), waiting("CrashLoopBackOff")),
	truth: failsSometimes(refused), want: degraded(finding.ConnectionRefused, finding.PodsNotReady).naming("{app}-2"),
}, {
	name: "no-slices", kinds: everyKind, about: "The Service has no selector, and nobody wrote its endpoints.",
	setup: func(a *lab.App) { a.Service.Spec.Selector, a.Replicas = nil, nil },
	// Where services/proxy reads Endpoints, it reports the Service as missing.
	truth: fails(noEndpoints + `|EndpointsNotFound|^services "[^"]+" not found|endpoints "[^"]+" not found`), want: broken(finding.NoEndpoints),
}, {
	name: "hand-written-slice", kinds: webhooks, about: "The Service has no selector; its slice has no ready field and names no pod.",
	setup: all(noPod, handWritten),
	truth: works, want: proven,
}, {
	name: "mirrored-endpoints", kinds: []lab.Kind{lab.Validating, lab.APIService}, about: "The Service has no selector; its slice is mirrored from an Endpoints object.",
	setup: all(noPod, mirrored),
	truth: works, want: proven,
}, {
	name: "hand-written-dead", kinds: validating, about: "A hand-written slice names no pod, and nothing listens at its address.",
	setup: all(noPod, handWritten, stopped),
	truth: fails(refused), want: broken(finding.ConnectionRefused, finding.UnreachableFromAPIServer).at(finding.EndToEnd),
}, {
	name: "address-stale", kinds: validating, about: "A fail-open webhook's hand-written slice has an address that its pod once had.",
	setup: all(failOpen, staleAddress),
	truth: skipped, want: broken(finding.UnreachableFromAPIServer).naming("is not the pod's"),
}, {
	name: "address-stale-site", kinds: ingress, about: "The same behind an Ingress.",
	setup: staleAddress,
	truth: fails(noEndpoints + "|" + refused), want: unverified().naming("is not the pod's"),
}, {
	name: "selector-removed", kinds: ingress, about: "The Service lost its selector, so its slice stays as it was after the pod has gone.",
	then: func(ctx context.Context, a *lab.App) error {
		if err := a.Lab().Patch(ctx, a.Service, map[string]any{"spec": map[string]any{"selector": nil}}); err != nil {
			return err
		}
		return last(a).Delete(ctx)
	},
	truth: fails(noEndpoints), want: broken(finding.PodsNotReady, finding.NoEndpoints),
}, {
	name: "hand-written-crashing", kinds: ingress, about: "A hand-written slice still calls a pod ready that is crashing.",
	setup: all(handWritten, waiting("CrashLoopBackOff")),
	truth: fails(noEndpoints + "|" + refused), want: unverified(finding.PodsNotReady).naming("CrashLoopBackOff"),
}, {
	name: "pod-gone", kinds: validating, about: "One of three ready endpoints names a Pod that no longer exists.",
	setup: all(replicas(3), handWritten, stopped, noPod),
	truth: failsSometimes(refused), want: degraded().naming("{app}-2"),
}}

func publishNotReady(a *lab.App) { a.Service.Spec.PublishNotReadyAddresses = true }

func staleAddress(a *lab.App) {
	current := last(a).IP
	last(a).IP = a.Lab().NewPodIP()
	handWritten(a)
	last(a).IP = current
}

func selectorOff(a *lab.App) {
	a.Service.Spec.Selector["track"], last(a).Pod.Labels["track"] = "stable", "canary"
}

func targetPortUnknown(a *lab.App) {
	a.Service.Spec.Ports[0].TargetPort = intstr.FromString(a.Service.Spec.Ports[0].Name)
	last(a).Pod.Spec.Containers[0].Ports[0].Name = "main-port"
}

func mirrored(a *lab.App) {
	a.Service.Spec.Selector = nil
	a.Extra = append(a.Extra, legacyEndpoints(a))
}
