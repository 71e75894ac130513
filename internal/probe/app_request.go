package probe

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"io"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/kubeplumb/plumb/internal/kube"
	"github.com/kubeplumb/plumb/internal/version"
)

const (
	// appTimeout is how long an app may take to begin its answer.
	appTimeout = 10 * time.Second
	// refusalTimeout is how long a node may take to report that a port is closed.
	refusalTimeout = 2 * time.Second

	// HealthCheckPath is the method of gRPC's standard health service.
	HealthCheckPath = "/grpc.health.v1.Health/Check"
)

// Protocol is what a probe of an app speaks.
type Protocol int

// The protocols.
const (
	// TCP only opens a connection.
	TCP Protocol = iota
	// TLS only shakes hands.
	TLS
	// HTTP sends a HEAD request.
	HTTP
	// GRPC calls a method with an empty message.
	GRPC
)

// AppRequest is what a visitor asks of an app. It carries no body, cookie or credential.
type AppRequest struct {
	Protocol Protocol
	// Host is also the TLS server name. Path may have a query.
	Host, Path string
	// serverName, if set, is the TLS server name instead.
	serverName string
}

// Answer is how a request to an app ended. Its symptom is Worked for any reply, whatever the status.
type Answer struct {
	Attempt
	// Code is the HTTP status, or the one that stands for a gRPC status. It is zero where no request was sent.
	Code int
	// Content is the reply's type and length, and Headers are the sorted names of its headers. They tell who wrote it.
	Content string
	Headers []string
	// Certificate is the one that the server showed, or nil without TLS.
	Certificate *x509.Certificate
	// AskedForCertificate is set when the server asked for a client certificate.
	AskedForCertificate bool

	// redirectsToHTTPS is set for a redirect to HTTPS on the same host.
	redirectsToHTTPS bool
	// alerted is set where the server ended the handshake with a TLS alert.
	alerted bool
}

// Replied reports whether a server answered, or took the connection where no more was asked.
func (a Answer) Replied() bool { return a.Symptom == Worked }

// Succeeded reports whether the reply is a 2xx, or a connection where no more was asked.
func (a Answer) Succeeded() bool { return a.Replied() && a.Code < http.StatusMultipleChoices }

// Unavailable reports whether the reply is a 502, 503 or 504.
func (a Answer) Unavailable() bool {
	return a.Code >= http.StatusBadGateway && a.Code <= http.StatusGatewayTimeout
}

// Failed reports whether the attempt was made, and ended in a 5xx or in no reply.
func (a Answer) Failed() bool {
	return a.Code >= http.StatusInternalServerError || (a.Symptom.Conclusive() && !a.Replied())
}

// Same reports whether two replies look as if one program wrote both for the same reason.
func (a Answer) Same(other Answer) bool {
	return a.Replied() && other.Replied() && a.Code == other.Code && a.Content == other.Content && slices.Equal(a.Headers, other.Headers)
}

// CouldBeFrom reports whether a reply may be an app's, passed on by a proxy. A proxy adds headers, and drops few.
func (a Answer) CouldBeFrom(app Answer) bool {
	dropped := func(name string) bool { return !slices.Contains(a.Headers, name) }
	return a.Code == app.Code && a.Content == app.Content && !slices.ContainsFunc(app.Headers, dropped)
}

// connection says how to speak on a connection to an app or a controller.
type connection struct {
	// dial opens the connection, which ends with ctx.
	dial func(ctx context.Context) (net.Conn, error)
	tls  bool
	// h2c is HTTP/2 without TLS, which gRPC always needs there.
	h2c bool
	// pool, if set, holds plain HTTP/1.1 connections that may be used in place of dial.
	pool *http.Transport
	// scheme, if set, is passed on as a proxy would, in X-Forwarded-Proto.
	scheme string
}

// skipError carries an attempt that a dial could not make.
type skipError struct{ Attempt }

func (e skipError) Error() string { return e.Text }

