package neg

import (
	"maps"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kubeplumb/plumb/internal/controller/neg/gce"
	"github.com/kubeplumb/plumb/internal/controller/neg/plan"
)

// endpointCache is what a syncer knows of its NEG's endpoints, so that a change needs no list call.
type endpointCache struct {
	endpoints map[plan.Endpoint]plan.EndpointState
	// ipv6 holds the IPv6 address of each listed endpoint that has one, which a detach must repeat.
	ipv6 map[plan.Endpoint]string
	// changing holds the latest call for each endpoint that has one in flight.
	changing map[plan.Endpoint]*endpointCall
	backoffs map[plan.Endpoint]backoff
	// changedDuringRead holds the endpoints whose calls ended during the current read, which is out of date about them.
	changedDuringRead sets.Set[plan.Endpoint]
	// lastChange is when an attach or detach last succeeded.
	lastChange time.Time
	// podGone holds the endpoints that a live pod list has shown to have no pod.
	podGone     sets.Set[plan.Endpoint]
	listingPods bool
	// queued is set, for each endpointOp, while a call waits for the rate limiter. Endpoints that become due meanwhile join it.
	queued [2]bool
}

func (c *endpointCache) forgetEndpoints() {
	c.endpoints = map[plan.Endpoint]plan.EndpointState{}
	c.ipv6 = map[plan.Endpoint]string{}
	c.changing = map[plan.Endpoint]*endpointCall{}
	c.backoffs = map[plan.Endpoint]backoff{}
	c.changedDuringRead = sets.New[plan.Endpoint]()
	c.podGone = sets.New[plan.Endpoint]()
}

func (c *endpointCache) set(endpoint plan.Endpoint, state plan.EndpointState) {
	if state != plan.Absent {
		c.endpoints[endpoint] = state
		return
	}
	delete(c.endpoints, endpoint)
	delete(c.ipv6, endpoint)
	delete(c.podGone, endpoint)
}

// merge updates the cache from a list of the NEG's endpoints, and reports whether the two differed.
func (c *endpointCache) merge(members []gce.Member) (differed bool) {
	update := func(endpoint plan.Endpoint, listed plan.EndpointState) {
		if c.changing[endpoint] != nil || c.changedDuringRead.Has(endpoint) {
			return
		}
		cached := c.endpoints[endpoint]
		if cached != listed && cached != plan.Unknown {
			differed = true
		}
		c.set(endpoint, listed)
	}
	unlisted := sets.KeySet(c.endpoints)
	for _, member := range members {
		unlisted.Delete(member.Endpoint)
		update(member.Endpoint, listedState(member))
		if member.IPv6 != "" {
			c.ipv6[member.Endpoint] = member.IPv6
		}
	}
	for endpoint := range unlisted {
		update(endpoint, plan.Absent)
	}
	return differed
}

// listedState does not count a draining endpoint as attached. Someone has detached it, so if it is wanted it must be attached again.
func listedState(member gce.Member) plan.EndpointState {
	if member.Health == gce.Draining {
		return plan.Unknown
	}
	return plan.Attached
}

// lacksAttached reports whether a list leaves out an endpoint that is cached as attached.
func (c *endpointCache) lacksAttached(members []gce.Member) bool {
	listed := make(map[plan.Endpoint]plan.EndpointState, len(members))
	for _, member := range members {
		listed[member.Endpoint] = listedState(member)
	}
	for endpoint, cached := range c.endpoints {
		if cached == plan.Attached && listed[endpoint] != plan.Attached {
			return true
		}
	}
	return false
}

// pruneBackoffs forgets the failures of endpoints that need no more calls.
func (c *endpointCache) pruneBackoffs(steps plan.Steps) {
	if len(c.backoffs) == 0 {
		return
	}
	due := sets.New(steps.Attach...).Insert(steps.Detach...)
	maps.DeleteFunc(c.backoffs, func(e plan.Endpoint, _ backoff) bool { return !due.Has(e) && c.changing[e] == nil })
}
