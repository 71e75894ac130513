package gce

import (
	"context"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/kubeplumb/plumb/internal/sleep"
)

const (
	// maxInFlight bounds the concurrent requests of one rate limiter.
	maxInFlight = 32
	// maxPause is also how late a rate limiter may notice that a quota has been refilled.
	maxPause = time.Second
	// maxInterval keeps a rate limiter that competes with others for a quota from starving. Pauses slow it further.
	maxInterval = 80 * time.Millisecond
)

// rateLimiter spaces out the requests of one method in one zone, so that a failing zone delays no other.
// It is told no quota: it slows down when the API throttles it, and gradually speeds up again.
type rateLimiter struct {
	// first is held by the request that is next, and queues the rest in order.
	first    chan struct{}
	inFlight chan struct{}
	// overall is shared. Only the request that is next waits for it, so methods and zones take turns.
	overall *rate.Limiter

	mu sync.Mutex
	// interval is the time between requests, which adapts to a steady limit.
	interval time.Duration
	// pause is the wait after a throttled request, which grows while a quota is used up.
	pause       time.Duration
	next        time.Time
	throttledAt time.Time
	// accepted counts the requests since the last that was throttled.
	accepted int
}

func newRateLimiter(overall *rate.Limiter) *rateLimiter {
	return &rateLimiter{first: make(chan struct{}, 1), inFlight: make(chan struct{}, maxInFlight), overall: overall}
}

// acquire waits until a request may be sent. Unless it fails, the caller must release.
func (l *rateLimiter) acquire(ctx context.Context) error {
	select {
	case l.first <- struct{}{}:
		defer func() { <-l.first }()
	case <-ctx.Done():
		return ctx.Err()
	}
	select {
	case l.inFlight <- struct{}{}:
	case <-ctx.Done():
		return ctx.Err()
	}
	for wait := l.reserve(); wait > 0; wait = l.reserve() {
		if !sleep.For(ctx, wait) {
			l.release()
			return ctx.Err()
		}
	}
	err := l.overall.Wait(ctx)
	if err != nil {
		l.release()
	}
	return err
}

// reserve takes the next time slot if it has come, and otherwise returns how long to wait for it.
func (l *rateLimiter) reserve() time.Duration {
	l.mu.Lock()
	defer l.mu.Unlock()
	wait := time.Until(l.next)
	if wait <= 0 {
		l.next = time.Now().Add(l.interval)
	}
	return wait
}

func (l *rateLimiter) release() { <-l.inFlight }

// observe adjusts the rate to how a request ended.
func (l *rateLimiter) observe(sent time.Time, cause Cause) {
	l.mu.Lock()
	defer l.mu.Unlock()
	switch {
	case cause == Skipped:
	case cause != Throttled:
		// The longer nothing is throttled, the faster it speeds up, to use the quota that other rate limiters no longer need.
		l.accepted = min(l.accepted+1, 30)
		l.interval = l.interval * time.Duration(100-l.accepted) / 100
		l.pause = 0
	case sent.Before(l.throttledAt):
		// It was sent before the last slowdown, so it says nothing about the new rate.
	default:
		if l.pause == 0 {
			l.interval = min(l.interval*5/4+time.Millisecond, maxInterval)
		}
		l.pause = min(max(2*l.pause, l.interval), maxPause)
		l.accepted = 0
		l.throttledAt = time.Now()
		l.next = l.throttledAt.Add(l.pause)
	}
}
