// Package kube talks to the API server. It follows no redirect, so the
// kubeconfig's credentials go nowhere else, and it needs discovery only for optional kinds.
package kube

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/connrotation"

	"github.com/kubeplumb/plumb/internal/version"
)

// defaultPatience is how long a read may hear nothing from the API server.
const defaultPatience = 15 * time.Second

// MaxReply is the most bytes that Do reads of a reply.
const MaxReply = 4 << 20

// Client is a connection to one API server.
type Client struct {
	config   *rest.Config
	base     *url.URL
	patience time.Duration

	http *http.Client
	// upgrades speaks HTTP/1.1, since HTTP/2 cannot upgrade a connection.
	upgrades *http.Client
	// reads retries when the API server says to.
	reads  *rest.RESTClient
	dialer *connrotation.Dialer
	served served
}

// New connects lazily. The config's Timeout, if set, is how long a read may hear nothing.
func New(from *rest.Config) (*Client, error) {
	config := rest.CopyConfig(from)
	c := &Client{config: config, patience: cmp.Or(config.Timeout, defaultPatience)}
	// Files that are loaded now need no goroutine to reload them.
	if err := rest.LoadTLSFiles(config); err != nil {
		return nil, err
	}
	dial := config.Dial
	if dial == nil {
		dial = (&net.Dialer{}).DialContext
	}
	c.dialer = connrotation.NewDialer(dial)

	scheme := runtime.NewScheme()
	metav1.AddToGroupVersion(scheme, schema.GroupVersion{Version: "v1"})
	config.NegotiatedSerializer = serializer.NewCodecFactory(scheme).WithoutConversion()
	config.UserAgent = cmp.Or(config.UserAgent, version.UserAgent("plumb"))
	config.Dial, config.Timeout, config.QPS, config.RateLimiter = c.dialer.DialContext, 0, -1, nil
	config.WarningHandlerWithContext = rest.NoWarnings{}

	var err error
	if c.base, _, err = rest.DefaultServerUrlFor(config); err != nil {
		return nil, err
	}
	if c.http, err = httpClient(config); err != nil {
		return nil, err
	}
	http1 := rest.CopyConfig(config)
	http1.NextProtos = []string{"http/1.1"}
	if c.upgrades, err = httpClient(http1); err != nil {
		return nil, err
	}
	c.reads, err = rest.UnversionedRESTClientForConfigAndClient(config, c.http)
	return c, err
}

func httpClient(config *rest.Config) (*http.Client, error) {
	transport, err := rest.TransportFor(config)
	return &http.Client{
		Transport:     transport,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}, err
}

// Close ends every connection that the client made.
func (c *Client) Close() { c.dialer.CloseAll() }

// Host names the API server in messages.
func (c *Client) Host() string { return c.base.Host }

// Request is one request, sent once. Empty fields mean GET and JSON.
type Request struct {
	Method, Path        string
	Query               url.Values
	Body                []byte
	ContentType, Accept string
}

// Reply is any answer, good or bad.
type Reply struct {
	Code int
	Body []byte
	// Cut is set when the body was longer than MaxReply.
	Cut bool
}

// Do sends a request to the API server.
func (c *Client) Do(ctx context.Context, request Request) (*Reply, error) {
	return Send(ctx, c.http.Transport, c.base, request)
}

// Send sends a request to base, follows no redirect, and reads at most MaxReply.
// A reply that began and then failed comes with the error.
func Send(ctx context.Context, transport http.RoundTripper, base *url.URL, request Request) (*Reply, error) {
	outgoing, err := request.build(ctx, base)
	if err != nil {
		return nil, err
	}
	response, err := transport.RoundTrip(outgoing)
	if err != nil {
		return nil, err
	}
	return readReply(response)
}

func (r Request) build(ctx context.Context, base *url.URL) (*http.Request, error) {
	target := base.JoinPath(r.Path)
	target.RawQuery = r.Query.Encode()
	request, err := http.NewRequestWithContext(ctx, r.Method, target.String(), bytes.NewReader(r.Body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Accept", cmp.Or(r.Accept, "application/json, */*"))
	if r.Body != nil {
		request.Header.Set("Content-Type", cmp.Or(r.ContentType, runtime.ContentTypeJSON))
	}
	return request, nil
}

func readReply(response *http.Response) (*Reply, error) {
	defer response.Body.Close()
	body, err := io.ReadAll(io.LimitReader(response.Body, MaxReply+1))
	return &Reply{Code: response.StatusCode, Body: body, Cut: len(body) > MaxReply}, err
}

// OK reports whether the status code is 2xx.
func (r *Reply) OK() bool { return r.Code/100 == 2 }

// Status returns the body as a Status, and whether it was one. If not, the message is the body.
func (r *Reply) Status() (metav1.Status, bool) {
	var status metav1.Status
	if json.Unmarshal(r.Body, &status) == nil && status.Kind == "Status" {
		return status, true
	}
	return metav1.Status{Code: int32(r.Code), Message: string(bytes.TrimSpace(r.Body))}, false
}

// GetJSON reads a small document.
func GetJSON[T any](ctx context.Context, c *Client, request Request) (*T, error) {
	reply, err := c.Do(ctx, request)
	if err != nil {
		return nil, err
	}
	if !reply.OK() {
		status, _ := reply.Status()
		return nil, &apierrors.StatusError{ErrStatus: status}
	}
	document := new(T)
	if err := json.Unmarshal(reply.Body, document); err != nil {
		return nil, fmt.Errorf("reading %s: %w", request.Path, err)
	}
	return document, nil
}
