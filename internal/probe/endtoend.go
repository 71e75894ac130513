package probe

import (
	"context"
	"errors"
	"time"

	"github.com/kubeplumb/plumb/internal/kube"
	"github.com/kubeplumb/plumb/internal/refs"
)

const (
	// headroom is how much longer than a backend's timeout a request through the API server may take.
	headroom = 3 * time.Second
	// repeats is how often a call that failed fast is made again, to tell a dead backend from a dead replica or a blip.
	repeats = 4
	// throttledProbe is how long a probe waits, in all, for an API server that says to come back later.
	throttledProbe = 10 * time.Second
)

var errStarting = errors.New("the API server was lost a moment ago, and is not ready again")

// realCall has the API server at the end of the round's connection call a backend.
func (r *Round) realCall(ref *refs.Reference, webhooks Webhooks) *EndToEnd {
	switch {
	case ref.Call.Aggregation != nil:
		return r.throughAggregator(ref)
	case ref.Call.Conversion != nil:
		return r.throughConversion(ref, webhooks)
	default:
		return r.throughAdmission(ref, webhooks)
	}
}

// tally makes a call, and repeats it if it fails fast. A call that is Worked passed, and one that is not Conclusive shows nothing.
func (r *Round) tally(try func(n int) Attempt) *EndToEnd {
	result := &EndToEnd{}
	for n := 0; n <= repeats; n++ {
		start := time.Now()
		switch attempt := try(n); {
		case attempt.Symptom == Worked:
			result.Passes++
		case result.Failures > 0 && attempt.Symptom.Conclusive():
			result.Failures++
		case attempt.Symptom.Conclusive():
			result.Failures, result.Failure = 1, attempt
		case n == 0:
			result.Failure = attempt
		}
		if result.Failures == 0 || r.Retried || time.Since(start) > slow {
			break
		}
	}
	return result
}

// do sends a request that makes the API server call ref's backend.
func (r *Round) do(ref *refs.Reference, request kube.Request) (*kube.Reply, Attempt) {
	return r.send(request, ref.Call.Timeout+headroom)
}

// send gives each try of a request the whole limit.
func (r *Round) send(request kube.Request, limit time.Duration) (reply *kube.Reply, obstacle Attempt) {
	err := r.unthrottled(func() (err error) {
		ctx, cancel := context.WithCancelCause(r.ctx)
		defer cancel(nil)
		deadline := time.Now().Add(limit)
		r.helpers.Go(func() {
			if r.outlasts(ctx, deadline) {
				cancel(context.DeadlineExceeded)
			}
		})
		if r.client.Starting(ctx) {
			return errStarting
		}
		reply, err = r.client.Do(ctx, request)
		return causeOf(ctx, err)
	})
	if err != nil {
		return nil, clientError(err)
	}
	return reply, Attempt{}
}

// unthrottled repeats a try that was told to come back later, unless the caller will anyway. A thorough one needs
// a whole round to get through, which a new round's burst would not.
func (r *Round) unthrottled(try func() error) error {
	if r.Retried && !r.Thorough {
		return try()
	}
	return kube.Unthrottled(r.ctx, throttledProbe, try)
}
