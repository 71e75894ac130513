package live

import (
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kubeplumb/plumb/internal/resource"
)

// valuesPerSelector keeps a request's URL well within what proxies accept.
const valuesPerSelector = 200

// mergeSelectors replaces many queries by label with a few of the form `key in (values)`, since widening them would
// download every pod. It removes the replaced queries from wanted, and returns them by the query that covers them.
func mergeSelectors(wanted sets.Set[resource.Query], canRead func(resource.Query) bool) map[resource.Query][]resource.Query {
	selectors := equalitySelectors(wanted)
	if len(selectors) <= namesPerNamespace {
		return nil
	}
	merged := map[resource.Query][]resource.Query{}
	for group, byValue := range groupSelectors(selectors) {
		for values := range slices.Chunk(slices.Sorted(maps.Keys(byValue)), valuesPerSelector) {
			query := group.query(values)
			if !canRead(query) {
				continue
			}
			for _, value := range values {
				merged[query] = append(merged[query], byValue[value]...)
				wanted.Delete(byValue[value]...)
			}
		}
	}
	return merged
}

// equalitySelectors returns the labels of each query whose selector has only key=value terms.
func equalitySelectors(queries sets.Set[resource.Query]) map[resource.Query]labels.Set {
	selectors := map[resource.Query]labels.Set{}
	for query := range queries {
		selector, err := labels.ConvertSelectorToLabelsMap(query.Selector)
		if err == nil && len(selector) > 0 {
			selectors[query] = selector
		}
	}
	return selectors
}

// selectorGroup identifies the queries that one selector on a label's key can cover.
type selectorGroup struct {
	kind           *resource.Type
	namespace, key string
}

func (g selectorGroup) query(values []string) resource.Query {
	selector := g.key + " in (" + strings.Join(values, ",") + ")"
	return resource.Query{Type: g.kind, Scope: resource.Scope{Namespace: g.namespace, Selector: selector}}
}

// groupSelectors sorts queries into groups, and within a group by the value that they require of its key.
func groupSelectors(selectors map[resource.Query]labels.Set) map[selectorGroup]map[string][]resource.Query {
	namespaces, valuesByKey := sets.New[string](), map[string]sets.Set[string]{}
	for query, selector := range selectors {
		namespaces.Insert(query.Namespace)
		for key, value := range selector {
			if valuesByKey[key] == nil {
				valuesByKey[key] = sets.New[string]()
			}
			valuesByKey[key].Insert(value)
		}
	}
	byValueCount := func(a, b string) int { return len(valuesByKey[a]) - len(valuesByKey[b]) }

	groups := map[selectorGroup]map[string][]resource.Query{}
	for query, selector := range selectors {
		// The key with the most distinct values matches the fewest unwanted objects.
		key := slices.MaxFunc(slices.Sorted(maps.Keys(selector)), byValueCount)
		group := selectorGroup{kind: query.Type, key: key}
		if len(namespaces) <= readsPerKind {
			group.namespace = query.Namespace
		}
		if groups[group] == nil {
			groups[group] = map[string][]resource.Query{}
		}
		value := selector[key]
		groups[group][value] = append(groups[group][value], query)
	}
	return groups
}
