package probe

import (
	"cmp"
	"fmt"
	"net/http"
	"net/url"

	"github.com/kubeplumb/plumb/internal/kube"
	"github.com/kubeplumb/plumb/internal/probe/sample"
	"github.com/kubeplumb/plumb/internal/refs"
)

const (
	// maxKeptReply is how much of a reply is kept: far more than any review's, and little enough to hold for every open probe.
	maxKeptReply = 64 << 10
	// maxReviewReply is the size past which a reply counts as never ending. What is read and not kept still passes through buffers.
	maxReviewReply = 1 << 20
	// maxDiscoveryReply leaves room for a metrics adapter, which lists each metric as a resource.
	maxDiscoveryReply = 64 << 20
)

// call is a request for a replica, and how its reply is read.
type call struct {
	kube.Request
	judge func(*kube.Reply) Attempt
	// real is set for what the API server would send.
	real bool
}

// request is the call with its limits on the size of the reply.
func (c call) request() kube.Request {
	c.Keep, c.Read = maxKeptReply, cmp.Or(c.Read, maxReviewReply)
	return c.Request
}

// healthzCall only shows that something answers. Its path keeps it out of webhook handlers.
var healthzCall = call{
	Request: kube.Request{Method: http.MethodGet, Path: "/healthz"},
	judge:   func(*kube.Reply) Attempt { return Attempt{Symptom: Worked} },
}

// requestVariant is part of the cache key, so that different requests to one path do not share a result.
func requestVariant(c *refs.Call) string {
	switch {
	case c.Admission != nil:
		hook := c.Admission
		return fmt.Sprint("admission ", hook.ReviewVersion, hook.Mutating, hook.Mutating && hook.SeesWrites(), hook.DryRunSafe)
	case c.Conversion != nil:
		// A converter may know one kind and not the next.
		return "conversion " + c.Conversion.ReviewVersion + " " + c.Conversion.String()
	default:
		return "discovery"
	}
}

// callFor returns the request for each replica: the API server's if the level and the webhook allow it, or else healthzCall.
func (r *Round) callFor(ref *refs.Reference) call {
	post := func(body []byte, judge func([]byte) Attempt) call {
		query := url.Values{"timeout": {ref.Call.Timeout.String()}}
		return call{
			Request: kube.Request{Method: http.MethodPost, Path: Path(ref), Query: query, Body: body},
			judge:   func(reply *kube.Reply) Attempt { return judgeReply(reply, judge) },
			real:    true,
		}
	}
	if !r.calls(ref) {
		return healthzCall
	}
	switch c := ref.Call; {
	case c.Aggregation != nil:
		discovery := kube.Request{Method: http.MethodGet, Path: c.Path, Read: maxDiscoveryReply}
		return call{Request: discovery, judge: judgeOwnDiscovery, real: true}
	case c.Conversion != nil:
		review := sample.ConversionReview(c.Conversion)
		return post(review.Body, func(body []byte) Attempt { return judgeConversion(body, c.Conversion, review.UID) })
	case c.Admission.DryRunSafe:
		if review := r.samples.AdmissionReview(r.ctx, ref); review != nil {
			return post(review.Body, func(body []byte) Attempt { return judgeAdmission(body, c.Admission, review) })
		}
	}
	return healthzCall
}
