package kube

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptrace"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/moby/spdystream"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	portforwardnames "k8s.io/apimachinery/pkg/util/portforward"
	"k8s.io/client-go/tools/portforward"
	"k8s.io/client-go/transport/websocket"
	"k8s.io/streaming/pkg/httpstream"
	"k8s.io/streaming/pkg/httpstream/spdy"
)

// ForwardError means that the node could not connect a tunnel to the port, or that the tunnel itself was closed.
type ForwardError struct{ Message string }

func (e *ForwardError) Error() string { return e.Message }

// Tunnel is a port-forward session with one pod. It carries any number of connections.
type Tunnel struct {
	socket  net.Conn
	session *spdystream.Connection
	dialled atomic.Int64
}

// Forward opens a tunnel with one connection. Ending ctx closes both.
func (c *Client) Forward(ctx context.Context, namespace, pod string, port int32) (net.Conn, error) {
	// Its writes are not batched, so that the end of a TLS handshake is out before the caller ends ctx.
	conn, err := c.upgrade(ctx, namespace, pod)
	if err != nil {
		return nil, err
	}
	tunnel, err := newTunnel(conn)
	if err != nil {
		return nil, err
	}
	return tunnel.Dial(ctx, port)
}

// OpenTunnel starts a port-forward session for many connections. Ending ctx closes it.
func (c *Client) OpenTunnel(ctx context.Context, namespace, pod string) (*Tunnel, error) {
	conn, err := c.upgrade(ctx, namespace, pod)
	if err != nil {
		return nil, err
	}
	conn.stream = batchWrites(ctx, conn.stream)
	return newTunnel(conn)
}

func newTunnel(conn *streamConn) (*Tunnel, error) {
	session, err := spdystream.NewConnection(conn, false)
	if err != nil {
		return nil, err
	}
	go session.Serve(spdystream.NoOpStreamHandler)
	return &Tunnel{socket: conn.Conn, session: session}, nil
}

// upgrade opens the connection that carries a port-forward session. Ending ctx closes it.
// client-go's dialers take no context, and its forwarder needs a local listener.
func (c *Client) upgrade(ctx context.Context, namespace, pod string) (*streamConn, error) {
	var socket net.Conn
	closeAtEnd := func() { context.AfterFunc(ctx, func() { _ = socket.Close() }) }
	traced := func(got func()) context.Context {
		return httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{GotConn: func(info httptrace.GotConnInfo) {
			socket = info.Conn
			got()
		}})
	}
	request := Request{Path: "/api/v1/namespaces/" + namespace + "/pods/" + pod + "/portforward"}
	// A connection whose upgrade is refused goes on to serve other requests, so it is not closed.
	upgraded, final, err := c.upgradeToSPDY(traced(func() {}), request)
	switch {
	case err == nil:
		closeAtEnd()
	// client-go's WebSocket would bypass the caller's dialer. Without that, the server's address may belong to another host.
	case !final && !c.customDial && ctx.Err() == nil:
		// Only closing its connection ends a WebSocket's handshake.
		if tunnelled, second := c.upgradeToWebSocket(traced(closeAtEnd), request); second == nil {
			upgraded, err = tunnelled, nil
		}
	}
	if err != nil {
		return nil, err
	}
	return &streamConn{Conn: socket, stream: upgraded}, nil
}

// Dial connects to a port of the pod. Closing the connection ends only its sending side. Ending ctx drops it.
func (t *Tunnel) Dial(ctx context.Context, port int32) (net.Conn, error) {
	errorStream, dataStream, err := t.openStreams(ctx, port)
	if err != nil {
		return nil, err
	}
	return &streamConn{Conn: t.socket, stream: newForwardedStream(t.session, errorStream, dataStream)}, nil
}

// Closed reports whether the session has ended. Some nodes end it as soon as one of its connections fails.
func (t *Tunnel) Closed() bool {
	select {
	case <-t.session.CloseChan():
		return true
	default:
		return false
	}
}

// openStreams opens the two streams of a port-forward connection. Ending ctx resets them.
func (t *Tunnel) openStreams(ctx context.Context, port int32) (errorStream, dataStream *spdystream.Stream, _ error) {
	id := strconv.FormatInt(t.dialled.Add(1), 10)
	var streams []*spdystream.Stream
	for _, kind := range []string{corev1.StreamTypeError, corev1.StreamTypeData} {
		headers := http.Header{}
		headers.Set(corev1.StreamType, kind)
		headers.Set(corev1.PortHeader, strconv.Itoa(int(port)))
		headers.Set(corev1.PortForwardRequestIDHeader, id)
		stream, err := t.session.CreateStream(headers, nil, false)
		if err != nil {
			return nil, nil, err
		}
		// Bytes that nobody reads would keep the session's goroutines alive.
		context.AfterFunc(ctx, func() { _ = stream.Reset() })
		streams = append(streams, stream)
	}
	for _, stream := range streams {
		// A node that is refused at once may reset a stream before it accepts it. The error stream still says why.
		if err := waitUntilAccepted(ctx, stream); err != nil && !errors.Is(err, spdystream.ErrReset) {
			return nil, nil, err
		}
	}
	return streams[0], streams[1], nil
}

