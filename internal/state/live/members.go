package live

import (
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubeplumb/plumb/internal/resource"
)

// members has the objects that each watch holds. A watch by label says "deleted" of an object that
// only stops matching, which another watch may still hold.
type members map[resource.Query]membership

// membership is nil for a watch of a whole kind or namespace, whose objects leave only for good.
type membership map[types.NamespacedName]bool

func newMembership(query resource.Query) membership {
	if query.Name == "" && query.Selector == "" {
		return nil
	}
	return membership{}
}

func nameOf(object resource.Object) types.NamespacedName {
	return types.NamespacedName{Namespace: object.GetNamespace(), Name: object.GetName()}
}

func (m membership) add(object resource.Object) {
	if m != nil {
		m[nameOf(object)] = true
	}
}

func (m membership) remove(object resource.Object) { delete(m, nameOf(object)) }

func (m members) hold(kind *resource.Type, name types.NamespacedName) bool {
	for query, held := range m {
		if query.Type == kind && held[name] {
			return true
		}
	}
	return false
}
