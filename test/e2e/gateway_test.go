package e2e

import (
	"cmp"
	"context"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/kubeplumb/plumb/finding"
	"github.com/kubeplumb/plumb/internal/engine"
	"github.com/kubeplumb/plumb/internal/kinds"
	"github.com/kubeplumb/plumb/internal/kube"
	"github.com/kubeplumb/plumb/internal/lab"
	"github.com/kubeplumb/plumb/internal/probe"
)

func allRouteManifests() []string {
	documents := routeWorld()
	for _, c := range routeCases {
		documents = append(documents, c.manifests()...)
	}
	return documents
}

func writeManifests(t *testing.T, documents ...string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "routes.yaml")
	must(t, os.WriteFile(path, []byte("---\n"+strings.Join(documents, "\n---\n")), 0o600))
	return path
}

// readerOf may read the Services and routes of gw-app, and nothing else.
func readerOf(t *testing.T, groups ...string) string {
	t.Helper()
	rule := rbacv1.PolicyRule{APIGroups: append(groups, "", "discovery.k8s.io"), Resources: []string{"*"}, Verbs: []string{"get", "list", "watch"}}
	user, err := cluster.NewUser(t.Context(), "gw-team", lab.Grant{Namespace: "gw-app", Rules: []rbacv1.PolicyRule{rule}})
	must(t, err)
	return "--kubeconfig=" + user.Kubeconfig
}

func TestRoutes(t *testing.T) {
	g := newGatewayAPI(t)
	g.install(t, "experimental", "gateways/v1", "listenersets", "referencegrants", "httproutes/v1", "grpcroutes", "tlsroutes/v1", "tcproutes", "udproutes")
	g.apply(t, routeNamespaces...)
	g.apply(t, allRouteManifests()...)

	t.Run("check", func(t *testing.T) {
		report := plumb(t, "check", "-n", "gw-app", "-o", "json").ExpectExit(t, 1).Report(t)
		for _, c := range routeCases {
			expectRoute(t, report, c.name, c.want)
		}
		seen := map[string]bool{}
		for _, r := range report.Results {
			// The controller tells results apart by these.
			key := r.Name + "|" + r.Field + "|" + r.Subject
			if seen[key] || r.Verdict.AtLeast(finding.AtRisk) && (r.Consequence == "" || r.Fix == "") {
				t.Errorf("%s is there twice, or lacks a consequence or a fix: %+v", key, r)
			}
			seen[key] = true
		}
		plumb(t, "check", "httproutes.gateway.networking.k8s.io/plain", "udproute/udp", "-n", "gw-app").ExpectExit(t, 0)
		if said := plumb(t, "check", "httproute/on-the-bad-listener", "-n", "gw-app").ExpectSaid(t, "PortUnavailable"); strings.Contains(said.Stdout, "NoMatchingParent") {
			t.Errorf("the route's status is given as a second cause:\n%s", said.Stdout)
		}
		plumb(t, "check", "httproute/no-gateway", "-n", "gw-app").ExpectSaid(t, "There is a Gateway gw-infra/edge.")
		plumb(t, "check", "httproute/nothing", "-n", "gw-app").ExpectUnable(t, "HTTPRoute gw-app/nothing not found")
	})

	t.Run("rights in one namespace", func(t *testing.T) {
		team := readerOf(t, gatewayv1.GroupName)
		report := plumb(t, "check", "httproutes", "-n", "gw-app", "-o", "json", team).Report(t)
		for name, want := range map[string]string{"plain": "Unverified Forbidden", "rejected": "Broken RouteRejected", "no-port": "Broken ServicePortNotFound", "mesh": "Healthy"} {
			expectRoute(t, report, name, want)
		}
		plumb(t, "wait", "httproute/plain", "-n", "gw-app", team).ExpectExit(t, 0)
		plumb(t, "wait", "httproute/stale-good", "-n", "gw-app", "--timeout=0", team).ExpectExit(t, 1)
	})

	t.Run("a controller that writes nothing", func(t *testing.T) {
		for route, codes := range map[string][2]int{"no-status": {1, 0}, "gateway-unaddressed": {1, 0}, "stale-good": {1, 1}, "gateway-behind": {1, 1}, "canary": {0, 0}} {
			plumb(t, "wait", "httproute/"+route, "-n", "gw-app", "--timeout=0").ExpectExit(t, codes[0])
			plumb(t, "wait", "httproute/"+route, "-n", "gw-app", "--timeout=0", "--allow-no-address").ExpectExit(t, codes[1])
		}
		plumb(t, "wait", "httproute/split-to-resting", "-n", "gw-app", "--timeout=0").ExpectExit(t, 1).ExpectSaid(t, "ScaledToZero")
		plumb(t, "wait", "httproute/apex-host", "-n", "gw-app", "--fail-fast").ExpectExit(t, 1).ExpectSaid(t, "NoMatchingListenerHostname")
	})

	t.Run("files over the cluster", func(t *testing.T) {
		narrowed := gatewayManifest("Gateway", "gw-infra/half", "gatewayClassName: example, listeners: [{name: good, port: 80, protocol: HTTP}]", "")
		files := writeManifests(t, narrowed, routeCase{name: "gateway-unaddressed", parent: infra("unaddressed")}.manifests()[0], routeCase{name: "no-port"}.manifests()[0])
		report := plumb(t, "check", "-A", "--with-cluster", "-f", files, "-o", "json").ExpectExit(t, 1).Report(t)
		for name, change := range map[string]finding.Change{"listener-good": finding.Introduced, "gateway-unaddressed": finding.Unchanged, "no-port": finding.Fixed, "rejected": finding.Unchanged} {
			if !slices.ContainsFunc(report.Results, func(r finding.Result) bool { return r.Name == name && r.Change == change }) {
				t.Errorf("no result of %s is %s", name, change)
			}
		}
	})

	t.Run("files that mend or break a route", func(t *testing.T) { testRouteChanges(t, g) })

	t.Run("wait follows an install", func(t *testing.T) {
		parent := infra("late")
		route := func(weight, status string) string {
			return gatewayManifest("HTTPRoute", "gw-app/late", "parentRefs: [{"+parent+"}], rules: [{backendRefs: [{name: private, namespace: gw-other, port: 80, weight: "+weight+"}]}]", status)
		}
		spec := "gatewayClassName: example, listeners: [{name: https, port: 443, protocol: HTTPS, tls: {certificateRefs: [{name: late}]}, allowedRoutes: {namespaces: {from: All}}}]"
		w := startWait(t, "wait", "-f", writeManifests(t, route("1", "")), "--timeout=90s")
		for _, step := range [][2]string{
			{"HTTPRoute gw-app/late does not exist", route("1", "")},
			{"Gateway gw-infra/late does not exist", gatewayManifest("Gateway", "gw-infra/late", spec, "")},
			{"RefNotPermitted", grantManifest("gw-other/late", "HTTPRoute", "gw-app", "kind: Service")},
			{"SecretNotFound", secretManifest("gw-infra/late", lab.For("late.test"))},
			{"No controller has written a status for this route", route("2", acceptedBy(parent, 1))},
			{"has not yet decided on the route", route("2", acceptedBy(parent, 2))},
			{"No controller has said whether Gateway", gatewayManifest("Gateway", "gw-infra/late", spec, programmedGateway)},
		} {
			w.HoldsOn(t, step[0])
			g.apply(t, step[1])
		}
		w.Finish().ExpectExit(t, 0)
	})

	t.Run("wait sends a request through the Gateway", func(t *testing.T) { testRequestThroughGateway(t, g) })
}

