package openshift

import (
	"cmp"
	"slices"

	"github.com/kubeplumb/plumb/internal/probe"
	"github.com/kubeplumb/plumb/internal/refs"
	"github.com/kubeplumb/plumb/internal/trace"
)

// routerNamespace is where OpenShift's operator puts each router, with a Service router-internal-NAME.
const routerNamespace = "openshift-ingress"

// frontends returns a way into the Route for each router that has admitted it.
// A router's canonical host name is a DNS record that no object has, so its Service is found by its name too.
func frontends(p *trace.Pass, _ *refs.Reference) (all []trace.Frontend) {
	r := routeOf(p.Referrer)
	for _, router := range r.routers {
		if !r.admittedBy(router) || p.Referrer.FromFile() {
			continue
		}
		search := trace.ControllerSearch{Addresses: router.RouterCanonicalHostname}
		search.Usual.Namespace, search.Usual.Name = routerNamespace, "router-internal-"+router.RouterName
		if r.termination == "" {
			search.PlainPort = 80
		} else {
			search.TLSPort = 443
		}
		all = append(all, trace.Frontend{
			Controller: search, Host: r.host, TLS: r.termination != "",
			OwnCertificate: r.certificate != nil || r.secret != "", BadCertificate: len(checkCertificate(p)) > 0,
		})
	}
	return all
}

func delivery(p *trace.Pass, ref *refs.Reference) trace.Delivery {
	r := routeOf(p.Referrer)
	inUse := func(other *refs.Reference) bool { return other != ref && other.Unused == "" }
	d := trace.Delivery{Protocol: probe.HTTP, Prefixes: []string{r.path}, Shared: slices.ContainsFunc(p.Referrer.References, inUse)}
	switch r.termination {
	case passthrough:
		d.Protocol, d.TLS = probe.TLS, trace.TLSBackend
	case "reencrypt":
		d.TLS = trace.TLSBackend
	}
	return d
}

// requests returns the request that reaches a backend through each router's address.
func requests(p *trace.Pass, ref *refs.Reference) (all []probe.IngressRequest, _ *trace.Finding) {
	r := routeOf(p.Referrer)
	for _, way := range frontends(p, ref) {
		host := trace.ExampleHost(r.host)
		all = append(all, probe.IngressRequest{
			Address: cmp.Or(way.Controller.Addresses, host), Port: cmp.Or(way.Controller.TLSPort, way.Controller.PlainPort),
			Host: host, Path: r.path, TLS: way.TLS, OwnCertificate: way.OwnCertificate && host == r.host,
		})
	}
	return all, nil
}
