package resource

import "k8s.io/apimachinery/pkg/runtime/schema"

// PointerTo constrains a type parameter to the pointer to a struct that is a Kubernetes object.
type PointerTo[T any] interface {
	*T
	Object
}

// GroupKind is the kind with its API group.
func (t *Type) GroupKind() schema.GroupKind { return schema.GroupKind{Group: t.Group, Kind: t.Kind} }

// KubectlName is an object as a kubectl command takes it: "ingress/web".
func (t *Type) KubectlName(name string) string {
	if t.Ambiguous {
		return t.Plural() + "/" + name
	}
	return t.Singular() + "/" + name
}
