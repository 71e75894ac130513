package impact

import (
	"context"
	"slices"

	registrationv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	"github.com/kubeplumb/plumb/internal/kinds/apicall/lockout"
	"github.com/kubeplumb/plumb/internal/refs"
	"github.com/kubeplumb/plumb/internal/resource"
	"github.com/kubeplumb/plumb/internal/state"
	"github.com/kubeplumb/plumb/internal/trace"
)

// undeletable is the objects of one custom resource whose finalizers could not be removed without a webhook.
type undeletable struct {
	resource schema.GroupResource
	objects  []types.NamespacedName
	// unread is set where plumb could not list them.
	unread bool
}

// readFinalizers returns, for each reference that would break, the custom resources that could then not be deleted.
func (p *prediction) readFinalizers(ctx context.Context, outcomes []trace.Outcome) (map[*refs.Reference][]undeletable, error) {
	if p.removal.Type == state.Nodes {
		return nil, nil
	}
	var called []*refs.Reference
	for _, outcome := range outcomes {
		if breaking(outcome) && outcome.Ref.Call != nil {
			called = append(called, outcome.Ref)
		}
	}
	var crds []string
	for _, crd := range p.query.Input().State.HeldReferrers(refs.CRDs, resource.Scope{}) {
		crds = append(crds, crd.Name)
	}
	slices.Sort(crds)
	byReference := map[*refs.Reference][]undeletable{}
	for _, crd := range crds {
		kind := schema.ParseGroupResource(crd)
		needed := slices.DeleteFunc(slices.Clone(called), func(ref *refs.Reference) bool { return !neededToDelete(ref, kind) })
		if len(needed) == 0 {
			continue
		}
		objects, listErr := p.withFinalizers(ctx, kind)
		view, err := p.query.Read(ctx, func(view *state.View) { readNamespaces(view, objects) })
		if err != nil {
			return nil, err
		}
		for _, ref := range needed {
			byReference[ref] = append(byReference[ref], undeletable{kind, seenBy(view, ref, objects), listErr != nil})
		}
	}
	return byReference, ctx.Err()
}

// neededToDelete reports whether a dead backend would keep a custom resource's objects from being deleted.
// Removing a finalizer is an update. A webhook on every group is a policy engine's, and says nothing of who runs an object.
func neededToDelete(ref *refs.Reference, kind schema.GroupResource) bool {
	if conversion := ref.Call.Conversion; conversion != nil {
		return conversion.GroupResource == kind
	}
	hook := ref.Call.Admission
	if hook == nil || hook.FailsOpen {
		return false
	}
	return slices.ContainsFunc(hook.Rules, func(rule registrationv1.RuleWithOperations) bool {
		return slices.Contains(rule.APIGroups, kind.Group) && matchesDeletion(rule, kind)
	})
}

func matchesDeletion(rule registrationv1.RuleWithOperations, kind schema.GroupResource) bool {
	hook := refs.Admission{Rules: []registrationv1.RuleWithOperations{rule}}
	namespaced := ptr.Deref(rule.Scope, registrationv1.AllScopes) != registrationv1.ClusterScope
	for _, operation := range []registrationv1.OperationType{registrationv1.Update, registrationv1.Delete} {
		for _, version := range rule.APIVersions {
			if hook.RulesMatch(refs.Request{Operation: operation, Resource: kind.WithVersion(version), Namespaced: namespaced}) {
				return true
			}
		}
	}
	return false
}

func (p *prediction) withFinalizers(ctx context.Context, of schema.GroupResource) ([]resource.Object, error) {
	kind, err := p.Client.MetadataType(ctx, of)
	if kind == nil {
		return nil, err
	}
	return p.Client.Collect(ctx, resource.Query{Type: kind}, hasFinalizer)
}

// hasFinalizer leaves out those that the garbage collector removes.
func hasFinalizer(object resource.Object) bool {
	return slices.ContainsFunc(object.GetFinalizers(), func(finalizer string) bool {
		return finalizer != metav1.FinalizerOrphanDependents && finalizer != metav1.FinalizerDeleteDependents
	})
}

func readNamespaces(view *state.View, objects []resource.Object) {
	for _, object := range objects {
		if object.GetNamespace() != "" {
			_, _ = view.NamespaceLabels(object.GetNamespace())
		}
	}
}

// seenBy leaves out the objects that a webhook's selectors certainly spare.
func seenBy(view *state.View, ref *refs.Reference, objects []resource.Object) (names []types.NamespacedName) {
	hook := ref.Call.Admission
	for _, object := range objects {
		if hook != nil && !hook.Objects.Matches(labels.Set(object.GetLabels())) {
			continue
		}
		if hook != nil && object.GetNamespace() != "" && lockout.SelectsNamespace(view, hook, object.GetNamespace()) == refs.No {
			continue
		}
		names = append(names, resource.NameOf(object))
	}
	return names
}
