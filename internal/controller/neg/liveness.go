package neg

import (
	"fmt"
	"time"
)

// stuckAfter is far longer than any sync that is not deadlocked can take.
const stuckAfter = 4 * apiTimeout

// Healthy is the liveness check. It fails only for a worker that is stuck, which a restart cures.
// Errors from Google Cloud or the API server do not fail it: a restart would fix none of them,
// and would stop the other controllers in the process too. Events and metrics report those.
func (c *Controller) Healthy() error {
	r := c.current.Load()
	if r == nil {
		return nil
	}
	for _, q := range r.queues() {
		if name, stuck := q.runningSince(time.Now().Add(-stuckAfter)); stuck {
			return fmt.Errorf("the %s sync of %s has been running for more than %s", q.kind, name, stuckAfter)
		}
	}
	return nil
}
