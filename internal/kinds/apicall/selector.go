package apicall

import (
	"errors"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubeplumb/plumb/finding"
	"github.com/kubeplumb/plumb/internal/refs"
	"github.com/kubeplumb/plumb/internal/state"
	"github.com/kubeplumb/plumb/internal/trace"
)

// idleIfUnselected returns the result's finding, made Idle if the webhook's namespaceSelector keeps every request from it.
// It still names the backend's fault, which would show as soon as a namespace matches.
func (c call) idleIfUnselected(result trace.Result) *trace.Finding {
	hook, f := c.ref.Call.Admission, result.Finding
	if hook == nil || result.Evidence == finding.EndToEnd {
		return f
	}
	unselected, err := selectsNoNamespace(c.State, hook)
	if err != nil && !errors.Is(err, state.ErrUnread) {
		c.Note("Could not read namespaces, so plumb cannot tell whether each webhook's namespaceSelector matches one.")
	}
	if !unselected {
		return f
	}
	idle := trace.Idle("Never called: no namespace matches its namespaceSelector %s.", hook.Namespaces)
	if f == nil || f.Is(finding.Healthy) {
		return idle
	}
	// A namespace may get its label right after a wait, so the backend must serve by then.
	if c.Waiting {
		return f
	}
	return idle.WithReason(f.Reason).At(f.Location).WithReplicas(f.Replicas).WithFixOf(f).Append("%s", f.Message)
}

// selectsNoNamespace is false where plumb cannot know: files hold only some of a cluster's namespaces.
func selectsNoNamespace(view *state.View, hook *refs.Admission) (bool, error) {
	// A selector that only excludes namespaces is not worth a list of them all.
	if view.Offline() || hook.Namespaces.Matches(labels.Set{}) {
		return false, nil
	}
	matches, err := view.AnyNamespaceMatches(hook.Namespaces)
	if matches || err != nil {
		return false, err
	}
	return hook.SeesOnlyNamespaced(func(of schema.GroupResource) bool { return isNamespacedCustomResource(view, of) }), nil
}

// isNamespacedCustomResource is false for a resource whose CRD is missing or cannot be read.
func isNamespacedCustomResource(view *state.View, of schema.GroupResource) bool {
	if !strings.Contains(of.Group, ".") || of.Resource == "*" {
		return false
	}
	crd, _ := view.Referrer(refs.CRDs, types.NamespacedName{Name: of.String()})
	return crd != nil && crd.Details.(crdScope) == apiextensionsv1.NamespaceScoped
}
