package controller

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/kubeplumb/plumb/api/v1alpha1"
	"github.com/kubeplumb/plumb/internal/lab"
)

func TestRoutesInstalledLater(t *testing.T) {
	isolate(t)
	p := startPod(t, release)
	app := newApp(t, "routed", lab.Ingress)
	install(t, app)
	awaitReasons := func(want string) {
		t.Helper()
		awaitReasonsOf(t, "HTTPRoute", want)
	}
	awaitReasons("")
	crds, err := lab.GatewayCRDs(t.Context(), "standard", "httproutes", "gateways")
	must(t, err)
	must(t, cluster.InstallCRDs(t.Context(), crds...))
	const head = "---\n{apiVersion: gateway.networking.k8s.io/v1, metadata: {namespace: routed, name: shop}, "
	kubectl(t, head+"kind: HTTPRoute, spec: {parentRefs: [{name: shop}], "+
		"rules: [{filters: [{type: RequestRedirect, requestRedirect: {scheme: https}}]}]}}", "apply", "--validate=false", "-f", "-")
	awaitReasons("NoMatchingParent")
	kubectl(t, head+"kind: Gateway, spec: {gatewayClassName: example, listeners: [{name: http, port: 80, protocol: HTTP, "+
		"allowedRoutes: {namespaces: {from: Selector, selector: {matchLabels: {team: shop}}}}}]}}", "apply", "--validate=false", "-f", "-")
	awaitReasons("NotAllowedByListeners")
	kubectl(t, "", "label", "namespace", "routed", "team=shop")
	awaitReasons("NoStatus")
	for _, crd := range crds {
		must(t, cluster.Delete(t.Context(), crd))
	}
	awaitReasons("")
	must(t, p.Stop())
	if strings.Contains(p.Stderr(), "forbidden") {
		t.Errorf("in the log: %s", p.Stderr())
	}
}

// No router runs: a CRD stands for OpenShift's API.
func TestOpenShiftRoutes(t *testing.T) {
	isolate(t)
	p := startPod(t, release)
	app := newApp(t, "openshift", lab.Ingress)
	install(t, app)
	crd := lab.SchemalessCRD("route.openshift.io", "v1", "Route")
	must(t, cluster.InstallCRDs(t.Context(), crd))
	const route = "{apiVersion: route.openshift.io/v1, kind: Route, metadata: {namespace: openshift, name: shop}, spec: {to: {name: %s}}, " +
		"status: {ingress: [{routerName: default, conditions: [{type: Admitted, status: %q}]}]}}"
	kubectl(t, "---\n"+fmt.Sprintf(route, "gone", "True"), "apply", "--validate=false", "-f", "-")
	awaitReasonsOf(t, "Route", "ServiceNotFound")
	kubectl(t, "---\n"+fmt.Sprintf(route, app.Service.Name, "False"), "apply", "--validate=false", "-f", "-")
	awaitReasonsOf(t, "Route", "RouteRejected")
	must(t, cluster.Delete(t.Context(), crd))
	awaitReasonsOf(t, "Route", "")
	must(t, p.Stop())
	if strings.Contains(p.Stderr(), "forbidden") {
		t.Errorf("in the log: %s", p.Stderr())
	}
}

// awaitReasonsOf waits for the reasons of a kind's findings. With none, the kind must not be listed, like any other that is not installed.
func awaitReasonsOf(t *testing.T, name, want string) {
	t.Helper()
	awaitHealth(t, func(status *v1alpha1.ReferenceHealthStatus) error {
		var reasons []string
		for _, kind := range status.Kinds {
			if kind.Kind == name && want == "" || kind.Kind == "GRPCRoute" {
				return fmt.Errorf("%s is listed, and not installed", kind.Kind)
			}
			for _, f := range kind.Findings {
				if kind.Kind == name {
					reasons = append(reasons, f.Reason)
				}
			}
		}
		if got := strings.Join(reasons, " "); got != want {
			return fmt.Errorf("the routes have %q, want %q", got, want)
		}
		return nil
	})
}

// kubectl repeats the command until it works, since a new CRD takes a moment to be known.
func kubectl(t *testing.T, input string, args ...string) {
	t.Helper()
	eventually(t, func(ctx context.Context) error {
		cmd := cluster.Laptop(ctx, "kubectl", args...)
		cmd.Stdin = strings.NewReader(input)
		if output, err := cmd.CombinedOutput(); err != nil {
			return fmt.Errorf("%w: %s", err, output)
		}
		return nil
	})
}
