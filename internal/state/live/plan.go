// Package live fills a store from a cluster.
package live

import (
	"errors"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kubeplumb/plumb/internal/resource"
	"github.com/kubeplumb/plumb/internal/state"
)

// Past these counts, one wider read is cheaper than many narrow ones.
const (
	namesPerNamespace = 3
	readsPerKind      = 32
)

// plan turns what is wanted into few reads. It widens only to scopes that are open.
func plan(wanted sets.Set[resource.Query], open func(resource.Query) bool) sets.Set[resource.Query] {
	byNamespace := widen(wanted, namesPerNamespace, open, func(q resource.Query) resource.Query {
		if q.Namespace != "" || !q.Type.Namespaced {
			q.Name, q.Selector = "", ""
		}
		return q
	})
	return widen(byNamespace, readsPerKind, open, func(q resource.Query) resource.Query {
		if q.Type.ListFilter == "" {
			q.Scope = resource.Scope{}
		}
		return q
	})
}

// widen replaces the queries under each wider one with it, if they number more than limit or include it.
func widen(queries sets.Set[resource.Query], limit int, open func(resource.Query) bool, wider func(resource.Query) resource.Query) sets.Set[resource.Query] {
	groups := map[resource.Query][]resource.Query{}
	for query := range queries {
		groups[wider(query)] = append(groups[wider(query)], query)
	}
	planned := sets.New[resource.Query]()
	for wide, narrow := range groups {
		if (len(narrow) > limit || queries.Has(wide)) && open(wide) {
			planned.Insert(wide)
		} else {
			planned.Insert(narrow...)
		}
	}
	return planned
}

func unread(store *state.Store, query resource.Query) bool {
	return errors.Is(store.Table(query.Type).Outcome(query.Scope), state.ErrUnread)
}
