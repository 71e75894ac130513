package kube

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http/httptrace"
	"net/url"
	"strconv"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"

	"github.com/kubeplumb/plumb/internal/resource"
)

// defaultPageSize bounds what an API server holds for one reply, and still takes most clusters in one round trip.
const defaultPageSize = 10000

// ErrSilent means that the API server stopped answering.
var ErrSilent = errors.New("no answer")

// List passes each object in the query to add as it arrives, and returns the list's resource version.
func (c *Client) List(ctx context.Context, query resource.Query, add func(resource.Object)) (string, error) {
	for token := ""; ; {
		body, err := c.openKind(ctx, query.Type, func(served schema.GroupVersionResource) *rest.Request {
			request := c.collection(served, query).
				SetHeader("Accept", runtime.ContentTypeProtobuf+", "+runtime.ContentTypeJSON).
				Param("limit", strconv.Itoa(cmp.Or(query.Type.PageSize, defaultPageSize)))
			if token != "" {
				request.Param("continue", token)
			}
			return request
		})
		if err != nil {
			return "", err
		}
		page, err := decodeList(body, query.Type, add)
		body.Close()
		if err != nil || page.Continue == "" {
			return page.ResourceVersion, err
		}
		if page.Continue == token {
			return "", errors.New("the list's pages do not advance")
		}
		token = page.Continue
	}
}

// Get returns one object, or nil if it does not exist.
func (c *Client) Get(ctx context.Context, query resource.Query) (resource.Object, error) {
	if !Nameable(query.Scope) {
		return nil, nil
	}
	body, err := c.openKind(ctx, query.Type, func(served schema.GroupVersionResource) *rest.Request {
		return c.reads.Get().AbsPath(resource.Path(served, query.Namespace), query.Name)
	})
	if apierrors.IsNotFound(err) && !apierrors.IsUnexpectedServerError(err) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	defer body.Close()
	object := query.Type.New()
	return object, json.NewDecoder(body).Decode(object)
}

// Nameable reports whether an object could have this namespace and name. Those
// in references are not validated, and must not be able to change a request's path.
func Nameable(scope resource.Scope) bool {
	return len(rest.IsValidPathSegmentName(scope.Namespace)) == 0 && len(rest.IsValidPathSegmentName(scope.Name)) == 0
}

func (c *Client) collection(served schema.GroupVersionResource, query resource.Query) *rest.Request {
	kind := query.Type
	request := c.reads.Get().AbsPath(resource.Path(served, query.Namespace))
	switch {
	case query.Name != "" && kind.NameLabel != "":
		request.Param("labelSelector", kind.NameLabel+"="+query.Name)
	case query.Name != "":
		request.Param("fieldSelector", fields.OneTermEqualSelector("metadata.name", query.Name).String())
	case kind.ListFilter != "":
		request.Param("fieldSelector", kind.ListFilter)
	}
	if selector := cmp.Or(query.Selector, kind.LabelFilter); selector != "" {
		request.Param("labelSelector", selector)
	}
	return request
}

// open sends a read that ends with ErrSilent when the API server is quiet for too long.
// A slow reply that keeps coming may take as long as it needs.
func (c *Client) open(ctx context.Context, request *rest.Request) (*watchedBody, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	body := &watchedBody{ctx: ctx, cancel: cancel, patience: c.patience}
	body.timer = time.AfterFunc(time.Hour, func() { cancel(fmt.Errorf("%w for %s", ErrSilent, c.patience)) })
	// The clock starts after a credential plugin has run, since that may be waiting for a person.
	stream, err := request.Stream(httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{
		GetConn: func(string) { body.timer.Reset(c.patience) },
	}))
	if err != nil {
		err = cmp.Or(context.Cause(ctx), err)
		body.timer.Stop()
		cancel(nil)
		return nil, err
	}
	body.stream = stream
	return body, nil
}

type watchedBody struct {
	ctx      context.Context
	cancel   context.CancelCauseFunc
	timer    *time.Timer
	patience time.Duration
	stream   io.ReadCloser
}

func (b *watchedBody) Read(p []byte) (int, error) {
	b.timer.Reset(b.patience)
	n, err := b.stream.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		err = cmp.Or(context.Cause(b.ctx), err)
	}
	return n, err
}

func (b *watchedBody) Close() {
	b.timer.Stop()
	_ = b.stream.Close()
	b.cancel(nil)
}

// Explain words a failed read as one line that names the cause.
func (c *Client) Explain(what string, err error) error {
	var transport *url.Error
	switch {
	case errors.Is(err, context.Canceled):
		return err
	case apierrors.IsUnauthorized(err):
		return fmt.Errorf("the API server at %s rejected your credentials, which may have expired; log in again (%w)", c.Host(), err)
	case errors.Is(err, ErrSilent):
		return fmt.Errorf("the API server at %s gave %w while plumb read %s", c.Host(), err, what)
	case errors.As(err, &transport):
		return fmt.Errorf("cannot reach the API server at %s: %w", c.Host(), transport.Err)
	default:
		return fmt.Errorf("reading %s from %s: %w", what, c.Host(), err)
	}
}