// askApp sends one request, and waits for at most the timeout.
func (r *Round) askApp(request AppRequest, over connection, timeout time.Duration) Answer {
	ctx, cancel := context.WithCancelCause(r.ctx)
	defer cancel(nil)
	deadline := time.Now().Add(timeout)
	timer := time.AfterFunc(timeout, func() {
		if r.timesOut(ctx, deadline) {
			cancel(errTimedOut)
		}
	})
	defer timer.Stop()

	var answer Answer
	err := request.exchange(ctx, over, &answer)
	answer.Attempt = classifyAppError(causeOf(ctx, err), timeout)
	// A server that insists on a client certificate hangs up, and the node may report that before the server's own alert arrives.
	if answer.AskedForCertificate && answer.Symptom == ClientError && ctx.Err() == nil {
		answer.Attempt = Attempt{Symptom: ClientCertificate, Text: "it asks for a client certificate"}
	}
	// crypto/tls has no exported type for an alert that it receives.
	if failure, ok := errors.AsType[*net.OpError](err); ok {
		answer.alerted = failure.Op == "remote error"
	}
	return answer
}

func classifyAppError(err error, timeout time.Duration) Attempt {
	forward, fromNode := errors.AsType[*kube.ForwardError](err)
	skipped, wasSkipped := errors.AsType[skipError](err)
	switch {
	case err == nil:
		return Attempt{Symptom: Worked}
	case wasSkipped:
		return skipped.Attempt
	case errors.Is(err, errTimedOut):
		return timedOut(nil, timeout)
	case fromNode && strings.Contains(forward.Message, "connection refused"):
		return Attempt{Symptom: Refused, Text: "connection refused"}
	case fromNode && strings.Contains(forward.Message, "connection reset"):
		return Attempt{Symptom: Dropped, Text: "connection reset"}
	case fromNode || errors.Is(err, context.Canceled):
		return clientError(err)
	}
	return classifyTransport(err.Error())
}

// exchange goes as far as the protocol says, and fills in what it sees.
func (q AppRequest) exchange(ctx context.Context, over connection, answer *Answer) error {
	if over.pool != nil && q.Protocol == HTTP && !over.tls {
		return q.send(ctx, over.pool, over, answer)
	}
	conn, err := over.dial(ctx)
	if err != nil {
		return err
	}
	if q.Protocol == TCP {
		return confirmConnection(conn)
	}
	if over.tls {
		secured := tls.Client(conn, q.tlsConfig(answer))
		if err := secured.HandshakeContext(ctx); err != nil {
			return err
		}
		conn = secured
	}
	defer conn.Close()
	if q.Protocol == TLS {
		return nil
	}
	opened := func(context.Context, string, string) (net.Conn, error) { return conn, nil }
	transport := newAppTransport()
	transport.DialContext, transport.DialTLSContext, transport.DisableKeepAlives = opened, opened, true
	h2c := !over.tls && (over.h2c || q.Protocol == GRPC)
	transport.Protocols.SetHTTP1(!h2c)
	transport.Protocols.SetHTTP2(over.tls)
	transport.Protocols.SetUnencryptedHTTP2(h2c)
	return q.send(ctx, transport, over, answer)
}

func newAppTransport() *http.Transport {
	protocols := &http.Protocols{}
	protocols.SetHTTP1(true)
	return &http.Transport{Protocols: protocols, DisableCompression: true, MaxResponseHeaderBytes: maxKeptReply}
}

// confirmConnection hangs up, and waits for the server to do so too. Port-forward reports a refusal, but never a success.
func confirmConnection(conn net.Conn) error {
	ended := make(chan error, 1)
	go func() {
		_ = conn.Close()
		_, err := conn.Read(make([]byte, 1))
		ended <- err
	}()
	select {
	case err := <-ended:
		if symptom := classifyAppError(err, 0).Symptom; symptom == Refused || symptom == ClientError {
			return err
		}
	case <-time.After(refusalTimeout):
	}
	return nil
}

