package gce

import (
	"context"
	"fmt"
	"time"

	"github.com/google/uuid"
	compute "google.golang.org/api/compute/v1"

	"github.com/kubeplumb/plumb/internal/controller/neg/plan"
)

// MaxBatch is the most endpoints that one attach or detach may carry.
const MaxBatch = 500

const (
	methodInsert = "insert"
	methodDelete = "delete"
	methodAttach = "attach"
	methodDetach = "detach"
	methodWait   = "wait"
)

// A change can queue for long under a rate limit. So each of the four methods
// below asks its caller again when its turn has come, and is Withdrawn on a no.
// Each returns when its operation has ended.

// Create makes an empty NEG.
func (c *Client) Create(ctx context.Context, ref plan.Ref, description string, still func() bool) error {
	return c.change(ctx, methodInsert, ref, func(ctx context.Context, id func(string) string) (*compute.Operation, error) {
		if !still() {
			return nil, errWithdrawn
		}
		return c.api.NetworkEndpointGroups.Insert(c.config.Project, ref.Zone, &compute.NetworkEndpointGroup{
			Name: ref.Name, Description: description, NetworkEndpointType: endpointType,
			Network: c.network(), Subnetwork: c.subnetwork(ref.Zone),
		}).RequestId(id(description)).Context(ctx).Do()
	})
}

// Delete deletes a NEG.
func (c *Client) Delete(ctx context.Context, ref plan.Ref, still func() bool) error {
	return c.change(ctx, methodDelete, ref, func(ctx context.Context, id func(string) string) (*compute.Operation, error) {
		if !still() {
			return nil, errWithdrawn
		}
		return c.api.NetworkEndpointGroups.Delete(c.config.Project, ref.Zone, ref.Name).RequestId(id("")).Context(ctx).Do()
	})
}

// Attach adds the endpoints that pick returns.
func (c *Client) Attach(ctx context.Context, ref plan.Ref, pick func() []Member) error {
	return c.change(ctx, methodAttach, ref, func(ctx context.Context, id func(string) string) (*compute.Operation, error) {
		batch := pick()
		if len(batch) == 0 {
			return nil, errWithdrawn
		}
		body := &compute.NetworkEndpointGroupsAttachEndpointsRequest{NetworkEndpoints: encode(batch)}
		return c.api.NetworkEndpointGroups.AttachNetworkEndpoints(c.config.Project, ref.Zone, ref.Name, body).RequestId(id(fmt.Sprint(batch))).Context(ctx).Do()
	})
}

// Detach removes the endpoints that pick returns.
func (c *Client) Detach(ctx context.Context, ref plan.Ref, pick func() []Member) error {
	return c.change(ctx, methodDetach, ref, func(ctx context.Context, id func(string) string) (*compute.Operation, error) {
		batch := pick()
		if len(batch) == 0 {
			return nil, errWithdrawn
		}
		body := &compute.NetworkEndpointGroupsDetachEndpointsRequest{NetworkEndpoints: encode(batch)}
		return c.api.NetworkEndpointGroups.DetachNetworkEndpoints(c.config.Project, ref.Zone, ref.Name, body).RequestId(id(fmt.Sprint(batch))).Context(ctx).Do()
	})
}

func encode(batch []Member) []*compute.NetworkEndpoint {
	endpoints := make([]*compute.NetworkEndpoint, len(batch))
	for i, m := range batch {
		endpoints[i] = &compute.NetworkEndpoint{Instance: m.Instance, IpAddress: m.IP, Ipv6Address: m.IPv6, Port: int64(m.Port)}
	}
	return endpoints
}

// request is a change, with the id that keeps the API from making it twice.
type request struct {
	method, content, id string
	sent                time.Time
}

// idLife is short because the same change, asked for much later, is a new one.
const idLife = 10 * time.Second

func (c *Client) change(ctx context.Context, method string, ref plan.Ref, send func(context.Context, func(content string) string) (*compute.Operation, error)) error {
	var op *compute.Operation
	var sent request
	err := c.call(ctx, method, ref.Zone, func(ctx context.Context) (err error) {
		op, err = send(ctx, func(content string) string {
			sent = c.identify(ref, method, content)
			return sent.id
		})
		return err
	})
	if CauseOf(err) == Unknown && sent.id != "" {
		c.mu.Lock()
		c.unanswered[ref] = sent
		c.mu.Unlock()
	}
	if err != nil {
		return err
	}
	return c.await(ctx, method, ref.Zone, op)
}

// identify gives a repeat of an unanswered change the first one's id, and all else a new one.
func (c *Client) identify(ref plan.Ref, method, content string) request {
	c.mu.Lock()
	defer c.mu.Unlock()
	last := c.unanswered[ref]
	delete(c.unanswered, ref)
	if last.method == method && last.content == content && time.Since(last.sent) < idLife {
		return last
	}
	return request{method, content, uuid.NewString(), time.Now()}
}

const (
	operationTimeout = 10 * time.Minute
	// drainTimeout is a backend service's longest draining timeout.
	drainTimeout = time.Hour
	// waitTries is how many waits in a row may fail before the outcome counts as unknown.
	waitTries = 6
)

func (c *Client) await(ctx context.Context, method, zone string, op *compute.Operation) error {
	timeout := operationTimeout
	if method == methodDetach {
		timeout += drainTimeout
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	lane := c.lane(methodWait, zone)
	for failed, pause := 0, 50*time.Millisecond; op.Status != "DONE"; pause = min(2*pause, 2*time.Second) {
		if err := lane.enter(ctx); err != nil {
			return fmt.Errorf("waiting for the operation: %w", err)
		}
		// A wait is held open by design, so it takes a turn and no room.
		lane.vacate()
		sent := time.Now()
		err := measure(ctx, methodWait, waitTimeout, func(ctx context.Context) error {
			next, err := c.api.ZoneOperations.Wait(c.config.Project, zone, op.Name).Context(ctx).Do()
			if err == nil {
				op, failed = next, 0
			}
			return err
		})
		lane.learn(sent, CauseOf(err))
		if err != nil && CauseOf(err) != Throttled {
			if failed++; failed == waitTries {
				// The cause is the wait's, not the operation's, so it is not passed on.
				return &Error{Unknown, "waiting for the operation: " + err.Error()}
			}
		}
		// A wait may return at once with nothing new.
		if op.Status != "DONE" {
			_ = sleep(ctx, pause-time.Since(sent)) // The next turn notices an ended context.
		}
	}
	err := fromOperation(op)
	countFailure(method, err)
	return err
}
