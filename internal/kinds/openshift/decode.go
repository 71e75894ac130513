package openshift

import (
	"cmp"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"

	"github.com/kubeplumb/plumb/internal/refs"
	"github.com/kubeplumb/plumb/internal/state"
)

const (
	defaultWeight = 100
	passthrough   = "passthrough"
)

// route is what the checks read of a Route, besides its references. It never holds the private key.
type route struct {
	// host is empty until the cluster has generated one. For a wildcard Route it starts with "*.".
	host, path string
	routers    []RouterStatus
	// writtenHost is spec.host as it stands, which the routers repeat in their statuses.
	writtenHost string
	// judged is set for a Route from a file that the cluster has already, with the same host and path.
	judged bool

	// termination is edge, reencrypt or passthrough, or empty for plain HTTP.
	termination string
	// takesHTTP is set if a Route with TLS also answers or redirects plain HTTP.
	takesHTTP bool
	// hasChain is set if the Route gives intermediates beside its certificate.
	hasChain bool
	// certificate is the inline one, and secret the name of an external one. Without either, the router's default is used.
	certificate *state.Secret
	secret      string
	// certificateID changes when either does.
	certificateID string
}

func routeOf(referrer *refs.Referrer) *route { return referrer.Details.(*route) }

func (r *route) subject() string { return cmp.Or(r.host, "*") + r.path }

func decode(object *Route, referrer *refs.Referrer) {
	spec := object.Spec
	r := &route{host: hostOf(object), writtenHost: spec.Host, path: cmp.Or(spec.Path, "/"), routers: object.Status.Ingress}
	referrer.Host = r.host
	referrer.Details = r
	if spec.TLS != nil {
		r.readTLS(spec.TLS)
	}
	addBackend(referrer, "spec.to", spec.To, spec.Port)
	for i, backend := range spec.AlternateBackends {
		addBackend(referrer, fmt.Sprintf("spec.alternateBackends[%d]", i), backend, spec.Port)
	}
}

// hostOf falls back on the status, where a router puts the host that it has made from spec.subdomain.
func hostOf(object *Route) string {
	host := object.Spec.Host
	for _, router := range object.Status.Ingress {
		host = cmp.Or(host, router.Host)
	}
	if _, domain, found := strings.Cut(host, "."); found && object.Spec.WildcardPolicy == "Subdomain" {
		return "*." + domain
	}
	return host
}

func (r *route) readTLS(tls *TLS) {
	r.termination = strings.ToLower(tls.Termination)
	r.takesHTTP = tls.InsecureEdgeTerminationPolicy == "Allow" || tls.InsecureEdgeTerminationPolicy == "Redirect"
	r.hasChain = tls.CACertificate != ""
	switch {
	case r.termination == passthrough:
	case tls.ExternalCertificate != nil && tls.ExternalCertificate.Name != "":
		r.secret = tls.ExternalCertificate.Name
	case tls.Certificate != "":
		// The router also takes a key that stands in the certificate's field.
		r.certificate = state.ParseKeyPair([]byte(tls.Certificate), []byte(cmp.Or(tls.Key, tls.Certificate)))
	}
	r.certificateID = refs.NewID(r.termination, r.secret, tls.Certificate)
}

func addBackend(referrer *refs.Referrer, field string, backend Backend, port *RoutePort) {
	ref := &refs.Reference{Field: field, Subject: routeOf(referrer).subject()}
	switch {
	case backend.Name == "":
		ref.Invalid, ref.Opaque = true, "names no Service"
	case cmp.Or(backend.Kind, "Service") != "Service":
		ref.Invalid, ref.Opaque = true, "has the kind "+backend.Kind+", and a Route takes only Service"
	default:
		ref.Service = types.NamespacedName{Namespace: referrer.Namespace, Name: backend.Name}
	}
	if port == nil {
		ref.AllPorts = true
	} else {
		// The router compares the port as text, so "8080" is a number too.
		ref.Port = intstr.Parse(port.TargetPort.String())
	}
	if ptr.Deref(backend.Weight, defaultWeight) == 0 {
		ref.Unused = "its weight is 0"
	}
	referrer.Add(ref, backend.Name)
}
