package impact

import (
	"slices"

	registrationv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubeplumb/plumb/internal/refs"
	"github.com/kubeplumb/plumb/internal/resource"
	"github.com/kubeplumb/plumb/internal/state"
	"github.com/kubeplumb/plumb/internal/trace"
)

// Held is the objects of a custom resource that have finalizers.
type Held struct {
	Resource schema.GroupResource
	Objects  []types.NamespacedName
	// Unread is set where plumb could not list them.
	Unread bool
}

// Guards reports whether a dead backend would keep a custom resource's objects from being deleted. A finalizer
// goes by an update. A webhook on every group is a policy engine's, and says nothing of who runs an object.
func Guards(ref *refs.Reference, kind schema.GroupResource) bool {
	switch call := ref.Call; {
	case call == nil || call.Aggregation != nil:
		return false
	case call.Conversion != nil:
		return call.Conversion.GroupResource == kind
	}
	hook := ref.Call.Admission
	return !hook.FailsOpen && slices.ContainsFunc(hook.Rules, func(rule registrationv1.RuleWithOperations) bool {
		if !slices.Contains(rule.APIGroups, kind.Group) {
			return false
		}
		one := refs.Admission{Rules: []registrationv1.RuleWithOperations{rule}}
		for _, operation := range []registrationv1.OperationType{registrationv1.Update, registrationv1.Delete} {
			for _, version := range rule.APIVersions {
				request := refs.Request{Operation: operation, Resource: kind.WithVersion(version)}
				if request.Namespaced = rule.Scope == nil || *rule.Scope != registrationv1.ClusterScope; one.RulesMatch(request) {
					return true
				}
			}
		}
		return false
	})
}

// HasFinalizer leaves out those that the garbage collector removes.
func HasFinalizer(object resource.Object) bool {
	return slices.ContainsFunc(object.GetFinalizers(), func(finalizer string) bool {
		return finalizer != metav1.FinalizerOrphanDependents && finalizer != metav1.FinalizerDeleteDependents
	})
}

// MaySee is false where a webhook's selectors certainly spare an object.
func MaySee(view *state.View, ref *refs.Reference, object resource.Object) bool {
	hook := ref.Call.Admission
	return hook == nil || hook.Objects.Matches(labels.Set(object.GetLabels())) &&
		(object.GetNamespace() == "" || trace.SelectsNamespace(view, hook, object.GetNamespace()) != refs.No)
}
