package e2e

import (
	"net/http"
	"os/exec"
	"sync/atomic"
	"testing"

	"github.com/kubeplumb/plumb/internal/lab"
	"github.com/kubeplumb/plumb/internal/lab/labtest"
)

// testRequestThroughGateway has a server stand for a controller that writes its statuses before it reloads.
func testRequestThroughGateway(t *testing.T, g *gatewayAPI) {
	const host = "slow.test"
	var loaded atomic.Bool
	proxy := cluster.NewApp("gw-proxy", lab.Validating).Replicas[0]
	proxy.Handler = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !loaded.Load() || r.Host != host || r.URL.Path != "/shop" {
			w.WriteHeader(http.StatusNotFound)
		}
	})
	proxy.SetCertificate(cluster.PublicCA.Issue(lab.For(host), lab.Valid(-9*lab.Day, -lab.Day)))
	must(t, proxy.Start(t.Context()))
	defer proxy.Stop()

	const spec = "gatewayClassName: example, listeners: [{name: https, port: 8443, protocol: HTTPS, tls: {certificateRefs: [{name: slow}]}}]"
	const matches = "matches: [{path: {value: /shop}}, {path: {value: /orders}, method: POST}], "
	g.apply(t, secretManifest("gw-app/slow", lab.For(host)), gatewayManifest("Gateway", "gw-app/slow", spec, programmedGateway),
		routeCase{name: "slow", parent: "name: slow", hosts: host, rule: matches + toWeb}.manifests()[0])
	w := labtest.Start(t, exec.CommandContext(t.Context(), plumbBinary, "wait", "httproute/slow", "-n", "gw-app", "--request-ingress", "--fail-fast", "--timeout=90s", "--kubeconfig="+cluster.Kubeconfig))
	w.HoldsOn(t, "has no address")
	g.apply(t, gatewayManifest("Gateway", "gw-app/slow", spec, programmedGateway+", addresses: [{value: "+proxy.IP+"}]"))
	w.HoldsOn(t, "CertificateExpired")
	proxy.SetCertificate(cluster.PublicCA.Issue(lab.For(host)))
	w.HoldsOn(t, "404")
	loaded.Store(true)
	w.Finish().ExpectExit(t, 0)
}
