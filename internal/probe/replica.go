package probe

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubeplumb/plumb/internal/kube"
	"github.com/kubeplumb/plumb/internal/refs"
	"github.com/kubeplumb/plumb/internal/resource"
	"github.com/kubeplumb/plumb/internal/text"
)

const (
	// slow is when a probe starts to look for why it has no answer yet.
	slow = 400 * time.Millisecond
	// grace is added to a backend's timeout, for noise on the way.
	grace = 500 * time.Millisecond
	// maxRequestTime is just past the API server's own limit on a write.
	maxRequestTime = 36 * time.Second
)

var errTimedOut = errors.New("timed out")

// observeReplica probes one replica by both routes at once. It repeats the call through the tunnel if the proxied one fails or is slow.
func (r *Round) observeReplica(ref *refs.Reference, at Address) *Replica {
	call := r.callFor(ref)
	seen := &Replica{Called: call.real}
	if at.Pod == "" {
		seen.Handshake, seen.Tunnelled = r.viaTunnel(r.ctx, ref, at, call)
		return seen
	}
	if _, valid := podPath(at); !valid {
		seen.Gone = true
		return seen
	}

	needTunnel, tunnelled := make(chan struct{}), make(chan struct{})
	ctx, cancel := context.WithCancel(r.ctx)
	defer cancel()
	r.background.Go(func() {
		defer close(tunnelled)
		seen.Handshake = r.handshake(ref, at)
		select {
		case <-needTunnel:
		case <-time.After(slow + r.queueingDelay()):
		case <-ctx.Done():
		}
		if ctx.Err() == nil && seen.Handshake.Symptom == Worked {
			_, seen.Tunnelled = r.viaTunnel(ctx, ref, at, call)
		}
	})
	start := time.Now()
	r.fromControlPlane(seen, at, call, ref.Call.Timeout)
	if seen.Proxied.Symptom == Worked || seen.Gone {
		cancel()
	} else {
		close(needTunnel)
	}
	<-tunnelled
	// What kept the tunnel from opening may be what failed the request: the API server's errors look like a backend's.
	maybeAPIServers := seen.Proxied.Symptom == Errored && seen.Handshake.Symptom == ClientError
	// The port may have opened between the two probes.
	maybeOpenedSince := seen.Proxied.maybeEgressRefusal() && seen.Handshake.Symptom == Worked
	if maybeAPIServers || maybeOpenedSince {
		seen.Proxied, seen.Gone = r.viaProxy(at, call, ref.Call.Timeout)
	}
	seen.Proxied = behindEgressTunnel(seen.Proxied, seen.Handshake.Symptom)
	if seen.Proxied.Symptom.Connected() && seen.Proxied.Symptom != Unfinished {
		r.answerTime.add(time.Since(start))
	}
	return seen
}

// podPath returns a pod's proxy path, and false for a name that could
// change the request's path: an endpoint's targetRef is not validated.
func podPath(at Address) (string, bool) {
	valid := kube.Nameable(resource.Scope{Namespace: at.Namespace, Name: at.Pod}) && !strings.Contains(at.Pod, ":")
	return fmt.Sprintf("/api/v1/namespaces/%s/pods/%s%s:%d/proxy/", at.Namespace, text.If(!at.plainHTTP, "https:"), at.Pod, at.Port), valid
}

// viaProxy sends a call through pods/proxy, and also reports whether the pod is gone.
func (r *Round) viaProxy(at Address, call call, timeout time.Duration) (_ Attempt, gone bool) {
	request := call.request()
	prefix, _ := podPath(at)
	request.Path = prefix + strings.TrimPrefix(request.Path, "/")
	key := baselineKey{at.Namespace, call.Method, call.Upgrade}
	var reply *kube.Reply
	err := r.retryThrottled(func() (err error) {
		ctx, cancel := context.WithCancelCause(r.ctx)
		defer cancel(nil)
		r.cancelOnTimeout(ctx, cancel, key, timeout)
		reply, err = r.client.Do(ctx, request)
		return causeOf(ctx, err)
	})
	switch {
	case errors.Is(err, errTimedOut):
		return timedOut(reply, timeout), false
	case err != nil:
		return clientError(err), false
	}

	// An error may be the backend's, the API server's own, or that of a gateway in front of it.
	status, _ := reply.Status()
	if call.Upgrade && reply.Code >= http.StatusInternalServerError {
		return classifyUpgrade(status.Message), false
	}
	switch {
	case reply.OK():
	case reply.Code == http.StatusServiceUnavailable && strings.HasPrefix(status.Message, proxyErrorPrefix):
		return Classify(status.Message), false
	case noSuchPod(status, at.Pod):
		return Attempt{}, true
	case reply.Code == http.StatusBadRequest && status.Message == "address not allowed":
		return Attempt{Symptom: Inconclusive, Text: "the API server does not proxy to the pod's address"}, false
	default:
		if baseline := r.baseline(key); baseline.skipReason.Symptom != NotTried {
			return baseline.skipReason, false
		}
		// A webhook with one bad replica rejects only some probes. These may be a backend's words, so they blame nobody.
		if callError.MatchString(status.Message) {
			return Attempt{Symptom: ClientError, Text: text.Clip(status.Message)}, false
		}
	}
	return call.judge(reply), false
}

// timedOut is a call that ran out of time. begun is the part of the reply that had come, or nil.
func timedOut(begun *kube.Reply, timeout time.Duration) Attempt {
	if begun != nil {
		return Attempt{Symptom: Unfinished, Text: "the reply does not end in " + timeout.String()}
	}
	return Attempt{Symptom: TimedOut, Text: "no answer in " + timeout.String()}
}

// causeOf prefers the reason for which a request was ended to the error that this gave.
func causeOf(ctx context.Context, err error) error {
	if err == nil {
		return nil
	}
	return cmp.Or(context.Cause(ctx), err)
}

// clientError is an attempt that failed on plumb's side.
func clientError(err error) Attempt {
	if apierrors.IsTooManyRequests(err) {
		return throttled
	}
	return Attempt{Symptom: ClientError, Text: text.Clip(volatileText.ReplaceAllString(err.Error(), ""))}
}

// noSuchPod tells the API server's 404 for a pod from a backend's for a path.
func noSuchPod(status metav1.Status, name string) bool {
	return status.Code == http.StatusNotFound && status.Details != nil && status.Details.Kind == "pods" && status.Details.Name == name
}
