//go:build interop

package interop

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/kubeplumb/plumb/finding"
	"github.com/kubeplumb/plumb/internal/lab"
)

type siteFault struct {
	kind string
	fault
	cause func(*testing.T, *backend) (mend func())
}

func broken(name, fails string, reason finding.Reason, says ...string) fault {
	return fault{name: name, fails: fails, verdict: finding.Broken, reason: reason, says: says}
}

func replacing(object, path, value, old string) func(*testing.T, *backend) func() {
	return func(t *testing.T, b *backend) func() { return b.replace(t, object, path, value, old) }
}

func deleting(object string) func(*testing.T, *backend) func() {
	return func(t *testing.T, b *backend) func() {
		b.kubectl(t, "delete", object)
		return func() { b.start(t) }
	}
}

// defaultCertificate is how a client fails when Traefik has none for the host.
const defaultCertificate = `traefik\.default`

var siteFaults = []siteFault{
	{ingress, broken("names a port that the Service lacks", "404", finding.ServicePortNotFound, "80"),
		replacing("ingress/site", "/spec/rules/0/http/paths/0/backend/service/port/number", "8080", "80")},
	{ingress, broken("has lost its TLS Secret", defaultCertificate, finding.SecretNotFound), deleting("secret/tls")},
	{ingress, broken("has a Service that selects no pods", "404|503", finding.SelectorMatchesNoPods),
		replacing("service/site", "/spec/selector/app", `"sight"`, `"site"`)},
	{ingress, broken("names a class that does not exist", defaultCertificate, finding.IngressClassNotFound, "traefik"),
		func(t *testing.T, b *backend) func() {
			b.kubectl(t, "delete", "ingress/site")
			apply(t, edit(t, b.manifests, "ingressClassName: traefik", "ingressClassName: nginx"))
			return func() { b.start(t) }
		}},
	{ingress, broken("has an expired certificate", "certificate has expired", finding.CertificateExpired),
		func(t *testing.T, b *backend) func() {
			putSecret(t, tlsSecret(b.namespace, "tls", siteCA.Issue(lab.For(b.namespace+".example.com"), lab.Valid(-lab.Day, -time.Minute))))
			return func() { b.issue(t) }
		}},

	{route, broken("names a port that the Service lacks", "500", finding.ServicePortNotFound, "80"),
		replacing("httproute/site", "/spec/rules/0/backendRefs/0/port", "8080", "80")},
	{route, broken("has lost its Service", "500", finding.ServiceNotFound), deleting("service/site")},
	{route, broken("has lost its listener's Secret", defaultCertificate, finding.SecretNotFound), deleting("secret/tls")},
	{route, broken("has a host that no listener has", "404", finding.NoMatchingListenerHostname),
		func(t *testing.T, b *backend) func() {
			return b.replace(t, "httproute/site", "/spec/hostnames/0", `"other.example.org"`, fmt.Sprintf(`"%s.example.com"`, b.namespace))
		}},
	{route, broken("has a listener on a port that is no entry point", defaultCertificate+"|404", finding.GatewayNotProgrammed, "entryPoint"),
		replacing("gateway/site", "/spec/listeners/0/port", "443", "8443")},
	{route, broken("has a Service that selects no pods", "500|503", finding.SelectorMatchesNoPods),
		replacing("service/site", "/spec/selector/app", `"sight"`, `"site"`)},
	{route, broken("lacks a ReferenceGrant", "500", finding.RefNotPermitted),
		func(t *testing.T, b *backend) func() {
			// The other namespace's app answers with this one's name.
			other := &backend{namespace: b.namespace + "-backend"}
			other.manifests = edit(t, testdata(t, "site.yaml"), "valueFrom: {fieldRef: {fieldPath: metadata.namespace}}", "value: "+b.namespace)
			other.manifests = edit(t, other.manifests, "SITE", other.namespace)
			other.start(t)
			other.settle(t)
			apply(t, edit(t, b.manifests, "{name: site, port: 80}", "{name: site, port: 80, namespace: "+other.namespace+"}"))
			return func() {
				apply(t, fmt.Sprintf(`{"apiVersion": "gateway.networking.k8s.io/v1", "kind": "ReferenceGrant", "metadata": {"name": "site", "namespace": %q},
					"spec": {"from": [{"group": "gateway.networking.k8s.io", "kind": "HTTPRoute", "namespace": %q}], "to": [{"group": "", "kind": "Service"}]}}`, other.namespace, b.namespace))
			}
		}},
	{route, fault{name: "has lost one backend of two", fails: "500", verdict: finding.Degraded, reason: finding.ServiceNotFound, stillAnswers: true},
		replacing("httproute/site", "/spec/rules/0/backendRefs", `[{"name":"site","port":80},{"name":"canary","port":80}]`, `[{"name":"site","port":80}]`)},
}

