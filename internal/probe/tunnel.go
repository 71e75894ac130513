package probe

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"net"
	"net/http"
	"os"
	"strconv"
	"strings"
	"syscall"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/kubeplumb/plumb/internal/kube"
	"github.com/kubeplumb/plumb/internal/refs"
	"github.com/kubeplumb/plumb/internal/sleep"
)

// dialTimeout is how long a tunnel, or a connection to an outside host, may take to open.
const dialTimeout = 3 * time.Second

type handshakeKey struct {
	Address
	serverName string
	http2      bool
}

// handshake makes one TLS handshake with a replica for all the references that share it.
func (r *Round) handshake(ref *refs.Reference, at Address) Handshake {
	return r.handshakes.Get(handshakeKey{at, ServerName(ref), offersHTTP2(ref)}, func() Handshake {
		handshake, _ := r.viaTunnel(r.ctx, ref, at, call{})
		return handshake
	})
}

// offersHTTP2 reports whether the API server would: it calls webhooks over HTTP/1.1.
func offersHTTP2(ref *refs.Reference) bool { return ref.Call.Aggregation != nil }

// viaTunnel shakes hands with a replica as the API server would, and then sends the call if there is one.
// The end of wanted drops the call at once, but a handshake that was cut off would be an error in the backend's log.
func (r *Round) viaTunnel(wanted context.Context, ref *refs.Reference, at Address, call call) (Handshake, Attempt) {
	if at.Host == "" {
		select {
		case r.tunnels <- struct{}{}:
			defer func() { <-r.tunnels }()
		case <-wanted.Done():
		}
	}
	if wanted.Err() != nil {
		return Handshake{}, Attempt{}
	}
	ctx, cancel := context.WithCancelCause(context.WithoutCancel(wanted))
	defer cancel(nil)
	defer context.AfterFunc(r.ctx, func() {
		sleep.For(ctx, slow)
		cancel(nil)
	})()
	start := time.Now()
	raw, skipReason := r.dial(ctx, cancel, at)
	if raw == nil {
		return Handshake{Attempt: skipReason}, skipReason
	}
	// Opening took a few round trips, as the handshake and the call will.
	deadline := time.Now().Add(ref.Call.Timeout + min(time.Since(start), dialTimeout) + grace)
	r.background.Go(func() {
		if r.timesOut(ctx, deadline) {
			cancel(errTimedOut)
		}
	})
	failure := func(begun *kube.Reply, err error) Attempt {
		var forward *kube.ForwardError
		switch {
		case errors.Is(context.Cause(ctx), errTimedOut):
			return timedOut(begun, ref.Call.Timeout)
		case errors.As(err, &forward) && strings.Contains(forward.Message, "connection refused"):
			return Attempt{Symptom: Refused, Text: "connection refused"}
		case forward != nil || ctx.Err() != nil:
			return clientError(causeOf(ctx, err))
		}
		return classifyTransport(err.Error())
	}

	handshake := Handshake{Attempt: Attempt{Symptom: Worked}}
	conn := tls.Client(raw, tlsConfig(ref, &handshake))
	defer conn.Close()
	if err := conn.HandshakeContext(ctx); err != nil {
		handshake.Attempt = failure(nil, err)
		return handshake, handshake.Attempt
	}
	r.handshakeTime.add(time.Since(start))
	if call.judge == nil {
		return handshake, Attempt{}
	}
	defer context.AfterFunc(wanted, func() { cancel(nil) })()
	transport := &http.Transport{
		DialTLSContext:         func(context.Context, string, string) (net.Conn, error) { return conn, nil },
		ForceAttemptHTTP2:      offersHTTP2(ref),
		DisableKeepAlives:      true,
		MaxResponseHeaderBytes: maxKeptReply,
	}
	reply, err := kube.Send(ctx, transport, baseURL(ref), call.request())
	// A reply without a length seems to end when ctx closes the tunnel.
	if err := cmp.Or(err, ctx.Err()); err != nil {
		return handshake, failure(reply, err)
	}
	return handshake, call.judge(reply)
}

// tlsConfig is the API server's side of a handshake. It records what the server presents and asks for in seen.
func tlsConfig(ref *refs.Reference, seen *Handshake) *tls.Config {
	config := &tls.Config{
		ServerName: ServerName(ref),
		MinVersion: tls.VersionTLS12,
		NextProtos: []string{"http/1.1"},
		// The trace verifies the chain afterwards. Breaking off here would put an error in the backend's log.
		InsecureSkipVerify: true,
		VerifyConnection: func(state tls.ConnectionState) error {
			seen.Chain = state.PeerCertificates
			return nil
		},
		GetClientCertificate: func(*tls.CertificateRequestInfo) (*tls.Certificate, error) {
			seen.AskedForCertificate = true
			return &tls.Certificate{}, nil
		},
	}
	if offersHTTP2(ref) {
		config.NextProtos = []string{"h2", "http/1.1"}
	}
	return config
}

// isNetworkFailure tells a dial that the network ended from one that failed in this process, as for want of file descriptors.
func isNetworkFailure(err error) bool {
	return os.IsTimeout(err) || errors.Is(err, syscall.EHOSTUNREACH) || errors.Is(err, syscall.ENETUNREACH)
}

// dial opens a connection that ends with ctx.
func (r *Round) dial(ctx context.Context, cancel context.CancelCauseFunc, at Address) (net.Conn, Attempt) {
	if at.Host != "" {
		conn, err := dialerFor(at).DialContext(ctx, "tcp", net.JoinHostPort(at.Host, strconv.Itoa(int(at.Port))))
		switch {
		case err == nil:
			return conn, Attempt{}
		case (at.Pod != "" || at.clusterIP) && errors.Is(err, syscall.ECONNREFUSED):
			return nil, Attempt{Symptom: Refused, Text: "connection refused"}
		case at.clusterIP && ctx.Err() == nil && isNetworkFailure(err):
			return nil, Attempt{Symptom: Unreachable, Text: clientError(err).Text}
		}
		return nil, Attempt{Symptom: Inconclusive, Text: clientError(causeOf(ctx, err)).Text}
	}
	var conn net.Conn
	skipReason := r.portForward(ctx, cancel, at.Namespace, func() (err error) {
		conn, err = r.client.Forward(ctx, at.Namespace, at.Pod, at.Port)
		return err
	})
	return conn, skipReason
}

// portForward runs open, which must use ctx, and cancels that if it takes too long. It returns the zero value if open worked.
func (r *Round) portForward(ctx context.Context, cancel context.CancelCauseFunc, namespace string, open func() error) Attempt {
	err := r.retryThrottled(func() error {
		opening, opened := context.WithCancel(ctx)
		defer opened()
		r.cancelOnTimeout(opening, cancel, baselineKey{namespace: namespace, method: http.MethodPost}, dialTimeout)
		return causeOf(ctx, open())
	})
	var refusal *apierrors.StatusError
	switch {
	case err == nil:
		return Attempt{}
	case errors.As(err, &refusal):
		return r.refusal(refusal.ErrStatus, "create pods/portforward")
	}
	return Attempt{Symptom: ClientError, Text: "port-forward: " + clientError(err).Text}
}
