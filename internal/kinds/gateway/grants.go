package gateway

import (
	"fmt"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/kubeplumb/plumb/finding"
	"github.com/kubeplumb/plumb/internal/refs"
	"github.com/kubeplumb/plumb/internal/resource"
	"github.com/kubeplumb/plumb/internal/state"
	"github.com/kubeplumb/plumb/internal/trace"
)

var grants = state.Define(apiType[gatewayv1.ReferenceGrant]("ReferenceGrant", "referencegrants"),
	func(grant *gatewayv1.ReferenceGrant) *gatewayv1.ReferenceGrantSpec { return new(grant.Spec) })

// permission is one pair of a grant's from and to. An empty toName stands for every object of the kind.
type permission struct {
	fromKind, toKind      schema.GroupKind
	fromNamespace, toName string
}

// lacksGrant reports whether one object is known not to be allowed to name another.
// Across namespaces, that takes a ReferenceGrant beside the other.
func lacksGrant(view *state.View, from, to refs.Object) (bool, error) {
	if from.Namespace == to.Namespace {
		return false, nil
	}
	if err := view.Require(grants.Type, resource.Scope{Namespace: to.Namespace}, state.Required); err != nil {
		return false, err
	}
	toAll, toOne := permission{from.Kind, to.Kind, from.Namespace, ""}, permission{from.Kind, to.Kind, from.Namespace, to.Name}
	return !permissionsIn(view, to.Namespace).HasAny(toAll, toOne), nil
}

func permissionsIn(view *state.View, namespace string) sets.Set[permission] {
	groupKind := func(group gatewayv1.Group, kind gatewayv1.Kind) schema.GroupKind {
		return schema.GroupKind{Group: groupName(group), Kind: string(kind)}
	}
	type key struct{ namespace string }
	return state.Cached(view, key{namespace}, func() sets.Set[permission] {
		granted := sets.New[permission]()
		for _, grant := range grants.Held(view, resource.Scope{Namespace: namespace}) {
			for _, from := range grant.From {
				for _, to := range grant.To {
					granted.Insert(permission{
						groupKind(from.Group, from.Kind), groupKind(to.Group, to.Kind), string(from.Namespace), string(ptr.Deref(to.Name, "")),
					})
				}
			}
		}
		return granted
	})
}

func notPermitted(p *trace.Pass, from, to refs.Object) *trace.Finding {
	p.State.ReadAgain(grants.Type, types.NamespacedName{Namespace: to.Namespace})
	const advice = "Create a ReferenceGrant in namespace %s, from {group: %s, kind: %s, namespace: %s} to {group: %q, kind: %s, name: %s}"
	return trace.Broken(finding.RefNotPermitted, "No ReferenceGrant lets %ss in namespace %s name %s.", from.Kind.Kind, from.Namespace, to).
		At("no ReferenceGrant").
		WithFix(fmt.Sprintf(advice, to.Namespace, from.Kind.Group, from.Kind.Kind, from.Namespace, to.Kind.Group, to.Kind.Kind, to.Name))
}
