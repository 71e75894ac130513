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

// watchTimeouts is how long one request of a watch lasts, in multiples of the read timeout.
// A dead watch sends no more than an idle one, so it can be detected only by not ending on time.
// The default is also below one minute, after which proxies close idle requests.
const watchTimeouts = 3

// Changes is an open watch.
type Changes struct {
	ctx            context.Context
	client         *Client
	query          resource.Query
	served         schema.GroupVersionResource
	requestTimeout time.Duration
	// version is the resource version of the last event. The next request resumes from it.
	version string

	requestedAt time.Time
	body        *timedBody
	events      *jsonStream
}

// Watch follows a query from a list's resource version.
func (c *Client) Watch(ctx context.Context, query resource.Query, resourceVersion string) (*Changes, error) {
	requestTimeout := max(time.Second, (watchTimeouts * c.readTimeout).Round(time.Second))
	changes := &Changes{ctx: ctx, client: c, query: query, requestTimeout: requestTimeout, version: resourceVersion}
	body, err := c.openKind(ctx, query.Type, changes.request)
	if err != nil {
		return nil, err
	}
	changes.readFrom(body)
	return changes, nil
}

func (c *Changes) request(served schema.GroupVersionResource) *rest.Request {
	c.served, c.requestedAt = served, time.Now()
	return c.client.collection(served, c.query).Param("watch", "true").Param("resourceVersion", c.version).
		Param("allowWatchBookmarks", "true").Param("timeoutSeconds", strconv.Itoa(int(c.requestTimeout/time.Second)))
}

func (c *Changes) readFrom(body *timedBody) {
	body.readTimeout += c.requestTimeout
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
		c.version = object.GetResourceVersion()
		if c.version == "" {
			return nil, false, errMalformed
		}
		if kind != watch.Bookmark {
			return object, kind == watch.Deleted, nil
		}
	}
}

// nextEvent reads an event, and resumes the watch when a request has reached its timeout.
// It does not retry or delay that request, so that the caller learns of any gap.
func (c *Changes) nextEvent() (event metav1.WatchEvent, _ error) {
	for {
		err := c.events.Decode(&event)
		if !errors.Is(err, io.EOF) || time.Since(c.requestedAt) < c.requestTimeout*9/10 {
			return event, truncatedIfEOF(err)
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
