package neg

import (
	"errors"
	"math/rand/v2"
	"time"

	"github.com/kubeplumb/plumb/internal/controller/neg/gce"
	"github.com/kubeplumb/plumb/internal/controller/neg/plan"
)

// backoff tracks the consecutive failures of a NEG or of one endpoint. The zero value has none.
type backoff struct {
	err          error
	failures     int
	firstFailure time.Time
	retryAt      time.Time
	// maxBatch, if set, is the largest batch in which the endpoint may be retried.
	maxBatch int
}

// after returns the backoff that follows one more failure.
func (b backoff) after(err error) backoff {
	if b.failures == 0 {
		b.firstFailure = time.Now()
	}
	delay := min(100*time.Millisecond<<min(b.failures, 12), maxRetryDelay(err))
	jitter := rand.N(delay / 4)
	b.err = err
	b.failures++
	b.retryAt = time.Now().Add(delay - jitter)
	return b
}

// maxRetryDelay is long for a request that was rejected, since an early retry would be rejected too.
func maxRetryDelay(err error) time.Duration {
	const afterRejection = 2 * time.Minute
	if _, notOwned := errors.AsType[plan.NotOwnedError](err); notOwned {
		return afterRejection
	}
	switch gce.CauseOf(err) {
	case gce.Invalid, gce.Quota, gce.InUse:
		return afterRejection
	case gce.Throttled:
		// The client's rate limiter already slows these down.
		return 3 * time.Second
	}
	return 15 * time.Second
}

// persistentError returns the error once it is worth reporting: when neither a few retries nor a quota refill has cured it.
func (b backoff) persistentError() error {
	awaitsQuota := gce.CauseOf(b.err) == gce.Throttled && time.Since(b.firstFailure) < gce.QuotaWait
	if b.failures < 3 || awaitsQuota {
		return nil
	}
	return b.err
}
