package kube

import (
	"context"
	"fmt"
	"net/http"
	"time"

	"github.com/kubeplumb/plumb/internal/sleep"
)

const (
	// restartTime is how long, in multiples of the client's patience, an API server that has gone may take to be ready again.
	restartTime = 2
	readyPoll   = 250 * time.Millisecond
)

// lossTransport notes when the API server did not answer, which is all that a client sees of a restart.
type lossTransport struct {
	client *Client
	next   http.RoundTripper
}

func (t lossTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := t.next.RoundTrip(request)
	if err != nil && request.Context().Err() == nil {
		t.client.lost.Store(new(time.Now()))
	}
	return response, err
}

// Starting reports whether the API server was lost a moment ago, and is not ready again.
// It then serves requests from caches that may be empty, and so finds no Service to call.
func (c *Client) Starting(ctx context.Context) bool {
	lost := c.lost.Load()
	if lost == nil || time.Since(*lost) > restartTime*c.patience {
		return false
	}
	if !c.ready(ctx) {
		return true
	}
	c.lost.CompareAndSwap(lost, nil)
	return false
}

// ready reports whether the API server passes /readyz. Concurrent callers share one request, so that hundreds of waiting
// probes do not add to the load of a server that is starting.
func (c *Client) ready(ctx context.Context) bool {
	for ctx.Err() == nil {
		// A request that was sent before the latest failure proves nothing, so each failure gives a new key.
		key := fmt.Sprint(c.lost.Load())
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

// awaitRestart waits for readiness, not for an open port: an API server that has just started refuses everyone, and knows no CRDs.
func (c *Client) awaitRestart(ctx context.Context) bool {
	ctx, cancel := context.WithTimeout(ctx, restartTime*c.patience)
	defer cancel()
	for sleep.For(ctx, readyPoll) {
		if c.ready(ctx) {
			return true
		}
	}
	return false
}
