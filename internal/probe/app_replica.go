package probe

import (
	"context"
	"net"
	"net/http"
	"net/url"
	"path"
	"strings"
	"time"

	"github.com/kubeplumb/plumb/internal/kube"
	"github.com/kubeplumb/plumb/internal/sleep"
)

// repeatDelay is the pause before a request that failed is sent again.
const repeatDelay = 300 * time.Millisecond

// AppReplica is what plumb saw of one replica of an app. Neither of its two routes is the one that visitors' requests take.
type AppReplica struct {
	// Forwarded went by port-forward, which dials localhost inside the pod.
	Forwarded Answer
	// Proxied went by pods/proxy, which dials the pod's IP from the control plane. It is tried only where it may add something.
	Proxied Answer
	// SpeaksTLS and OnlyHTTP2 say how the replica replied, which need not be as expected.
	SpeaksTLS, OnlyHTTP2 bool
}

// appProbeKey holds all that makes two probes of a replica differ.
type appProbeKey struct {
	Address
	AppRequest
	expectTLS bool
	scheme    string
}

// newAppProbeKey lets all the hosts of a backend share a probe that sends no request.
func newAppProbeKey(at Address, request AppRequest, expectTLS bool, scheme string) appProbeKey {
	if request.Protocol == TCP {
		return appProbeKey{Address: at, expectTLS: expectTLS}
	}
	return appProbeKey{at, request, expectTLS, scheme}
}

// probeApp asks one replica by port-forward, once in a round.
func (r *Round) probeApp(key appProbeKey) AppReplica {
	return r.appProbes.Get(key, func() AppReplica {
		if _, valid := podPath(key.Address); !valid {
			return AppReplica{Forwarded: Answer{Attempt: Attempt{Symptom: Inconclusive, Text: "no pod can have its name"}}}
		}
		seen := r.findProtocol(key)
		if seen.Forwarded.Unavailable() && !r.Retried && sleep.For(r.ctx, repeatDelay) {
			seen.Forwarded = r.forwardTo(key, seen.SpeaksTLS, seen.OnlyHTTP2)
		}
		return seen
	})
}

// findProtocol tries the expected protocol first, and the others only if the replica does not understand that.
func (r *Round) findProtocol(key appProbeKey) AppReplica {
	first := AppReplica{Forwarded: r.forwardTo(key, key.expectTLS, false), SpeaksTLS: key.expectTLS}
	if key.Protocol < HTTP || !first.Forwarded.maybeWrongProtocol() {
		return first
	}
	other := AppReplica{Forwarded: r.forwardTo(key, !key.expectTLS, false), SpeaksTLS: !key.expectTLS}
	if other.Forwarded.Certificate != nil || (other.Forwarded.Replied() && !other.SpeaksTLS) {
		return other
	}
	if first.Forwarded.Replied() || key.Protocol == GRPC {
		return first
	}
	if h2c := r.forwardTo(key, false, true); h2c.Replied() {
		return AppReplica{Forwarded: h2c, OnlyHTTP2: true}
	}
	return first
}

// maybeWrongProtocol reports whether the server took the connection, and may not have understood what came.
func (a Answer) maybeWrongProtocol() bool {
	if a.Certificate != nil {
		return false
	}
	return a.Code == http.StatusBadRequest || a.Symptom == Dropped || a.Symptom == Malformed || a.Symptom == NotTLS
}

// forwardTo sends a request through a tunnel of its own.
func (r *Round) forwardTo(key appProbeKey, useTLS, h2c bool) Answer {
	select {
	case r.appTunnels <- struct{}{}:
		defer func() { <-r.appTunnels }()
	case <-r.ctx.Done():
		return Answer{}
	}
	defer takeTurn(r.newAppTunnels, minActiveTime+r.queueingDelay())()
	tunnel, cancel := context.WithCancelCause(r.ctx)
	defer cancel(nil)
	conn, skipReason := r.dial(tunnel, cancel, key.Address)
	if conn == nil {
		return Answer{Attempt: skipReason}
	}
	dial := func(ctx context.Context) (net.Conn, error) {
		context.AfterFunc(ctx, func() { cancel(nil) })
		return conn, nil
	}
	return r.askApp(key.AppRequest, connection{dial: dial, tls: useTLS, h2c: h2c, scheme: key.scheme}, appTimeout)
}

