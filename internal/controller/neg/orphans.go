package neg

import (
	"errors"
	"time"

	"github.com/kubeplumb/plumb/internal/controller/neg/plan"
)

// When a NEG's Service, port or EndpointSlices are gone, only the pods show which endpoints must stay.
// The pod cache only proposes a detach, since a broken watch hides new pods. A live list must confirm it.

var errPodStillRuns = errors.New("a running pod still holds the IP, which the pod watch has not shown yet")

// unconfirmed returns the endpoints that are due for a live check of their pods.
func (g *group) unconfirmed(steps plan.Steps, now time.Time) []plan.Endpoint {
	if !g.wanted.NeedsPodList || g.listingPods {
		return nil
	}
	var endpoints []plan.Endpoint
	for _, endpoint := range steps.Detach {
		if !g.podGone.Has(endpoint) && !now.Before(g.setbacks[endpoint].until) {
			endpoints = append(endpoints, endpoint)
		}
	}
	return endpoints
}

// confirmPodsGone lists the namespace's pods, and allows the detach of those endpoints that none of them holds.
func (g *group) confirmPodsGone(endpoints []plan.Endpoint) {
	r, ctx := g.fleet.run, g.fleet.ctx
	g.listingPods = true
	g.start(func() func() {
		pods, err := r.podLister.running(ctx, g.owner.Service.Namespace)
		running := plan.RunningIn(g.Zone, pods, r.objects.topology)
		return func() {
			g.listingPods = false
			if g.wanted.NeedsPodList {
				g.recordPodList(endpoints, running, err)
			}
		}
	})
}

func (g *group) recordPodList(endpoints []plan.Endpoint, running plan.RunningPods, err error) {
	// The endpoints share one backoff, so that one list serves their next try too.
	var retry setback
	if err == nil {
		retry = g.setbacks[endpoints[0]].after(errPodStillRuns)
	} else {
		retry = g.setbacks[endpoints[0]].after(err)
		g.report(detach.String(), retry)
	}
	for _, endpoint := range endpoints {
		if err != nil || running.Hold(endpoint) {
			g.setbacks[endpoint] = retry
			continue
		}
		g.podGone.Insert(endpoint)
		delete(g.setbacks, endpoint)
	}
}
