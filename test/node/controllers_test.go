//go:build node

package node

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubeplumb/plumb/finding"
	"github.com/kubeplumb/plumb/internal/lab"
	"github.com/kubeplumb/plumb/internal/lab/labtest"
	"github.com/kubeplumb/plumb/internal/lab/web"
)

// ownTraefik returns the plan of a Traefik with one replica, for a test that changes it.
func ownTraefik(t *testing.T, name string, args ...string) *web.Controller {
	t.Helper()
	controller := web.NewTraefik(cluster, name)
	controller.Deployment.Spec.Replicas = new(int32(1))
	controller.Container().Args = append(controller.Container().Args, args...)
	labtest.RemoveAfter(t, controller)
	return controller
}

func TestControllerScaledToZero(t *testing.T) {
	t.Parallel()
	ctx, controller := t.Context(), ownTraefik(t, "zero")
	must(t, controller.Install(ctx))
	sites := []*web.Site{install(t, controller.NewSite("zero-ingress")), install(t, controller.NewSite("zero-route").UseGateway())}
	for _, site := range sites {
		awaitAddresses(t, site)
		confirm(t, controller, site.URL("/"), http.StatusOK)
	}
	for _, removed := range []string{"namespace/zero", "service/zero", "deployment/zero"} {
		plumb(t, "impact", "-n", "zero", removed).ExpectExit(t, 1).ExpectPrinted(t, sites[0].Host(), sites[1].Host())
	}

	must(t, controller.Scale(ctx, 0))
	for i, kind := range []string{"Ingress", "HTTPRoute"} {
		if answer, err := controller.Visitor().Get(ctx, sites[i].URL("/")); err == nil {
			t.Errorf("a visitor got %s", answer)
		}
		for _, level := range []string{"--probe=call", "--probe=none"} {
			broken(finding.ControllerNotReady, "").expect(t, check(t, sites[i].Name, level), kind, sites[i].Name)
		}
	}
	// A controller that is down is no concern of another namespace's.
	plumb(t, "impact", "namespace/kube-public").ExpectExit(t, 0)
}

// The node has no plugin that maps host ports, so visitors go straight to the pod.
func TestControllerOnHostPorts(t *testing.T) {
	t.Parallel()
	ctx, controller := t.Context(), ownTraefik(t, "host-ports")
	nodeIP := nodeAddress(t)
	controller.Service.Spec.Type = corev1.ServiceTypeClusterIP
	container := controller.Container()
	container.Args = slices.DeleteFunc(container.Args, func(arg string) bool { return strings.Contains(arg, "publishedservice") })
	container.Args = append(container.Args, "--providers.kubernetesingress.ingressendpoint.ip="+nodeIP)
	for i, port := range container.Ports {
		container.Ports[i].HostPort = map[int32]int32{web.HTTPPort: 80, web.HTTPSPort: 443}[port.ContainerPort]
	}
	must(t, controller.Install(ctx))
	site := install(t, controller.NewSite("host-ports-site"))
	awaitAddresses(t, site)
	confirm(t, controller, site.URL("/"), http.StatusOK)
	served.expect(t, check(t, site.Name), "Ingress", site.Name)
	plumb(t, "impact", "namespace/host-ports").ExpectExit(t, 1).ExpectPrinted(t, site.Host())

	must(t, web.SetFlags(ctx, onlyPod(t, site), "-bind=localhost"))
	confirm(t, controller, site.URL("/"), http.StatusBadGateway)
	broken(finding.UnreachableFromController, "localhost").expect(t, check(t, site.Name), "Ingress", site.Name)
}

func nodeAddress(t *testing.T) string {
	t.Helper()
	nodes, err := cluster.Client.CoreV1().Nodes().List(t.Context(), metav1.ListOptions{})
	must(t, err)
	return nodes.Items[0].Status.Addresses[0].Address
}

// Neither real controller insists on the header, so an app that does stands in for one.
func TestProxyProtocolIsNoAlarm(t *testing.T) {
	t.Parallel()
	ctx, edge := t.Context(), traefik.NewSite("proxy-protocol", "-proxy-protocol")
	secure := corev1.ServicePort{Name: "https", Port: 443, TargetPort: edge.Service.Spec.Ports[0].TargetPort}
	edge.Ingress, edge.Service.Spec.Type = nil, corev1.ServiceTypeLoadBalancer
	edge.Service.Spec.Ports = append(edge.Service.Spec.Ports, secure)
	address, err := cluster.AssignAddress(ctx, install(t, edge).Service)
	must(t, err)

	class := &networkingv1.IngressClass{ObjectMeta: metav1.ObjectMeta{Name: edge.Name}}
	class.Spec.Controller = "example.com/strict"
	site := traefik.NewSite("behind-proxy-protocol")
	site.Ingress.Spec.IngressClassName, site.Extra = &class.Name, []lab.Object{class}
	install(t, site)
	t.Cleanup(func() { must(t, cluster.Delete(context.WithoutCancel(ctx), class)) })
	site.Ingress.Status.LoadBalancer.Ingress = []networkingv1.IngressLoadBalancerIngress{{IP: address}}
	must(t, cluster.Patch(ctx, site.Ingress, map[string]networkingv1.IngressStatus{"status": site.Ingress.Status}, "status"))

	eventually(t, func(ctx context.Context) error {
		conn, err := web.Visitor{IP: address, HTTPPort: 80}.Dial(ctx, ":80")
		if err != nil {
			return err
		}
		defer conn.Close()
		_, _ = io.WriteString(conn, "PROXY UNKNOWN\r\nGET / HTTP/1.0\r\n\r\n")
		reply, _ := io.ReadAll(conn)
		return labtest.Contains(string(reply), "200 OK")
	})
	report := check(t, site.Name)
	answered.expect(t, report, "Ingress", site.Name)
	must(t, labtest.Contains(fmt.Sprint(report.Summary.Notes), "PROXY protocol"))
}

