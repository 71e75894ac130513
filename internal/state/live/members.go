package live

import (
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kubeplumb/plumb/internal/resource"
)

// members records which objects each watch by name or label holds. A watch by label reports an object as deleted
// when it only stops matching, so the object must stay in the store while another watch holds it.
type members struct {
	byWatch map[resource.Query]nameSet
	// holders counts the watches that hold each object, so that a deletion need not look at every watch.
	holders map[objectKey]int
}

type nameSet = sets.Set[types.NamespacedName]

type objectKey struct {
	kind *resource.Type
	name types.NamespacedName
}

func newMembers() members {
	return members{byWatch: map[resource.Query]nameSet{}, holders: map[objectKey]int{}}
}

// isFiltered reports whether a query selects by name or label. Only such watches have
// members: an object leaves a watch of a whole kind or namespace only when it is deleted.
func isFiltered(query resource.Query) bool {
	return query.Name != "" || query.Selector != "" || query.Node != ""
}

// hold reports whether any watch holds an object.
func (m members) hold(kind *resource.Type, name types.NamespacedName) bool {
	return m.holders[objectKey{kind, name}] > 0
}

func (m members) add(query resource.Query, name types.NamespacedName) {
	if !isFiltered(query) || m.byWatch[query].Has(name) {
		return
	}
	if m.byWatch[query] == nil {
		m.byWatch[query] = nameSet{}
	}
	m.byWatch[query].Insert(name)
	m.holders[objectKey{query.Type, name}]++
}

func (m members) remove(query resource.Query, name types.NamespacedName) {
	if !m.byWatch[query].Has(name) {
		return
	}
	m.byWatch[query].Delete(name)
	if len(m.byWatch[query]) == 0 {
		delete(m.byWatch, query)
	}
	key := objectKey{query.Type, name}
	m.holders[key]--
	if m.holders[key] == 0 {
		delete(m.holders, key)
	}
}

// replace sets a watch's members, and returns those of its earlier ones that no watch holds now.
func (m members) replace(query resource.Query, names nameSet) (released []types.NamespacedName) {
	for name := range m.byWatch[query].Difference(names) {
		m.remove(query, name)
		if !m.hold(query.Type, name) {
			released = append(released, name)
		}
	}
	for name := range names {
		m.add(query, name)
	}
	return released
}
