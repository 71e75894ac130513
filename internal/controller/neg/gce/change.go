package gce

import (
	"context"
	"fmt"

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
// below asks its caller again just before sending, and fails with Skipped if it is no longer wanted.
// Each returns when its operation has ended.

// Create makes an empty NEG.
func (c *Client) Create(ctx context.Context, ref plan.Ref, description string, stillWanted func() bool) error {
	return c.change(ctx, methodInsert, ref, func(ctx context.Context, id func(string) string) (*compute.Operation, error) {
		if !stillWanted() {
			return nil, errSkipped
		}
		return c.api.NetworkEndpointGroups.Insert(c.config.Project, ref.Zone, &compute.NetworkEndpointGroup{
			Name: ref.Name, Description: description, NetworkEndpointType: endpointType,
			Network: c.network(), Subnetwork: c.subnetwork(ref.Zone),
		}).RequestId(id(description)).Context(ctx).Do()
	})
}

// Delete deletes a NEG.
func (c *Client) Delete(ctx context.Context, ref plan.Ref, stillWanted func() bool) error {
	return c.change(ctx, methodDelete, ref, func(ctx context.Context, id func(string) string) (*compute.Operation, error) {
		if !stillWanted() {
			return nil, errSkipped
		}
		return c.api.NetworkEndpointGroups.Delete(c.config.Project, ref.Zone, ref.Name).RequestId(id("")).Context(ctx).Do()
	})
}

// Attach adds the endpoints that choose returns.
func (c *Client) Attach(ctx context.Context, ref plan.Ref, choose func() []Member) error {
	return c.change(ctx, methodAttach, ref, func(ctx context.Context, id func(string) string) (*compute.Operation, error) {
		batch := choose()
		if len(batch) == 0 {
			return nil, errSkipped
		}
		body := &compute.NetworkEndpointGroupsAttachEndpointsRequest{NetworkEndpoints: encode(batch)}
		call := c.api.NetworkEndpointGroups.AttachNetworkEndpoints(c.config.Project, ref.Zone, ref.Name, body)
		return call.RequestId(id(fmt.Sprint(batch))).Context(ctx).Do()
	})
}

// Detach removes the endpoints that choose returns.
func (c *Client) Detach(ctx context.Context, ref plan.Ref, choose func() []Member) error {
	return c.change(ctx, methodDetach, ref, func(ctx context.Context, id func(string) string) (*compute.Operation, error) {
		batch := choose()
		if len(batch) == 0 {
			return nil, errSkipped
		}
		body := &compute.NetworkEndpointGroupsDetachEndpointsRequest{NetworkEndpoints: encode(batch)}
		call := c.api.NetworkEndpointGroups.DetachNetworkEndpoints(c.config.Project, ref.Zone, ref.Name, body)
		return call.RequestId(id(fmt.Sprint(batch))).Context(ctx).Do()
	})
}

func encode(batch []Member) []*compute.NetworkEndpoint {
	endpoints := make([]*compute.NetworkEndpoint, len(batch))
	for i, m := range batch {
		endpoints[i] = &compute.NetworkEndpoint{Instance: m.Instance, IpAddress: m.IP, Ipv6Address: m.IPv6, Port: int64(m.Port)}
	}
	return endpoints
}

// changeSender sends one change. It gets the request's id by passing a summary of the content to requestID.
type changeSender func(ctx context.Context, requestID func(content string) string) (*compute.Operation, error)

// change makes one request and waits for its operation.
func (c *Client) change(ctx context.Context, method string, ref plan.Ref, send changeSender) error {
	var op *compute.Operation
	var id string
	err := c.call(ctx, method, ref.Zone, func(ctx context.Context) (err error) {
		op, err = send(ctx, func(content string) string {
			id = c.requestID(ref, method+" "+content)
			return id
		})
		return err
	})
	c.requestEnded(ref, id, CauseOf(err))
	if err != nil {
		return err
	}
	return c.await(ctx, method, ref.Zone, op)
}
