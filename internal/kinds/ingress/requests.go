package ingress

import (
	"cmp"
	"slices"
	"strings"

	networkingv1 "k8s.io/api/networking/v1"

	"github.com/kubeplumb/plumb/internal/probe"
	"github.com/kubeplumb/plumb/internal/refs"
	"github.com/kubeplumb/plumb/internal/trace"
)

// frontends returns the one way into a rule: its host, at the Ingress's address.
func frontends(p *trace.Pass, ref *refs.Reference) []trace.Frontend {
	ingress, host := detailsOf(ref.From), ruleOf(ref).host
	frontend := trace.Frontend{Host: host, Controller: trace.ControllerSearch{Addresses: ingress.addresses, PlainPort: 80, TLSPort: 443}}
	all, _ := allClasses(p)
	if class := classOf(ingress, all); class != nil {
		frontend.Controller.Named = class.controllerService
	}
	if entry := ingress.tlsFor(host); entry != nil {
		frontend.TLS, frontend.OwnCertificate = true, entry.SecretName != ""
		frontend.BadCertificate = p.Probes != nil && p.Probes.Settings().Apps && checkSecret(p, *entry) != nil
	}
	return []trace.Frontend{frontend}
}

func delivery(p *trace.Pass, ref *refs.Reference) trace.Delivery {
	ingress, match, controller := detailsOf(ref.From), ruleOf(ref), identify(p)
	d := trace.Delivery{Protocol: probe.HTTP, Host: match.host, Shared: match.indirect, Customized: ingress.customized}
	// Some controllers use the default backend only for the hosts of the Ingress's own rules.
	besideRules := match.isDefault && len(ref.From.References) > 1
	d.Indirect = besideRules || ingress.sharesRules || !controller.onUsualListener(ingress)

	// Cloud load balancers spell a prefix as /path/*.
	prefix := cmp.Or(match.path, "/")
	if strings.HasSuffix(prefix, "/*") {
		prefix = strings.TrimSuffix(prefix, "*")
	}
	switch {
	case match.pathType == networkingv1.PathTypeExact:
		d.Exact = []string{match.path}
	case prefix == literalPrefix(prefix):
		d.Prefixes = []string{prefix}
	}
	if ingress.mentionsTLS {
		d.TLS = trace.MaybeTLSBackend
	}
	switch ingress.backendProtocol {
	case "HTTPS":
		d.TLS = trace.TLSBackend
	case "GRPC", "GRPCS":
		d.Protocol, d.Prefixes = probe.GRPC, nil
	case "FCGI", "AJP":
		d.Protocol = probe.TCP
	}
	return d
}

// onUsualListener is false if an annotation confines an Ingress to ports that plumb does not know.
func (c controller) onUsualListener(ingress *details) bool {
	if len(c.usualListeners) == 0 || ingress.annotations[c.listenerAnnotations[0]] == "" {
		return true
	}
	return slices.ContainsFunc(strings.Split(ingress.annotations[c.listenerAnnotations[0]], ","), func(name string) bool {
		return slices.Contains(c.usualListeners, strings.TrimSpace(name))
	})
}

// requests returns the request that reaches a backend through the Ingress's address.
func requests(_ *trace.Pass, ref *refs.Reference) ([]probe.IngressRequest, *trace.Finding) {
	ingress, match := detailsOf(ref.From), ruleOf(ref)
	if ingress.address == "" {
		return nil, nil
	}
	request := probe.IngressRequest{
		Address: ingress.address, Port: 80, Host: trace.ExampleHost(match.host), Path: literalPrefix(match.path), Fallback: match.isDefault,
	}
	if entry := ingress.tlsFor(match.host); entry != nil {
		request.Port, request.TLS, request.OwnCertificate = 443, true, entry.SecretName != ""
	}
	return []probe.IngressRequest{request}, nil
}

// literalPrefix returns the part of a path that comes before any pattern.
func literalPrefix(path string) string {
	if at := strings.IndexAny(path, `*(^$[?+\{|`); at >= 0 {
		path = strings.TrimSuffix(path[:at], ".")
	}
	return "/" + strings.TrimPrefix(path, "/")
}

// tlsFor returns the TLS entry that lists a host, or nil.
func (d *details) tlsFor(host string) *networkingv1.IngressTLS {
	_, parent, _ := strings.Cut(host, ".")
	for i, entry := range d.tls {
		if slices.Contains(entry.Hosts, host) || slices.Contains(entry.Hosts, "*."+parent) {
			return &d.tls[i]
		}
	}
	return nil
}
