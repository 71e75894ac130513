package plumb_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/kubeplumb/plumb/finding"
)

// Files give no ages, even where a dump has them, so neither rule is known to win.
func TestConflictsInFiles(t *testing.T) {
	const service = `{apiVersion: v1, kind: Service, metadata: {name: NAME, namespace: shop}, spec: {ports: [{port: 80}]}}`
	const meta = `metadata: {name: NAME, namespace: shop, creationTimestamp: "2025-01-0DAYT00:00:00Z"}`
	for kind, manifest := range map[string]string{
		"Ingress": `{apiVersion: networking.k8s.io/v1, kind: Ingress, ` + meta + `, spec: {ingressClassName: nginx, rules: [
			{host: shop.example.com, http: {paths: [{path: /, pathType: Prefix, backend: {service: {name: NAME, port: {number: 80}}}}]}}]}}`,
		"HTTPRoute": `{apiVersion: gateway.networking.k8s.io/v1, kind: HTTPRoute, ` + meta + `, spec: {
			parentRefs: [{name: edge}], hostnames: [shop.example.com], rules: [{backendRefs: [{name: NAME, port: 80}]}]}}`,
		"Route": `{apiVersion: route.openshift.io/v1, kind: Route, ` + meta + `, spec: {host: shop.example.com, to: {name: NAME}}}`,
	} {
		var files string
		for i, name := range []string{"blue", "green"} {
			files += strings.NewReplacer("NAME", name, "DAY", fmt.Sprint(i+1), "\t", " ").Replace("---\n" + service + "\n---\n" + manifest + "\n")
		}
		got := worstOf(t, files, "")
		if got.Verdict != finding.Degraded || got.Reason != finding.RouteConflict || !strings.Contains(got.Message, kind+" shop/") {
			t.Errorf("%s: %+v", kind, got)
		}
	}
}
