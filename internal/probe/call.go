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
	// keptReply is far above any review's reply, and small enough to hold for every open probe.
	keptReply = 64 << 10
	// longestReview is where a reply is taken never to end. What is read and not kept still passes through buffers.
	longestReview = 1 << 20
	// longestDiscovery leaves room for a metrics adapter, which lists each metric as a resource.
	longestDiscovery = 64 << 20
)

// call is a request for a replica, and how its reply is read.
type call struct {
	kube.Request
	judge func(*kube.Reply) Attempt
	// real is set for what the API server would send.
	real bool
}

func (c call) request() kube.Request {
	c.Keep, c.Read = keptReply, cmp.Or(c.Read, longestReview)
	return c.Request
}

// reachCall only shows that something answers. Its path keeps it out of webhook handlers.
var reachCall = call{
	Request: kube.Request{Method: http.MethodGet, Path: "/healthz"},
	judge:   func(*kube.Reply) Attempt { return Attempt{Symptom: Worked} },
}

// flavour differs between calls to one path of which one's reply says nothing of the other's.
func flavour(c *refs.Call) string {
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

func (r *Round) callFor(ref *refs.Reference) call {
	post := func(body []byte, judge func([]byte) Attempt) call {
		return call{
			Request: kube.Request{Method: http.MethodPost, Path: Path(ref), Query: url.Values{"timeout": {ref.Call.Timeout.String()}}, Body: body},
			judge:   func(reply *kube.Reply) Attempt { return judgeReply(reply, judge) },
			real:    true,
		}
	}
	switch c := ref.Call; {
	case !r.calls(ref):
	case c.Aggregation != nil:
		return call{Request: kube.Request{Method: http.MethodGet, Path: c.Path, Read: longestDiscovery}, judge: judgeOwnDiscovery, real: true}
	case c.Conversion != nil:
		review := sample.ConversionReview(c.Conversion)
		return post(review.Body, func(body []byte) Attempt { return judgeConversion(body, c.Conversion, review.UID) })
	case c.Admission.DryRunSafe:
		if review := r.samples.AdmissionReview(r.ctx, ref); review != nil {
			return post(review.Body, func(body []byte) Attempt { return judgeAdmission(body, c.Admission, review) })
		}
	}
	return reachCall
}
