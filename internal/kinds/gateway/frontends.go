package gateway

import (
	"slices"
	"strings"

	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/kubeplumb/plumb/finding"
	"github.com/kubeplumb/plumb/internal/probe"
	"github.com/kubeplumb/plumb/internal/probe/sample"
	"github.com/kubeplumb/plumb/internal/refs"
	"github.com/kubeplumb/plumb/internal/trace"
)

// frontends returns a way into the route for each host of each listener that takes it.
func frontends(p *trace.Pass, ref *refs.Reference) (all []trace.Frontend) {
	if ref.UDP {
		return nil
	}
	for _, to := range slices.Concat(routeOf(p.Referrer).parents, unnamedParents(p.Referrer)) {
		if !to.isGateway() {
			continue
		}
		a, _ := attach(p, to).withOwners()
		if len(a.owners) == 0 || a.owners[len(a.owners)-1].Kind != gatewayKind {
			continue
		}
		listeners, _ := a.matchListeners(a.owners[0])
		for _, l := range listeners {
			all = append(all, a.frontendsOn(l)...)
		}
	}
	return all
}

func (a attachment) frontendsOn(l servingListener) (all []trace.Frontend) {
	g := a.owners[len(a.owners)-1]
	frontend := trace.Frontend{
		Controller: trace.ControllerSearch{
			Named: g.controllerService, Gateway: g.NamespacedName, Addresses: g.addresses,
			PodPorts: slices.ContainsFunc(a.statuses(), func(s parentStatus) bool { return s.writer().listensOnPodPorts }),
		},
		TLS:            l.protocol == gatewayv1.HTTPSProtocolType || l.protocol == gatewayv1.TLSProtocolType,
		OwnCertificate: len(l.certificates) > 0,
	}
	if frontend.TLS {
		frontend.Controller.TLSPort = l.port
	} else {
		frontend.Controller.PlainPort = l.port
	}
	if a.Probes != nil && a.Probes.Settings().AppLevel() == probe.Call {
		certificate := a.checkCertificates(a.owners[0], l)
		frontend.BadCertificate = certificate != nil
		frontend.Unready = certificate.Is(finding.Broken) || !a.servesRules(l)
	}
	for _, host := range l.hosts {
		frontend.Host = host
		all = append(all, frontend)
	}
	return all
}

// servesRules is false where a status says that the controller does not serve the route on a listener, or not all of it.
func (a attachment) servesRules(l servingListener) bool {
	rejects := func(s parentStatus) bool {
		return s.conditions.current(accepted).isFalse() || s.conditions.current(resolvedRefs).isFalse()
	}
	// A handshake with a listener that ends TLS shows nothing of a TCP or TLS route.
	hidden := l.terminatesTLS && a.route.protocol != gatewayv1.HTTPProtocolType
	return !hidden && !slices.ContainsFunc(a.statuses(), rejects) && !a.checkListenerStatus(a.owners[0], l.listener).Is(finding.Broken)
}

func delivery(p *trace.Pass, ref *refs.Reference) trace.Delivery {
	b := backendOf(ref)
	d := trace.Delivery{Shared: int(b.weight) < b.rule.totalWeight, Customized: b.rule.changesRequests()}
	switch {
	case b.role != serves:
		// A mirror or an authorization service is asked in other ways than plumb's.
		return trace.Delivery{Protocol: probe.TCP}
	case p.Kind.Kind == "GRPCRoute":
		d.Protocol, d.Prefixes = probe.GRPC, b.rule.idleMethods()
	case routeOf(ref.From).protocol == gatewayv1.HTTPProtocolType:
		d.Protocol = probe.HTTP
		d.Prefixes, d.Exact = b.rule.pathsOfType(gatewayv1.PathMatchPathPrefix), b.rule.pathsOfType(gatewayv1.PathMatchExact)
	case passesTLSThrough(p, ref):
		d.Protocol, d.TLS = probe.TLS, trace.TLSBackend
	}
	if policy, err := policyFor(p, ref); policy != nil {
		d.TLS = trace.TLSBackend
	} else if err != nil {
		d.TLS = trace.MaybeTLSBackend
	}
	return d
}

// passesTLSThrough reports whether a TLSRoute's backends get the clients' own handshakes.
func passesTLSThrough(p *trace.Pass, ref *refs.Reference) bool {
	ways := frontends(p, ref)
	endsTLS := func(way trace.Frontend) bool { return way.OwnCertificate }
	return routeOf(ref.From).protocol == gatewayv1.TLSProtocolType && len(ways) > 0 && !slices.ContainsFunc(ways, endsTLS)
}

func (r *rule) changesRequests() bool {
	return slices.ContainsFunc(r.filters, func(filter gatewayv1.HTTPRouteFilterType) bool {
		return filter != gatewayv1.HTTPRouteFilterRequestMirror
	})
}

// pathsOfType returns the rule's paths that a HEAD request matches, with no header or query of its own.
func (r *rule) pathsOfType(pathType gatewayv1.PathMatchType) (paths []string) {
	for _, m := range r.matches {
		plain := !m.hasHeaders && len(m.query) == 0 && (m.method == "" || m.method == gatewayv1.HTTPMethodHead)
		if plain && m.pathType == pathType {
			paths = append(paths, m.path)
		}
	}
	return paths
}

// idleMethods returns methods that a gRPC rule matches, and that do nothing: the health check, or one that no service has.
func (r *rule) idleMethods() (methods []string) {
	for _, m := range r.matches {
		service, anyMethod := strings.CutSuffix(m.path, "/*")
		switch {
		case m.hasHeaders || m.isPattern || !anyMethod:
		case service == "/*" || strings.HasPrefix(probe.HealthCheckPath, service+"/"):
			methods = append(methods, probe.HealthCheckPath)
		default:
			methods = append(methods, service+"/"+sample.Name)
		}
	}
	return methods
}
