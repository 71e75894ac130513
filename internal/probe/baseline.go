package probe

import (
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/kubeplumb/plumb/internal/kube"
	"github.com/kubeplumb/plumb/internal/sleep"
)

const missingPod = "plumb-probe.no-such-pod"

// baselineKey holds what may change how the API server treats a pods/proxy request.
type baselineKey struct {
	namespace, method string
	upgrade           bool
}

// baseline is the outcome of a proxy request for a pod that does not exist. It goes through everything that
// a probe does but the backend, so it shows which delays and errors are not the backend's.
type baseline struct {
	took time.Duration
	// skipReason is what stops probes, if anything does.
	skipReason Attempt
}

// baseline makes that request, once in a round.
func (r *Round) baseline(key baselineKey) baseline {
	return r.baselines.Get(key, func() baseline {
		path, _ := podPath(Address{Namespace: key.namespace, Pod: missingPod, Port: 443})
		timeout := maxRequestTime
		if key.upgrade {
			// A gateway may hold upgrades for ever, and an ordinary request can stand in.
			timeout = dialTimeout
		}
		reply, skipReason := r.send(kube.Request{Method: key.method, Path: path, Upgrade: key.upgrade}, timeout)
		if reply == nil {
			return baseline{skipReason: skipReason}
		}
		status, _ := reply.Status()
		if noSuchPod(status, missingPod) {
			return baseline{took: reply.Took}
		}
		permission := "create pods/proxy"
		if key.method == http.MethodGet {
			permission = "get pods/proxy"
		}
		return baseline{skipReason: r.refusal(status, permission)}
	})
}

// cancelOnTimeout cancels with errTimedOut after the timeout, plus whatever time the API server takes for itself.
// Latency, or a dead webhook that delays every request, is then not held against the backend.
func (r *Round) cancelOnTimeout(ctx context.Context, cancel context.CancelCauseFunc, key baselineKey, timeout time.Duration) {
	start := time.Now()
	r.background.Go(func() {
		if !sleep.For(ctx, slow) {
			return
		}
		baseline := r.baseline(key)
		if key.upgrade && baseline.skipReason.Symptom != NotTried {
			cancel(errors.New(baseline.skipReason.Text))
			return
		}
		cause := errTimedOut
		if baseline.skipReason.Symptom == ClientError {
			cause = errors.New(baseline.skipReason.Text)
		}
		if r.timesOut(ctx, start.Add(timeout+baseline.took+grace)) {
			cancel(cause)
		}
	})
}
