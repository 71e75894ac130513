package neg

import (
	"cmp"
	"errors"
	"time"

	"github.com/kubeplumb/plumb/internal/controller/neg/plan"
)

// When a NEG's Service, port or EndpointSlices are gone, only the pods show which endpoints must stay.
// The pod cache only proposes a detach, since a broken watch hides new pods. A live list must confirm it.

var errPodStillRuns = errors.New("a running pod still holds the IP, which the pod watch has not shown yet")

// unconfirmedDetaches returns the endpoints whose detach waits for a live pod list.
func (s *syncer) unconfirmedDetaches(steps plan.Steps, now time.Time) []plan.Endpoint {
	if !s.wanted.NeedsPodList || s.listingPods {
		return nil
	}
	var endpoints []plan.Endpoint
	for _, endpoint := range steps.Detach {
		if !s.podGone.Has(endpoint) && !now.Before(s.backoffs[endpoint].retryAt) {
			endpoints = append(endpoints, endpoint)
		}
	}
	return endpoints
}

// confirmPodsGone lists the namespace's pods, and allows the detach of those endpoints that none of them has.
func (s *syncer) confirmPodsGone(endpoints []plan.Endpoint) {
	r, ctx := s.manager.run, s.manager.ctx
	s.listingPods = true
	s.start(func() func() {
		pods, err := r.podLister.running(ctx, s.owner.Service.Namespace)
		running := plan.RunningIn(s.Zone, pods, r.objects.topology)
		return func() {
			s.listingPods = false
			if s.wanted.NeedsPodList {
				s.recordPodList(endpoints, running, err)
			}
		}
	})
}

func (s *syncer) recordPodList(endpoints []plan.Endpoint, running plan.RunningPods, err error) {
	// The endpoints share one backoff, so that one list serves their next try too.
	retry := s.backoffs[endpoints[0]].after(cmp.Or(err, errPodStillRuns))
	if err != nil {
		s.reportFailure(detach.String(), retry)
	}
	for _, endpoint := range endpoints {
		if err != nil || running.Has(endpoint) {
			s.backoffs[endpoint] = retry
			continue
		}
		s.podGone.Insert(endpoint)
		delete(s.backoffs, endpoint)
	}
}
