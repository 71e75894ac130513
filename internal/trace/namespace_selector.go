package trace

import (
	"k8s.io/apimachinery/pkg/labels"

	"github.com/kubeplumb/plumb/finding"
	"github.com/kubeplumb/plumb/internal/refs"
	"github.com/kubeplumb/plumb/internal/state"
)

// selectsNoNamespace reports whether a webhook's namespaceSelector keeps every request from it.
// The answer is no where plumb cannot know: files hold only some of a cluster's namespaces.
func selectsNoNamespace(view *state.View, hook *refs.Admission) (bool, error) {
	// A selector that only excludes namespaces is not worth a list of them all.
	if view.Offline() || hook.Namespaces.Matches(labels.Set{}) {
		return false, nil
	}
	matches, err := view.AnyNamespaceMatches(hook.Namespaces)
	if matches || err != nil {
		return false, err
	}
	return hook.SeesOnlyNamespaced(view.IsNamespacedCustomResource), nil
}

// idleForSelector is the result for a webhook that selects no namespace.
// It still names the backend's fault, which would show as soon as a namespace matches.
func idleForSelector(hook *refs.Admission, backend *fault) *fault {
	idle := &fault{verdict: finding.Idle, message: "Never called: no namespace matches its namespaceSelector " + hook.Namespaces.String() + "."}
	if backend == nil || backend.verdict == finding.Healthy {
		return idle
	}
	idle.reason, idle.hop, idle.replicas, idle.fix = backend.reason, backend.hop, backend.replicas, backend.fix
	return idle.also("%s", backend.message)
}
