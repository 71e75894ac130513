package state

import (
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/kubeplumb/plumb/internal/refs"
	"github.com/kubeplumb/plumb/internal/resource"
)

// ReferenceGrants is the ReferenceGrant kind.
var ReferenceGrants = new(refs.GatewayType("ReferenceGrant", "referencegrants", func() resource.Object { return &gatewayv1.ReferenceGrant{} }))

func newGrant(grant *gatewayv1.ReferenceGrant) *gatewayv1.ReferenceGrantSpec { return new(grant.Spec) }

// permit is one pair of a grant's from and to. An empty name stands for every object of the kind.
type permit struct {
	from, to        schema.GroupKind
	namespace, name string
}

// permits holds what is granted in each namespace that a view was asked about.
type permits map[string]sets.Set[permit]

// Granted reports whether one object may name another, which across namespaces takes a ReferenceGrant beside the other.
func (v *View) Granted(from, to refs.Object) (bool, error) {
	if from.Namespace == to.Namespace {
		return true, nil
	}
	if err := require(v, v.store.grants, resource.Scope{Namespace: to.Namespace}, Required); err != nil {
		return false, err
	}
	return v.permitsIn(to.Namespace).HasAny(permit{from.Kind, to.Kind, from.Namespace, ""}, permit{from.Kind, to.Kind, from.Namespace, to.Name}), nil
}

func (v *View) permitsIn(namespace string) sets.Set[permit] {
	if known := v.permits[namespace]; known != nil {
		return known
	}
	groupKind := func(group gatewayv1.Group, kind gatewayv1.Kind) schema.GroupKind {
		return schema.GroupKind{Group: refs.CoreAsEmpty(group), Kind: string(kind)}
	}
	granted := sets.New[permit]()
	for _, grant := range v.store.grants.values(resource.Scope{Namespace: namespace}) {
		for _, from := range grant.From {
			for _, to := range grant.To {
				granted.Insert(permit{groupKind(from.Group, from.Kind), groupKind(to.Group, to.Kind), string(from.Namespace), string(ptr.Deref(to.Name, ""))})
			}
		}
	}
	if v.permits == nil {
		v.permits = permits{}
	}
	v.permits[namespace] = granted
	return granted
}
