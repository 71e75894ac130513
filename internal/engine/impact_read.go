package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"

	"github.com/kubeplumb/plumb/internal/impact"
	"github.com/kubeplumb/plumb/internal/refs"
	"github.com/kubeplumb/plumb/internal/resource"
	"github.com/kubeplumb/plumb/internal/state"
	"github.com/kubeplumb/plumb/internal/text"
	"github.com/kubeplumb/plumb/internal/trace"
)

// readRemoval confirms that the thing exists, and finds the pods of a Deployment.
func (c *checker) readRemoval(ctx context.Context, removal *state.Removal) error {
	query := resource.Query{Type: removal.Type, Scope: resource.Scope{Namespace: removal.Namespace, Name: removal.Name}}
	object, err := c.getExisting(ctx, query)
	if errors.Is(err, ErrForbidden) && !removal.Namespaced {
		c.notes = append(c.notes, text.Printable("Not allowed to read "+query.String()+", so a misspelt name would go unnoticed."))
		return nil
	}
	if deployment, ok := object.(*appsv1.Deployment); ok {
		removal.Pods, err = c.podsOf(ctx, deployment)
	}
	return err
}

// getExisting fails for an object that is not there, so that a misspelt name never passes as safe to remove.
func (c *checker) getExisting(ctx context.Context, query resource.Query) (resource.Object, error) {
	object, err := c.Client.Get(ctx, query)
	switch {
	case apierrors.IsForbidden(err):
		// A role may grant list without get.
		object = nil
		err = c.listEach(ctx, query, func(listed resource.Object) { object = listed })
	case err != nil:
		return nil, c.Client.Explain(query.String(), err)
	}
	if object == nil && err == nil {
		return nil, fmt.Errorf("%s %w", query, ErrNotFound)
	}
	return object, err
}

func (c *checker) listEach(ctx context.Context, query resource.Query, add func(resource.Object)) error {
	objects, err := c.Client.Collect(ctx, query, nil)
	switch {
	case apierrors.IsForbidden(err):
		return fmt.Errorf("%w to read %s", ErrForbidden, query)
	case err != nil:
		return c.Client.Explain(query.String(), err)
	}
	for _, object := range objects {
		add(object)
	}
	return nil
}

// podsOf follows owners as the garbage collector does: labels alone would take in another workload's pods.
func (c *checker) podsOf(ctx context.Context, deployment *appsv1.Deployment) (sets.Set[string], error) {
	selector, err := metav1.LabelSelectorAsSelector(deployment.Spec.Selector)
	if err != nil {
		return nil, err
	}
	scope := resource.Scope{Namespace: deployment.Namespace, Selector: selector.String()}
	owners, owned, ownerless := sets.New(deployment.UID), sets.New[string](), sets.New[string]()
	goes := func(object resource.Object) bool {
		all := object.GetOwnerReferences()
		return len(all) > 0 && !slices.ContainsFunc(all, func(owner metav1.OwnerReference) bool { return !owners.Has(owner.UID) })
	}
	err = c.listEach(ctx, resource.Query{Type: state.ReplicaSets, Scope: scope}, func(set resource.Object) {
		if goes(set) {
			owners.Insert(set.GetUID())
		}
	})
	if err != nil {
		return nil, err
	}
	err = c.listEach(ctx, resource.Query{Type: state.Pods, Scope: scope}, func(pod resource.Object) {
		if goes(pod) {
			owned.Insert(pod.GetName())
		} else if len(pod.GetOwnerReferences()) == 0 {
			ownerless.Insert(pod.GetName())
		}
	})
	// Where no owners are recorded at all, labels are all there is to go by.
	if len(owners) == 1 && len(owned) == 0 && ptr.Deref(deployment.Spec.Replicas, 1) > 0 {
		return ownerless, err
	}
	return owned, err
}

// readFinalizers returns, for each reference that would break, the custom resources that could then not be deleted.
func (c *checker) readFinalizers(ctx context.Context, removal *state.Removal, outcomes []trace.Outcome) (map[*refs.Reference][]impact.Held, error) {
	if removal.Type == state.Nodes {
		return nil, nil
	}
	var called []*refs.Reference
	for _, outcome := range outcomes {
		if impact.Breaking(outcome) && outcome.Ref.Call != nil {
			called = append(called, outcome.Ref)
		}
	}
	var crds []string
	for _, crd := range c.store.Referrers(refs.Conversions, resource.Scope{}) {
		crds = append(crds, crd.Name)
	}
	held := map[*refs.Reference][]impact.Held{}
	for _, crd := range slices.Sorted(slices.Values(crds)) {
		kind := schema.ParseGroupResource(crd)
		guards := slices.DeleteFunc(slices.Clone(called), func(ref *refs.Reference) bool { return !impact.Guards(ref, kind) })
		if len(guards) == 0 {
			continue
		}
		objects, listErr := c.withFinalizers(ctx, kind)
		view, err := c.withNamespaces(ctx, objects)
		if err != nil {
			return nil, err
		}
		for _, ref := range guards {
			found := impact.Held{Resource: kind, Unread: listErr != nil}
			for _, object := range objects {
				if impact.MaySee(view, ref, object) {
					found.Objects = append(found.Objects, resource.NameOf(object))
				}
			}
			held[ref] = append(held[ref], found)
		}
	}
	return held, ctx.Err()
}

func (c *checker) withFinalizers(ctx context.Context, of schema.GroupResource) ([]resource.Object, error) {
	kind, err := c.Client.MetadataType(ctx, of)
	if kind == nil {
		return nil, err
	}
	return c.Client.Collect(ctx, resource.Query{Type: kind}, impact.HasFinalizer)
}

// withNamespaces returns a view that has the labels of the objects' namespaces.
func (c *checker) withNamespaces(ctx context.Context, objects []resource.Object) (*state.View, error) {
	view := c.store.View()
	for {
		for _, object := range objects {
			if object.GetNamespace() != "" {
				_, _ = view.NamespaceLabels(object.GetNamespace())
			}
		}
		wants := view.TakeWants()
		if len(wants) == 0 {
			return view, nil
		}
		if err := c.reader.Fill(ctx, wants); err != nil {
			return nil, err
		}
	}
}
