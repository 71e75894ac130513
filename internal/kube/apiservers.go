package kube

import (
	"context"
	"encoding/json"
	"net/url"
	"sync"

	discoveryv1 "k8s.io/api/discovery/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/rest"
)

// APIServers counts the endpoints of Service default/kubernetes, where each API server registers itself.
func (c *Client) APIServers(ctx context.Context) (int, error) {
	reply, err := c.Do(ctx, Request{
		Path:  "/apis/discovery.k8s.io/v1/namespaces/default/endpointslices",
		Query: url.Values{"labelSelector": {discoveryv1.LabelServiceName + "=kubernetes"}},
	})
	if err != nil {
		return 0, err
	}
	if !reply.OK() {
		status, _ := reply.Status()
		return 0, &apierrors.StatusError{ErrStatus: status}
	}
	var list discoveryv1.EndpointSliceList
	if err := json.Unmarshal(reply.Body, &list); err != nil {
		return 0, err
	}
	count := 0
	for _, slice := range list.Items {
		count = max(count, len(slice.Endpoints))
	}
	return count, nil
}

// spares are clients of the same address, each with a connection of its own.
type spares struct {
	// config is the caller's, without the first client's wrappers.
	config *rest.Config

	mu      sync.Mutex
	clients []*Client
}

// Spares returns n clients like this one, which a load balancer may send to other API servers.
// They are kept for the next call. They dial through this client, so its Close ends their connections too.
func (c *Client) Spares(n int) ([]*Client, error) {
	c.spares.mu.Lock()
	defer c.spares.mu.Unlock()
	for len(c.spares.clients) < n {
		spare, err := NewLasting(c.spares.config)
		if err != nil {
			return nil, err
		}
		spare.audited.Store(c.audited.Load())
		c.spares.clients = append(c.spares.clients, spare)
	}
	return c.spares.clients[:n], nil
}
