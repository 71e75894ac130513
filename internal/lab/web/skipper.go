package web

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/kubeplumb/plumb/internal/lab"
)

const skipperImage = "lab.example.com/skipper:0"

// NewSkipper returns the plan of a Skipper, given the path of its program. It serves Ingresses, and no Gateways.
// Skipper writes no status, so [Site.Create] and [Controller.Publish] write its address.
func NewSkipper(l *lab.Lab, name, program string) *Controller {
	container := corev1.Container{
		Name: "skipper", Image: skipperImage,
		Args: []string{
			"-kubernetes", "-kubernetes-in-cluster", "-kubernetes-enable-tls", "-enable-kubernetes-endpointslices",
			"-kubernetes-ingress-class=^" + name + "$",
			"-kubernetes-path-mode=path-prefix",
			"-proxy-preserve-host",
			fmt.Sprint("-insecure-address=:", HTTPPort),
			fmt.Sprint("-address=:", HTTPSPort),
			"-wait-first-route-load",
			"-wait-for-healthcheck-interval=1s",
			"-access-log-disabled",
		},
		ReadinessProbe: readinessProbe("/kube-system/healthz", HTTPPort),
	}
	c := newController(l, name, "zalando.org/skipper", container, skipperRules)
	c.writesNoStatus = true
	c.prepare = func(ctx context.Context, l *lab.Lab) error { return l.LoadImage(ctx, skipperImage, program) }
	return c
}

var skipperRules = []rbacv1.PolicyRule{
	{Verbs: read, APIGroups: []string{""}, Resources: []string{"services", "secrets"}},
	{Verbs: read, APIGroups: []string{"discovery.k8s.io", "networking.k8s.io"}, Resources: []string{"*"}},
}

// Publish writes the address in an Ingress's status, for a controller that leaves that to a load balancer's own controller.
// For any other controller it does nothing.
func (c *Controller) Publish(ctx context.Context, ingress *networkingv1.Ingress) error {
	if !c.writesNoStatus {
		return nil
	}
	var status networkingv1.IngressStatus
	status.LoadBalancer.Ingress = []networkingv1.IngressLoadBalancerIngress{{IP: c.Address}}
	return c.lab.Patch(ctx, ingress, map[string]networkingv1.IngressStatus{"status": status}, "status")
}
