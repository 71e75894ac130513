package probe

import (
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/kubeplumb/plumb/internal/kube"
	"github.com/kubeplumb/plumb/internal/sleep"
)

const controlPod = "plumb-probe.no-such-pod"

type controlKey struct {
	namespace, method string
	upgrade           bool
}

// control is a proxy request for a pod that does not exist. It goes through
// everything that a probe does but the backend, so it shows what is not the backend's doing.
type control struct {
	took time.Duration
	// obstacle is what stops probes, if anything does.
	obstacle Attempt
}

func (r *Round) control(key controlKey) control {
	return r.controls.Get(key, func() control {
		path, _ := podPath(Address{Namespace: key.namespace, Pod: controlPod, Port: 443})
		limit := requestLimit
		if key.upgrade {
			// A gateway may hold upgrades for ever, and an ordinary request can stand in.
			limit = openLimit
		}
		reply, obstacle := r.send(kube.Request{Method: key.method, Path: path, Upgrade: key.upgrade}, limit)
		if reply == nil {
			return control{obstacle: obstacle}
		}
		status, _ := reply.Status()
		if noSuchPod(status, controlPod) {
			return control{took: reply.Took}
		}
		permission := "create pods/proxy"
		if key.method == http.MethodGet {
			permission = "get pods/proxy"
		}
		return control{obstacle: r.refusal(status, permission)}
	})
}

// expire cancels with errTimedOut after limit, plus whatever time the API server takes for itself.
// Latency, or a dead webhook that delays every request, is then not held against the backend.
func (r *Round) expire(ctx context.Context, cancel context.CancelCauseFunc, key controlKey, limit time.Duration) {
	start := time.Now()
	r.helpers.Go(func() {
		if !sleep.For(ctx, slow) {
			return
		}
		control := r.control(key)
		if key.upgrade && control.obstacle.Symptom != NotTried {
			cancel(errors.New(control.obstacle.Text))
			return
		}
		cause := errTimedOut
		if control.obstacle.Symptom == ClientError {
			cause = errors.New(control.obstacle.Text)
		}
		if r.outlasts(ctx, start.Add(limit+control.took+grace)) {
			cancel(cause)
		}
	})
}
