package trace

import (
	"encoding/json"
	"fmt"
	"strings"

	registrationv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kubeplumb/plumb/internal/text"
)

// webhookPatch is one entry of a strategic merge patch, which finds webhooks and match conditions by name.
type webhookPatch struct {
	Name              string                          `json:"name"`
	NamespaceSelector *metav1.LabelSelector           `json:"namespaceSelector,omitempty"`
	MatchConditions   []registrationv1.MatchCondition `json:"matchConditions,omitempty"`
}

// endLockOut sets the fix that takes a link out of its ring. No webhook can block a change to its configuration.
func (f *fault) endLockOut(l link) *fault {
	hook := l.hook.Call.Admission
	spared := sets.New[string]()
	for _, b := range l.blocks {
		spared.Insert(b.namespace)
	}
	nodes := spared.Has("")
	namespaces := sets.List(spared.Delete(""))

	patch := webhookPatch{Name: hook.Name}
	var edits []string
	if len(namespaces) > 0 {
		// The patch replaces the whole selector.
		patch.NamespaceSelector = &metav1.LabelSelector{}
		if hook.NamespaceSelector != nil {
			patch.NamespaceSelector = hook.NamespaceSelector.DeepCopy()
		}
		patch.NamespaceSelector.MatchExpressions = append(patch.NamespaceSelector.MatchExpressions,
			metav1.LabelSelectorRequirement{Key: corev1.LabelMetadataName, Operator: metav1.LabelSelectorOpNotIn, Values: namespaces})
		edits = append(edits, fmt.Sprintf("{key: %s, operator: NotIn, values: [%s]} to its namespaceSelector", corev1.LabelMetadataName, strings.Join(namespaces, ", ")))
	}
	if nodes {
		// No selector spares a cluster-scoped object.
		patch.MatchConditions = []registrationv1.MatchCondition{{Name: "spare-nodes", Expression: `request.resource.resource != "nodes"`}}
		edits = append(edits, patch.MatchConditions[0].Expression+" to its matchConditions")
	}
	advice := fmt.Sprintf("Have webhook %s spare those requests, which it then no longer enforces: add %s", hook.Name, text.And(edits))
	body, err := json.Marshal(map[string][]webhookPatch{"webhooks": {patch}})
	if from := l.hook.From; err == nil && from.Source == nil {
		return f.fixBy(advice+":", kubectl("", "patch", from.Kind.Singular()+"/"+from.Name, "-p", string(body)))
	}
	return f.fixBy(advice + ".")
}
