// Package live fills a store from a cluster: a Reader with one-off reads, and a Watcher with watches.
package live

import (
	"errors"

	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/kubeplumb/plumb/internal/kube"
	"github.com/kubeplumb/plumb/internal/resource"
	"github.com/kubeplumb/plumb/internal/state"
)

// Past these counts, one wider read is cheaper than many narrow ones.
const (
	namesPerNamespace = 3
	readsPerKind      = 32
)

// plan turns the wanted queries into few reads. It widens a query only to one that canRead accepts.
func plan(wanted sets.Set[resource.Query], canRead func(resource.Query) bool) sets.Set[resource.Query] {
	byNamespace := widen(wanted, namesPerNamespace, canRead, wholeNamespace)
	return widen(byNamespace, readsPerKind, canRead, wholeKind)
}

// wholeNamespace drops a query's name and selector, unless the result would span namespaces.
func wholeNamespace(query resource.Query) resource.Query {
	if query.Namespace != "" || !query.Type.Namespaced {
		query.Name, query.Selector = "", ""
	}
	return query
}

// wholeKind drops a query's scope, unless the kind's lists may not span namespaces.
func wholeKind(query resource.Query) resource.Query {
	if query.Type.ListFilter == "" {
		query.Scope = resource.Scope{}
	}
	return query
}

// widen replaces the queries under each wider one with it, if they number more than limit or include it.
func widen(
	queries sets.Set[resource.Query], limit int, canRead func(resource.Query) bool, wider func(resource.Query) resource.Query,
) sets.Set[resource.Query] {
	groups := map[resource.Query][]resource.Query{}
	for query := range queries {
		groups[wider(query)] = append(groups[wider(query)], query)
	}
	planned := sets.New[resource.Query]()
	for wide, narrow := range groups {
		cheaper := len(narrow) > limit || queries.Has(wide)
		if cheaper && canRead(wide) {
			planned.Insert(wide)
		} else {
			planned.Insert(narrow...)
		}
	}
	return planned
}

// isUnread reports whether a query has not been tried yet.
func isUnread(store *state.Store, query resource.Query) bool {
	return errors.Is(store.Table(query.Type).Outcome(query.Scope), state.ErrUnread)
}

// wasRead reports whether a query has succeeded.
func wasRead(store *state.Store, query resource.Query) bool {
	return store.Table(query.Type).Outcome(query.Scope) == nil
}

// hasInvalidName reports whether a query has a name or namespace that no object can have. The API server would reject it.
func hasInvalidName(query resource.Query) bool {
	if !kube.Nameable(query.Scope) {
		return true
	}
	return query.Type.NameLabel != "" && len(validation.IsValidLabelValue(query.Name)) > 0
}
