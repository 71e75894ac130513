package probe

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubeplumb/plumb/internal/kube"
	"github.com/kubeplumb/plumb/internal/sleep"
	"github.com/kubeplumb/plumb/internal/text"
)

const controlPod = "plumb-probe.no-such-pod"

type controlKey struct{ namespace, method string }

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
		reply, obstacle := r.send(kube.Request{Method: key.method, Path: path}, requestLimit)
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

// refusal reads the API server's refusal to let a probe start.
func (r *Round) refusal(status metav1.Status, permission string) Attempt {
	if rejection, ok := r.noteRejection(status, nil); ok {
		return Attempt{Blind, fmt.Sprintf("the failing webhook %q rejects probes", rejection.webhook)}
	}
	if deniedByRBAC(status) {
		return Attempt{Denied, permission}
	}
	return otherFailure("", status)
}

// passing reports whether an error is one that a later try may not meet.
func passing(status metav1.Status) bool {
	return status.Code >= http.StatusInternalServerError ||
		slices.Contains([]int32{http.StatusUnauthorized, http.StatusNotFound, http.StatusConflict, http.StatusTooManyRequests}, status.Code)
}

// otherFailure is an error of the API server's that is not about the backend.
func otherFailure(prefix string, status metav1.Status) Attempt {
	if passing(status) {
		return Attempt{Blind, prefix + text.Clip(status.Message)}
	}
	return Attempt{Inconclusive, prefix + text.Clip(status.Message)}
}

func deniedByRBAC(status metav1.Status) bool {
	return apierrors.IsForbidden(&apierrors.StatusError{ErrStatus: status}) && strings.Contains(status.Message, " cannot ")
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
		cause := errTimedOut
		if control.obstacle.Symptom == Blind {
			cause = errors.New(control.obstacle.Text)
		}
		if r.outlasts(ctx, start.Add(limit+control.took+grace)) {
			cancel(cause)
		}
	})
}