// waitUntilAccepted waits for the node to accept a stream. The library's own wait takes no context.
func waitUntilAccepted(ctx context.Context, stream *spdystream.Stream) error {
	for ctx.Err() == nil {
		if err := stream.WaitTimeout(20 * time.Millisecond); !errors.Is(err, spdystream.ErrTimeout) {
			return err
		}
	}
	return context.Cause(ctx)
}

// upgradeToSPDY opens the connection with SPDY. final is set if the API server gave an error that WebSocket would get too.
func (c *Client) upgradeToSPDY(ctx context.Context, request Request) (_ io.ReadWriteCloser, final bool, _ error) {
	request.Method = http.MethodPost
	outgoing, err := request.build(ctx, c.base)
	if err != nil {
		return nil, true, err
	}
	outgoing.Header.Set(httpstream.HeaderConnection, httpstream.HeaderUpgrade)
	outgoing.Header.Set(httpstream.HeaderUpgrade, spdy.HeaderSpdy31)
	outgoing.Header.Set(httpstream.HeaderProtocolVersion, portforwardnames.PortForwardV1Name)
	response, err := c.upgrades.RoundTrip(outgoing)
	if err != nil {
		return nil, false, err
	}
	if stream, ok := response.Body.(io.ReadWriteCloser); ok && response.StatusCode == http.StatusSwitchingProtocols {
		return stream, true, nil
	}
	reply, err := request.readReply(response)
	if err != nil {
		return nil, false, err
	}
	if err := c.notServedError(reply); err != nil {
		_, throttled := retryAfter(err)
		return nil, throttled, err
	}
	status, fromAPIServer := reply.Status()
	return nil, fromAPIServer && reply.Code > http.StatusForbidden, &apierrors.StatusError{ErrStatus: status}
}

// upgradeToWebSocket gets through proxies that do not forward SPDY.
func (c *Client) upgradeToWebSocket(ctx context.Context, request Request) (io.ReadWriteCloser, error) {
	transport, holder, err := websocket.RoundTripperFor(c.config)
	if err != nil {
		return nil, err
	}
	outgoing, err := request.build(ctx, c.base)
	if err != nil {
		return nil, err
	}
	transport = logTransport{c.credentials.wrap(transport)}
	conn, err := websocket.Negotiate(transport, holder, outgoing, portforwardnames.WebsocketsSPDYTunnelingPortForwardV1)
	if err != nil {
		return nil, err
	}
	return portforward.NewTunnelingConnection("plumb", conn), nil
}

// streamConn carries a stream's bytes, with the addresses of the socket under it.
type streamConn struct {
	net.Conn
	stream io.ReadWriteCloser
}

func (c *streamConn) Read(p []byte) (int, error)  { return c.stream.Read(p) }
func (c *streamConn) Write(p []byte) (int, error) { return c.stream.Write(p) }
func (c *streamConn) Close() error                { return c.stream.Close() }

// A stream has no deadlines: its context ends it. crypto/tls sets one in the past when it closes a connection. On the
// shared socket, that would lose a record that is already encrypted, and the API server would log "bad record MAC".
func (c *streamConn) SetDeadline(time.Time) error      { return nil }
func (c *streamConn) SetReadDeadline(time.Time) error  { return nil }
func (c *streamConn) SetWriteDeadline(time.Time) error { return nil }

// forwardedStream is a data stream whose failures are explained by its error stream.
type forwardedStream struct {
	data    *spdystream.Stream
	ended   chan struct{}
	failure error
}

func newForwardedStream(session *spdystream.Connection, errorStream, data *spdystream.Stream) *forwardedStream {
	f := &forwardedStream{data: data, ended: make(chan struct{})}
	go func() {
		defer close(f.ended)
		if message, _ := io.ReadAll(io.LimitReader(errorStream, 4<<10)); len(message) > 0 {
			f.failure = &ForwardError{string(message)}
			_ = data.Reset()
			return
		}
		// A backend that hangs up ends the streams and leaves the session. An API server or a node that stops ends both.
		select {
		case <-session.CloseChan():
			f.failure = &ForwardError{"the port-forward connection was cut"}
		default:
		}
	}()
	return f
}

func (f *forwardedStream) Read(p []byte) (int, error) {
	n, err := f.data.Read(p)
	return n, f.explain(err)
}

func (f *forwardedStream) Write(p []byte) (int, error) {
	n, err := f.data.Write(p)
	if err != nil {
		// The writer may be the only reader too, and a session does not end while it has data to deliver.
		_ = f.data.Reset()
	}
	return n, f.explain(err)
}

func (f *forwardedStream) explain(err error) error {
	if err == nil {
		return nil
	}
	_ = f.data.Close()
	<-f.ended
	return cmp.Or(f.failure, err)
}

func (f *forwardedStream) Close() error { return f.data.Close() }
