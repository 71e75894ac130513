package refs

import (
	"slices"

	registrationv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"
)

// Admission is the part of a call that is particular to an admission webhook.
type Admission struct {
	Name      string
	Mutating  bool
	FailsOpen bool
	// DryRunSafe is set when sideEffects allows the webhook to be called for a dry run.
	DryRunSafe    bool
	ReviewVersion string

	Rules               []registrationv1.RuleWithOperations
	Namespaces, Objects labels.Selector
	// Conditional is set when matchConditions may skip a request that the rest matches.
	Conditional bool
	conditions  []condition
	// NamespaceSelector is Namespaces as it was written, or nil.
	NamespaceSelector *metav1.LabelSelector
}

// NewAdmission reads the fields of a webhook that say which requests it gets.
func NewAdmission(hook registrationv1.ValidatingWebhook) *Admission {
	sideEffects := ptr.Deref(hook.SideEffects, registrationv1.SideEffectClassUnknown)
	return &Admission{
		Name:              hook.Name,
		FailsOpen:         ptr.Deref(hook.FailurePolicy, registrationv1.Fail) == registrationv1.Ignore,
		DryRunSafe:        sideEffects == registrationv1.SideEffectClassNone || sideEffects == registrationv1.SideEffectClassNoneOnDryRun,
		Rules:             hook.Rules,
		Namespaces:        selector(hook.NamespaceSelector),
		Objects:           selector(hook.ObjectSelector),
		Conditional:       len(hook.MatchConditions) > 0,
		conditions:        newConditions(hook.MatchConditions),
		NamespaceSelector: hook.NamespaceSelector,
	}
}

// InterceptsAnything reports whether the API server would show the webhook any request that its rules name.
func (a *Admission) InterceptsAnything() bool { return slices.ContainsFunc(a.Rules, isInterceptable) }

// selector takes a selector that does not parse as matching everything: the API server then fails every request that the rules match.
func selector(from *metav1.LabelSelector) labels.Selector {
	parsed, err := metav1.LabelSelectorAsSelector(from)
	if from == nil || err != nil {
		return labels.Everything()
	}
	return parsed
}
