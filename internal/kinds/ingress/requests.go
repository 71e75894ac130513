package ingress

import (
	"slices"
	"strings"

	networkingv1 "k8s.io/api/networking/v1"

	"github.com/kubeplumb/plumb/internal/probe"
	"github.com/kubeplumb/plumb/internal/refs"
	"github.com/kubeplumb/plumb/internal/trace"
)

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
