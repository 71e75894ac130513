package gateway

import (
	"cmp"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/kubeplumb/plumb/finding"
	"github.com/kubeplumb/plumb/internal/refs"
	"github.com/kubeplumb/plumb/internal/resource"
	"github.com/kubeplumb/plumb/internal/state"
	"github.com/kubeplumb/plumb/internal/trace"
)

var (
	gateways     = defineGateways(apiType[gatewayv1.Gateway]("Gateway", "gateways"), newGateway)
	listenerSets = defineGateways(apiType[gatewayv1.ListenerSet]("ListenerSet", "listenersets"), newListenerSet)
)

func defineGateways[O resource.Object](kind *resource.Type, keep func(O) *gateway) *state.Stored[gateway] {
	kind.Ambiguous = true
	stored := state.Define(kind, keep)
	stored.FromFile = (*gateway).dropStatus
	return stored
}

// storedAs returns the table for a Gateway or a ListenerSet.
func storedAs(object refs.Object) *state.Stored[gateway] {
	if object.Kind == listenerSetKind {
		return listenerSets
	}
	return gateways
}

// kubectlObject is a Gateway or a ListenerSet as a command names it.
func kubectlObject(object refs.Object) trace.Object {
	return trace.Object{Namespace: object.Namespace, Name: storedAs(object).KubectlName(object.Name)}
}

// gateway is what the checks read of a Gateway or a ListenerSet.
type gateway struct {
	refs.Object
	listeners  []listener
	conditions conditions
	// fromFile is set for one that has yet to be applied, and so has no status.
	fromFile bool

	// These are a Gateway's. The address is the first in its status.
	class, address string
	allowedSets    allowedNamespaces
	// addresses has them all, separated by spaces. controllerService is the value of the annotation that names its Service.
	addresses, controllerService string
	// parent is a ListenerSet's Gateway.
	parent refs.Object
}

// listener is what the checks read of a listener.
type listener struct {
	name, hostname string
	port           int32
	protocol       gatewayv1.ProtocolType
	// terminatesTLS is set where the listener needs a certificate.
	terminatesTLS bool
	certificates  []refs.Object
	// kinds is empty where the protocol alone decides which routes may attach.
	kinds         []schema.GroupKind
	allowedRoutes allowedNamespaces

	conditions     conditions
	attachedRoutes int32
}

// allowedNamespaces says from which namespaces routes, or ListenerSets, may attach.
type allowedNamespaces struct {
	from gatewayv1.FromNamespaces
	// selector is nil if there is none that parses.
	selector labels.Selector
}

func newAllowedNamespaces(from gatewayv1.FromNamespaces, selector *metav1.LabelSelector) allowedNamespaces {
	allowed := allowedNamespaces{from: from}
	if parsed, err := metav1.LabelSelectorAsSelector(selector); selector != nil && err == nil {
		allowed.selector = parsed
	}
	return allowed
}

func newGateway(object *gatewayv1.Gateway) *gateway {
	sets := ptr.Deref(ptr.Deref(object.Spec.AllowedListeners, gatewayv1.AllowedListeners{}).Namespaces, gatewayv1.ListenerNamespaces{})
	g := &gateway{
		Object:      refs.Object{Kind: gatewayKind, NamespacedName: types.NamespacedName{Namespace: object.Namespace, Name: object.Name}},
		conditions:  newConditions(object.Status.Conditions, object.Generation),
		class:       string(object.Spec.GatewayClassName),
		allowedSets: newAllowedNamespaces(ptr.Deref(sets.From, gatewayv1.NamespacesFromNone), sets.Selector),
	}
	g.controllerService = object.Annotations[finding.ControllerServiceAnnotation]
	for _, address := range object.Status.Addresses {
		g.address, g.addresses = cmp.Or(g.address, address.Value), strings.TrimSpace(g.addresses+" "+address.Value)
	}
	for _, spec := range object.Spec.Listeners {
		g.addListener(spec)
	}
	for _, status := range object.Status.Listeners {
		g.setListenerStatus(status, object.Generation)
	}
	return g
}

func newListenerSet(object *gatewayv1.ListenerSet) *gateway {
	to := object.Spec.ParentRef
	g := &gateway{
		Object:     refs.Object{Kind: listenerSetKind, NamespacedName: types.NamespacedName{Namespace: object.Namespace, Name: object.Name}},
		conditions: newConditions(object.Status.Conditions, object.Generation),
		parent:     objectRef{to.Group, to.Kind, to.Namespace, to.Name}.withDefaults(gatewayKind, object.Namespace),
	}
	for _, spec := range object.Spec.Listeners {
		g.addListener(gatewayv1.Listener(spec))
	}
	for _, status := range object.Status.Listeners {
		g.setListenerStatus(gatewayv1.ListenerStatus(status), object.Generation)
	}
	return g
}

func (g *gateway) addListener(spec gatewayv1.Listener) {
	allowed, tls := ptr.Deref(spec.AllowedRoutes, gatewayv1.AllowedRoutes{}), ptr.Deref(spec.TLS, gatewayv1.ListenerTLSConfig{})
	namespaces := ptr.Deref(allowed.Namespaces, gatewayv1.RouteNamespaces{})
	secure := spec.Protocol == gatewayv1.HTTPSProtocolType || spec.Protocol == gatewayv1.TLSProtocolType
	l := listener{
		name: string(spec.Name), hostname: string(ptr.Deref(spec.Hostname, "")), port: spec.Port, protocol: spec.Protocol,
		terminatesTLS: secure && ptr.Deref(tls.Mode, "") != gatewayv1.TLSModePassthrough,
		allowedRoutes: newAllowedNamespaces(ptr.Deref(namespaces.From, gatewayv1.NamespacesFromSame), namespaces.Selector),
	}
	if !hasOutsideCertificate(tls) {
		for _, to := range tls.CertificateRefs {
			l.certificates = append(l.certificates, objectRef{to.Group, to.Kind, to.Namespace, to.Name}.withDefaults(secretKind, g.Namespace))
		}
	}
	for _, kind := range allowed.Kinds {
		l.kinds = append(l.kinds, schema.GroupKind{Group: string(ptr.Deref(kind.Group, gatewayv1.GroupName)), Kind: string(kind.Kind)})
	}
	g.listeners = append(g.listeners, l)
}

func (g *gateway) setListenerStatus(status gatewayv1.ListenerStatus, generation int64) {
	if at := slices.IndexFunc(g.listeners, func(l listener) bool { return l.name == string(status.Name) }); at >= 0 {
		g.listeners[at].conditions, g.listeners[at].attachedRoutes = newConditions(status.Conditions, generation), status.AttachedRoutes
	}
}

// dropStatus is for an object from a file. If that is a dump, its status is about a cluster that the file may be going to change.
func (g *gateway) dropStatus() {
	g.fromFile, g.conditions = true, nil
	for i := range g.listeners {
		g.listeners[i].conditions, g.listeners[i].attachedRoutes = nil, 0
	}
}
