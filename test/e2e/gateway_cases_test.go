package e2e

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubeplumb/plumb/internal/lab"
)

// routeWorld is what the routes of routeCases name. They are in gw-app, and most Gateways in gw-infra.
func routeWorld() []string {
	const open, class = "allowedRoutes: {namespaces: {from: All}}", "gatewayClassName: example, "
	https := func(name, hostname, certificates string) string {
		return fmt.Sprintf("{name: %s, port: 443, protocol: HTTPS, hostname: '%s', tls: {certificateRefs: [%s]}, %s}", name, hostname, certificates, open)
	}
	selecting := func(name string, port int, labels string) string {
		return fmt.Sprintf("{name: %s, port: %d, protocol: HTTP, allowedRoutes: {namespaces: {from: Selector, selector: {matchLabels: {%s}}}}}", name, port, labels)
	}
	status := func(listener string, routes int, conditions ...string) string {
		return fmt.Sprintf("{name: %s, attachedRoutes: %d, %s}", listener, routes, conditionsAt(1, conditions...))
	}
	goodAndBad := "listeners: [{name: good, port: 80, protocol: HTTP, " + open + "}, {name: bad, port: 81, protocol: HTTP, " + open + "}]"
	plain := "listeners: [{name: http, port: 80, protocol: HTTP, " + open + "}]"
	return slices.Concat(backendManifests("gw-app/web", corev1.ProtocolTCP), backendManifests("gw-app/dns", corev1.ProtocolUDP),
		backendManifests("gw-other/granted", corev1.ProtocolTCP), backendManifests("gw-other/private", corev1.ProtocolTCP), []string{
			flowManifest("v1", "Service", "gw-app/empty", "spec: {ports: [{port: 80}]}"),
			flowManifest("v1", "Service", "gw-app/headless", "spec: {clusterIP: None, ports: [{port: 80}]}"),
			flowManifest("v1", "Service", "gw-app/resting", "spec: {selector: {app: resting}, ports: [{port: 80}]}"),
			flowManifest("apps/v1", "Deployment", "gw-app/resting",
				"spec: {replicas: 0, selector: {matchLabels: {app: resting}}, template: {metadata: {labels: {app: resting}}, spec: {containers: [{name: app, image: app}]}}}"),
			grantManifest("gw-other/services", "HTTPRoute", "gw-app", "kind: Service, name: granted"),
			grantManifest("gw-other/secrets", "Gateway", "gw-infra", "kind: Secret, name: lent"),
			grantManifest("gw-app/misplaced", "HTTPRoute", "gw-app", "kind: Service"),
			secretManifest("gw-infra/wild", lab.For("*.example.com")),
			secretManifest("gw-infra/shop", lab.For("shop.example.com", "www.two.test")),
			secretManifest("gw-infra/expired", lab.For("old.test", "old.two.test"), lab.Valid(-9*lab.Day, -lab.Day)),
			secretManifest("gw-infra/ending", lab.For("ending.test"), lab.Valid(-89*lab.Day, lab.Day)),
			secretManifest("gw-other/lent", lab.For("lent.test")),
			secretManifest("gw-other/kept", lab.For("kept.test")),
			gatewayManifest("Gateway", "gw-infra/edge", class+`allowedListeners: {namespaces: {from: All}}, listeners: [
			{name: http, port: 80, protocol: HTTP, `+open+`}, {name: own, port: 81, protocol: HTTP},
			{name: named, port: 82, protocol: HTTP, hostname: '*.example.com', `+open+`},
			{name: grpc, port: 83, protocol: HTTP, allowedRoutes: {namespaces: {from: All}, kinds: [{kind: GRPCRoute}]}},
			`+selecting("shop", 84, "team: shop")+`, `+selecting("bank", 85, "team: bank")+`, `+selecting("by-name", 86, "kubernetes.io/metadata.name: gw-app")+`,
			{name: tcp, port: 90, protocol: TCP, `+open+`}, {name: udp, port: 90, protocol: UDP, `+open+`},
			{name: tls, port: 91, protocol: TLS, hostname: '*.example.com', tls: {mode: Passthrough}, `+open+`},
			{name: tls-for-tcp, port: 93, protocol: TLS, tls: {mode: Passthrough}, allowedRoutes: {namespaces: {from: All}, kinds: [{kind: TCPRoute}]}},
			{name: terminated, port: 92, protocol: TLS, tls: {mode: Terminate, certificateRefs: [{name: expired}]}, `+open+`}]`, programmedGateway),
			gatewayManifest("Gateway", "gw-infra/secure", class+"listeners: ["+https("wild", "*.example.com", "{name: wild}")+", "+
				https("old", "old.test", "{name: expired}")+", "+https("ending", "ending.test", "{name: ending}")+", "+https("gone", "gone.test", "{name: gone}")+", "+
				https("lent", "lent.test", "{name: lent, namespace: gw-other}")+", "+https("kept", "kept.test", "{name: kept, namespace: gw-other}")+", "+
				https("two", "*.two.test", "{name: expired}, {name: shop}")+", "+https("vault", "vault.test", "{group: example.com, kind: Vault, name: v}")+", "+
				"{name: acm, port: 443, protocol: HTTPS, hostname: acm.test, tls: {certificateRefs: [{name: unused}], options: {application-networking.k8s.aws/certificate-arn: arn}}, "+open+"}, "+
				"{name: rest, port: 443, protocol: HTTPS, tls: {certificateRefs: [{name: shop}]}, "+open+"}]", programmedGateway),
			gatewayManifest("Gateway", "gw-infra/down", class+plain, conditionsAt(1, "Accepted=True", "Programmed=False/NoResources")),
			gatewayManifest("Gateway", "gw-infra/unaddressed", class+plain, conditionsAt(1, "Accepted=True", "Programmed=False/AddressNotAssigned")+
				", listeners: [{name: http, attachedRoutes: 1, "+conditionsAt(1, "Accepted=True", "Programmed=False/Pending")+"}]"),
			gatewayManifest("Gateway", "gw-infra/silent", class+plain, ""),
			gatewayManifest("Gateway", "gw-infra/behind", class+plain, conditionsAt(1, "Accepted=True", "Programmed=False/Invalid")),
			gatewayManifest("Gateway", "gw-infra/behind", "gatewayClassName: another, "+plain, ""),
			gatewayManifest("Gateway", "gw-infra/half", class+goodAndBad, conditionsAt(1, "Accepted=True/ListenersNotValid", "Programmed=True")+", listeners: ["+
				status("good", 1, "Accepted=True", "Programmed=True")+", "+status("bad", 1, "Accepted=False/PortUnavailable", "Programmed=False/Invalid")+"]"),
			gatewayManifest("Gateway", "gw-infra/early", class+goodAndBad, conditionsAt(1, "Scheduled=True", "Ready=False/ListenersNotValid")+", listeners: ["+
				status("good", 1, "Ready=True")+", "+status("bad", 1, "Ready=False/Invalid")+"]"),
			// As Traefik writes it.
			gatewayManifest("Gateway", "gw-infra/partly", class+goodAndBad, conditionsAt(1, "Accepted=False/ListenersNotValid")+", listeners: ["+
				status("good", 1, "Accepted=True", "Programmed=True")+", "+status("bad", 0, "Accepted=False/PortUnavailable")+"]"),
			gatewayManifest("Gateway", "gw-infra/undecided", class+plain, conditionsAt(1, "Accepted=False/NotReconciled")),
			gatewayManifest("Gateway", "gw-infra/anonymous", class+plain, conditionsAt(1, "Accepted=True", "Programmed=True", "ResolvedRefs=False/InvalidClientCertificateRef")),
			gatewayManifest("Gateway", "gw-infra/mixed", class+"listeners: ["+https("mutual", "*.example.com", "{name: wild}")+", {name: shared, port: 90, protocol: TCP, "+open+
				"}, {name: http, port: 80, protocol: HTTP, "+open+"}, {name: raw, port: 80, protocol: TCP}]", programmedGateway+", listeners: ["+
				status("mutual", 1, "Accepted=True", "Programmed=True", "ResolvedRefs=False/InvalidCACertificateRef")+", "+status("shared", 2, "Accepted=True", "Programmed=True")+"]"),
			gatewayManifest("ListenerSet", "gw-app/overlapping", "parentRef: {name: edge, namespace: gw-infra}, listeners: [{name: same, port: 80, protocol: HTTP}, {name: wider, port: 82, protocol: HTTP}]", programmedGateway),
			gatewayManifest("ListenerSet", "gw-app/allowed", "parentRef: {name: edge, namespace: gw-infra}, listeners: [{name: extra, port: 8080, protocol: HTTP}]", programmedGateway),
			gatewayManifest("ListenerSet", "gw-app/refused", "parentRef: {name: secure, namespace: gw-infra}, "+plain, ""),
			gatewayManifest("ListenerSet", "gw-infra/borrower", "parentRef: {name: edge}, listeners: ["+https("lent", "lent.test", "{name: lent, namespace: gw-other}")+"]", programmedGateway),
		})
}

