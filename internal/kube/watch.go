package kube

import (
	"context"
	"encoding/json"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/rest"

	"github.com/kubeplumb/plumb/internal/resource"
)

// Changes is an open watch.
type Changes struct {
	kind    *resource.Type
	body    *watchedBody
	decoder *json.Decoder
}

// Watch follows a query from a list's resource version.
func (c *Client) Watch(ctx context.Context, query resource.Query, resourceVersion string) (*Changes, error) {
	body, err := c.openKind(ctx, query.Type, func(served schema.GroupVersionResource) *rest.Request {
		return c.collection(served, query).Param("watch", "true").Param("resourceVersion", resourceVersion)
	})
	if err != nil {
		return nil, err
	}
	// A quiet watch is a healthy one.
	body.timer.Stop()
	return &Changes{kind: query.Type, body: body, decoder: json.NewDecoder(body.stream)}, nil
}

// Next blocks until an object changes or is deleted. Any error ends the watch.
func (c *Changes) Next() (_ resource.Object, deleted bool, _ error) {
	var event metav1.WatchEvent
	if err := c.decoder.Decode(&event); err != nil {
		return nil, false, err
	}
	if event.Type == string(watch.Error) {
		status, _ := (&Reply{Body: event.Object.Raw}).Status()
		return nil, false, &apierrors.StatusError{ErrStatus: status}
	}
	object := c.kind.New()
	return object, event.Type == string(watch.Deleted), json.Unmarshal(event.Object.Raw, object)
}

// Close ends the watch.
func (c *Changes) Close() { c.body.Close() }
