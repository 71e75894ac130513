package probe

import (
	"context"
	"errors"
	"time"

	"github.com/kubeplumb/plumb/internal/kube"
	"github.com/kubeplumb/plumb/internal/refs"
)

const (
	// requestMargin is how much longer than a backend's timeout a request through the API server may take.
	requestMargin = 3 * time.Second
	// repeats is how often a call that failed fast is made again, to tell a dead backend from a dead replica or a blip.
	repeats = 4
	// maxThrottledWait is how long a probe waits, in all, for an API server that says to come back later.
	maxThrottledWait = 10 * time.Second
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

// countCalls makes a call, and repeats it if it fails fast. An attempt that is not conclusive counts as neither a pass nor a failure.
func (r *Round) countCalls(try func(repeat int) Attempt) *EndToEnd {
	result := &EndToEnd{}
	for repeat := 0; repeat <= repeats; repeat++ {
		start := time.Now()
		attempt := try(repeat)
		switch {
		case attempt.Symptom == Worked:
			result.Passes++
		case attempt.Symptom.Conclusive():
			if result.Failures == 0 {
				result.Failure = attempt
			}
			result.Failures++
		case repeat == 0:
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
	return r.send(request, ref.Call.Timeout+requestMargin)
}

// send sends a request to the API server, and returns its reply or why there is none. Each try gets the whole timeout.
func (r *Round) send(request kube.Request, timeout time.Duration) (reply *kube.Reply, skipReason Attempt) {
	err := r.retryThrottled(func() (err error) {
		ctx, cancel := r.withTimeout(timeout)
		defer cancel()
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

// withTimeout returns a context for a request to the API server. The time that probes spend in queues does not count.
func (r *Round) withTimeout(timeout time.Duration) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancelCause(r.ctx)
	deadline := time.Now().Add(timeout)
	r.background.Go(func() {
		if r.timesOut(ctx, deadline) {
			cancel(context.DeadlineExceeded)
		}
	})
	return ctx, func() { cancel(nil) }
}

// retryThrottled repeats a try that was told to come back later, unless the caller will anyway. A thorough one needs
// a whole round to get through, which a new round's burst would not.
func (r *Round) retryThrottled(try func() error) error {
	if r.Retried && !r.Thorough {
		return try()
	}
	return kube.Unthrottled(r.ctx, maxThrottledWait, try)
}
