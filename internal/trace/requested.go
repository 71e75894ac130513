package trace

import (
	"cmp"
	"slices"
	"strings"

	networkingv1 "k8s.io/api/networking/v1"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/kubeplumb/plumb/finding"
	"github.com/kubeplumb/plumb/internal/probe"
	"github.com/kubeplumb/plumb/internal/probe/sample"
	"github.com/kubeplumb/plumb/internal/refs"
)

// orRequested lets a request settle a backend that objects cannot.
func (w *walk) orRequested(f *fault) *fault {
	if f.verdict != finding.Unverified || f.reason != "" || w.unread != nil {
		return f
	}
	if failed := w.requested(); failed != nil || w.evidence == finding.EndToEnd {
		return failed
	}
	return f
}

// requested judges requests through the address of an Ingress or of a route's Gateways, where the user asked for them.
func (w *walk) requested() *fault {
	var visits []probe.IngressRequest
	var f *fault
	switch {
	case !w.Probes.RequestIngress:
	case w.from.Entrance != nil && w.from.Entrance.Address != "":
		visits = []probe.IngressRequest{ingressVisit(w.ref)}
	case w.from.Route != nil:
		visits, f = w.routeVisits()
	}
	for _, visit := range visits {
		if attempt := w.Probes.RequestThroughIngress(w.ref, visit); attempt != nil {
			w.evidence = finding.EndToEnd
			f = worse(f, w.judgeVisit(visit, *attempt))
		}
	}
	return f
}

func (w *walk) judgeVisit(visit probe.IngressRequest, attempt probe.Attempt) *fault {
	reason := cmp.Or(tlsReasons[attempt.Symptom], finding.BadResponse)
	switch attempt.Symptom {
	case probe.Worked:
		return nil
	case probe.Refused, probe.Unreachable:
		reason = finding.ConnectionRefused
	case probe.TimedOut:
		reason = finding.ResponseTimeout
	}
	return broken(reason, "A request for %s%s through the address %s fails (%s).", visit.Host, visit.Path, visit.Address, attempt.Text).
		at("a request").fixBy("See what the controller says of the "+w.from.Kind.Kind+":", w.onReferrer("describe"))
}

// someHost is a name that a host matches, which may be a wildcard or stand for any.
func someHost(host string) string {
	if host == "" || host == "*" {
		host = "*.invalid"
	}
	return strings.Replace(host, "*", sample.Name, 1)
}

func ingressVisit(ref *refs.Reference) probe.IngressRequest {
	entrance := ref.From.Entrance
	host, path, isRule := strings.Cut(ref.Subject, "/")
	if !isRule {
		host = ""
	}
	// A path may be a pattern, whose literal start is what can be asked for.
	if at := strings.IndexAny(path, `*(^$[?+\{|`); at >= 0 {
		path = strings.TrimSuffix(path[:at], ".")
	}
	visit := probe.IngressRequest{Address: entrance.Address, Port: 80, Host: someHost(host), Path: "/" + path, Fallback: !isRule}
	_, parent, _ := strings.Cut(host, ".")
	if at := slices.IndexFunc(entrance.TLS, func(entry networkingv1.IngressTLS) bool {
		return slices.Contains(entry.Hosts, host) || slices.Contains(entry.Hosts, "*."+parent)
	}); at >= 0 {
		visit.Port, visit.TLS, visit.OwnCertificate = 443, true, entrance.TLS[at].SecretName != ""
	}
	return visit
}

// routeVisits has one for each listener, host and path that lead to the reference's rule.
func (w *walk) routeVisits() (visits []probe.IngressRequest, _ *fault) {
	backend := w.ref.Backend
	if backend.Role != refs.Serves {
		return nil, nil
	}
	if len(backend.Paths) == 0 {
		w.note("No request was sent for %s %s, %s: only an HTTPRoute's rule that a plain GET matches can have one.", w.from.Kind.Kind, w.from.Name, w.ref.Field)
		return nil, nil
	}
	for _, parent := range slices.Concat(w.from.Route.Parents, w.unnamedParents()) {
		a := &attachment{walk: &walk{Input: w.Input, from: w.from}, parent: parent}
		// A parent that fails has its own result, which says more than a request would.
		if !parent.IsGateway() || !a.serves() {
			continue
		}
		gateway := a.chain[len(a.chain)-1]
		if gateway.Address == "" {
			return nil, unverified(finding.NoAddress, "%s has no address to send a request to.", gateway.Object).at("no address")
		}
		listeners, _ := a.listeners(a.chain[0])
		for _, l := range listeners {
			for _, host := range l.hosts {
				for _, path := range backend.Paths {
					visits = append(visits, a.visit(gateway.Address, l, host, path))
				}
			}
		}
	}
	return visits, nil
}

// serves reports whether the parent has taken the route, and nothing is known against it.
func (a *attachment) serves() bool {
	f := a.underGateway()
	return a.accepted() && len(a.chain) > 0 && a.chain[0] != nil && (f == nil || f.verdict != finding.Broken) &&
		!slices.ContainsFunc(a.outcomes, func(o Outcome) bool { return o.Verdict.AtLeast(finding.Degraded) })
}

func (a *attachment) visit(address string, l listener, host, path string) probe.IngressRequest {
	visit := probe.IngressRequest{Address: address, Port: l.Port, Host: someHost(host), Path: path, TLS: l.Protocol == gatewayv1.HTTPSProtocolType}
	// A made-up host need not be in the certificate.
	visit.OwnCertificate = visit.Host == host && len(l.Certificates) > 0
	// Traefik's listeners must name its pods' ports, which its Service usually maps to the standard ones.
	if standard := standardPort(visit.TLS); l.Port != standard && slices.ContainsFunc(a.reports(), byTraefik) {
		visit.OtherPort = standard
	}
	return visit
}

func standardPort(tls bool) int32 {
	if tls {
		return 443
	}
	return 80
}
