package neg

import (
	"errors"
	"fmt"
	"time"
)

// Healthy fails when there has been work to do for a resync period, and none has got done.
// With no work, or on standby, the controller is healthy for ever.
func (c *Controller) Healthy() error {
	r := c.current.Load()
	if r == nil {
		return nil
	}
	patience := min(max(c.options.ResyncPeriod, c.options.Settle), 10*time.Minute)
	since := time.Now().Add(-patience)
	if !r.synced.Load() && time.Since(r.began) > 10*time.Minute {
		return errors.New("the caches have not filled")
	}
	for _, q := range r.queues() {
		if name, stuck := q.stuck(since); stuck {
			return fmt.Errorf("no %s sync has succeeded for %s, and that of %s is waiting", q.kind, patience, name)
		}
	}
	r.fleet.mu.Lock()
	defer r.fleet.mu.Unlock()
	if r.fleet.paused || r.fleet.progressed.After(since) {
		return nil
	}
	for _, g := range r.fleet.groups {
		if !g.behind.IsZero() && g.behind.Before(since) && g.stalled() {
			return fmt.Errorf("no change in the cloud has succeeded for %s, and NEG %s is waiting", patience, g.Ref)
		}
	}
	return nil
}

// stalled tells work that gets no answer from work that was refused for a reason, or that drains.
func (g *group) stalled() bool {
	if g.state != present || g.setback.err != nil {
		return !g.setback.refused()
	}
	for _, s := range g.setbacks {
		if !s.refused() {
			return true
		}
	}
	for endpoint, c := range g.changing {
		if c.way == attach && !g.setbacks[endpoint].refused() {
			return true
		}
	}
	return len(g.setbacks) == 0 && (g.queued[attach] || g.queued[detach])
}
