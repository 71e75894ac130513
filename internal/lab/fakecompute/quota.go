package fakecompute

import (
	"sync"
	"time"
)

// quota is a rate quota as Compute Engine counts it: so many requests in each
// fixed window, and then none until the next window begins.
type quota struct {
	// limit is zero for no limit.
	limit  int
	window time.Duration

	mu       sync.Mutex
	used     int
	refillAt time.Time
}

func newQuota(limit int, window time.Duration) *quota {
	return &quota{limit: limit, window: window, refillAt: time.Now().Add(window)}
}

// allow counts a request, and reports whether it is within the quota.
func (q *quota) allow() bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	for !time.Now().Before(q.refillAt) {
		q.used = 0
		q.refillAt = q.refillAt.Add(q.window)
	}
	q.used++
	return q.limit == 0 || q.used <= q.limit
}
