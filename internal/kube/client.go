// Package kube talks to the API server. It follows no redirect, so the
// kubeconfig's credentials go nowhere else, and it needs discovery only for optional kinds.
package kube

import (
	"cmp"
	"io"
	"net"
	"net/http"
	"net/url"
	"sync/atomic"
	"time"

	"golang.org/x/sync/singleflight"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/connrotation"

	"github.com/kubeplumb/plumb/internal/version"
)

// DefaultReadTimeout is how long a read waits for data from the API server.
const DefaultReadTimeout = 15 * time.Second

// maxErrorBody is how many bytes of an error response are read. client-go would read them all.
const maxErrorBody = 64 << 10

// Client is a connection to one API server.
type Client struct {
	config      *rest.Config
	base        *url.URL
	readTimeout time.Duration
	// customDial is set if the caller's config has its own Dial function.
	customDial bool

	transport http.RoundTripper
	// upgrades speaks HTTP/1.1, since HTTP/2 cannot upgrade a connection.
	upgrades http.RoundTripper
	// reads decodes the API server's errors, in protobuf too.
	reads  *rest.RESTClient
	dialer *connrotation.Dialer
	clock  serverClock
	served discoveryCache
	spares spares

	credentials *credentialGuard

	// answered is set by the first reply to a read, and audited by the first that has an Audit-Id header.
	answered, audited atomic.Bool
	// lastFailure is when a request last failed without a reply. It is nil if the API server has been ready since.
	lastFailure atomic.Pointer[time.Time]
	// readyRequests lets concurrent callers share a request for /readyz.
	readyRequests singleflight.Group
}

// New connects lazily. The config's Timeout, if set, is how long a read waits for data.
func New(from *rest.Config) (*Client, error) {
	config := rest.CopyConfig(from)
	// Files that are loaded now need no goroutine to reload them.
	if err := rest.LoadTLSFiles(config); err != nil {
		return nil, err
	}
	return NewLasting(config)
}

// NewLasting is New for a long-running process, whose certificates may be rotated.
// client-go reloads their files, in goroutines that Close does not end.
func NewLasting(from *rest.Config) (*Client, error) {
	config := rest.CopyConfig(from)
	c := &Client{config: config, readTimeout: cmp.Or(config.Timeout, DefaultReadTimeout), customDial: config.Dial != nil}
	c.credentials = newCredentialGuard(config)
	dial := config.Dial
	if dial == nil {
		dial = (&net.Dialer{}).DialContext
	}
	c.dialer = connrotation.NewDialer(dial)
	c.spares.config = rest.CopyConfig(from)
	c.spares.config.Dial = c.dialer.DialContext

	scheme := runtime.NewScheme()
	metav1.AddToGroupVersion(scheme, schema.GroupVersion{Version: "v1"})
	config.NegotiatedSerializer = serializer.NewCodecFactory(scheme).WithoutConversion()
	config.UserAgent = cmp.Or(config.UserAgent, version.UserAgent("plumb"))
	config.Dial, config.Timeout, config.QPS, config.RateLimiter = c.dialer.DialContext, 0, -1, nil
	config.WarningHandlerWithContext = rest.NoWarnings{}

	var err error
	c.base, _, err = rest.DefaultServerUrlFor(config)
	if err != nil {
		return nil, err
	}
	c.transport, err = rest.TransportFor(config)
	if err != nil {
		return nil, err
	}
	c.transport = logTransport{c.credentials.wrap(failureTransport{c, c.transport})}
	http1 := rest.CopyConfig(config)
	http1.NextProtos = []string{"http/1.1"}
	c.upgrades, err = rest.TransportFor(http1)
	if err != nil {
		return nil, err
	}
	c.upgrades = logTransport{c.credentials.wrap(c.upgrades)}
	c.reads, err = rest.UnversionedRESTClientForConfigAndClient(config, &http.Client{
		Transport:     readTransport{c},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	})
	return c, err
}

// readTransport records whether the API server has answered a read, and limits the size of error responses.
type readTransport struct{ *Client }

func (t readTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	sent := time.Now()
	response, err := t.transport.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	t.clock.observe(response, sent, time.Now())
	t.answered.Store(true)
	if response.Header.Get(auditHeader) != "" {
		t.audited.Store(true)
	}
	if response.StatusCode/100 != 2 {
		response.Body = struct {
			io.Reader
			io.Closer
		}{io.LimitReader(response.Body, maxErrorBody), response.Body}
	}
	return response, nil
}

// Close ends every connection that the client made.
func (c *Client) Close() { c.dialer.CloseAll() }

// Host names the API server in messages.
func (c *Client) Host() string { return c.base.Host }