// oddSite is a set-up that works, although it looks as if it might not.
type oddSite struct {
	kind, name string
	// old and new change the site's manifests. SITE is its namespace.
	old, new string
	// then runs once the pods are ready.
	then func(*testing.T, *backend)
	// want has a line of the report.
	want string
}

var oddSites = []oddSite{
	{kind: ingress, name: "has a headless Service", old: "selector: {app: site}", new: "selector: {app: site}\n  clusterIP: None", want: "Healthy"},
	{kind: ingress, name: "has a rule without paths", old: "  rules:\n", new: "  rules:\n    - host: www.SITE.example.com\n", want: "Healthy"},
	// Unset means ready. For a route, Traefik 3.7.1 takes it for not ready.
	{kind: ingress, name: "has a Service without a selector", old: "  selector: {app: site}\n", want: "Healthy", then: writeSlice("{}")},
	{kind: route, name: "has a Service without a selector", old: "  selector: {app: site}\n", want: "Healthy", then: writeSlice(`{"ready": true}`)},
	{kind: route, name: "is beside a listener that is not valid", old: "  listeners:\n", new: "  listeners:\n    - {name: other, port: 81, protocol: HTTP}\n", want: "Healthy"},
	{kind: route, name: "has a deleted canary of weight 0", old: "{name: site, port: 80}", new: "{name: site, port: 80}, {name: canary, port: 80, weight: 0}", want: "Idle ServiceNotFound"},
}

func writeSlice(conditions string) func(*testing.T, *backend) {
	return func(t *testing.T, b *backend) {
		apply(t, fmt.Sprintf(`{"apiVersion": "discovery.k8s.io/v1", "kind": "EndpointSlice", "addressType": "IPv4",
			"metadata": {"name": "by-hand", "namespace": %q, "labels": {"kubernetes.io/service-name": "site"}},
			"ports": [{"name": "http", "port": 8080}], "endpoints": [{"addresses": [%q], "conditions": %s}]}`, b.namespace, b.podIP(t), conditions))
	}
}

func (c oddSite) test(t *testing.T, b *backend) {
	b.manifests = edit(t, b.manifests, c.old, strings.ReplaceAll(c.new, "SITE", b.namespace))
	b.start(t)
	b.settle(t)
	if c.then != nil {
		c.then(t, b)
	}
	eventually(t, b.request)
	b.keepsPromise(t, b.startWait(t))
	must(t, contains(describe(plumb(t, "check", "-n", b.namespace, "--fail-on=Unverified").report(t, 0)), c.want))
}

// testNoAddress is Traefik behind a NodePort or on the host's network, where it serves and writes no address.
func testNoAddress(t *testing.T, controller *backend) {
	controller.manifests = edit(t, controller.manifests, "            - --providers.kubernetesingress.ingressendpoint.ip="+traefikAddress+"\n", "")
	controller.manifests = edit(t, controller.manifests, "            - --providers.kubernetesgateway.statusaddress.ip="+traefikAddress+"\n", "")
	controller.install(t)
	kubectl(t, "delete", "ingress", "--all", "--all-namespaces", "--wait=false")
	for kind, want := range map[string]string{ingress: "Unverified NoAddress", route: "Healthy"} {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			b := site(t, kind, "no-address-"+kind).install(t)
			plumb(t, slices.Concat([]string{"wait", "-n", b.namespace, "--allow-no-address"}, b.referrers)...).report(t, 0)
			must(t, contains(describe(plumb(t, "check", "-n", b.namespace).report(t, 0)), want))
		})
	}
}
