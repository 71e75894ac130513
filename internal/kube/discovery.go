package kube

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"

	"github.com/kubeplumb/plumb/internal/resource"
)

// ErrNotInstalled means that the cluster serves an optional kind in no version that plumb knows.
var ErrNotInstalled = errors.New("not installed")

// discoveryCache remembers which versions of the optional kinds the API server has.
type discoveryCache struct {
	// The lock is held during discovery, so that concurrent reads share its result.
	sync.Mutex
	groups map[string]*discoveredGroup
	// working holds the version that last answered. It takes precedence over discovery, which lags after a restart.
	working sync.Map
}

type discoveredGroup struct {
	read time.Time
	// resources are by version. They are nil if the user is not allowed to use discovery.
	resources map[string][]string
}

// Rediscover makes the next read of a kind repeat discovery, if the cached result is older than since.
func (c *Client) Rediscover(kind *resource.Type, since time.Time) {
	c.served.Lock()
	defer c.served.Unlock()
	c.served.working.Delete(kind)
	if group := c.served.groups[kind.Group]; group != nil && group.read.Before(since) {
		delete(c.served.groups, kind.Group)
	}
}

// requestBuilder builds a request for one version of a kind.
type requestBuilder func(schema.GroupVersionResource) *rest.Request

// openKind sends a read for the version of a kind that the cluster serves.
func (c *Client) openKind(ctx context.Context, kind *resource.Type, request requestBuilder) (*timedBody, error) {
	if !kind.Optional() {
		return c.open(ctx, request(kind.GroupVersionResource))
	}
	// The second try is for a CRD that has changed since discovery.
	for range 2 {
		versions, err := c.versions(ctx, kind)
		if err != nil {
			return nil, err
		}
		if len(versions) == 0 {
			break
		}
		for _, version := range versions {
			body, err := c.open(ctx, request(kind.GroupResource().WithVersion(version)).SetHeader("Accept", runtime.ContentTypeJSON))
			if err == nil {
				c.served.working.Store(kind, version)
			}
			if !isPathNotFound(err) {
				return body, err
			}
		}
		c.Rediscover(kind, time.Now())
	}
	return nil, ErrNotInstalled
}

// isPathNotFound is true for a kind that is not served, and false for an object that does not exist.
func isPathNotFound(err error) bool {
	name, missing := notFound(err)
	return missing && name == ""
}

// versions returns the versions of a kind that the cluster may serve, best first.
func (c *Client) versions(ctx context.Context, kind *resource.Type) ([]string, error) {
	if version, known := c.served.working.Load(kind); known {
		return []string{version.(string)}, nil
	}
	c.served.Lock()
	defer c.served.Unlock()
	group := c.served.groups[kind.Group]
	if group == nil {
		resources, err := c.discover(ctx, kind.Group)
		if err != nil && !apierrors.IsForbidden(err) {
			return nil, err
		}
		if c.served.groups == nil {
			c.served.groups = map[string]*discoveredGroup{}
		}
		group = &discoveredGroup{read: time.Now(), resources: resources}
		c.served.groups[kind.Group] = group
	}
	return slices.DeleteFunc(slices.Clone(kind.Versions), func(version string) bool {
		return group.resources != nil && !slices.Contains(group.resources[version], kind.Resource)
	}), nil
}

// discover returns a group's resources by version. It needs no permission on the kinds, and only one request if the group does not exist.
func (c *Client) discover(ctx context.Context, name string) (map[string][]string, error) {
	group, err := discovery[metav1.APIGroup](ctx, c, "/apis/"+name)
	if err != nil {
		return nil, err
	}
	lists := make([]metav1.APIResourceList, len(group.Versions))
	reads, ctx := errgroup.WithContext(ctx)
	for i, version := range group.Versions {
		reads.Go(func() (err error) {
			lists[i], err = discovery[metav1.APIResourceList](ctx, c, resource.Prefix(schema.GroupVersion{Group: name, Version: version.Version}))
			return err
		})
	}
	if err := reads.Wait(); err != nil {
		return nil, err
	}
	resources := map[string][]string{}
	for i, version := range group.Versions {
		for _, listed := range lists[i].APIResources {
			resources[version.Version] = append(resources[version.Version], listed.Name)
		}
	}
	return resources, nil
}

// discovery reads a discovery document, and returns an empty one if the cluster does not have the group or version.
func discovery[T any, P interface {
	*T
	runtime.Object
}](ctx context.Context, c *Client, path string) (empty T, _ error) {
	document, err := getJSONOnce[T](ctx, c, path, "")
	switch {
	case isPathNotFound(err):
		return empty, nil
	case err != nil:
		return empty, err
	case P(document).GetObjectKind().GroupVersionKind().Kind != reflect.TypeFor[T]().Name():
		return empty, fmt.Errorf("the reply at %s is not a discovery document", path)
	}
	return *document, nil
}
