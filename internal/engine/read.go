package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/kubeplumb/plumb/internal/kube"
	"github.com/kubeplumb/plumb/internal/resource"
	"github.com/kubeplumb/plumb/internal/state"
	"github.com/kubeplumb/plumb/internal/text"
)

func everyKind(*resource.Type) bool { return true }

// readReferrers reads the selected objects, and with them what they are sure to need.
func (c *checker) readReferrers(ctx context.Context) error {
	var queries []resource.Query
	add := func(kind *resource.Type, scope resource.Scope) {
		if query := (resource.Query{Type: kind, Scope: scope}); !slices.Contains(queries, query) {
			queries = append(queries, query)
		}
	}
	for _, selector := range c.Selection.Selectors {
		add(selector.Kind.Type, selector.Scope)
		// All of a scope's referrers need most of its Services, so those need not wait to be asked for.
		if selector.Kind.SameNamespace && selector.Name == "" && selector.Selector == "" && !selector.servicesLater {
			add(state.Services, selector.Scope)
			add(state.EndpointSlices, selector.Scope)
		}
	}
	if c.Selection.services != nil {
		add(state.Services, *c.Selection.services)
	}
	return c.reader.Read(ctx, queries, func(kind *resource.Type) bool { return !kind.Aggregated })
}

// readSelection reads the referrers, and notes those that the user may not read.
func (c *checker) readSelection(ctx context.Context) error {
	if err := c.readReferrers(ctx); err != nil {
		return err
	}
	var denied []string
	anyRead := false
	for _, selector := range c.Selection.Selectors {
		if selector.Implied && !c.store.Installed(selector.Kind.Type) {
			continue
		}
		if err := c.store.Table(selector.Kind.Type).Outcome(selector.Scope); err != nil && !apierrors.IsForbidden(err) {
			if !selector.Implied {
				return c.Client.Explain(selector.query().String(), err)
			}
			c.unread = append(c.unread, selector.unreadable(err))
			continue
		}
		read, err := c.finishReading(ctx, selector)
		if err != nil {
			return err
		}
		anyRead = anyRead || read
		if !read {
			denied = append(denied, selector.query().String())
		}
	}
	if !anyRead {
		return fmt.Errorf("%w to read %s", ErrForbidden, text.Or(denied))
	}
	if len(denied) > 0 {
		c.notes = append(c.notes, "Not allowed to read "+text.Or(denied)+", so those were not checked.")
	}
	return nil
}

// finishReading deals with how the first read of a selector ended. It reports whether any of its objects could be read.
func (c *checker) finishReading(ctx context.Context, selector ObjectSelector) (read bool, _ error) {
	kind := selector.Kind.Type
	if !c.store.Installed(kind) {
		return false, fmt.Errorf("%s %w: the CRD %s is not installed", selector.query(), ErrNotFound, kind.Plural())
	}
	read = c.wasRead(selector.query())
	var err error
	if !read && kind.Namespaced && selector.Namespace == "" {
		read, err = c.readByNamespace(ctx, selector.query())
	} else if !read && selector.Name != "" {
		c.unread = append(c.unread, selector.forbidden())
	}
	if read && selector.Name != "" && len(c.store.Referrers(kind, selector.Scope)) == 0 {
		return false, fmt.Errorf("%s %w", selector.query(), ErrNotFound)
	}
	return read, err
}

func (c *checker) wasRead(query resource.Query) bool {
	return c.store.Table(query.Type).Outcome(query.Scope) == nil
}

// readByNamespace gives a user who may not list a kind cluster-wide what they may list, and reports whether that was anything.
func (c *checker) readByNamespace(ctx context.Context, query resource.Query) (bool, error) {
	names, all := []string{c.Probes.Home}, resource.Query{Type: state.Namespaces}
	namespaces, listErr := c.Client.Collect(ctx, all, nil)
	if listErr != nil && !apierrors.IsForbidden(listErr) {
		return false, c.Client.Explain(all.String(), listErr)
	}
	for _, namespace := range namespaces {
		names = append(names, namespace.GetName())
	}
	slices.Sort(names)
	var queries []resource.Query
	for _, name := range slices.Compact(names) {
		query.Namespace = name
		queries = append(queries, query)
	}
	if err := c.reader.Read(ctx, queries, everyKind); err != nil {
		return false, err
	}
	var read []string
	for _, inNamespace := range queries {
		if c.wasRead(inNamespace) {
			read = append(read, inNamespace.Namespace)
		}
	}
	if incomplete := listErr != nil || len(read) < len(queries); incomplete && len(read) > 0 {
		const format = "Not allowed to list %s in all namespaces, so only those in %s were checked."
		c.notes = append(c.notes, fmt.Sprintf(format, query.Type.Plural(), text.And(read)))
	}
	return len(read) > 0, nil
}

// requireNamespace keeps a misspelt namespace from passing as one with nothing wrong in it.
func (c *checker) requireNamespace(ctx context.Context) error {
	if c.Selection.ServicesIn == "" {
		return nil
	}
	_, err := GetExisting(ctx, c.Client, resource.Query{Type: state.Namespaces, Scope: resource.Scope{Name: c.Selection.ServicesIn}})
	if errors.Is(err, ErrForbidden) {
		return nil
	}
	return err
}

// GetExisting returns one object, or ErrNotFound.
func GetExisting(ctx context.Context, client *kube.Client, query resource.Query) (resource.Object, error) {
	object, err := client.Get(ctx, query)
	if apierrors.IsForbidden(err) {
		// A role may grant list without get.
		listed, err := List(ctx, client, query)
		if err != nil {
			return nil, err
		}
		object = nil
		if len(listed) > 0 {
			object = listed[0]
		}
	} else if err != nil {
		return nil, client.Explain(query.String(), err)
	}
	if object == nil {
		return nil, fmt.Errorf("%s %w", query, ErrNotFound)
	}
	return object, nil
}

// List returns a query's objects. A refusal is ErrForbidden.
func List(ctx context.Context, client *kube.Client, query resource.Query) ([]resource.Object, error) {
	objects, err := client.Collect(ctx, query, nil)
	switch {
	case apierrors.IsForbidden(err):
		return nil, fmt.Errorf("%w to read %s", ErrForbidden, query)
	case err != nil:
		return nil, client.Explain(query.String(), err)
	}
	return objects, nil
}
