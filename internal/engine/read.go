package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/kubeplumb/plumb/internal/refs"
	"github.com/kubeplumb/plumb/internal/resource"
	"github.com/kubeplumb/plumb/internal/state"
	"github.com/kubeplumb/plumb/internal/text"
)

func everyKind(*resource.Type) bool { return true }

func (c *checker) readPicks(ctx context.Context) error {
	var queries []resource.Query
	for _, pick := range c.Selection.Picks {
		queries = append(queries, pick.query())
		// All of a scope's Ingresses need most of its Services, so those need not wait to be asked for.
		if pick.Kind == refs.Ingresses && pick.Name == "" && pick.Selector == "" {
			queries = append(queries, resource.Query{Type: state.Services, Scope: pick.Scope}, resource.Query{Type: state.EndpointSlices, Scope: pick.Scope})
		}
	}
	// Without a selector, the list above has the Services that ask for NEGs.
	if negs := c.Selection.negs; negs != nil && negs.Selector != "" {
		queries = append(queries, resource.Query{Type: state.Services, Scope: *negs})
	}
	return c.reader.Read(ctx, queries, everyKind)
}

// readSelection reads the referrers, and notes those that the user may not read.
func (c *checker) readSelection(ctx context.Context) error {
	if err := c.readPicks(ctx); err != nil {
		return err
	}
	var denied []string
	readable := false
	for _, pick := range c.Selection.Picks {
		ok := c.wasRead(pick)
		switch installed := c.store.Installed(&pick.Kind.Type); {
		case !installed && pick.Implied:
			continue
		case !installed:
			return fmt.Errorf("%s %w: the CRD %s is not installed", pick.query(), ErrNotFound, pick.Kind.Plural())
		case ok:
		case pick.Kind.Namespaced && pick.Namespace == "":
			var err error
			if ok, err = c.readByNamespace(ctx, pick); err != nil {
				return err
			}
		case pick.Name != "":
			c.unread = append(c.unread, pick.forbidden())
		}
		if ok && pick.Name != "" && len(c.store.Referrers(pick.Kind, pick.Scope)) == 0 {
			return fmt.Errorf("%s %w", pick.query(), ErrNotFound)
		}
		if readable = readable || ok; !ok {
			denied = append(denied, pick.query().String())
		}
	}
	if !readable {
		return fmt.Errorf("%w to read %s", ErrForbidden, text.Or(denied))
	}
	if len(denied) > 0 {
		c.notes = append(c.notes, "Not allowed to read "+text.Or(denied)+", so those were not checked.")
	}
	return nil
}

func (c *checker) wasRead(pick Pick) bool {
	return c.store.Table(&pick.Kind.Type).Outcome(pick.Scope) == nil
}

// readByNamespace gives a user who may not list a kind cluster-wide what they may list, and reports whether that was anything.
func (c *checker) readByNamespace(ctx context.Context, pick Pick) (bool, error) {
	names, all := []string{c.Probes.Home}, resource.Query{Type: state.Namespaces}
	namespaces, listErr := c.Client.Collect(ctx, all, nil)
	if listErr != nil && !apierrors.IsForbidden(listErr) {
		return false, c.Client.Explain(all.String(), listErr)
	}
	for _, namespace := range namespaces {
		names = append(names, namespace.GetName())
	}
	slices.Sort(names)
	names = slices.Compact(names)
	queries := make([]resource.Query, len(names))
	for i, name := range names {
		pick.Namespace = name
		queries[i] = pick.query()
	}
	if err := c.reader.Read(ctx, queries, everyKind); err != nil {
		return false, err
	}
	read := slices.DeleteFunc(slices.Clone(names), func(name string) bool {
		return !c.wasRead(Pick{Kind: pick.Kind, Scope: withNamespace(pick.Scope, name)})
	})
	if len(read) > 0 && (listErr != nil || len(read) < len(names)) {
		c.notes = append(c.notes, fmt.Sprintf("Not allowed to list %s in all namespaces, so only those in %s were checked.", pick.Kind.Plural(), text.And(read)))
	}
	return len(read) > 0, nil
}

func withNamespace(scope resource.Scope, namespace string) resource.Scope {
	scope.Namespace = namespace
	return scope
}

// namespaceExists keeps a misspelt namespace from passing as one with nothing wrong in it.
func (c *checker) namespaceExists(ctx context.Context) error {
	if c.Selection.ServicesIn == "" {
		return nil
	}
	query := resource.Query{Type: state.Namespaces, Scope: resource.Scope{Name: c.Selection.ServicesIn}}
	if _, err := c.getExisting(ctx, query); !errors.Is(err, ErrForbidden) {
		return err
	}
	return nil
}
