package kube

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"strconv"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/rest"
	"k8s.io/utils/ptr"

	"github.com/kubeplumb/plumb/internal/resource"
	"github.com/kubeplumb/plumb/internal/text"
)

const (
	// defaultPageSize limits the API server's memory for one reply, and still reads most clusters in one round trip.
	defaultPageSize = 10000
	// A list that exceeds one of these limits is treated as endless.
	maxPages, maxListed = 10_000, 1_000_000
)

var errEndlessList = errors.New("the list does not end")

// List passes each object in the query to add as it arrives, and returns the list's resource version.
// After an error, add has not received the whole list: see Retry.
func (c *Client) List(ctx context.Context, query resource.Query, add func(resource.Object)) (string, error) {
	ctx, cancel := c.withReadDeadline(ctx)
	defer cancel()
	listed, tokens := 0, sets.New[string]()
	counted := func(object resource.Object) error {
		listed++
		if listed > maxListed {
			return fmt.Errorf("%w after %d objects", errEndlessList, maxListed)
		}
		add(object)
		return nil
	}
	for token := ""; len(tokens) < maxPages; tokens.Insert(token) {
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
		page, err := decodeList(body, query.Type, counted)
		body.Close()
		if err != nil || page.Continue == "" {
			return page.ResourceVersion, err
		}
		token = page.Continue
		if tokens.Has(token) {
			return "", fmt.Errorf("%w: its pages repeat", errEndlessList)
		}
	}
	return "", fmt.Errorf("%w after %d pages", errEndlessList, maxPages)
}

// Collect returns the objects of one whole list that keep accepts; a nil keep accepts all. It retries as Retry does.
func (c *Client) Collect(ctx context.Context, query resource.Query, keep func(resource.Object) bool) ([]resource.Object, error) {
	var objects []resource.Object
	err := c.Retry(ctx, func() error {
		objects = nil
		_, err := c.List(ctx, query, func(object resource.Object) {
			if keep == nil || keep(object) {
				objects = append(objects, object)
			}
		})
		return err
	})
	if err != nil {
		return nil, err
	}
	return objects, nil
}

// Get returns one object, or nil if the API server says that it does not exist. It retries as Retry does.
func (c *Client) Get(ctx context.Context, query resource.Query) (resource.Object, error) {
	if !Nameable(query.Scope) {
		return nil, nil
	}
	var object resource.Object
	err := c.Retry(ctx, func() error {
		object = query.Type.New()
		return c.decodeReply(ctx, object, func(ctx context.Context) (*timedBody, error) {
			return c.openKind(ctx, query.Type, func(served schema.GroupVersionResource) *rest.Request {
				return c.reads.Get().AbsPath(resource.Path(served, query.Namespace), query.Name)
			})
		})
	})
	name, missing := notFound(err)
	switch {
	case missing && name == query.Name:
		return nil, nil
	case err != nil:
		return nil, err
	case object.GetName() != query.Name:
		return nil, errors.New("the reply is not the object that was asked for")
	}
	return object, nil
}

// notFound reports whether err is a 404, and returns the name of the missing object.
// The name is empty if the path is unknown. A gateway's 404 may name something else, such as a cluster.
func notFound(err error) (name string, _ bool) {
	var status *apierrors.StatusError
	if !apierrors.IsNotFound(err) || !errors.As(err, &status) {
		return "", false
	}
	return ptr.Deref(status.ErrStatus.Details, metav1.StatusDetails{}).Name, true
}

// GetJSON reads one document. An empty accept means plain JSON. It retries as Retry does.
func GetJSON[T any](ctx context.Context, c *Client, path, accept string) (document *T, err error) {
	err = c.Retry(ctx, func() error {
		document, err = getJSONOnce[T](ctx, c, path, accept)
		return err
	})
	return document, err
}

// getJSONOnce is for one step of a read that is retried as a whole. Nested retries would multiply the attempts and the delay.
func getJSONOnce[T any](ctx context.Context, c *Client, path, accept string) (*T, error) {
	document := new(T)
	return document, c.decodeReply(ctx, document, func(ctx context.Context) (*timedBody, error) {
		return c.open(ctx, c.reads.Get().AbsPath(path).SetHeader("Accept", cmp.Or(accept, runtime.ContentTypeJSON)))
	})
}

func (c *Client) decodeReply(ctx context.Context, into any, open func(context.Context) (*timedBody, error)) error {
	ctx, cancel := c.withReadDeadline(ctx)
	defer cancel()
	body, err := open(ctx)
	if err != nil {
		return err
	}
	defer body.Close()
	return truncatedIfEOF(newJSONStream(body).Decode(into))
}

// Nameable reports whether an object could have this namespace and name.
// Names in references are not validated, and must not be able to change a request's path.
func Nameable(scope resource.Scope) bool {
	return len(rest.IsValidPathSegmentName(scope.Namespace)) == 0 && len(rest.IsValidPathSegmentName(scope.Name)) == 0
}

// collection builds the request that lists or watches a query's objects.
func (c *Client) collection(served schema.GroupVersionResource, query resource.Query) *rest.Request {
	kind := query.Type
	request := c.reads.Get().AbsPath(resource.Path(served, query.Namespace))
	switch {
	case query.Name != "" && kind.NameLabel != "":
		request.Param("labelSelector", kind.NameLabel+"="+query.Name)
	case query.Name != "":
		request.Param("fieldSelector", fields.OneTermEqualSelector("metadata.name", query.Name).String())
	case query.Node != "":
		request.Param("fieldSelector", fields.OneTermEqualSelector("spec.nodeName", query.Node).String())
	case kind.ListFilter != "":
		request.Param("fieldSelector", kind.ListFilter)
	}
	if selector := cmp.Or(query.Selector, kind.LabelFilter); selector != "" {
		request.Param("labelSelector", selector)
	}
	return request
}

// clippedError shortens an error's text to one line.
type clippedError struct{ error }

func (e clippedError) Error() string { return text.Clip(e.error.Error()) }
func (e clippedError) Unwrap() error { return e.error }

// Explain describes a failed read in one line that names the cause.
func (c *Client) Explain(what string, err error) error {
	var transport *url.Error
	// The error may contain a proxy's whole error page.
	err = clippedError{err}
	switch {
	case errors.Is(err, context.Canceled):
		return err
	case apierrors.IsUnauthorized(err):
		return fmt.Errorf("the API server at %s rejected your credentials, which may have expired; log in again (%w)", c.Host(), err)
	case apierrors.IsTooManyRequests(err):
		return fmt.Errorf("the API server at %s is too busy to send %s (%w)", c.Host(), what, err)
	case errors.Is(err, errIdleTimeout):
		return fmt.Errorf("the API server at %s gave %w while plumb read %s", c.Host(), err, what)
	case errors.As(err, &transport):
		return fmt.Errorf("cannot reach the API server at %s: %w", c.Host(), transport.Err)
	default:
		return fmt.Errorf("reading %s from %s: %w", what, c.Host(), err)
	}
}
