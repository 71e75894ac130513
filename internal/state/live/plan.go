// Package live fills a store from a cluster.
package live

import (
	"errors"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/labels"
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

// valuesPerSelector keeps a request's URL well within what proxies take.
const valuesPerSelector = 200

// mergeSelectors takes many queries by label out of wanted, and returns a few of the form
// `key in (values)` with those that each covers. Widening them would download every pod.
func mergeSelectors(wanted sets.Set[resource.Query], open func(resource.Query) bool) map[resource.Query][]resource.Query {
	selectors, namespaces := map[resource.Query]labels.Set{}, sets.New[string]()
	values := map[string]sets.Set[string]{}
	for query := range wanted {
		if set, err := labels.ConvertSelectorToLabelsMap(query.Selector); err == nil && len(set) > 0 {
			selectors[query] = set
			namespaces.Insert(query.Namespace)
			for key, value := range set {
				if values[key] == nil {
					values[key] = sets.New[string]()
				}
				values[key].Insert(value)
			}
		}
	}
	if len(selectors) <= namesPerNamespace {
		return nil
	}
	type group struct {
		resource.Query
		key string
	}
	groups := map[group]map[string][]resource.Query{}
	for query, set := range selectors {
		// The key whose values differ most brings the fewest objects that nobody wants.
		key := slices.MaxFunc(slices.Sorted(maps.Keys(set)), func(a, b string) int { return len(values[a]) - len(values[b]) })
		g := group{resource.Query{Type: query.Type}, key}
		if len(namespaces) <= readsPerKind {
			g.Namespace = query.Namespace
		}
		if groups[g] == nil {
			groups[g] = map[string][]resource.Query{}
		}
		groups[g][set[key]] = append(groups[g][set[key]], query)
	}
	merged := map[resource.Query][]resource.Query{}
	for g, byValue := range groups {
		for chunk := range slices.Chunk(slices.Sorted(maps.Keys(byValue)), valuesPerSelector) {
			if g.Selector = g.key + " in (" + strings.Join(chunk, ",") + ")"; !open(g.Query) {
				continue
			}
			for _, value := range chunk {
				merged[g.Query] = append(merged[g.Query], byValue[value]...)
				wanted.Delete(byValue[value]...)
			}
		}
	}
	return merged
}

func unread(store *state.Store, query resource.Query) bool {
	return errors.Is(store.Table(query.Type).Outcome(query.Scope), state.ErrUnread)
}
