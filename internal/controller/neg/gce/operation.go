package gce

import (
	"context"
	"fmt"
	"time"

	compute "google.golang.org/api/compute/v1"

	"github.com/kubeplumb/plumb/internal/sleep"
)

const (
	operationTimeout = 10 * time.Minute
	// drainTimeout is a backend service's longest draining timeout.
	drainTimeout = time.Hour
	// waitTries is how many waits in a row may fail before the outcome counts as unknown.
	waitTries = 6
)

// await waits for an operation, and returns its error.
func (c *Client) await(ctx context.Context, method, zone string, op *compute.Operation) error {
	timeout := operationTimeout
	if method == methodDetach {
		timeout += drainTimeout
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	limiter := c.limiter(methodWait, zone)
	failed := 0
	for pause := 50 * time.Millisecond; op.Status != "DONE"; pause = min(2*pause, 2*time.Second) {
		if err := limiter.acquire(ctx); err != nil {
			return fmt.Errorf("waiting for the operation: %w", err)
		}
		// A wait stays open by design, so it counts against the rate but not against maxInFlight.
		limiter.release()
		sent := time.Now()
		err := measure(ctx, methodWait, waitTimeout, func(ctx context.Context) error {
			next, err := c.api.ZoneOperations.Wait(c.config.Project, zone, op.Name).Context(ctx).Do()
			if err == nil {
				op, failed = next, 0
			}
			return err
		})
		limiter.observe(sent, CauseOf(err))
		if err != nil && CauseOf(err) != Throttled {
			failed++
			if failed == waitTries {
				// The cause is the wait's, not the operation's, so it is not passed on.
				return &Error{Unknown, "waiting for the operation: " + err.Error()}
			}
		}
		// A wait may return at once with nothing new.
		if op.Status != "DONE" {
			sleep.For(ctx, pause-time.Since(sent)) // The next acquire notices an ended context.
		}
	}
	err := fromOperation(op)
	countFailure(method, err)
	return err
}
