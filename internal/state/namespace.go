package state

import (
	"cmp"
	"errors"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubeplumb/plumb/internal/refs"
	"github.com/kubeplumb/plumb/internal/resource"
)

// Namespaces is the Namespace kind.
var Namespaces = &resource.Type{
	GroupVersionResource: corev1.SchemeGroupVersion.WithResource("namespaces"),
	Kind:                 "Namespace",
	New:                  func() resource.Object { return &corev1.Namespace{} },
}

// namespace is what the trace reads of a Namespace.
type namespace struct {
	labels *labels.Set
	limit  refs.ProbeLimit
	ignore refs.IgnoreList
}

func newNamespace(from *corev1.Namespace) *namespace {
	// The API server gives every namespace this label, which a file lacks.
	all := labels.Merge(from.Labels, labels.Set{corev1.LabelMetadataName: from.Name})
	return &namespace{labels: &all, limit: refs.AnnotatedProbeLimit(Namespaces.Kind, from), ignore: refs.AnnotatedIgnores(from)}
}

// NamespaceLabels is nil for a namespace that does not exist.
func (v *View) NamespaceLabels(name string) (*labels.Set, error) {
	found, err := get(v, v.store.namespaces, types.NamespacedName{Name: name})
	if found == nil {
		return nil, err
	}
	return found.labels, nil
}

// AnyNamespaceMatches reports whether some namespace has labels that the selector matches.
// It lists namespaces only if the selector does not name them.
func (v *View) AnyNamespaceMatches(selector labels.Selector) (bool, error) {
	names := selectedNames(selector)
	var failure error
	for _, name := range names {
		set, err := v.NamespaceLabels(name)
		if set != nil && selector.Matches(*set) {
			return true, nil
		}
		failure = errors.Join(failure, err)
	}
	if len(names) > 0 {
		return false, failure
	}
	failure = v.Require(Namespaces, resource.Scope{}, Required)
	for r := range v.store.namespaces.each(resource.Scope{}) {
		if selector.Matches(*r.value.labels) {
			return true, nil
		}
	}
	return false, failure
}

// selectedNames returns the only names that a selector allows, or nil if it allows any.
func selectedNames(selector labels.Selector) []string {
	requirements, _ := selector.Requirements()
	for _, requirement := range requirements {
		listsValues := requirement.Operator() == selection.In || requirement.Operator() == selection.Equals
		if listsValues && requirement.Key() == corev1.LabelMetadataName {
			return requirement.Values().List()
		}
	}
	return nil
}

// ProbeLimit combines a reference's own limit with the annotations on its referrer's and its Service's namespaces.
// The only error is ErrUnread.
func (v *View) ProbeLimit(ref *refs.Reference) (refs.ProbeLimit, error) {
	ofService, serviceErr := v.NamespaceProbeLimit(ref.Service.Namespace)
	ofReferrer, referrerErr := v.NamespaceProbeLimit(ref.From.Namespace)
	return ref.Limit.Stricter(v.settings.ProbeLimit(ref)).Stricter(ofService).Stricter(ofReferrer), cmp.Or(serviceErr, referrerErr)
}

// NamespaceProbeLimit combines the settings with a namespace's probe annotation, if that may be read. The only error is ErrUnread.
func (v *View) NamespaceProbeLimit(name string) (refs.ProbeLimit, error) {
	if name == "" {
		return refs.ProbeLimit{}, nil
	}
	found, err := get(v, v.store.namespaces, types.NamespacedName{Name: name})
	switch {
	case found != nil:
		return found.limit.Stricter(v.settings.NamespaceProbeLimit(name)), nil
	case errors.Is(err, ErrUnread):
		return v.settings.NamespaceProbeLimit(name), err
	}
	return v.settings.NamespaceProbeLimit(name), nil
}

// NamespaceIgnores reads a namespace's ignore annotation. A namespace that cannot be read ignores nothing.
func (v *View) NamespaceIgnores(name string) refs.IgnoreList {
	found, _ := get(v, v.store.namespaces, types.NamespacedName{Name: name})
	if found == nil {
		return nil
	}
	return found.ignore
}
