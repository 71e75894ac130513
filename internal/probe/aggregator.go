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
	"k8s.io/apiserver/pkg/authentication/user"
	apiregistrationv1 "k8s.io/kube-aggregator/pkg/apis/apiregistration/v1"

	"github.com/kubeplumb/plumb/internal/kube"
	"github.com/kubeplumb/plumb/internal/refs"
	"github.com/kubeplumb/plumb/internal/resource"
	"github.com/kubeplumb/plumb/internal/sleep"
	"github.com/kubeplumb/plumb/internal/text"
)

// discoveryDelay is the time that aggregated discovery gets to catch up with an API that has just come up.
const discoveryDelay = 700 * time.Millisecond

// throughAggregator has the API server pass a discovery request on to an aggregated API.
func (r *Round) throughAggregator(ref *refs.Reference) *EndToEnd {
	result := r.countCalls(func(int) Attempt {
		reply, skipReason := r.do(ref, kube.Request{Path: ref.Call.Path, Read: maxDiscoveryReply})
		if reply == nil {
			return skipReason
		}
		status, _ := reply.Status()
		switch {
		// The Available condition takes a while to show this.
		case reply.Code == http.StatusForbidden && strings.Contains(status.Message, `User "`+user.Anonymous+`"`):
			return Attempt{Symptom: Errored, Text: "403, since it takes the caller for " + user.Anonymous, Status: reply.Code}
		case reply.Code == http.StatusUnauthorized || reply.Code == http.StatusForbidden:
			return Attempt{Symptom: Denied, Text: "get " + ref.Call.Path}
		case reply.Code == http.StatusTooManyRequests:
			return throttled
		case reply.Code == http.StatusServiceUnavailable && status.Message == "service unavailable":
			return Attempt{Symptom: Unavailable}
		case strings.HasPrefix(status.Message, proxyErrorPrefix):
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
		return r.checkFreshness(ref.Call.Aggregation.GroupVersion, result)
	}
	return result
}

// checkFreshness turns calls that passed into a failure if aggregated discovery, which clients use, lists the version as stale.
func (r *Round) checkFreshness(version schema.GroupVersion, passed *EndToEnd) *EndToEnd {
	for reading := range 2 {
		seen := r.freshnessAt(reading)
		switch {
		case apierrors.IsForbidden(seen.err):
			return &EndToEnd{Passes: passed.Passes, Failure: Attempt{Symptom: Denied, Text: "get /apis"}}
		case seen.err != nil:
			unread := Attempt{Symptom: ClientError, Text: "aggregated discovery could not be read: " + clientError(seen.err).Text}
			return &EndToEnd{Passes: passed.Passes, Failure: unread}
		case !seen.stale.Has(version):
			return passed
		}
	}
	return &EndToEnd{Failures: 1, Failure: Attempt{Symptom: Stale}}
}

// whyUnavailable returns the message of an APIService's Available condition.
// It reads the object again, since it may have changed since the list.
func (r *Round) whyUnavailable(ref *refs.Reference) string {
	object, err := r.client.Get(r.ctx, resource.Query{Type: refs.APIServices, Scope: resource.Scope{Name: ref.From.Name}})
	aggregation := ref.Call.Aggregation
	if api, found := object.(*apiregistrationv1.APIService); found && err == nil {
		aggregation = refs.NewAggregation(api)
	}
	why, _ := aggregation.Unavailable()
	return why
}

// freshness is one reading of aggregated discovery. Every client's discovery fails on a stale version.
// An API server without aggregated discovery answers with a document that has none.
type freshness struct {
	stale sets.Set[schema.GroupVersion]
	err   error
}

// freshnessAt reads aggregated discovery once for all APIServices. A later reading waits for it to catch up.
func (r *Round) freshnessAt(reading int) freshness {
	return r.freshness.Get(reading, func() freshness {
		sleep.For(r.ctx, time.Duration(reading)*discoveryDelay)
		ctx, cancel := context.WithTimeout(r.ctx, maxThrottledWait+requestMargin)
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