// Files get no defaults from a CRD, and their statuses count for nothing.
func TestRoutesInFiles(t *testing.T) {
	report := plumbInLab(t, "check", "-f", writeManifests(t, slices.Concat(routeNamespaces, allRouteManifests())...), "-o", "json").ExpectExit(t, 1).Report(t)
	for _, c := range routeCases {
		expectRoute(t, report, c.name, cmp.Or(c.inFiles, c.want))
	}
	labelled := routeCase{name: "labelled", parent: edge("shop")}.manifests()
	report = plumbInLab(t, "check", "-f", writeManifests(t, slices.Concat(routeWorld(), labelled)...), "-o", "json").ExpectExit(t, 0).Report(t)
	expectRoute(t, report, "labelled", "Unverified")

	named := func(name, port string) []string {
		return append(routeCase{name: name, kind: "UDPRoute", parent: edge("udp"), rule: "backendRefs: [{name: " + name + ", port: 53}]"}.manifests(),
			flowManifest("v1", "Service", "gw-app/"+name, "spec: {selector: {app: dns}, ports: [{port: 53, protocol: UDP, targetPort: "+port+"}]}"))
	}
	issued := flowManifest("cert-manager.io/v1", "Certificate", "gw-infra/gone", "spec: {secretName: gone, dnsNames: [gone.example]}")
	workload := flowManifest("apps/v1", "Deployment", "gw-app/dns",
		"spec: {selector: {matchLabels: {app: dns}}, template: {metadata: {labels: {app: dns}}, spec: {containers: [{name: dns, ports: [{name: udp, containerPort: 53, protocol: UDP}, {name: tcp, containerPort: 53}]}]}}}")
	documents := slices.Concat(routeWorld(), named("udp-named", "udp"), named("tcp-named", "tcp"), []string{issued, workload},
		routeCase{name: "issued", parent: infra("secure"), hosts: "gone.test"}.manifests(), routeCase{name: "portless", rule: "backendRefs: [{name: web}]"}.manifests())
	report = plumbInLab(t, "check", "-f", writeManifests(t, documents...), "-o", "json").Report(t)
	for name, want := range map[string]string{"udp-named": "Healthy", "tcp-named": "Broken TargetPortNotFound", "issued": "Broken CertificateNameMismatch", "portless": "Broken ServicePortNotFound"} {
		expectRoute(t, report, name, want)
	}
}

