package e2e

import (
	"encoding/json"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubeplumb/plumb/finding"
)

func testRouteChanges(t *testing.T, g *gatewayAPI) {
	const open = "allowedRoutes: {namespaces: {from: All}}"
	unresolved := routeCase{name: "awaits-backend", rule: "backendRefs: [{name: coming, port: 80}]", says: []string{"Accepted=True", "ResolvedRefs=False/BackendNotFound"}}
	uncertified := routeCase{name: "awaits-secret", parent: infra("uncertified"), rule: "filters: [{type: RequestRedirect, requestRedirect: {hostname: example.com}}]"}
	misnamed := routeCase{name: "misnamed-under-down", parent: infra("down") + ", sectionName: htp"}
	invited := routeCase{name: "invited", parent: infra("by-label")}
	gateway := func(name, listener, status string) string {
		return gatewayManifest("Gateway", "gw-infra/"+name, "gatewayClassName: example, listeners: [{name: only, "+listener+"}]", status)
	}
	g.apply(t, slices.Concat(unresolved.manifests(), uncertified.manifests(), invited.manifests(), misnamed.manifests(), []string{
		gateway("uncertified", "port: 443, protocol: HTTPS, tls: {certificateRefs: [{name: coming}]}, "+open, conditionsAt(1, "Accepted=True", "Programmed=False/Invalid")),
		gateway("by-label", "port: 80, protocol: HTTP, allowedRoutes: {namespaces: {from: Selector, selector: {matchLabels: {invited: by-admin}}}}", programmedGateway),
	})...)
	must(t, cluster.Patch(t.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "gw-app"}}, json.RawMessage(`{"metadata":{"labels":{"invited":"by-admin"}}}`)))
	onShop := routeCase{name: "on-shop", parent: edge("shop")}.manifests()
	g.apply(t, onShop...)

	for name, c := range map[string]struct {
		files []string
		route string
		// introduces is empty for a change that breaks nothing.
		introduces finding.Reason
	}{
		"the backend comes":           {backendManifests("gw-app/coming", corev1.ProtocolTCP), unresolved.name, ""},
		"the Secret comes":            {[]string{secretManifest("gw-infra/coming")}, uncertified.name, ""},
		"the same route again":        {uncertified.manifests(), uncertified.name, ""},
		"a move to a Gateway in need": {routeCase{name: unresolved.name, parent: infra("down")}.manifests(), unresolved.name, finding.GatewayNotProgrammed},
		"a mended route to one":       {routeCase{name: misnamed.name, parent: infra("down")}.manifests(), misnamed.name, finding.GatewayNotProgrammed},
		"a misspelt Gateway":          {routeCase{name: "plain", parent: infra("egde")}.manifests(), "plain", finding.NoMatchingParent},
		"a backend without a grant":   {routeCase{name: "plain", rule: "backendRefs: [{name: wbe, namespace: gw-other, port: 80}]"}.manifests(), "plain", finding.RefNotPermitted},
		"only the Gateway changes":    {[]string{gateway("by-label", "port: 80, protocol: HTTP", "")}, invited.name, finding.NotAllowedByListeners},
		"a label that an admin added": {append(invited.manifests(), namespaceManifest("gw-app", "team: shop")), invited.name, ""},
		"a label that the files drop": {append(onShop, namespaceManifest("gw-app", "")), "on-shop", finding.NotAllowedByListeners},
	} {
		t.Run(name, func(t *testing.T) {
			results := plumb(t, "check", "--with-cluster", "-f", writeManifests(t, c.files...), "-o", "json").Report(t).Results
			results = slices.DeleteFunc(results, func(r finding.Result) bool { return r.Name != c.route })
			var introduced finding.Reason
			for _, r := range results {
				if r.Change == finding.Introduced {
					introduced = r.Reason
				}
			}
			if len(results) == 0 || introduced != c.introduces {
				t.Errorf("want %q introduced, got %+v", c.introduces, results)
			}
		})
	}
}
