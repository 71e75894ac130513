package gateway

import (
	"cmp"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/kubeplumb/plumb/internal/refs"
)

// The kinds that routes and listeners name, and that plumb follows.
var (
	gatewayKind     = schema.GroupKind{Group: gatewayv1.GroupName, Kind: "Gateway"}
	listenerSetKind = schema.GroupKind{Group: gatewayv1.GroupName, Kind: "ListenerSet"}
	secretKind      = schema.GroupKind{Kind: "Secret"}
)

// objectRef has the fields that all of the API's references share.
type objectRef struct {
	group     *gatewayv1.Group
	kind      *gatewayv1.Kind
	namespace *gatewayv1.Namespace
	name      gatewayv1.ObjectName
}

// withDefaults fills in what a reference leaves unset: the usual kind, and the namespace of the object that holds it.
func (r objectRef) withDefaults(kind schema.GroupKind, namespace string) refs.Object {
	kind.Kind = cmp.Or(string(ptr.Deref(r.kind, "")), kind.Kind)
	if r.group != nil {
		kind.Group = groupName(*r.group)
	}
	namespace = cmp.Or(string(ptr.Deref(r.namespace, "")), namespace)
	return refs.Object{Kind: kind, NamespacedName: types.NamespacedName{Namespace: namespace, Name: string(r.name)}}
}

// groupName takes "core" for the group without a name, as some meshes spell it.
func groupName(group gatewayv1.Group) string {
	if group == "core" {
		return ""
	}
	return string(group)
}

// objectOf is a route as a ReferenceGrant or a listener sees it.
func objectOf(route *refs.Referrer) refs.Object {
	return refs.Object{Kind: route.Kind.GroupKind(), NamespacedName: route.Key()}
}