func TestWithoutGatewayAPI(t *testing.T) {
	newGatewayAPI(t).apply(t, routeNamespaces...)
	var requests atomic.Int32
	counting := gateway(t, func(w http.ResponseWriter, r *http.Request, apiServer http.Handler) {
		if strings.Contains(r.URL.Path, gatewayv1.GroupName) {
			requests.Add(1)
		}
		apiServer.ServeHTTP(w, r)
	})
	runs := []run{
		plumbInLab(t, "check", "-A", "--probe=none", counting).ExpectExit(t, 0),
		plumb(t, "check", "-n", "gw-app", readerOf(t, "networking.k8s.io")).ExpectExit(t, 0),
		plumb(t, "wait", "-l", "app=none", "--timeout=0").ExpectExit(t, 1),
	}
	for _, r := range runs {
		if strings.Contains(strings.ToLower(r.Stdout+r.Stderr), "route") {
			t.Errorf("plumb speaks of routes:\n%s%s", r.Stdout, r.Stderr)
		}
	}
	if requests.Load() != 1 {
		t.Errorf("%d requests for the Gateway API, want 1", requests.Load())
	}
	plumb(t, "check", "httproutes").ExpectUnable(t, "httproutes.gateway.networking.k8s.io is not installed")
	plumb(t, "check", "ingresses,tcproutes").ExpectUnable(t, "tcproutes.gateway.networking.k8s.io is not installed")
}

// monitorRoutes runs the monitor as the controller does, and returns a function that awaits a number of Healthy routes.
func monitorRoutes(t *testing.T) func(healthy int) {
	t.Helper()
	client, err := kube.New(cluster.Config())
	must(t, err)
	selection, err := engine.ParseSelection(kinds.All(), nil, "", "")
	must(t, err)
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	monitor := engine.NewMonitor(ctx, engine.Job{Client: client, Selection: selection, Probes: probe.Options{Level: probe.None}},
		engine.Schedule{Interval: func(engine.Status, time.Duration) time.Duration { return time.Hour }, Retries: 1, Resync: time.Hour, WholeCluster: true})
	t.Cleanup(func() {
		cancel()
		monitor.Close()
		client.Close()
	})
	return func(healthy int) {
		t.Helper()
		for {
			snapshot, err := monitor.Next()
			must(t, err)
			routes := slices.DeleteFunc(snapshot.Statuses, func(s *engine.Status) bool { return !strings.HasSuffix(s.Kind, "Route") })
			if snapshot.WatchErr == nil && len(snapshot.Unread) == 0 && len(routes) == healthy &&
				!slices.ContainsFunc(routes, func(s *engine.Status) bool { return s.Pending || s.Verdict != finding.Healthy }) {
				return
			}
		}
	}
}

func TestOlderGatewayAPIComesAndGoes(t *testing.T) {
	g := newGatewayAPI(t)
	g.apply(t, routeNamespaces...)
	g.apply(t, backendManifests("gw-other/granted", corev1.ProtocolTCP)...)
	awaitRoutes := monitorRoutes(t)
	awaitRoutes(0)
	w := startWait(t, "wait", "tcproute/old", "-n", "gw-app", "--timeout=90s")
	w.HoldsOn(t, "is not installed")

	g.install(t, "experimental", "gateways/v1beta1", "referencegrants/v1beta1", "tcproutes/v1alpha2")
	in := func(version, document string) string { return strings.Replace(document, "/v1,", "/"+version+",", 1) }
	g.apply(t,
		in("v1beta1", gatewayManifest("Gateway", "gw-app/old", "gatewayClassName: example, listeners: [{name: tcp, port: 90, protocol: TCP}]", programmedGateway)),
		in("v1beta1", grantManifest("gw-other/old", "TCPRoute", "gw-app", "kind: Service")),
		in("v1alpha2", routeCase{name: "old", kind: "TCPRoute", parent: "name: old", rule: "backendRefs: [{name: granted, namespace: gw-other, port: 80}]"}.manifests()[0]))
	w.Finish().ExpectExit(t, 0)
	awaitRoutes(1)
	report := plumb(t, "check", "-n", "gw-app", "-o", "json", "--probe=none").ExpectExit(t, 0).Report(t)
	if expectRoute(t, report, "old", "Healthy"); len(report.Summary.Notes) > 0 {
		t.Errorf("notes: %q", report.Summary.Notes)
	}
	withoutDiscovery := gateway(t, func(w http.ResponseWriter, r *http.Request, apiServer http.Handler) {
		if r.URL.Path == "/apis/"+gatewayv1.GroupName {
			w.WriteHeader(http.StatusForbidden)
			return
		}
		apiServer.ServeHTTP(w, r)
	})
	expectRoute(t, plumbInLab(t, "check", "-n", "gw-app", "-o", "json", withoutDiscovery).ExpectExit(t, 0).Report(t), "old", "Healthy")

	g.uninstall(t)
	awaitRoutes(0)
}
