package state

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/utils/ptr"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/kubeplumb/plumb/internal/refs"
)

// Listener is what the trace reads of a listener.
type Listener struct {
	Name, Hostname string
	Port           int32
	Protocol       gatewayv1.ProtocolType
	// Terminates is set where the listener needs a certificate.
	Terminates   bool
	Certificates []refs.Object
	// Kinds is empty where the protocol alone decides.
	Kinds      []schema.GroupKind
	Routes     Admission
	Conditions refs.Conditions
	// Attached is how many routes the status counts.
	Attached int32
}

// Admission says which namespaces may attach.
type Admission struct {
	From gatewayv1.FromNamespaces
	// Selector is nil if there is none that parses.
	Selector labels.Selector
}

func newAdmission(from *gatewayv1.FromNamespaces, usual gatewayv1.FromNamespaces, selector *metav1.LabelSelector) Admission {
	admission := Admission{From: ptr.Deref(from, usual)}
	if parsed, err := metav1.LabelSelectorAsSelector(selector); selector != nil && err == nil {
		admission.Selector = parsed
	}
	return admission
}

func (g *Gateway) addListener(spec gatewayv1.Listener) {
	allowed, tls := ptr.Deref(spec.AllowedRoutes, gatewayv1.AllowedRoutes{}), ptr.Deref(spec.TLS, gatewayv1.ListenerTLSConfig{})
	namespaces := ptr.Deref(allowed.Namespaces, gatewayv1.RouteNamespaces{})
	secure := spec.Protocol == gatewayv1.HTTPSProtocolType || spec.Protocol == gatewayv1.TLSProtocolType
	listener := Listener{
		Name: string(spec.Name), Hostname: string(ptr.Deref(spec.Hostname, "")), Port: spec.Port, Protocol: spec.Protocol,
		Terminates: secure && ptr.Deref(tls.Mode, "") != gatewayv1.TLSModePassthrough,
		Routes:     newAdmission(namespaces.From, gatewayv1.NamespacesFromSame, namespaces.Selector),
	}
	// Under AWS VPC Lattice the certificate is in ACM, and a reference only satisfies the schema.
	if tls.Options["application-networking.k8s.aws/certificate-arn"] != "" {
		tls.CertificateRefs = nil
	}
	for _, to := range tls.CertificateRefs {
		listener.Certificates = append(listener.Certificates, refs.Named(refs.SecretKind, g.Namespace, to.Group, to.Kind, to.Namespace, to.Name))
	}
	for _, kind := range allowed.Kinds {
		listener.Kinds = append(listener.Kinds, schema.GroupKind{Group: string(ptr.Deref(kind.Group, gatewayv1.GroupName)), Kind: string(kind.Kind)})
	}
	g.Listeners = append(g.Listeners, listener)
}

func (g *Gateway) setStatus(status gatewayv1.ListenerStatus, generation int64) {
	if at := slices.IndexFunc(g.Listeners, func(l Listener) bool { return l.Name == string(status.Name) }); at >= 0 {
		g.Listeners[at].Conditions, g.Listeners[at].Attached = refs.NewConditions(status.Conditions, generation), status.AttachedRoutes
	}
}
