package kube

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// MaxReply is how many bytes of a reply are read, unless the request sets another limit.
const MaxReply = 4 << 20

// auditHeader is on every reply that the API server writes or proxies.
const auditHeader = "Audit-Id"

// Request is one request, sent once. Empty fields mean GET and JSON.
type Request struct {
	Method, Path        string
	Query               url.Values
	Body                []byte
	ContentType, Accept string
	// Keep is how many bytes of the reply are stored, and Read how many are read to find its end. Zero means MaxReply.
	Keep, Read int64
	// Upgrade asks for a protocol that no server has. The API server passes such a pods/proxy request on over a new
	// connection, and past any HTTP proxy in its environment.
	Upgrade bool
}

// Reply is an HTTP response with any status code.
type Reply struct {
	Code int
	Body []byte
	// Cut is set when Body was truncated to the Keep limit, and Endless when the reply also exceeded the Read limit.
	Cut, Endless bool
	Took         time.Duration

	header http.Header
}

// Do sends a request to the API server. It returns an error if the reply shows that the request was not processed.
func (c *Client) Do(ctx context.Context, request Request) (*Reply, error) {
	transport := c.transport
	if request.Upgrade {
		transport = c.upgrades
	}
	reply, err := Send(ctx, transport, c.base, request)
	if err != nil {
		return reply, err
	}
	if err := c.notServedError(reply); err != nil {
		return nil, err
	}
	return reply, nil
}

// notServedError returns an error if the request was not processed, so that the reply says nothing about its target.
// Such replies come from priority and fairness, from an API server that is starting or stopping, and from gateways.
func (c *Client) notServedError(reply *Reply) error {
	if reply.Code != http.StatusTooManyRequests && reply.Code < http.StatusInternalServerError {
		return nil
	}
	status, isStatus := reply.Status()
	seconds, err := strconv.ParseInt(reply.header.Get("Retry-After"), 10, 32)
	hasRetryAfter := err == nil
	// A 429 with a Status is not throttling. It comes from storage, and may name a conversion webhook that blocks it.
	throttled := hasRetryAfter && reply.Code == http.StatusTooManyRequests && !isStatus
	restarting := hasRetryAfter && reply.Code == http.StatusServiceUnavailable && isStatus
	fromGateway := c.audited.Load() && reply.header.Get(auditHeader) == ""
	if !throttled && !restarting && !fromGateway {
		return nil
	}
	return &apierrors.StatusError{ErrStatus: metav1.Status{
		Code:    int32(reply.Code),
		Message: cmp.Or(status.Message, http.StatusText(reply.Code)),
		Details: &metav1.StatusDetails{RetryAfterSeconds: int32(seconds)},
	}}
}

// Send sends a request to base, and follows no redirect. If reading the body fails, it returns the partial reply and the error.
func Send(ctx context.Context, transport http.RoundTripper, base *url.URL, request Request) (*Reply, error) {
	outgoing, err := request.build(ctx, base)
	if err != nil {
		return nil, err
	}
	start := time.Now()
	response, err := transport.RoundTrip(outgoing)
	if err != nil {
		return nil, err
	}
	reply, err := request.readReply(response)
	reply.Took = time.Since(start)
	return reply, err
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
	if r.Upgrade {
		request.Header.Set("Connection", "Upgrade")
		request.Header.Set("Upgrade", "plumb-probe")
		// The API server hangs up after a backend's refusal, without saying so.
		request.Close = true
	}
	return request, nil
}

func (r Request) readReply(response *http.Response) (*Reply, error) {
	defer response.Body.Close()
	reply := &Reply{Code: response.StatusCode, header: response.Header}
	body := &io.LimitedReader{R: response.Body, N: cmp.Or(r.Read, MaxReply) + 1}
	var err error
	reply.Body, err = io.ReadAll(io.LimitReader(body, cmp.Or(r.Keep, MaxReply)))
	if err != nil {
		return reply, err
	}
	dropped, err := io.Copy(io.Discard, body)
	reply.Cut, reply.Endless = dropped > 0, body.N == 0
	return reply, err
}

// Header returns the value of one of the reply's headers.
func (r *Reply) Header(name string) string { return r.header.Get(name) }

// OK reports whether the status code is 2xx.
func (r *Reply) OK() bool { return r.Code/100 == 2 }

// Status returns the body as a Status, and whether it was one. Otherwise the Status has the body as its message.
func (r *Reply) Status() (metav1.Status, bool) {
	var status metav1.Status
	if json.Unmarshal(r.Body, &status) == nil && status.Kind == "Status" {
		return status, true
	}
	return metav1.Status{Code: int32(r.Code), Message: string(bytes.TrimSpace(r.Body))}, false
}
