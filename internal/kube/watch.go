package kube

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strconv"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/rest"

	"github.com/kubeplumb/plumb/internal/resource"
)

// watchSpan is how long one request of a watch lasts, in multiples of the client's patience. A dead watch is as quiet as a
// healthy one, but does not end on time. By default the span is also short of the minute after which proxies cut idle requests.
const watchSpan = 3

// Changes is an open watch.
type Changes struct {
	ctx    context.Context
	client *Client
	query  resource.Query
	served schema.GroupVersionResource
	span   time.Duration
	// version is that of the last event, from which the next request goes on.
	version string

	asked  time.Time
	body   *watchedBody
	events *jsonStream
}

// Watch follows a query from a list's resource version.
func (c *Client) Watch(ctx context.Context, query resource.Query, resourceVersion string) (*Changes, error) {
	span := max(time.Second, (watchSpan * c.patience).Round(time.Second))
	changes := &Changes{ctx: ctx, client: c, query: query, span: span, version: resourceVersion}
	body, err := c.openKind(ctx, query.Type, changes.request)
	if err != nil {
		return nil, err
	}
	changes.readFrom(body)
	return changes, nil
}

func (c *Changes) request(served schema.GroupVersionResource) *rest.Request {
	c.served, c.asked = served, time.Now()
	return c.client.collection(served, c.query).Param("watch", "true").Param("resourceVersion", c.version).
		Param("allowWatchBookmarks", "true").Param("timeoutSeconds", strconv.Itoa(int(c.span/time.Second)))
}

func (c *Changes) readFrom(body *watchedBody) {
	body.patience += c.span
	c.body, c.events = body, newJSONStream(body)
}

// Next blocks until an object changes or is deleted. Any error ends the watch.
func (c *Changes) Next() (_ resource.Object, deleted bool, _ error) {
	for {
		event, err := c.nextEvent()
		if err != nil {
			return nil, false, err
		}
		object, kind := c.query.Type.New(), watch.EventType(event.Type)
		switch kind {
		case watch.Added, watch.Modified, watch.Deleted, watch.Bookmark:
		case watch.Error:
			status, _ := (&Reply{Body: event.Object.Raw}).Status()
			return nil, false, &apierrors.StatusError{ErrStatus: status}
		default:
			return nil, false, errMalformed
		}
		if err := json.Unmarshal(event.Object.Raw, object); err != nil {
			return nil, false, fmt.Errorf("%w: %w", errMalformed, err)
		}
		if c.version = object.GetResourceVersion(); c.version == "" {
			return nil, false, errMalformed
		}
		if kind != watch.Bookmark {
			return object, kind == watch.Deleted, nil
		}
	}
}

// nextEvent goes on where a request has run its time. It tries that once and at once, so that the caller hears of any gap.
func (c *Changes) nextEvent() (event metav1.WatchEvent, _ error) {
	for {
		err := c.events.Decode(&event)
		if !errors.Is(err, io.EOF) || time.Since(c.asked) < c.span*9/10 {
			return event, unexpected(err)
		}
		c.body.Close()
		body, err := c.client.send(c.ctx, c.request(c.served))
		if err != nil {
			return event, err
		}
		c.readFrom(body)
	}
}

// Close ends the watch.
func (c *Changes) Close() { c.body.Close() }