// withProxied adds what pods/proxy shows, where port-forward showed nothing or where the pod's IP is in doubt.
func (r *Round) withProxied(seen AppReplica, key appProbeKey, doubtPodIP bool) AppReplica {
	_, valid := podPath(key.Address)
	switch {
	case !valid:
	case seen.Forwarded.Symptom == Refused || !seen.Forwarded.Symptom.Conclusive():
		seen.Proxied = r.askViaProxy(key, key.expectTLS, appTimeout)
	case doubtPodIP && seen.Forwarded.Replied():
		// Only a refusal would add anything, and that comes at once. Many firewalls drop what the control plane sends.
		seen.Proxied = r.askViaProxy(key, seen.SpeaksTLS, slow)
	}
	return seen
}

type proxiedKey struct {
	appProbeKey
	timeout time.Duration
}

// askViaProxy cannot set the Host header, so all the hosts of a replica share one request.
func (r *Round) askViaProxy(key appProbeKey, speaksTLS bool, timeout time.Duration) Answer {
	key.AppRequest.Host, key.scheme, key.expectTLS = "", "", speaksTLS
	return r.proxiedApps.Get(proxiedKey{key, timeout}, func() Answer { return r.sendViaProxy(key, timeout) })
}

// sendViaProxy learns of a gRPC or TLS server only whether it takes a connection.
func (r *Round) sendViaProxy(key appProbeKey, timeout time.Duration) Answer {
	speaksTLS := key.expectTLS
	connected := func() Answer { return r.connectViaProxy(key.Address, speaksTLS, min(timeout, refusalTimeout)) }
	if key.Protocol != HTTP {
		return connected()
	}
	at := key.Address
	at.plainHTTP = !speaksTLS
	prefix, _ := podPath(at)
	ctx, cancel := context.WithCancelCause(r.ctx)
	defer cancel(nil)
	rights := baselineKey{namespace: at.Namespace, method: http.MethodGet}
	r.cancelOnTimeout(ctx, cancel, rights, timeout)
	reply, err := r.client.Do(ctx, kube.Request{Method: http.MethodHead, Path: prefix + pathBelowProxy(key.Path), Accept: "*/*"})
	if err != nil {
		return Answer{Attempt: Attempt{Symptom: Inconclusive, Text: clientError(causeOf(ctx, err)).Text}}
	}
	// A reply to HEAD has no body, so the API server's own errors look like the app's.
	if reply.Code >= http.StatusInternalServerError {
		if connection := connected(); !connection.Replied() {
			return connection
		}
	} else if reply.Code >= http.StatusBadRequest && r.baseline(rights).skipReason.Symptom != NotTried {
		return Answer{Attempt: r.baseline(rights).skipReason}
	}
	return Answer{Attempt: Attempt{Symptom: Worked}, Code: reply.Code}
}

// pathBelowProxy returns a path that cannot lead out of a pod's proxy path, however it is decoded.
func pathBelowProxy(requested string) string {
	target, err := url.ParseRequestURI(requested)
	if err != nil || strings.Contains(target.Path, "..") || strings.Contains(target.Path, "%") {
		return ""
	}
	cleaned := url.URL{Path: path.Clean("/" + target.Path)}
	// A rule for /cart/ need not match /cart.
	if cleaned.Path != "/" && strings.HasSuffix(target.Path, "/") {
		cleaned.Path += "/"
	}
	return strings.TrimPrefix(cleaned.EscapedPath(), "/")
}

// connectViaProxy learns whether the pod's IP takes a connection. It speaks the other protocol, so that no handler of the app runs.
func (r *Round) connectViaProxy(at Address, speaksTLS bool, timeout time.Duration) Answer {
	at.plainHTTP = speaksTLS
	anyReply := call{Request: kube.Request{Method: http.MethodGet, Path: upgradeCall.Path}, judge: upgradeCall.judge}
	attempt, _ := r.viaProxy(at, anyReply, timeout)
	switch {
	case attempt.Symptom == Dropped || attempt.Symptom.Connected():
		attempt = Attempt{Symptom: Worked}
	case attempt.Symptom != Refused && attempt.Symptom.Conclusive():
		attempt.Symptom = Inconclusive
	}
	return Answer{Attempt: attempt}
}
