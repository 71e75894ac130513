package gateway

import (
	"slices"

	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/kubeplumb/plumb/finding"
	"github.com/kubeplumb/plumb/internal/probe"
	"github.com/kubeplumb/plumb/internal/refs"
	"github.com/kubeplumb/plumb/internal/trace"
)

// requests returns one for each listener, host and path that lead to a backend's rule.
func requests(p *trace.Pass, ref *refs.Reference) (all []probe.IngressRequest, _ *trace.Finding) {
	b := backendOf(ref)
	if b.role != serves {
		return nil, nil
	}
	if len(b.rule.paths) == 0 {
		const format = "No request was sent for %s %s, %s: only an HTTPRoute's rule that a plain GET matches can have one."
		p.Note(format, p.Kind.Kind, p.Referrer.Name, ref.Field)
		return nil, nil
	}
	for _, to := range slices.Concat(routeOf(p.Referrer).parents, unnamedParents(p.Referrer)) {
		a := attach(p, to)
		// A parent that fails has its own result, which says more than a request would.
		checked, working := a.workingGateway()
		if !working {
			continue
		}
		g := checked.owners[len(checked.owners)-1]
		if g.address == "" {
			return nil, trace.Unverified(finding.NoAddress, "%s has no address to send a request to.", g.Object).At("no address")
		}
		for _, l := range checked.listeners {
			all = append(all, a.requestsTo(g.address, l, b.rule.paths)...)
		}
	}
	return all, nil
}

// workingGateway reports whether the parent is a Gateway that has taken the route, and against which nothing is known.
func (a attachment) workingGateway() (gatewayCheck, bool) {
	if !a.parent.isGateway() || !a.accepted() {
		return gatewayCheck{}, false
	}
	checked := a.checkGateway()
	failing := slices.ContainsFunc(checked.findings, func(f parentFinding) bool { return f.AtLeast(finding.Degraded) })
	return checked, len(checked.owners) > 0 && !failing
}

func (a attachment) requestsTo(address string, l servingListener, paths []string) (all []probe.IngressRequest) {
	template := probe.IngressRequest{Address: address, Port: l.port, TLS: l.protocol == gatewayv1.HTTPSProtocolType}
	standard := int32(80)
	if template.TLS {
		standard = 443
	}
	if l.port != standard && slices.ContainsFunc(a.statuses(), func(s parentStatus) bool { return s.writer().listensOnPodPorts }) {
		template.OtherPort = standard
	}
	for _, host := range l.hosts {
		for _, path := range paths {
			request := template
			request.Host, request.Path = trace.ExampleHost(host), path
			// A made-up host need not be in the certificate.
			request.OwnCertificate = request.Host == host && len(l.certificates) > 0
			all = append(all, request)
		}
	}
	return all
}
