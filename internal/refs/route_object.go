package refs

import (
	"cmp"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/kubeplumb/plumb/internal/resource"
)

// The kinds that routes and listeners name, and that plumb follows.
var (
	GatewayKind     = schema.GroupKind{Group: gatewayv1.GroupName, Kind: "Gateway"}
	ListenerSetKind = schema.GroupKind{Group: gatewayv1.GroupName, Kind: "ListenerSet"}
	ServiceKind     = schema.GroupKind{Kind: "Service"}
	SecretKind      = schema.GroupKind{Kind: "Secret"}
)

// GatewayType describes a kind of the Gateway API. In the fields that plumb reads, every version has the JSON of v1.
func GatewayType(kind, plural string, empty func() resource.Object) resource.Type {
	return resource.Type{
		GroupVersionResource: schema.GroupVersionResource{Group: gatewayv1.GroupName, Version: "v1", Resource: plural},
		Kind:                 kind,
		Namespaced:           true,
		New:                  empty,
		Versions:             []string{"v1", "v1beta1", "v1alpha3", "v1alpha2"},
	}
}

// Object is an object of any kind that a route or a listener names.
type Object struct {
	Kind schema.GroupKind
	types.NamespacedName
}

// String is "Gateway infra/public".
func (o Object) String() string { return o.Kind.Kind + " " + o.NamespacedName.String() }

// Named fills in what a reference leaves unset: the usual kind, and the namespace of the object that holds it.
func Named(usual schema.GroupKind, home string, group *gatewayv1.Group, kind *gatewayv1.Kind, namespace *gatewayv1.Namespace, name gatewayv1.ObjectName) Object {
	named := Object{usual, types.NamespacedName{Namespace: cmp.Or(string(ptr.Deref(namespace, "")), home), Name: string(name)}}
	named.Kind.Kind = cmp.Or(string(ptr.Deref(kind, "")), usual.Kind)
	if group != nil {
		named.Kind.Group = CoreAsEmpty(*group)
	}
	return named
}

// CoreAsEmpty takes "core" for the group without a name, as some meshes spell it.
func CoreAsEmpty(group gatewayv1.Group) string {
	if group == "core" {
		return ""
	}
	return string(group)
}
