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

// MaxReply is the most bytes that are read of a reply, unless its request says otherwise.
const MaxReply = 4 << 20

// auditHeader is on every reply that the API server gives or passes on.
const auditHeader = "Audit-Id"

// Request is one request, sent once. Empty fields mean GET and JSON.
type Request struct {
	Method, Path        string
	Query               url.Values
	Body                []byte
	ContentType, Accept string
	// Keep is the most bytes of the reply that are held, and Read the most that are read in search of its end. Zero means MaxReply.
	Keep, Read int64
}

// Reply is any answer, good or bad.
type Reply struct {
	Code int
	Body []byte
	// Cut is set when Body is only the start, and Endless when the end did not come either.
	Cut, Endless bool
	Took         time.Duration

	header http.Header
}

// Do sends a request to the API server. A reply that only says that it was not served is an error.
func (c *Client) Do(ctx context.Context, request Request) (*Reply, error) {
	reply, err := Send(ctx, c.transport, c.base, request)
	if err != nil {
		return reply, err
	}
	if err := c.turnedAway(reply); err != nil {
		return nil, err
	}
	return reply, nil
}

// turnedAway finds the replies that say nothing of what a request was for: those of priority and fairness,
// of an API server that is starting or stopping, and of a gateway that did not pass the request on.
func (c *Client) turnedAway(reply *Reply) error {
	if reply.Code != http.StatusTooManyRequests && reply.Code < http.StatusInternalServerError {
		return nil
	}
	status, isStatus := reply.Status()
	seconds, err := strconv.ParseInt(reply.header.Get("Retry-After"), 10, 32)
	// A Status with 429 comes from storage, and may name the conversion webhook that holds it up.
	later := err == nil && (reply.Code == http.StatusTooManyRequests && !isStatus || reply.Code == http.StatusServiceUnavailable && isStatus)
	if gateway := c.audited.Load() && reply.header.Get(auditHeader) == ""; !later && !gateway {
		return nil
	}
	return &apierrors.StatusError{ErrStatus: metav1.Status{
		Code: int32(reply.Code), Message: cmp.Or(status.Message, http.StatusText(reply.Code)), Details: &metav1.StatusDetails{RetryAfterSeconds: int32(seconds)},
	}}
}

// Send sends a request to base, and follows no redirect. A reply that began and then failed comes with the error.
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
	return request, nil
}

func (r Request) readReply(response *http.Response) (*Reply, error) {
	defer response.Body.Close()
	reply := &Reply{Code: response.StatusCode, header: response.Header}
	body := &io.LimitedReader{R: response.Body, N: cmp.Or(r.Read, MaxReply) + 1}
	var err error
	if reply.Body, err = io.ReadAll(io.LimitReader(body, cmp.Or(r.Keep, MaxReply))); err != nil {
		return reply, err
	}
	dropped, err := io.Copy(io.Discard, body)
	reply.Cut, reply.Endless = dropped > 0, body.N == 0
	return reply, err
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
