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

// These are multiples of the client's patience, so that one setting scales them all.
const (
	// throttledRead is how long a read waits, in all, for an API server that says to come back later.
	throttledRead = 4
	// longestRead is how long a read that keeps coming may take.
	longestRead = 40
)

var (
	errSilent   = errors.New("no answer")
	errCutShort = errors.New("the reply was cut short")
)

func (c *Client) limitRead(ctx context.Context) (context.Context, context.CancelFunc) {
	limit := longestRead*c.patience + c.credentials.timeout
	return context.WithTimeoutCause(ctx, limit, fmt.Errorf("the reply does not end in %s", limit))
}

// open sends a read, and again where the API server asks for that.
func (c *Client) open(ctx context.Context, request *rest.Request) (body *watchedBody, err error) {
	send := func() error {
		body, err = c.send(ctx, request)
		// client-go has now run the credential plugin again, but uses what it got only for the next request.
		if apierrors.IsUnauthorized(err) && c.config.ExecProvider != nil {
			body, err = c.send(ctx, request)
		}
		return err
	}
	if err := Unthrottled(ctx, throttledRead*c.patience, send); err != nil {
		return nil, err
	}
	return body, nil
}

// send sends a read once. It ends with errSilent when the API server is quiet for too long.
func (c *Client) send(ctx context.Context, request *rest.Request) (*watchedBody, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	body := &watchedBody{ctx: ctx, cancel: cancel, patience: c.patience}
	body.timer = time.AfterFunc(time.Hour, func() {
		// After a 401, client-go runs the credential plugin again before it returns the response. That has its own timeout.
		if c.PendingCredentials() != "" {
			body.timer.Reset(c.patience)
			return
		}
		cancel(errSilent)
	})
	// The clock starts after a credential plugin has run, since that may be waiting for a person.
	stream, err := request.MaxRetries(0).Stream(httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{
		GetConn: func(string) { body.timer.Reset(c.patience) },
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

type watchedBody struct {
	ctx      context.Context
	cancel   context.CancelCauseFunc
	timer    *time.Timer
	patience time.Duration
	stream   io.ReadCloser
}

// Read runs the clock only while it waits: the time that plumb takes over what it got is not the API server's.
func (b *watchedBody) Read(p []byte) (int, error) {
	b.timer.Reset(b.patience)
	n, err := b.stream.Read(p)
	b.timer.Stop()
	if err != nil && !errors.Is(err, io.EOF) {
		err = cmp.Or(b.cause(), fmt.Errorf("%w: %w", errCutShort, err))
	}
	return n, err
}

// cause is why plumb ended the read, if it did.
func (b *watchedBody) cause() error {
	err := context.Cause(b.ctx)
	if errors.Is(err, errSilent) {
		return fmt.Errorf("%w for %s", err, b.patience)
	}
	return err
}

func (b *watchedBody) Close() {
	b.timer.Stop()
	_ = b.stream.Close()
	b.cancel(nil)
}
