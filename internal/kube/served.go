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

// served remembers which versions of the optional kinds the API server has.
type served struct {
	// The lock is held during discovery, so that reads side by side share one.
	sync.Mutex
	groups map[string]*servedGroup
	// working holds the version that last answered. It outranks discovery, which lags after a restart.
	working sync.Map
}

type servedGroup struct {
	read time.Time
	// resources are by version. They are nil where the user may not use discovery.
	resources map[string][]string
}

// Rediscover makes the next read of a kind rest on discovery that is no older than since.
func (c *Client) Rediscover(kind *resource.Type, since time.Time) {
	c.served.Lock()
	defer c.served.Unlock()
	c.served.working.Delete(kind)
	if group := c.served.groups[kind.Group]; group != nil && group.read.Before(since) {
		delete(c.served.groups, kind.Group)
	}
}

// openKind sends a read for the version of a kind that the cluster serves.
func (c *Client) openKind(ctx context.Context, kind *resource.Type, request func(schema.GroupVersionResource) *rest.Request) (*watchedBody, error) {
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
			if !noSuchPath(err) {
				return body, err
			}
		}
		c.Rediscover(kind, time.Now())
	}
	return nil, ErrNotInstalled
}

// noSuchPath tells a kind that is not served from an object that does not exist.
func noSuchPath(err error) bool {
	name, missing := notFound(err)
	return missing && name == ""
}

// versions returns those of a kind's versions that are worth a try, best first.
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
			c.served.groups = map[string]*servedGroup{}
		}
		group = &servedGroup{read: time.Now(), resources: resources}
		c.served.groups[kind.Group] = group
	}
	return slices.DeleteFunc(slices.Clone(kind.Versions), func(version string) bool {
		return group.resources != nil && !slices.Contains(group.resources[version], kind.Resource)
	}), nil
}

// discover costs one small request where the group does not exist. Any user may make it, whatever their rights on the kinds.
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

// discovery reads a discovery document, which is empty for what the cluster does not have.
func discovery[T any, P interface {
	*T
	runtime.Object
}](ctx context.Context, c *Client, path string) (empty T, _ error) {
	document, err := getJSONOnce[T](ctx, c, path, "")
	switch {
	case noSuchPath(err):
		return empty, nil
	case err != nil:
		return empty, err
	case P(document).GetObjectKind().GroupVersionKind().Kind != reflect.TypeFor[T]().Name():
		return empty, fmt.Errorf("the reply at %s is not a discovery document", path)
	}
	return *document, nil
}
