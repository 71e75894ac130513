package engine

import (
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kubeplumb/plumb/internal/resource"
	"github.com/kubeplumb/plumb/internal/state"
	"github.com/kubeplumb/plumb/internal/state/live"
)

// fewNamespaces is how many have their pods watched one by one. It is well below the count at which one watch of all pods is used.
const fewNamespaces = 8

// wholeCluster chooses the watches of a monitor that never stops. It is nil, and does nothing, in any other.
//
// Services and EndpointSlices are watched from the start, so that no fault waits for a list. Pods are watched only while a
// fault needs them, since they would double the memory. Secrets are asked for once, so that a refusal is not repeated.
type wholeCluster struct {
	store    *state.Store
	watcher  *live.Watcher
	podKinds []*resource.Type
	// podsIn holds the namespaces whose pods were read since the last resync, and podsAtResync how many that resync needed.
	podsIn       sets.Set[string]
	podsAtResync int
}

func newWholeCluster(store *state.Store, watcher *live.Watcher) *wholeCluster {
	store.AllSecretsOrNone()
	store.ForgetLabels()
	return &wholeCluster{store: store, watcher: watcher, podKinds: append(store.PodKinds(), state.PodWarnings), podsIn: sets.New[string]()}
}

// watchesTooMuch asks for a resync, which finds the watches that short-lived faults have left behind.
func (c *wholeCluster) watchesTooMuch() bool {
	return c != nil && len(c.podsIn) > c.podsAtResync+2*fewNamespaces
}

func (c *wholeCluster) begin(resync bool) {
	if c != nil && resync {
		clear(c.podsIn)
	}
}

func (c *wholeCluster) record(reads []state.Read) {
	for _, read := range reads {
		if c != nil && slices.Contains(c.podKinds, read.Kind) {
			c.podsIn.Insert(read.Namespace)
		}
	}
}

// end returns the wanted queries that the watches of whole kinds may not answer.
func (c *wholeCluster) end(resync bool, wanted []resource.Query) []resource.Query {
	if c == nil {
		return wanted
	}
	c.watcher.Start(resource.Query{Type: state.Services})
	c.watcher.Start(resource.Query{Type: state.EndpointSlices})
	if resync {
		c.podsAtResync = len(c.podsIn)
		c.watcher.Drop(c.unneeded)
	}
	return slices.DeleteFunc(wanted, func(query resource.Query) bool {
		if query.Type != state.Secrets || c.store.Table(state.Secrets).Outcome(resource.Scope{}) == nil {
			return false
		}
		c.watcher.Start(resource.Query{Type: state.Secrets})
		return true
	})
}

func (c *wholeCluster) unneeded(query resource.Query) bool {
	if !slices.Contains(c.podKinds, query.Type) || c.podsIn.Has(query.Namespace) {
		return false
	}
	return query.Namespace != "" || len(c.podsIn) <= fewNamespaces
}