// tlsConfig verifies nothing, since who signed the certificate is the client's business. The trace checks its name and dates.
func (q AppRequest) tlsConfig(answer *Answer) *tls.Config {
	config := &tls.Config{
		ServerName:         cmp.Or(q.serverName, q.Host),
		InsecureSkipVerify: true,
		VerifyConnection: func(state tls.ConnectionState) error {
			answer.Certificate = state.PeerCertificates[0]
			return nil
		},
		GetClientCertificate: func(*tls.CertificateRequestInfo) (*tls.Certificate, error) {
			answer.AskedForCertificate = true
			return &tls.Certificate{}, nil
		},
	}
	if q.Protocol != TLS {
		config.NextProtos = []string{"h2", "http/1.1"}
	}
	return config
}

func (q AppRequest) send(ctx context.Context, transport http.RoundTripper, over connection, answer *Answer) error {
	request, err := q.build(ctx, over)
	if err != nil {
		return skipError{Attempt{Symptom: Inconclusive, Text: "the path " + q.Path + " is not valid in a URL"}}
	}
	response, err := transport.RoundTrip(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	answer.Code, answer.Headers = response.StatusCode, headerNames(response.Header)
	answer.Content = response.Header.Get("Content-Type") + " " + response.Header.Get("Content-Length")
	if location, err := response.Location(); err == nil && response.StatusCode/100 == 3 {
		answer.redirectsToHTTPS = location.Scheme == "https" && strings.EqualFold(location.Hostname(), q.Host)
	}
	if q.Protocol == GRPC && response.StatusCode == http.StatusOK {
		answer.Code, err = grpcOutcome(response)
	}
	return err
}

func (q AppRequest) build(ctx context.Context, over connection) (*http.Request, error) {
	target, err := url.ParseRequestURI(q.Path)
	if err != nil {
		return nil, err
	}
	// Connections are pooled by the URL's host, and one connection serves every host of a controller.
	target.Scheme, target.Host = "http", "pod"
	if over.tls {
		target.Scheme = "https"
	}
	request := &http.Request{Method: http.MethodHead, URL: target, Host: q.Host, Header: http.Header{}}
	request.Header.Set("User-Agent", version.UserAgent("plumb"))
	request.Header.Set("Accept", "*/*")
	if over.scheme != "" {
		request.Header.Set("X-Forwarded-Proto", over.scheme)
	}
	if q.Protocol == GRPC {
		const emptyMessageLength = 5
		request.Method, request.Body = http.MethodPost, io.NopCloser(bytes.NewReader(make([]byte, emptyMessageLength)))
		request.Header.Set("Content-Type", "application/grpc")
		request.Header.Set("Te", "trailers")
	}
	return request.WithContext(ctx), nil
}

// headerNames leaves out those that proxies commonly drop or replace.
func headerNames(header http.Header) (names []string) {
	replaced := []string{"Date", "Server", "Connection", "Keep-Alive", "Transfer-Encoding", "Trailer", "Upgrade", "X-Powered-By", "X-Pad"}
	for name := range header {
		if !slices.Contains(replaced, name) && !strings.HasPrefix(name, "X-Accel-") {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

// grpcStatuses maps the gRPC statuses that a proxy may write to their HTTP equivalents. Any other comes from a server that works.
var grpcStatuses = map[string]int{
	"4": http.StatusGatewayTimeout, "7": http.StatusForbidden, "12": http.StatusNotFound,
	"14": http.StatusServiceUnavailable, "16": http.StatusUnauthorized,
}

// notServing is the health service's whole message for NOT_SERVING.
const notServing = "\x00\x00\x00\x00\x02\x08\x02"

// grpcOutcome returns the HTTP status that stands for the end of a call.
func grpcOutcome(response *http.Response) (int, error) {
	body, err := io.ReadAll(io.LimitReader(response.Body, maxKeptReply))
	if string(body) == notServing {
		return http.StatusServiceUnavailable, err
	}
	status := cmp.Or(response.Trailer.Get("Grpc-Status"), response.Header.Get("Grpc-Status"))
	return cmp.Or(grpcStatuses[status], http.StatusOK), err
}
