package probe

import (
	"context"
	"net/http"
	"strings"
	"time"

	discoveryv2 "k8s.io/api/apidiscovery/v2"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kubeplumb/plumb/internal/kube"
	"github.com/kubeplumb/plumb/internal/refs"
	"github.com/kubeplumb/plumb/internal/resource"
	"github.com/kubeplumb/plumb/internal/sleep"
	"github.com/kubeplumb/plumb/internal/text"
)

// staleSettles is the time that aggregated discovery gets to catch up with an API that has just come up.
const staleSettles = 700 * time.Millisecond

func (r *Round) throughAggregator(ref *refs.Reference) *EndToEnd {
	result := r.tally(func(int) Attempt {
		reply, obstacle := r.do(ref, kube.Request{Path: ref.Call.Path, Read: longestDiscovery})
		if reply == nil {
			return obstacle
		}
		switch status, _ := reply.Status(); {
		case reply.Code == http.StatusUnauthorized || reply.Code == http.StatusForbidden:
			return Attempt{Symptom: Denied, Text: "get " + ref.Call.Path}
		case reply.Code == http.StatusTooManyRequests:
			return throttled
		case reply.Code == http.StatusServiceUnavailable && status.Message == "service unavailable":
			return Attempt{Symptom: Unavailable}
		case strings.HasPrefix(status.Message, reachError):
			return Classify(status.Message)
		case strings.Contains(status.Message, "unable to load root certificates"):
			return Attempt{Symptom: BadBundle, Text: text.Clip(status.Message)}
		}
		return judgeDiscovery(reply)
	})
	switch {
	case result.Failure.Symptom == Unavailable:
		result.Failure.Text = r.whyUnavailable(ref)
	case result.Failures == 0 && result.Passes > 0:
		return r.unlessStale(ref.Call.Aggregation.GroupVersion, result)
	}
	return result
}

// unlessStale lets calls that passed stand if clients also find the version in aggregated discovery.
func (r *Round) unlessStale(version schema.GroupVersion, passed *EndToEnd) *EndToEnd {
	for look := range 2 {
		switch seen := r.freshnessAt(look); {
		case apierrors.IsForbidden(seen.err):
			return &EndToEnd{Passes: passed.Passes, Failure: Attempt{Symptom: Denied, Text: "get /apis"}}
		case seen.err != nil:
			return &EndToEnd{Passes: passed.Passes, Failure: Attempt{Symptom: ClientError, Text: "aggregated discovery could not be read: " + clientError(seen.err).Text}}
		case !seen.stale.Has(version):
			return passed
		}
	}
	return &EndToEnd{Failures: 1, Failure: Attempt{Symptom: Stale}}
}

// whyUnavailable reads the condition again, since it may have changed since the list.
func (r *Round) whyUnavailable(ref *refs.Reference) string {
	object, err := r.client.Get(r.ctx, resource.Query{Type: &refs.APIServices.Type, Scope: resource.Scope{Name: ref.From.Name}})
	if err == nil && object != nil {
		if current := refs.APIServices.Referrer(object).References[0]; current.Call != nil {
			ref = current
		}
	}
	why, _ := ref.Call.Aggregation.Unavailable()
	return why
}

// freshness has the versions that every client's discovery fails on. An API server
// without aggregated discovery answers with a document that has no such versions.
type freshness struct {
	stale sets.Set[schema.GroupVersion]
	err   error
}

func (r *Round) freshnessAt(look int) freshness {
	return r.freshness.Get(look, func() freshness {
		sleep.For(r.ctx, time.Duration(look)*staleSettles)
		ctx, cancel := context.WithTimeout(r.ctx, throttledProbe+headroom)
		defer cancel()
		const accept = "application/json;g=apidiscovery.k8s.io;as=APIGroupDiscoveryList;v="
		list, err := kube.GetJSON[discoveryv2.APIGroupDiscoveryList](ctx, r.client, "/apis", accept+"v2,"+accept+"v2beta1,application/json")
		if err != nil {
			return freshness{err: err}
		}
		stale := sets.New[schema.GroupVersion]()
		for _, group := range list.Items {
			for _, version := range group.Versions {
				if version.Freshness == discoveryv2.DiscoveryFreshnessStale {
					stale.Insert(schema.GroupVersion{Group: group.Name, Version: version.Version})
				}
			}
		}
		return freshness{stale: stale}
	})
}
