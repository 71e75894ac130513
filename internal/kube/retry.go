package kube

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	utilnet "k8s.io/apimachinery/pkg/util/net"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/kubeplumb/plumb/internal/sleep"
)

var retryDelays = []time.Duration{0, 100 * time.Millisecond, 500 * time.Millisecond}

// Unthrottled repeats try while it is throttled, after the delay that the server asks for.
// It gives up when the next attempt would come more than limit after the first was throttled.
func Unthrottled(ctx context.Context, limit time.Duration, try func() error) error {
	var deadline time.Time
	for {
		err := try()
		pause, throttled := retryAfter(err)
		if !throttled {
			return err
		}
		deadline = cmp.Or(deadline, time.Now().Add(limit))
		if time.Until(deadline) < pause {
			return err
		}
		// Without jitter, requests that were throttled together would be retried together.
		if !sleep.For(ctx, min(wait.Jitter(pause, 1), time.Until(deadline))) {
			return context.Cause(ctx)
		}
	}
}

// retryAfter reports whether the server asks for a later attempt, and after what delay.
func retryAfter(err error) (delay time.Duration, throttled bool) {
	seconds, _ := apierrors.SuggestsClientDelay(err)
	code := statusCode(err)
	delay = time.Duration(max(1, seconds)) * time.Second
	if code >= http.StatusInternalServerError {
		return delay, seconds > 0
	}
	return delay, code == http.StatusTooManyRequests
}

func statusCode(err error) int32 {
	var status *apierrors.StatusError
	if errors.As(err, &status) {
		return status.ErrStatus.Code
	}
	return 0
}

// Retry calls read again, a few times, after a transient failure.
// Each call must discard what the last one read, because pages of two lists are not from the same snapshot.
func (c *Client) Retry(ctx context.Context, read func() error) error {
	err := read()
	for _, pause := range retryDelays {
		switch {
		case isConnectionRefused(err) && c.answered.Load():
			if !c.awaitRestart(ctx) {
				return cmp.Or(context.Cause(ctx), err)
			}
		case !isTransient(err):
			return err
		case !sleep.For(ctx, pause):
			return context.Cause(ctx)
		}
		err = read()
	}
	return err
}

func isConnectionRefused(err error) bool {
	if err == nil {
		return false
	}
	// Windows uses another error number, which the library does not know.
	return utilnet.IsConnectionRefused(err) || strings.Contains(err.Error(), "actively refused")
}

// transientCodes are the status codes after which a new attempt may work. Gone means that a list's continue token has expired.
var transientCodes = []int32{
	http.StatusGone, http.StatusInternalServerError, http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout,
}

// isTransient reports whether a failed read is worth repeating. A throttled one is not, because open has already repeated it.
func isTransient(err error) bool {
	_, throttled := retryAfter(err)
	if err == nil || throttled {
		return false
	}
	badBody := errors.Is(err, errTruncated) || errors.Is(err, errMalformed)
	disconnected := utilnet.IsProbableEOF(err) || utilnet.IsHTTP2ConnectionLost(err) || strings.Contains(err.Error(), "stream error: ")
	return badBody || disconnected || slices.Contains(transientCodes, statusCode(err))
}
