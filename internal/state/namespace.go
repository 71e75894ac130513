package state

import (
	"errors"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/selection"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubeplumb/plumb/internal/refs"
	"github.com/kubeplumb/plumb/internal/resource"
)

// namespace is what the trace reads of a Namespace.
type namespace struct {
	labels *labels.Set
	limit  refs.ProbeLimit
}

func newNamespace(from *corev1.Namespace) *namespace {
	return &namespace{labels: namespaceLabels(from), limit: refs.AnnotatedProbeLimit(Namespaces.Kind, from)}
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
	failure = require(v, v.store.namespaces, resource.Scope{}, Required)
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

// IsNamespacedCustomResource is false, too, for a resource whose CRD is missing or cannot be read.
func (v *View) IsNamespacedCustomResource(of schema.GroupResource) bool {
	if !strings.Contains(of.Group, ".") || of.Resource == "*" {
		return false
	}
	crd, _ := get(v, v.store.referrers[refs.Conversions], types.NamespacedName{Name: of.String()})
	return crd != nil && crd.DefinesNamespaced
}

// ProbeLimit combines a call's own limit with the annotation on its Service's namespace, if that may be read.
// The only error is ErrUnread.
func (v *View) ProbeLimit(ref *refs.Reference) (refs.ProbeLimit, error) {
	if !ref.HasService() {
		return ref.Call.Limit, nil
	}
	found, err := get(v, v.store.namespaces, types.NamespacedName{Name: ref.Service.Namespace})
	switch {
	case found != nil:
		return ref.Call.Limit.Stricter(found.limit), nil
	case errors.Is(err, ErrUnread):
		return ref.Call.Limit, err
	}
	return ref.Call.Limit, nil
}

// limitedWebhooks is the answer of LimitedWebhooks, which a view works out once.
type limitedWebhooks struct {
	all []*refs.Reference
	// unread is a webhook whose namespace has yet to be read, or nil.
	unread *refs.Reference
}

// LimitedWebhooks returns the admission webhooks that no dry run may reach, of those that plumb can read.
// The only error is ErrUnread.
func (v *View) LimitedWebhooks() ([]*refs.Reference, error) {
	webhooks, err := v.Webhooks()
	if errors.Is(err, ErrUnread) {
		return nil, err
	}
	v.consult(Namespaces, "")
	if v.limited == nil {
		v.limited = &limitedWebhooks{}
		for _, webhook := range webhooks {
			limit, err := v.ProbeLimit(webhook)
			if err != nil {
				v.limited.unread = webhook
			} else if limit.Restriction != refs.Unrestricted {
				v.limited.all = append(v.limited.all, webhook)
			}
		}
	}
	if v.limited.unread != nil {
		// Each caller must want something, or its result would count as final.
		_, err := v.ProbeLimit(v.limited.unread)
		return nil, err
	}
	return v.limited.all, nil
}
