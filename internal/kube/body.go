package kube

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http/httptrace"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/rest"
)

// These limits are multiples of the read timeout, so that one setting scales them all.
const (
	// maxThrottledTimeouts is how long a read waits in total while the API server throttles it.
	maxThrottledTimeouts = 4
	// maxReadTimeouts is how long a read may take even if data keeps arriving.
	maxReadTimeouts = 40
)

var (
	errIdleTimeout = errors.New("no answer")
	errTruncated   = errors.New("the reply was cut short")
)

// withReadDeadline limits the total time of a read, including the wait for credentials.
func (c *Client) withReadDeadline(ctx context.Context) (context.Context, context.CancelFunc) {
	limit := maxReadTimeouts*c.readTimeout + c.credentials.timeout
	return context.WithTimeoutCause(ctx, limit, fmt.Errorf("the reply does not end in %s", limit))
}

// open sends a read. It repeats the request after throttling, and once after a 401 if a plugin can renew the credentials.
func (c *Client) open(ctx context.Context, request *rest.Request) (body *timedBody, err error) {
	send := func() error {
		body, err = c.send(ctx, request)
		// client-go has now run the credential plugin again, but uses what it got only for the next request.
		if apierrors.IsUnauthorized(err) && c.config.ExecProvider != nil {
			body, err = c.send(ctx, request)
		}
		return err
	}
	if err := Unthrottled(ctx, maxThrottledTimeouts*c.readTimeout, send); err != nil {
		return nil, err
	}
	return body, nil
}

// send sends a read once. It fails with errIdleTimeout when the API server sends nothing for the read timeout.
func (c *Client) send(ctx context.Context, request *rest.Request) (*timedBody, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	body := &timedBody{ctx: ctx, cancel: cancel, readTimeout: c.readTimeout}
	body.timer = time.AfterFunc(time.Hour, func() {
		// After a 401, client-go runs the credential plugin again before it returns the response. That has its own timeout.
		if c.PendingCredentials() != "" {
			body.timer.Reset(c.readTimeout)
			return
		}
		cancel(errIdleTimeout)
	})
	// The timer starts after a credential plugin has run, since that may be waiting for a person.
	stream, err := request.MaxRetries(0).Stream(httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{
		GetConn: func(string) { body.timer.Reset(c.readTimeout) },
	}))
	if err != nil {
		err = cmp.Or(body.cause(), err)
		body.timer.Stop()
		cancel(nil)
		return nil, err
	}
	body.stream = stream
	return body, nil
}

// timedBody is a response body whose reads fail when no data arrives for readTimeout.
type timedBody struct {
	ctx         context.Context
	cancel      context.CancelCauseFunc
	timer       *time.Timer
	readTimeout time.Duration
	stream      io.ReadCloser
}

// Read runs the timer only while it waits, so that plumb's own processing time does not count against the API server.
func (b *timedBody) Read(p []byte) (int, error) {
	b.timer.Reset(b.readTimeout)
	n, err := b.stream.Read(p)
	b.timer.Stop()
	if err != nil && !errors.Is(err, io.EOF) {
		err = cmp.Or(b.cause(), fmt.Errorf("%w: %w", errTruncated, err))
	}
	return n, err
}

// cause is why plumb ended the read, if it did.
func (b *timedBody) cause() error {
	err := context.Cause(b.ctx)
	if errors.Is(err, errIdleTimeout) {
		return fmt.Errorf("%w for %s", err, b.readTimeout)
	}
	return err
}

func (b *timedBody) Close() {
	b.timer.Stop()
	_ = b.stream.Close()
	b.cancel(nil)
}
