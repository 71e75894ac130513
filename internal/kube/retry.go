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

var retryPauses = []time.Duration{0, 100 * time.Millisecond, 500 * time.Millisecond}

// Unthrottled calls try again whenever its error says to come back later, if that is within limit of the first such error.
func Unthrottled(ctx context.Context, limit time.Duration, try func() error) error {
	var deadline time.Time
	for {
		err := try()
		pause, throttled := retryAfter(err)
		if !throttled {
			return err
		}
		if deadline = cmp.Or(deadline, time.Now().Add(limit)); time.Until(deadline) < pause {
			return err
		}
		// Requests that were turned away together would otherwise come back together.
		if !sleep.For(ctx, min(wait.Jitter(pause, 1), time.Until(deadline))) {
			return context.Cause(ctx)
		}
	}
}

func retryAfter(err error) (time.Duration, bool) {
	seconds, _ := apierrors.SuggestsClientDelay(err)
	code := statusCode(err)
	return time.Duration(max(1, seconds)) * time.Second, code == http.StatusTooManyRequests || code >= http.StatusInternalServerError && seconds > 0
}

func statusCode(err error) int32 {
	var status *apierrors.StatusError
	if errors.As(err, &status) {
		return status.ErrStatus.Code
	}
	return 0
}

// Retry calls read again, a few times, after a failure that may pass. Each call must start from nothing:
// the pages of two lists are not of one snapshot.
func (c *Client) Retry(ctx context.Context, read func() error) error {
	err := read()
	for _, pause := range retryPauses {
		switch {
		case refused(err) && c.answered.Load():
			if !c.awaitRestart(ctx) {
				return cmp.Or(context.Cause(ctx), err)
			}
		case !interrupted(err):
			return err
		case !sleep.For(ctx, pause):
			return context.Cause(ctx)
		}
		err = read()
	}
	return err
}

func refused(err error) bool {
	// Windows has another number for it.
	return utilnet.IsConnectionRefused(err) || err != nil && strings.Contains(err.Error(), "actively refused")
}

func interrupted(err error) bool {
	if _, waited := retryAfter(err); err == nil || waited {
		return false
	}
	passing := []int32{http.StatusGone, http.StatusInternalServerError, http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout}
	return errors.Is(err, errCutShort) || errors.Is(err, errMalformed) || slices.Contains(passing, statusCode(err)) ||
		utilnet.IsProbableEOF(err) || utilnet.IsHTTP2ConnectionLost(err) || strings.Contains(err.Error(), "stream error: ")
}