var routeNamespaces = []string{namespaceManifest("gw-app", "team: shop"), namespaceManifest("gw-infra", ""), namespaceManifest("gw-other", "")}

// routeCase is a route. What it leaves empty is as in a working HTTPRoute that its controller has accepted.
type routeCase struct {
	name, kind, parent, hosts, rule string
	// says are the conditions of generation 1, and status a whole status. With edited, the route is at generation 2.
	says            []string
	status          string
	edited, noEntry bool
	// want is the worst result. inFiles is that of check -f, where it differs.
	want, inFiles string
}

const (
	toWeb    = "backendRefs: [{name: web, port: 80}]"
	edgeHTTP = "name: edge, namespace: gw-infra, sectionName: http"
	meshWeb  = "group: '', kind: Service, name: web"
)

func (c routeCase) manifests() []string {
	parent := cmp.Or(c.parent, edgeHTTP)
	status := cmp.Or(c.status, acceptedBy(parent, 1))
	if c.says != nil {
		status = "parents: [" + parentEntry(parent, 1, c.says...) + "]"
	}
	if c.noEntry {
		status = ""
	}
	spec := "parentRefs: [{" + parent + "}], "
	if c.hosts != "" {
		spec += "hostnames: [" + c.hosts + "], "
	}
	route := func(rule string) string {
		// The cases share listeners, so each has a path of its own, or they would conflict.
		if c.kind == "" && !strings.Contains(rule, "matches:") {
			rule = "matches: [{path: {value: /" + c.name + "}}], " + rule
		}
		return gatewayManifest(cmp.Or(c.kind, "HTTPRoute"), "gw-app/"+c.name, spec+"rules: [{"+rule+"}]", status)
	}
	if c.edited {
		return []string{route("backendRefs: [{name: earlier, port: 80}]"), route(cmp.Or(c.rule, toWeb))}
	}
	return []string{route(cmp.Or(c.rule, toWeb))}
}

