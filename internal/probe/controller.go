package probe

import (
	"context"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/kubeplumb/plumb/internal/kube"
	"github.com/kubeplumb/plumb/internal/memo"
	"github.com/kubeplumb/plumb/internal/probe/sample"
)

const (
	// controlTimeout is how long a controller may take to answer a request that needs no backend.
	controlTimeout = 4 * time.Second
	// unknownHost matches no rule that names a host.
	unknownHost = sample.Name + ".invalid"
)

// ControllerReplica is a pod of an ingress controller or a gateway, and its ports. A port that it lacks is zero.
type ControllerReplica struct {
	Namespace, Pod     string
	PlainPort, TLSPort int32
}

func (c ControllerReplica) address(useTLS bool) Address {
	if useTLS {
		return Address{Namespace: c.Namespace, Pod: c.Pod, Port: c.TLSPort}
	}
	return Address{Namespace: c.Namespace, Pod: c.Pod, Port: c.PlainPort}
}

// controllerProxy sends a round's requests to one replica of a controller, all through one tunnel.
type controllerProxy struct {
	round *Round
	ControllerReplica
	pool     *http.Transport
	controls memo.Map[controlKey, Answer]

	mu     sync.Mutex
	tunnel *kube.Tunnel
	// skipReason is set once a tunnel could not be opened. No other is tried in this round.
	skipReason Attempt
}

type controlKey struct {
	AppRequest
	tls bool
}

func (r *Round) proxyFor(replica ControllerReplica) *controllerProxy {
	return r.proxies.Get(replica, func() *controllerProxy {
		c := &controllerProxy{round: r, ControllerReplica: replica, pool: newAppTransport()}
		c.pool.MaxIdleConnsPerHost = maxActive
		c.pool.DialContext = func(context.Context, string, string) (net.Conn, error) { return c.dialPooled() }
		return c
	})
}

// open returns the tunnel, and opens a new one if the node has ended the last.
func (c *controllerProxy) open() (*kube.Tunnel, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if _, valid := podPath(c.address(false)); !valid {
		c.skipReason = Attempt{Symptom: Inconclusive, Text: "no pod can have its name"}
	}
	if c.skipReason.Symptom == NotTried && (c.tunnel == nil || c.tunnel.Closed()) {
		ctx, cancel := context.WithCancelCause(c.round.ctx)
		c.skipReason = c.round.portForward(ctx, cancel, c.Namespace, func() (err error) {
			c.tunnel, err = c.round.client.OpenTunnel(ctx, c.Namespace, c.Pod)
			return err
		})
	}
	if c.skipReason.Symptom != NotTried {
		return nil, skipError{c.skipReason}
	}
	return c.tunnel, nil
}

func (c *controllerProxy) dial(ctx context.Context, port int32) (net.Conn, error) {
	tunnel, err := c.open()
	if err != nil {
		return nil, err
	}
	conn, err := tunnel.Dial(ctx, port)
	if err != nil {
		return nil, skipError{clientError(err)}
	}
	return conn, nil
}

// dialPooled opens a connection that outlives the request which needed it.
func (c *controllerProxy) dialPooled() (net.Conn, error) {
	ctx, drop := context.WithCancel(c.round.ctx)
	conn, err := c.dial(ctx, c.PlainPort)
	if err != nil {
		drop()
		return nil, err
	}
	return droppedOnClose{conn, drop}, nil
}

// droppedOnClose frees a connection's streams when the pool closes it.
type droppedOnClose struct {
	net.Conn
	drop func()
}

func (c droppedOnClose) Close() error {
	defer c.drop()
	return c.Conn.Close()
}

// ask sends a request. It is sent again if the tunnel was cut under it, as another connection's failure may do.
func (c *controllerProxy) ask(request AppRequest, useTLS bool, timeout time.Duration) (answer Answer) {
	// The time that the API server takes to open the tunnel is not held against the controller.
	if _, err := c.open(); err != nil {
		return Answer{Attempt: classifyAppError(err, timeout)}
	}
	dial := func(ctx context.Context) (net.Conn, error) { return c.dial(ctx, c.address(useTLS).Port) }
	const tries = 3
	for range tries {
		answer = c.round.askApp(request, connection{dial: dial, tls: useTLS, pool: c.pool}, timeout)
		if answer.Symptom != ClientError || c.round.ctx.Err() != nil {
			break
		}
	}
	return answer
}

// control shows what the replica says when no rule matches. A refusal stands only if the pod's IP refuses too.
func (c *controllerProxy) control(request AppRequest, useTLS bool) Answer {
	return c.controls.Get(controlKey{request, useTLS}, func() Answer {
		answer := c.ask(request, useTLS, controlTimeout)
		if answer.Symptom == Refused && c.round.connectViaProxy(c.address(useTLS), useTLS, refusalTimeout).Symptom != Refused {
			answer.Attempt = Attempt{Symptom: Inconclusive, Text: "it does not listen on localhost, which port-forward dials"}
		}
		return answer
	})
}