func TestClientCertificatesAreNoAlarm(t *testing.T) {
	t.Parallel()
	site := traefik.NewSite("client-certificate")
	site.Ingress.Annotations = map[string]string{"traefik.ingress.kubernetes.io/router.tls.options": site.Name + "-strict@kubernetescrd"}
	strict := map[string]any{"clientAuth": map[string]any{"clientAuthType": "RequireAnyClientCert"}}
	site.Extra = append(site.Extra, traefikObject("TLSOption", site.Name, "strict", strict))
	awaitAddresses(t, install(t, site))
	visitors, err := traefik.Replicas(t.Context())
	must(t, err)
	for _, visitor := range visitors {
		eventually(t, func(ctx context.Context) error {
			_, err := visitor.Get(ctx, site.URL("/"))
			return labtest.Contains(fmt.Sprint(err), "certificate required")
		})
	}
	report := check(t, site.Name)
	answered.expect(t, report, "Ingress", site.Name)
	must(t, labtest.Contains(fmt.Sprint(report.Summary.Notes), "client certificate"))
}

func TestRedirectToAWildcardDefaultCertificate(t *testing.T) {
	t.Parallel()
	controller := ownTraefik(t, "wildcard", "--entrypoints.web.http.redirections.entrypoint.to=websecure")
	// Every Traefik takes this store, so its certificate covers no other test's host.
	store := traefikObject("TLSStore", "wildcard", "default", map[string]any{"defaultCertificate": map[string]any{"secretName": "all"}})
	controller.Extra = append(controller.Extra, web.TLSSecret("wildcard", "all", web.CA.Issue(lab.For("*.wildcard.example.com"))), store)
	must(t, controller.Install(t.Context()))
	const withSecret, withoutTLS = "secret.wildcard.example.com", "plain.wildcard.example.com"
	site := controller.NewSite("wildcard-site")
	site.Ingress.Spec.Rules[0].Host, site.Ingress.Spec.TLS[0].Hosts[0] = withSecret, withSecret
	site.Secret, site.Extra = nil, []lab.Object{site.NewIngress("plain", withoutTLS, "/")}
	awaitAddresses(t, install(t, site))
	confirm(t, controller, "https://"+withSecret, http.StatusOK)
	confirm(t, controller, "https://"+withoutTLS, http.StatusOK)
	confirm(t, controller, "http://"+withoutTLS, http.StatusMovedPermanently)
	eventually(t, func(ctx context.Context) error {
		err := cluster.Get(ctx, site.Extra[0])
		return errors.Join(err, labtest.Contains(fmt.Sprint(site.Extra[0]), controller.Address))
	})
	report := check(t, site.Name)
	served.expect(t, report, "Ingress", site.Name)
	served.expect(t, report, "Ingress", "plain")

	must(t, web.SetFlags(t.Context(), onlyPod(t, site), "-status=503"))
	confirm(t, controller, "https://"+withoutTLS, http.StatusServiceUnavailable)
	broken(finding.BadResponse, "503").expect(t, check(t, site.Name), "Ingress", "plain")
}

func TestUserWithoutRightsToTheController(t *testing.T) {
	t.Parallel()
	ctx, site := t.Context(), install(t, traefik.NewSite("tenant"))
	awaitAddresses(t, site)
	everything := []string{"*"}
	own := lab.Grant{Namespace: site.Name, Rules: []rbacv1.PolicyRule{{Verbs: everything, APIGroups: everything, Resources: everything}}}
	groups := []string{"", "apps", "discovery.k8s.io", "networking.k8s.io"}
	view := lab.Grant{Rules: []rbacv1.PolicyRule{{
		Verbs: []string{"get", "list"}, APIGroups: groups, Resources: []string{"services", "endpointslices", "ingressclasses", "namespaces"},
	}}}
	var flags []string
	for name, grants := range map[string][]lab.Grant{"tenant": {own}, "tenant-viewer": {own, view}} {
		user, err := cluster.NewUser(ctx, name, grants...)
		must(t, err)
		flags = append(flags, "--kubeconfig="+user.Kubeconfig)
	}
	confirm(t, traefik, site.URL("/"), http.StatusOK)
	for _, flag := range flags {
		report := check(t, site.Name, flag)
		answered.expect(t, report, "Ingress", site.Name)
		must(t, labtest.Contains(fmt.Sprint(report.Summary.Notes), "controller"))
	}
	must(t, web.SetFlags(ctx, onlyPod(t, site), "-closed"))
	confirm(t, traefik, site.URL("/"), http.StatusBadGateway)
	for _, flag := range flags {
		broken(finding.ConnectionRefused, "").expect(t, check(t, site.Name, flag), "Ingress", site.Name)
	}
}