func edge(section string) string { return "name: edge, namespace: gw-infra, sectionName: " + section }

func infra(gateway string) string { return "name: " + gateway + ", namespace: gw-infra" }

func mirrorTo(name, share string) string {
	return toWeb + ", filters: [{type: RequestMirror, requestMirror: {" + share + "backendRef: {name: " + name + ", port: 80}}}]"
}

// A name that starts a comment is that of the Gateway API conformance test whose description the cases below it follow.
var routeCases = []routeCase{
	{name: "plain", want: "Healthy"},
	{name: "grpc", kind: "GRPCRoute", parent: edge("grpc"), want: "Healthy"},
	{name: "tls", kind: "TLSRoute", parent: edge("tls"), hosts: "a.example.com", want: "Healthy"},
	// TCPRouteParentRefAttachAll, UDPRouteParentRefPortAndSectionName
	{name: "tcp", kind: "TCPRoute", parent: infra("edge") + ", port: 90", want: "Healthy"},
	{name: "udp", kind: "UDPRoute", parent: edge("udp") + ", port: 90", rule: "backendRefs: [{name: dns, port: 80}]", want: "Healthy"},
	{name: "udp-to-tcp", kind: "UDPRoute", parent: edge("udp"), want: "Broken ServicePortNotFound"},
	{name: "tcp-to-udp", kind: "TCPRoute", parent: edge("tcp"), rule: "backendRefs: [{name: dns, port: 80}]", want: "Broken ServicePortNotFound"},
	// HTTPRouteInvalidNonExistentBackendRef, HTTPRouteInvalidBackendRefUnknownKind, HTTPRouteNoBackendRefs
	{name: "no-service", rule: "backendRefs: [{name: gone, port: 80}]", says: []string{"Accepted=True", "ResolvedRefs=False/BackendNotFound"}, want: "Broken ServiceNotFound"},
	{name: "no-port", rule: "backendRefs: [{name: web, port: 8080}]", want: "Broken ServicePortNotFound"},
	{name: "no-endpoints", rule: "backendRefs: [{name: empty, port: 80}]", want: "Broken NoEndpoints", inFiles: "Unverified NoEndpoints"},
	{name: "bucket", rule: "backendRefs: [{group: example.com, kind: Bucket, name: b}]", want: "Unverified"},
	{name: "bad-kind", rule: "backendRefs: [{group: example.com, kind: Bucket, name: b}]", says: []string{"Accepted=True", "ResolvedRefs=False/InvalidKind"}, want: "Broken RouteRejected", inFiles: "Unverified"},
	{name: "no-backend", rule: "backendRefs: []", want: "Broken NoBackend"},
	{name: "redirect", rule: "filters: [{type: RequestRedirect, requestRedirect: {scheme: https}}]", want: "Healthy"},
	{name: "extension", rule: "filters: [{type: ExtensionRef, extensionRef: {group: example.com, kind: Reply, name: r}}]", want: "Unverified"},
	// HTTPRouteWeight, HTTPRouteRequestMirror, HTTPRouteRequestPercentageMirror
	{name: "split", rule: "backendRefs: [{name: web, port: 80, weight: 9}, {name: gone, port: 80}]", says: []string{"Accepted=True", "ResolvedRefs=False/BackendNotFound"}, want: "Degraded ServiceNotFound"},
	{name: "split-to-nothing", rule: "backendRefs: [{name: web, port: 80, weight: 0}, {name: gone, port: 80}]", want: "Broken ServiceNotFound"},
	{name: "canary", rule: "backendRefs: [{name: web, port: 80}, {name: gone, port: 80, weight: 0}]", want: "Idle ServiceNotFound"},
	{name: "canary-rejected", rule: "backendRefs: [{name: web, port: 80}, {name: gone, port: 80, weight: 0}]", says: []string{"Accepted=True", "ResolvedRefs=False/BackendNotFound"}, want: "Broken ServiceNotFound", inFiles: "Idle ServiceNotFound"},
	{name: "canary-under-traefik", rule: "backendRefs: [{name: web, port: 80}, {name: gone, port: 80, weight: 0}]", want: "Idle ServiceNotFound",
		status: strings.NewReplacer("example.com/gateway", "traefik.io/gateway-controller", "as written", "'Cannot load gw-app/gone: not found'").
			Replace("parents: [" + parentEntry(edgeHTTP, 1, "Accepted=True", "ResolvedRefs=False/BackendNotFound") + "]")},
	{name: "beside-a-bad-listener", parent: infra("partly") + ", sectionName: good", want: "Healthy"},
	{name: "on-the-bad-listener", parent: infra("partly") + ", sectionName: bad", says: []string{"Accepted=False/NoMatchingParent"}, want: "Broken GatewayNotProgrammed", inFiles: "Healthy"},
	{name: "resting", rule: "backendRefs: [{name: resting, port: 80}, {name: web, port: 80, weight: 0}]", want: "Idle ScaledToZero"},
	{name: "split-to-resting", rule: "backendRefs: [{name: web, port: 80}, {name: resting, port: 80}]", want: "Degraded ScaledToZero"},
	{name: "split-to-redirect", rule: "backendRefs: [{name: web, port: 80, filters: [{type: RequestRedirect, requestRedirect: {scheme: https}}]}, {name: gone, port: 80}]", want: "Degraded ServiceNotFound"},
	{name: "mirror", rule: mirrorTo("web", ""), want: "Healthy"},
	{name: "mirror-gone", kind: "GRPCRoute", rule: mirrorTo("gone", ""), want: "Broken ServiceNotFound"},
	{name: "mirror-off", rule: mirrorTo("gone", "percent: 0, "), want: "Idle ServiceNotFound"},
	{name: "auth-gone", rule: toWeb + ", filters: [{type: ExternalAuth, externalAuth: {protocol: HTTP, http: {}, backendRef: {name: gone, port: 80}}}]", want: "Broken ServiceNotFound"},
	{name: "auth-resting", rule: toWeb + ", filters: [{type: ExternalAuth, externalAuth: {protocol: HTTP, http: {}, backendRef: {name: resting, port: 80}}}]", want: "Broken ScaledToZero"},
	// HTTPRouteReferenceGrant, HTTPRouteInvalidReferenceGrant, TCPRouteInvalidCrossNamespaceBackendRef
	{name: "granted", rule: "backendRefs: [{name: granted, namespace: gw-other, port: 80}]", want: "Healthy"},
	{name: "grant-for-another", rule: "backendRefs: [{name: private, namespace: gw-other, port: 80}]", want: "Broken RefNotPermitted"},
	{name: "grant-for-http", kind: "TCPRoute", parent: edge("tcp"), rule: "backendRefs: [{name: granted, namespace: gw-other, port: 80}]", want: "Broken RefNotPermitted"},
	{name: "far-backend", rule: "backendRefs: [{name: web, namespace: gw-far, port: 80}]", want: "Broken RefNotPermitted", inFiles: "Unverified"},
	// HTTPRouteInvalidParentRefNotMatchingSectionName, HTTPRouteInvalidParentRefSectionNameNotMatchingPort
	{name: "no-gateway", parent: "name: edge", want: "Broken NoMatchingParent", inFiles: "Unverified"},
	{name: "no-section", parent: edge("htp"), want: "Broken NoMatchingParent"},
	{name: "section-on-other-port", parent: edge("http") + ", port: 81", want: "Broken NoMatchingParent"},
	// HTTPRouteInvalidCrossNamespaceParentRef, HTTPRouteDisallowedKind, TCPRouteInvalidNonTCPListener
	{name: "other-namespace", parent: edge("own"), want: "Broken NotAllowedByListeners"},
	{name: "labelled", parent: edge("shop"), want: "Healthy"},
	{name: "labelled-by-name", parent: edge("by-name"), want: "Healthy"},
	{name: "not-labelled", parent: edge("bank"), want: "Broken NotAllowedByListeners"},
	{name: "kind-not-listed", parent: edge("grpc"), want: "Broken NotAllowedByListeners"},
	{name: "tcp-on-http", kind: "TCPRoute", want: "Broken NotAllowedByListeners"},
	{name: "any-listener", parent: infra("edge"), want: "Healthy"},
	// TLSRouteListenerPassthroughSupportedKinds, TCPRouteMultipleRoutesAttachment
	{name: "tcp-on-passthrough", kind: "TCPRoute", parent: edge("tls-for-tcp"), want: "Healthy", inFiles: "Broken NotAllowedByListeners"},
	{name: "tcp-contested", kind: "TCPRoute", parent: infra("mixed") + ", sectionName: shared", want: "Unverified", inFiles: "Healthy"},
	// HTTPRouteHostnameIntersection, TLSRouteInvalidNoMatchingListenerHostname
	{name: "deep-host", parent: edge("named"), hosts: "a.b.example.com, other.test", want: "Healthy"},
	{name: "wider-host", parent: edge("named"), hosts: "'*.com'", want: "Healthy"},
	{name: "apex-host", parent: edge("named"), hosts: "example.com, notexample.com", want: "Broken NoMatchingListenerHostname"},
	{name: "tls-other-host", kind: "TLSRoute", parent: edge("tls"), hosts: "other.test", want: "Broken NoMatchingListenerHostname"},
	// HTTPRouteHTTPSListener, GatewayHTTPListenerIsolation, GatewayInvalidTLSConfiguration, GatewaySecretReferenceGrantSpecific
	{name: "https", parent: infra("secure"), hosts: "a.example.com", want: "Healthy"},
	{name: "https-any-host", parent: infra("secure") + ", sectionName: wild", want: "Healthy"},
	{name: "https-displaced", parent: infra("secure") + ", sectionName: rest", hosts: "a.example.com", want: "Unverified"},
	{name: "https-too-deep", parent: infra("secure"), hosts: "a.b.example.com", want: "Broken CertificateNameMismatch"},
	{name: "https-expired", parent: infra("secure"), hosts: "old.test", want: "Broken CertificateExpired"},
	{name: "https-one-expired", parent: infra("secure"), hosts: "old.test, a.example.com", want: "Degraded CertificateExpired"},
	{name: "https-ending", parent: infra("secure"), hosts: "ending.test", want: "AtRisk CertificateExpiring"},
	{name: "https-no-secret", parent: infra("secure"), hosts: "gone.test", want: "Broken SecretNotFound", inFiles: "Unverified SecretNotFound"},
	{name: "https-lent", parent: infra("secure"), hosts: "lent.test", want: "Healthy"},
	{name: "https-not-lent", parent: infra("secure"), hosts: "kept.test", want: "Broken RefNotPermitted"},
	{name: "https-second-certificate", parent: infra("secure"), hosts: "www.two.test", want: "Healthy"},
	{name: "https-first-certificate", parent: infra("secure"), hosts: "old.two.test", want: "Broken CertificateExpired"},
	{name: "https-acm", parent: infra("secure") + ", sectionName: acm", hosts: "acm.test", want: "Unverified"},
	{name: "https-vault", parent: infra("secure"), hosts: "vault.test", want: "Unverified"},
	{name: "tls-terminated", kind: "TLSRoute", parent: edge("terminated"), hosts: "old.test", want: "Broken CertificateExpired"},
	// ListenerSetHTTPRouting, ListenerSetDefaultNotAllowed, ListenerSetGatewayParentSectionNameNotFound, ListenerSetReferenceGrant
	{name: "set", parent: "kind: ListenerSet, name: allowed", want: "Healthy"},
	{name: "set-refused", parent: "kind: ListenerSet, name: refused", want: "Broken NotAllowedByListeners"},
	{name: "set-section-on-gateway", parent: edge("extra"), want: "Broken NoMatchingParent"},
	{name: "set-without-grant", parent: "kind: ListenerSet, " + infra("borrower"), want: "Broken RefNotPermitted"},
	{name: "set-experimental", parent: "group: gateway.networking.x-k8s.io, kind: XListenerSet, name: x", rule: "backendRefs: [{name: private, namespace: gw-other, port: 80}]", want: "Broken RefNotPermitted"},
	// ListenerSetHostnameConflict, ListenerSetProtocolConflict
	{name: "set-conflicted", parent: "kind: ListenerSet, name: overlapping, sectionName: same", want: "Broken GatewayNotProgrammed"},
	{name: "set-displaced", parent: "kind: ListenerSet, name: overlapping, sectionName: wider", hosts: "a.example.com", want: "Unverified"},
	{name: "http-beside-tcp", parent: infra("mixed") + ", sectionName: http", want: "Broken GatewayNotProgrammed"},
	// MeshHTTPRouteSimpleSameNamespace, MeshPorts, MeshConsumerRoute
	{name: "mesh", parent: meshWeb + ", port: 80", want: "Healthy"},
	{name: "mesh-core", parent: "group: core, kind: Service, name: web", want: "Healthy"},
	{name: "mesh-headless", parent: "group: '', kind: Service, name: headless", want: "Healthy", inFiles: "Unverified"},
	{name: "mesh-no-port", parent: meshWeb + ", port: 81", want: "Broken NoMatchingParent"},
	{name: "mesh-no-service", parent: "group: '', kind: Service, name: gone", want: "Broken ServiceNotFound", inFiles: "Unverified"},
	{name: "mesh-across", parent: meshWeb, rule: "backendRefs: [{name: private, namespace: gw-other, port: 80}]", says: []string{"Accepted=True", "ResolvedRefs=False/RefNotPermitted"}, want: "Unverified"},
	// HTTPRouteObservedGenerationBump, GatewayObservedGenerationBump
	{name: "no-status", noEntry: true, want: "Unverified NoStatus", inFiles: "Healthy"},
	{name: "stale-good", edited: true, want: "Unverified NotReconciled", inFiles: "Healthy"},
	{name: "stale-bad", edited: true, says: []string{"Accepted=False/UnsupportedValue"}, want: "Unverified NotReconciled", inFiles: "Healthy"},
	{name: "stale-leftover", edited: true, want: "Healthy",
		status: "parents: [" + parentEntry(edge("htp"), 1, "Accepted=False/NoMatchingParent") + ", " + parentEntry(edgeHTTP, 2, "Accepted=True") + "]"},
	{name: "status-without-section", status: acceptedBy(infra("edge"), 1), want: "Healthy"},
	{name: "status-of-another", status: acceptedBy(infra("secure"), 1), want: "Unverified NoStatus", inFiles: "Healthy"},
	{name: "pending", says: []string{"Accepted=False/Pending"}, want: "Unverified NotReconciled", inFiles: "Healthy"},
	{name: "rejected", says: []string{"Accepted=False/UnsupportedValue"}, want: "Broken RouteRejected", inFiles: "Healthy"},
	{name: "rules-dropped", says: []string{"Accepted=True", "PartiallyInvalid=True/UnsupportedValue"}, want: "Degraded RouteRejected", inFiles: "Healthy"},
	{name: "gateway-down", parent: infra("down"), want: "Broken GatewayNotProgrammed", inFiles: "Healthy"},
	{name: "gateway-unaddressed", parent: infra("unaddressed"), want: "Broken NoAddress", inFiles: "Healthy"},
	{name: "gateway-silent", parent: infra("silent"), want: "Unverified NoStatus", inFiles: "Healthy"},
	{name: "gateway-behind", parent: infra("behind"), want: "Unverified NotReconciled", inFiles: "Healthy"},
	{name: "gateway-undecided", parent: infra("undecided"), want: "Unverified NotReconciled", inFiles: "Healthy"},
	{name: "gateway-without-client-certificate", parent: infra("anonymous"), want: "Unverified", inFiles: "Healthy"},
	{name: "listener-lacks-one-ca", parent: infra("mixed") + ", sectionName: mutual", want: "Degraded GatewayNotProgrammed", inFiles: "Healthy"},
	{name: "listener-early-good", parent: infra("early") + ", sectionName: good", want: "Healthy"},
	{name: "listener-early-bad", parent: infra("early") + ", sectionName: bad", want: "Broken GatewayNotProgrammed", inFiles: "Healthy"},
	{name: "listener-good", parent: infra("half") + ", sectionName: good", want: "Healthy"},
	{name: "listener-bad", parent: infra("half") + ", sectionName: bad", want: "Broken GatewayNotProgrammed", inFiles: "Healthy"},
	{name: "listener-both", parent: infra("half"), want: "Degraded GatewayNotProgrammed", inFiles: "Healthy"},
}
