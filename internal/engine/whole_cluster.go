package engine

import (
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kubeplumb/plumb/internal/resource"
	"github.com/kubeplumb/plumb/internal/state"
	"github.com/kubeplumb/plumb/internal/state/live"
)

// fewNamespaces is how many have their pods watched one by one, well short of where a plan would take the whole cluster's.
const fewNamespaces = 8

// wholeCluster keeps the watches of a monitor that never stops in proportion. Services and slices are watched from
// the start, so that no fault waits for a list. Pods are watched only while a fault needs them, since they would
// double the memory. Secrets are asked for once, so that a refusal is not repeated for each Ingress.
type wholeCluster struct {
	store    *state.Store
	watcher  *live.Watcher
	podKinds []*resource.Type
	// podsIn holds the namespaces whose pods were asked about since everything was last traced, which needed settled of them.
	podsIn  sets.Set[string]
	settled int
}

func newWholeCluster(store *state.Store, watcher *live.Watcher) *wholeCluster {
	store.AllSecretsOrNone()
	store.ForgetLabels()
	return &wholeCluster{store: store, watcher: watcher, podKinds: store.PodKinds(), podsIn: sets.New[string]()}
}

// crowded asks for everything to be traced, which shows the watches that passing faults have left behind.
func (c *wholeCluster) crowded() bool { return len(c.podsIn) > c.settled+2*fewNamespaces }

func (c *wholeCluster) begin(tracesAll bool) {
	if tracesAll {
		clear(c.podsIn)
	}
}

func (c *wholeCluster) consulted(kind *resource.Type, namespace string) {
	if slices.Contains(c.podKinds, kind) {
		c.podsIn.Insert(namespace)
	}
}

// end returns the queries that the watches of whole kinds may not answer.
func (c *wholeCluster) end(tracedAll bool, wanted []resource.Query) []resource.Query {
	c.watcher.Start(resource.Query{Type: state.Services})
	c.watcher.Start(resource.Query{Type: state.EndpointSlices})
	if tracedAll {
		c.settled = len(c.podsIn)
		c.watcher.Drop(func(query resource.Query) bool {
			needed := c.podsIn.Has(query.Namespace) || query.Namespace == "" && len(c.podsIn) > fewNamespaces
			return !needed && slices.Contains(c.podKinds, query.Type)
		})
	}
	return slices.DeleteFunc(wanted, func(query resource.Query) bool {
		if query.Type != state.Secrets || c.store.Table(state.Secrets).Outcome(resource.Scope{}) == nil {
			return false
		}
		c.watcher.Start(resource.Query{Type: state.Secrets})
		return true
	})
}
