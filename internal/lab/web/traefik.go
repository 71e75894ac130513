package web

import (
	"context"
	"fmt"
	"sync"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/kubeplumb/plumb/internal/lab"
)

const (
	// TraefikImage is on the node after [PrepareTraefik].
	TraefikImage = "lab.example.com/traefik:3"

	traefikGroup    = "traefik.io"
	traefikPingPort = 8080
)

// NewTraefik returns the plan of a Traefik for Ingresses, Gateways and its own kinds, with the ports and flags of its Helm chart.
func NewTraefik(l *lab.Lab, name string) *Controller {
	container := corev1.Container{
		Name: "traefik", Image: TraefikImage,
		Args: []string{
			"--providers.kubernetesingress.ingressclass=" + name,
			"--providers.kubernetesingress.ingressendpoint.publishedservice=" + name + "/" + name,
			"--providers.kubernetesgateway.labelselector=app=" + name,
			"--providers.kubernetesgateway.statusaddress.service.namespace=" + name,
			"--providers.kubernetesgateway.statusaddress.service.name=" + name,
			"--providers.kubernetescrd",
			fmt.Sprint("--entrypoints.traefik.address=:", traefikPingPort),
			fmt.Sprint("--entrypoints.web.address=:", HTTPPort),
			fmt.Sprint("--entrypoints.websecure.address=:", HTTPSPort),
			"--entrypoints.websecure.http.tls",
			"--ping",
			"--global.checknewversion=false",
			"--log.level=INFO",
			"--log.nocolor",
		},
		Ports:          []corev1.ContainerPort{{Name: "traefik", ContainerPort: traefikPingPort}},
		ReadinessProbe: readinessProbe("/ping", traefikPingPort),
	}
	c := newController(l, name, "traefik.io/ingress-controller", container, traefikRules)
	c.Extra = append(c.Extra, &gatewayv1.GatewayClass{
		ObjectMeta: metav1.ObjectMeta{Name: name, Labels: labels(name)},
		Spec:       gatewayv1.GatewayClassSpec{ControllerName: "traefik.io/gateway-controller"},
	})
	c.prepare = PrepareTraefik
	return c
}

var (
	read = []string{"get", "list", "watch"}

	traefikRules = []rbacv1.PolicyRule{
		{Verbs: read, APIGroups: []string{""}, Resources: []string{"services", "secrets", "configmaps", "namespaces", "nodes"}},
		{Verbs: read, APIGroups: []string{"discovery.k8s.io", "networking.k8s.io", gatewayv1.GroupName, traefikGroup}, Resources: []string{"*"}},
		{Verbs: []string{"update"}, APIGroups: []string{"networking.k8s.io", gatewayv1.GroupName}, Resources: []string{"*/status"}},
	}
)

// A process has one lab, so it prepares once.
var traefikPrepared struct {
	sync.Once
	err error
}

// PrepareTraefik loads Traefik's image, and installs its CRDs and those of the Gateway API. Install calls it.
func PrepareTraefik(ctx context.Context, l *lab.Lab) error {
	traefikPrepared.Do(func() { traefikPrepared.err = prepareTraefik(context.WithoutCancel(ctx), l) })
	return traefikPrepared.err
}

func prepareTraefik(ctx context.Context, l *lab.Lab) error {
	crds, err := lab.GatewayCRDs(ctx, "standard",
		"gatewayclasses", "gateways", "httproutes", "grpcroutes", "tlsroutes", "tcproutes", "referencegrants", "backendtlspolicies")
	if err != nil {
		return err
	}
	for _, kind := range []string{
		"IngressRoute", "IngressRouteTCP", "IngressRouteUDP", "Middleware", "MiddlewareTCP",
		"ServersTransport", "ServersTransportTCP", "TLSOption", "TLSStore", "TraefikService",
	} {
		crds = append(crds, lab.SchemalessCRD(traefikGroup, "v1alpha1", kind))
	}
	if err := l.InstallCRDs(ctx, crds...); err != nil {
		return err
	}
	return l.LoadImage(ctx, TraefikImage, "traefik")
}
