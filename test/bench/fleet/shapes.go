package fleet

import (
	"context"
	"errors"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"
	gatewayclient "sigs.k8s.io/gateway-api/pkg/client/clientset/versioned/typed/apis/v1"

	"github.com/kubeplumb/plumb/internal/lab"
)

// AddTLS gives each Ingress a TLS Secret of its own.
func (f *Fleet) AddTLS(ctx context.Context) error {
	certificate := f.lab.PublicCA.Issue(lab.For("*.example.com"))
	secret := &corev1.Secret{ObjectMeta: released(), Type: corev1.SecretTypeTLS, Data: map[string][]byte{
		corev1.TLSCertKey: lab.CertificatePEM(certificate), corev1.TLSPrivateKeyKey: lab.KeyPEM(certificate),
	}}
	spec := networkingv1.IngressSpec{TLS: []networkingv1.IngressTLS{{Hosts: []string{Name(0) + ".example.com"}, SecretName: Name(0)}}}
	err := errors.Join(f.lab.Create(ctx, secret), f.lab.Patch(ctx, &networkingv1.Ingress{ObjectMeta: released()}, networkingv1.Ingress{Spec: spec}))
	if err != nil {
		return err
	}
	return errors.Join(f.copyObjects(ctx, "secrets", "ingress"), f.settle(ctx))
}

// DropAddresses leaves every Ingress without an address, as under a controller that publishes none.
func (f *Fleet) DropAddresses(ctx context.Context) error {
	_, err := f.lab.Client.NetworkingV1().Ingresses(f.Namespace(0)).Patch(ctx, Name(0), types.MergePatchType,
		[]byte(`{"status": {"loadBalancer": {"ingress": null}}}`), metav1.PatchOptions{FieldManager: ingressController}, "status")
	if err != nil {
		return err
	}
	return errors.Join(f.copyObjects(ctx, "ingress"), f.settle(ctx))
}

// AddRoutes gives each app an HTTPRoute, under one Gateway. It needs the Gateway API's CRDs.
func (f *Fleet) AddRoutes(ctx context.Context) error {
	client, err := gatewayclient.NewForConfig(f.lab.Config())
	if err != nil {
		return err
	}
	gateway := &gatewayv1.Gateway{ObjectMeta: metav1.ObjectMeta{Name: "shared"}, Spec: gatewayv1.GatewaySpec{
		GatewayClassName: ingressClass,
		Listeners: []gatewayv1.Listener{{
			Name: "http", Port: 80, Protocol: gatewayv1.HTTPProtocolType,
			AllowedRoutes: &gatewayv1.AllowedRoutes{Namespaces: &gatewayv1.RouteNamespaces{From: new(gatewayv1.NamespacesFromAll)}},
		}},
	}}
	_, err = create(ctx, client.Gateways(metav1.NamespaceDefault), gateway, helm, ingressController, func(g *gatewayv1.Gateway) {
		g.Status.Conditions = passed("Accepted", "Programmed")
	})
	if err != nil {
		return err
	}
	parent := gatewayv1.ParentReference{Namespace: new(gatewayv1.Namespace(metav1.NamespaceDefault)), Name: "shared"}
	backend := gatewayv1.BackendRef{BackendObjectReference: gatewayv1.BackendObjectReference{Name: gatewayv1.ObjectName(Name(0)), Port: new(gatewayv1.PortNumber(80))}}
	route := &gatewayv1.HTTPRoute{ObjectMeta: released(), Spec: gatewayv1.HTTPRouteSpec{
		CommonRouteSpec: gatewayv1.CommonRouteSpec{ParentRefs: []gatewayv1.ParentReference{parent}},
		Hostnames:       []gatewayv1.Hostname{gatewayv1.Hostname(Name(0) + ".example.com")},
		Rules:           []gatewayv1.HTTPRouteRule{{BackendRefs: []gatewayv1.HTTPBackendRef{{BackendRef: backend}}}},
	}}
	_, err = create(ctx, client.HTTPRoutes(f.Namespace(0)), route, helm, ingressController, func(r *gatewayv1.HTTPRoute) {
		r.Status.Parents = []gatewayv1.RouteParentStatus{{ParentRef: parent, ControllerName: "example.com/gateway", Conditions: passed("Accepted", "ResolvedRefs")}}
	})
	if err != nil {
		return err
	}
	return errors.Join(f.copyObjects(ctx, gatewayv1.GroupName+"/httproutes"), f.settle(ctx))
}

func passed(conditionTypes ...string) (conditions []metav1.Condition) {
	for _, name := range conditionTypes {
		conditions = append(conditions, metav1.Condition{Type: name, Status: metav1.ConditionTrue, Reason: name, ObservedGeneration: 1, LastTransitionTime: metav1.Now()})
	}
	return conditions
}
