package kube

import (
	"context"
	"fmt"
	"net/http"
	"time"

	"github.com/kubeplumb/plumb/internal/sleep"
)

const (
	// restartTimeouts is how long an API server may take to be ready again after a restart, in multiples of the read timeout.
	restartTimeouts   = 2
	readyPollInterval = 250 * time.Millisecond
)

// failureTransport records when the API server did not answer, which is all that a client sees of a restart.
type failureTransport struct {
	client *Client
	next   http.RoundTripper
}

func (t failureTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := t.next.RoundTrip(request)
	if err != nil && request.Context().Err() == nil {
		t.client.lastFailure.Store(new(time.Now()))
	}
	return response, err
}

// Starting reports whether a request recently failed without a reply, and the API server is not ready yet.
// A starting API server has caches that may be empty, so it may not find the Service that it should call.
func (c *Client) Starting(ctx context.Context) bool {
	failedAt := c.lastFailure.Load()
	if failedAt == nil || time.Since(*failedAt) > restartTimeouts*c.readTimeout {
		return false
	}
	if !c.ready(ctx) {
		return true
	}
	c.lastFailure.CompareAndSwap(failedAt, nil)
	return false
}

// ready reports whether the API server passes /readyz. Concurrent callers share one request, so that hundreds of waiting
// probes do not add to the load of a server that is starting.
func (c *Client) ready(ctx context.Context) bool {
	for ctx.Err() == nil {
		// A request that was sent before the latest failure proves nothing, so each failure gives a new key.
		key := fmt.Sprint(c.lastFailure.Load())
		select {
		case <-ctx.Done():
		case result := <-c.readyRequests.DoChan(key, func() (any, error) { return c.requestReadyz(ctx) }):
			// An error means that the caller who sent the request has gone. The others ask again.
			if result.Err == nil {
				return result.Val.(bool)
			}
		}
	}
	return false
}

// requestReadyz returns an error only if ctx ended before the answer came.
func (c *Client) requestReadyz(ctx context.Context) (bool, error) {
	reply, err := c.Do(ctx, Request{Path: "/readyz"})
	if err != nil {
		return false, ctx.Err()
	}
	// A proxy may not forward this path.
	return reply.OK() || reply.Code == http.StatusNotFound, nil
}

// awaitRestart waits for readiness, not for an open port: an API server that has just started denies every user and serves no CRDs.
func (c *Client) awaitRestart(ctx context.Context) bool {
	ctx, cancel := context.WithTimeout(ctx, restartTimeouts*c.readTimeout)
	defer cancel()
	for sleep.For(ctx, readyPollInterval) {
		if c.ready(ctx) {
			return true
		}
	}
	return false
}
