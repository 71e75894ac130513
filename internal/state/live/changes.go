package live

import (
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kubeplumb/plumb/internal/resource"
	"github.com/kubeplumb/plumb/internal/state"
)

// Changes holds the namespaces in which each kind has changed. The empty namespace stands for all, or for a kind that has none.
type Changes map[*resource.Type]sets.Set[string]

func (c Changes) add(kind *resource.Type, namespace string) {
	if c[kind] == nil {
		c[kind] = sets.New[string]()
	}
	c[kind].Insert(namespace)
}

// Affect reports whether the answer to a read may have changed. For a read by host, the store knows that.
func (c Changes) Affect(read state.Read) bool {
	namespaces := c[read.Kind]
	if len(namespaces) == 0 || read.Host != "" {
		return false
	}
	return read.Namespace == "" || namespaces.Has(read.Namespace) || namespaces.Has("")
}
