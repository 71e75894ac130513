package refs

import (
	"fmt"
	"slices"
	"time"

	registrationv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"

	"github.com/kubeplumb/plumb/internal/resource"
)

// ValidatingWebhooks are validating admission webhooks.
var ValidatingWebhooks = &Kind{
	Type: resource.Type{
		GroupVersionResource: registrationv1.SchemeGroupVersion.WithResource("validatingwebhookconfigurations"),
		Kind:                 "ValidatingWebhookConfiguration",
		New:                  func() resource.Object { return &registrationv1.ValidatingWebhookConfiguration{} },
	},
	describe: func(o resource.Object, r *Referrer) {
		describeWebhooks(o.(*registrationv1.ValidatingWebhookConfiguration).Webhooks, false, r)
	},
}

// MutatingWebhooks are mutating admission webhooks.
var MutatingWebhooks = &Kind{
	Type: resource.Type{
		GroupVersionResource: registrationv1.SchemeGroupVersion.WithResource("mutatingwebhookconfigurations"),
		Kind:                 "MutatingWebhookConfiguration",
		New:                  func() resource.Object { return &registrationv1.MutatingWebhookConfiguration{} },
	},
	describe: func(o resource.Object, r *Referrer) {
		var hooks []registrationv1.ValidatingWebhook
		for _, h := range o.(*registrationv1.MutatingWebhookConfiguration).Webhooks {
			hooks = append(hooks, registrationv1.ValidatingWebhook{
				Name: h.Name, ClientConfig: h.ClientConfig, Rules: h.Rules, FailurePolicy: h.FailurePolicy,
				NamespaceSelector: h.NamespaceSelector, ObjectSelector: h.ObjectSelector, SideEffects: h.SideEffects,
				TimeoutSeconds: h.TimeoutSeconds, AdmissionReviewVersions: h.AdmissionReviewVersions,
				MatchConditions: h.MatchConditions,
			})
		}
		describeWebhooks(hooks, true, r)
	},
}

const defaultTimeoutSeconds = 10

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

func describeWebhooks(hooks []registrationv1.ValidatingWebhook, mutating bool, referrer *Referrer) {
	if len(hooks) == 0 {
		referrer.Unused = "it lists no webhooks"
	}
	for i, hook := range hooks {
		timeout := time.Duration(ptr.Deref(hook.TimeoutSeconds, defaultTimeoutSeconds)) * time.Second
		ref := &Reference{
			Field:   fmt.Sprintf("webhooks[%d].clientConfig", i),
			Subject: hook.Name,
			URL:     ptr.Deref(hook.ClientConfig.URL, ""),
			Call:    newCall(hook.ClientConfig.CABundle, timeout),
		}
		if service := hook.ClientConfig.Service; service != nil {
			ref.callService(service.Namespace, service.Name, service.Port, service.Path)
		}
		if len(hook.Rules) == 0 {
			ref.Unused = "the webhook has no rules"
		} else if !slices.ContainsFunc(hook.Rules, intercepts) {
			ref.Unused = "its rules name only " + registrationv1.GroupName + ", whose objects the API server shows to no webhook"
		}
		ref.Call.Limit = productLimit(hook.Name)
		sideEffects := ptr.Deref(hook.SideEffects, registrationv1.SideEffectClassUnknown)
		ref.Call.Admission = &Admission{
			Name:          hook.Name,
			Mutating:      mutating,
			FailsOpen:     ptr.Deref(hook.FailurePolicy, registrationv1.Fail) == registrationv1.Ignore,
			DryRunSafe:    sideEffects == registrationv1.SideEffectClassNone || sideEffects == registrationv1.SideEffectClassNoneOnDryRun,
			ReviewVersion: reviewVersion(hook.AdmissionReviewVersions),
			Rules:         hook.Rules,
			Namespaces:    selector(hook.NamespaceSelector),
			Objects:       selector(hook.ObjectSelector),
			Conditional:   len(hook.MatchConditions) > 0,
			conditions:    newConditions(hook.MatchConditions),

			NamespaceSelector: hook.NamespaceSelector,
		}
		referrer.add(ref)
	}
}

// selector takes a selector that does not parse as matching everything: the
// API server then fails every request that the rules match.
func selector(from *metav1.LabelSelector) labels.Selector {
	parsed, err := metav1.LabelSelectorAsSelector(from)
	if from == nil || err != nil {
		return labels.Everything()
	}
	return parsed
}
