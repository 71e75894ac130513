package trace

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	registrationv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kubeplumb/plumb/internal/refs"
	"github.com/kubeplumb/plumb/internal/text"
)

// webhookPatch is one entry of a strategic merge patch, which finds webhooks and match conditions by name.
type webhookPatch struct {
	Name              string                              `json:"name"`
	NamespaceSelector *metav1.LabelSelector               `json:"namespaceSelector,omitempty"`
	Rules             []registrationv1.RuleWithOperations `json:"rules,omitzero"`
	MatchConditions   []registrationv1.MatchCondition     `json:"matchConditions,omitempty"`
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
		edits = append(edits, fmt.Sprintf("add {key: %s, operator: NotIn, values: [%s]} to its namespaceSelector", corev1.LabelMetadataName, strings.Join(namespaces, ", ")))
	}
	if nodes {
		edits = append(edits, patch.spareNodes(hook))
	}
	advice := fmt.Sprintf("Have webhook %s spare those requests, which it then no longer enforces: %s", hook.Name, text.And(edits))
	body, err := json.Marshal(map[string][]webhookPatch{"webhooks": {patch}})
	if from := l.hook.From; err == nil && from.Source == nil {
		return f.fixBy(advice+":", text.Kubectl("", "patch", from.Kind.Singular()+"/"+from.Name, "-p", string(body)))
	}
	return f.fixBy(advice + ".")
}

// spareNodes returns its edit in words. No namespace selector spares a cluster-scoped object. It prefers
// the rules, since an API server before 1.28 drops a match condition and reports success.
func (p *webhookPatch) spareNodes(hook *refs.Admission) string {
	narrowed := refs.Admission{Rules: []registrationv1.RuleWithOperations{}}
	for _, rule := range hook.Rules {
		if slices.Equal(rule.APIGroups, []string{corev1.GroupName}) {
			rule.Resources = slices.DeleteFunc(slices.Clone(rule.Resources), func(name string) bool { return name == "nodes" || strings.HasPrefix(name, "nodes/") })
		}
		if len(rule.Resources) > 0 {
			narrowed.Rules = append(narrowed.Rules, rule)
		}
	}
	if !slices.ContainsFunc(needs, func(n need) bool { return !n.Namespaced && narrowed.RulesMatch(n.Request) }) {
		p.Rules = narrowed.Rules
		return "take nodes out of its rules"
	}
	p.MatchConditions = []registrationv1.MatchCondition{{Name: "spare-nodes", Expression: `request.resource.resource != "nodes"`}}
	return "add " + p.MatchConditions[0].Expression + " to its matchConditions (before Kubernetes 1.28, narrow its rules instead)"
}
