package gce

import (
	"time"

	"github.com/google/uuid"

	"github.com/kubeplumb/plumb/internal/controller/neg/plan"
)

// request is a change, with the id that keeps the API from making it twice.
type request struct {
	change, id string
	// abandonedAt is when the wait for its answer was last given up.
	abandonedAt time.Time
}

// requestIDLifetime is short because the same change, asked for much later, is a new one.
const requestIDLifetime = 10 * time.Second

// requestID gives a repeat of a NEG's last change the same id if that got no answer, and all else a new one.
func (c *Client) requestID(ref plan.Ref, change string) string {
	c.mu.Lock()
	defer c.mu.Unlock()
	if last := c.unanswered[ref]; last.change != change || time.Since(last.abandonedAt) > requestIDLifetime {
		c.unanswered[ref] = request{change: change, id: uuid.NewString()}
	}
	return c.unanswered[ref].id
}

func (c *Client) requestEnded(ref plan.Ref, id string, cause Cause) {
	c.mu.Lock()
	defer c.mu.Unlock()
	last, open := c.unanswered[ref]
	switch {
	case !open || last.id != id:
		// A later change may have undone this one, so a repeat must take effect.
	case cause == Unknown:
		last.abandonedAt = time.Now()
		c.unanswered[ref] = last
	case cause == Throttled && !last.abandonedAt.IsZero():
		// A repeat that is throttled says nothing of the first try.
	default:
		delete(c.unanswered, ref)
	}
}
