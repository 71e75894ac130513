package controller

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/kubeplumb/plumb/api/v1alpha1"
	"github.com/kubeplumb/plumb/internal/lab"
)

// hasRouteReasons compares the reasons of the HTTPRoutes' findings. An empty want means that the kind is not installed.
func hasRouteReasons(status *v1alpha1.ReferenceHealthStatus, want string) error {
	var reasons []string
	for _, kind := range status.Kinds {
		installed := kind.Kind == "HTTPRoute" && want != ""
		if installed {
			for _, f := range kind.Findings {
				reasons = append(reasons, f.Reason)
			}
		} else if kind.Kind == "HTTPRoute" || kind.Kind == "GRPCRoute" {
			return fmt.Errorf("%s is listed, and not installed", kind.Kind)
		}
	}
	if got := strings.Join(reasons, " "); got != want {
		return fmt.Errorf("the routes have %q, want %q", got, want)
	}
	return nil
}

func TestRoutesInstalledLater(t *testing.T) {
	isolate(t)
	p := startPod(t, release)
	app := newApp(t, "routed", lab.Ingress)
	install(t, app)
	awaitReasons := func(want string) {
		t.Helper()
		awaitHealth(t, func(status *v1alpha1.ReferenceHealthStatus) error { return hasRouteReasons(status, want) })
	}
	kubectl := func(input string, args ...string) {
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
	awaitReasons("")
	crds, err := lab.GatewayCRDs(t.Context(), "standard", "httproutes", "gateways")
	must(t, err)
	must(t, cluster.InstallCRDs(t.Context(), crds...))
	const head = "---\n{apiVersion: gateway.networking.k8s.io/v1, metadata: {namespace: routed, name: shop}, "
	kubectl(head+"kind: HTTPRoute, spec: {parentRefs: [{name: shop}], "+
		"rules: [{filters: [{type: RequestRedirect, requestRedirect: {scheme: https}}]}]}}", "apply", "--validate=false", "-f", "-")
	awaitReasons("NoMatchingParent")
	kubectl(head+"kind: Gateway, spec: {gatewayClassName: example, listeners: [{name: http, port: 80, protocol: HTTP, "+
		"allowedRoutes: {namespaces: {from: Selector, selector: {matchLabels: {team: shop}}}}}]}}", "apply", "--validate=false", "-f", "-")
	awaitReasons("NotAllowedByListeners")
	kubectl("", "label", "namespace", "routed", "team=shop")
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
