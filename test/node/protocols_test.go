//go:build node

package node

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net/http"
	"testing"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/health/grpc_health_v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/kubeplumb/plumb/finding"
	"github.com/kubeplumb/plumb/internal/lab/web"
)

const tcpPort = 9000

// useRoute puts a route of another kind in the HTTPRoute's place, on one listener.
func useRoute(site *web.Site, kind string, listener gatewayv1.Listener) *web.Site {
	site.Route = nil
	site.Gateway.Spec.Listeners = []gatewayv1.Listener{listener}
	spec := map[string]any{
		"parentRefs": []any{map[string]any{"name": site.Name}},
		"rules":      []any{map[string]any{"backendRefs": []any{map[string]any{"name": site.Name, "port": int64(80)}}}},
	}
	if listener.Protocol != gatewayv1.TCPProtocolType {
		spec["hostnames"] = []any{site.Host()}
	}
	site.Extra = append(site.Extra, &unstructured.Unstructured{Object: map[string]any{
		"apiVersion": gatewayv1.GroupVersion.String(), "kind": kind,
		"metadata": map[string]any{"namespace": site.Name, "name": site.Name}, "spec": spec,
	}})
	return site
}

// expectRouteFollowsItsApp judges plumb while visit works, and again after the app has closed its port.
func expectRouteFollowsItsApp(t *testing.T, controller *web.Controller, site *web.Site, want outcome, visit visitFunc) {
	t.Helper()
	awaitAddresses(t, install(t, site))
	route := site.Extra[0].(*unstructured.Unstructured)
	visitors, err := controller.Replicas(t.Context())
	must(t, err)
	eventually(t, func(ctx context.Context) error {
		errs := []error{cluster.Get(ctx, route)}
		if route.Object["status"] == nil {
			errs = append(errs, errors.New("the route has no status"))
		}
		for _, visitor := range visitors {
			errs = append(errs, visit(ctx, visitor))
		}
		return errors.Join(errs...)
	})
	want.expect(t, check(t, site.Name), route.GetKind(), site.Name)

	must(t, web.SetFlags(t.Context(), onlyPod(t, site), "-closed"))
	if visit(t.Context(), visitors[0]) == nil {
		t.Fatal("a visitor reached an app that does not listen")
	}
	broken(finding.ConnectionRefused, "").expect(t, check(t, site.Name), route.GetKind(), site.Name)
}

type visitFunc func(context.Context, web.Visitor) error

func TestGRPCRoute(t *testing.T) {
	t.Parallel()
	site := traefik.NewSite("grpc-route", "-grpc").UseGateway()
	useRoute(site, "GRPCRoute", site.Gateway.Spec.Listeners[1])
	expectRouteFollowsItsApp(t, traefik, site, served, func(ctx context.Context, visitor web.Visitor) error {
		return checkHealth(ctx, visitor, site.Host())
	})
}

func checkHealth(ctx context.Context, visitor web.Visitor, host string) error {
	conn, err := grpc.NewClient("passthrough:///"+host+":443", grpc.WithAuthority(host),
		grpc.WithContextDialer(visitor.Dial), grpc.WithTransportCredentials(credentials.NewTLS(&tls.Config{RootCAs: web.CA.Pool()})))
	if err != nil {
		return err
	}
	defer conn.Close()
	health, err := grpc_health_v1.NewHealthClient(conn).Check(ctx, &grpc_health_v1.HealthCheckRequest{})
	if health.GetStatus() != grpc_health_v1.HealthCheckResponse_SERVING {
		return fmt.Errorf("got %v: %w", health, err)
	}
	return nil
}

func TestTLSRoute(t *testing.T) {
	t.Parallel()
	site := traefik.NewSite("tls-route", "-tls").UseGateway()
	listener := site.Gateway.Spec.Listeners[1]
	listener.Protocol, listener.TLS = gatewayv1.TLSProtocolType, &gatewayv1.ListenerTLSConfig{Mode: new(gatewayv1.TLSModePassthrough)}
	useRoute(site, "TLSRoute", listener)
	expectRouteFollowsItsApp(t, traefik, site, served, func(ctx context.Context, visitor web.Visitor) error {
		return gets(ctx, visitor, site.URL("/"), http.StatusOK)
	})
}

func TestTCPRoute(t *testing.T) {
	t.Parallel()
	// Traefik reads TCPRoutes only in their old version.
	const serveOldVersion = `[{"op": "replace", "path": "/spec/versions/1/served", "value": true}]`
	const crd = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions/tcproutes.gateway.networking.k8s.io"
	patch := cluster.Client.Discovery().RESTClient().Patch(types.JSONPatchType).AbsPath(crd).Body([]byte(serveOldVersion))
	must(t, patch.Do(t.Context()).Error())

	controller := ownTraefik(t, "tcp", "--providers.kubernetesgateway.experimentalchannel", fmt.Sprint("--entrypoints.tcp.address=:", tcpPort))
	port := corev1.ServicePort{Name: "tcp", Port: tcpPort, TargetPort: intstr.FromInt32(tcpPort)}
	controller.Service.Spec.Ports = append(controller.Service.Spec.Ports, port)
	must(t, controller.Install(t.Context()))
	site := controller.NewSite("tcp-route").UseGateway()
	useRoute(site, "TCPRoute", gatewayv1.Listener{Name: "tcp", Port: tcpPort, Protocol: gatewayv1.TCPProtocolType})
	expectRouteFollowsItsApp(t, controller, site, answered, func(ctx context.Context, visitor web.Visitor) error {
		return gets(ctx, visitor, fmt.Sprint("http://", site.Host(), ":", tcpPort), http.StatusOK)
	})
}
