package lockout

import (
	"cmp"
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
	"github.com/kubeplumb/plumb/internal/trace"
)

// webhookPatch is one entry of a strategic merge patch, which finds webhooks and match conditions by name.
type webhookPatch struct {
	Name              string                              `json:"name"`
	NamespaceSelector *metav1.LabelSelector               `json:"namespaceSelector,omitempty"`
	Rules             []registrationv1.RuleWithOperations `json:"rules,omitzero"`
	MatchConditions   []registrationv1.MatchCondition     `json:"matchConditions,omitempty"`
}

// withFix sets the fix that takes a link out of its cycle. It can always be applied: no webhook can block a change to a webhook.
func withFix(f *trace.Finding, l link) *trace.Finding {
	hook := l.hook.Call.Admission
	namespaces := sets.New[string]()
	for _, b := range l.blocked {
		namespaces.Insert(b.namespace)
	}
	blocksNodes := namespaces.Has("")
	namespaces.Delete("")

	patch := webhookPatch{Name: hook.Name}
	var edits []string
	if len(namespaces) > 0 {
		edits = append(edits, patch.spareNamespaces(hook, sets.List(namespaces)))
	}
	if blocksNodes {
		edits = append(edits, patch.spareNodes(hook))
	}
	advice := fmt.Sprintf("Have webhook %s spare those requests, which it then no longer enforces: %s", hook.Name, text.And(edits))
	body, err := json.Marshal(map[string][]webhookPatch{"webhooks": {patch}})
	if err != nil || l.hook.From.FromFile() {
		return f.WithFix(advice)
	}
	return f.WithFix(advice, trace.Kubectl(trace.Changes, "", "patch", trace.ReferrerObject(l.hook.From).Name, "-p", string(body)))
}

// spareNamespaces returns its edit in words. The patch replaces the whole selector, so it repeats what that has.
func (p *webhookPatch) spareNamespaces(hook *refs.Admission, namespaces []string) string {
	p.NamespaceSelector = cmp.Or(hook.NamespaceSelector.DeepCopy(), &metav1.LabelSelector{})
	p.NamespaceSelector.MatchExpressions = append(p.NamespaceSelector.MatchExpressions,
		metav1.LabelSelectorRequirement{Key: corev1.LabelMetadataName, Operator: metav1.LabelSelectorOpNotIn, Values: namespaces})
	const format = "add {key: %s, operator: NotIn, values: [%s]} to its namespaceSelector"
	return fmt.Sprintf(format, corev1.LabelMetadataName, strings.Join(namespaces, ", "))
}

// spareNodes returns its edit in words. No namespace selector spares a cluster-scoped object. It prefers
// the rules, since an API server before 1.28 drops a match condition and reports success.
func (p *webhookPatch) spareNodes(hook *refs.Admission) string {
	isNodes := func(name string) bool { return name == "nodes" || strings.HasPrefix(name, "nodes/") }
	narrowed := refs.Admission{Rules: []registrationv1.RuleWithOperations{}}
	for _, rule := range hook.Rules {
		if slices.Equal(rule.APIGroups, []string{corev1.GroupName}) {
			rule.Resources = slices.DeleteFunc(slices.Clone(rule.Resources), isNodes)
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
