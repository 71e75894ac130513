package health

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubeplumb/plumb/api/v1alpha1"
	"github.com/kubeplumb/plumb/finding"
	"github.com/kubeplumb/plumb/internal/controller"
	"github.com/kubeplumb/plumb/internal/refs"
	"github.com/kubeplumb/plumb/internal/resource"
)

// webhookConditions are the ReferenceHealth's conditions, in order, and the kind that each is about.
var webhookConditions = []struct {
	conditionType string
	kind          *resource.Type
}{
	{v1alpha1.ValidatingWebhookError, refs.ValidatingWebhooks},
	{v1alpha1.MutatingWebhookError, refs.MutatingWebhooks},
	{v1alpha1.ConversionWebhookError, refs.CRDs},
}

// setWebhookStatus updates the conditions and the list of webhooks that fail open. What cannot be decided yet stays as it is.
func (s *summaryReconciler) setWebhookStatus(status *v1alpha1.ReferenceHealthStatus, current *report, generation int64) {
	var all []*result
	allComplete := true
	for _, c := range webhookConditions {
		results, complete := s.webhookResults(current, c.kind)
		all = append(all, results...)
		allComplete = allComplete && complete

		condition := webhookCondition(results)
		wasTrue := meta.IsStatusConditionTrue(status.Conditions, c.conditionType)
		switch {
		case current.unlisted.Has(c.kind):
			continue
		case current.forbidden.Has(c.kind):
			condition = metav1.Condition{Status: metav1.ConditionUnknown, Reason: v1alpha1.ReasonUnverified, Message: forbiddenMessage(c.kind)}
		case wasTrue && !complete:
			continue
		case !wasTrue && condition.Status != metav1.ConditionTrue && anyPending(results):
			// It is too early to say that no webhook fails.
			continue
		}
		condition.Type, condition.ObservedGeneration = c.conditionType, generation
		meta.SetStatusCondition(&status.Conditions, condition)
	}
	if allComplete || len(status.FailingOpen) == 0 {
		status.FailingOpen = failingOpen(all)
	}
}

// webhookResults returns a kind's results. Early in a term, a pending one is replaced by the previous leader's finding,
// so that a restart changes nothing and a slow webhook delays no other. complete is false if a failing webhook may be missing.
func (s *summaryReconciler) webhookResults(current *report, kind *resource.Type) (results []*result, complete bool) {
	if current.unlisted.Has(kind) {
		return nil, false
	}
	if s.synced.Has(kind) {
		return current.results[kind], true
	}
	stored, _ := summaryOf(s.inherited, kind)
	results = slices.Clone(current.results[kind])
	for i, r := range results {
		if !r.pending {
			continue
		}
		if listed := stored.resultsFor(r.reference); len(listed) > 0 {
			results[i] = listed[0]
		}
	}
	mayLackFailures := anyPending(results) && stored.mayOmit(finding.Degraded, false)
	return results, !mayLackFailures
}

// webhookCondition returns the status, reason and message for the webhooks of one kind. True means that one of them fails.
func webhookCondition(results []*result) metav1.Condition {
	var serviceMissing, otherFailures, forbidden []string
	for _, r := range results {
		switch {
		case r.failsOpen || r.ignored:
		case r.failing() && r.reason == finding.ServiceNotFound:
			serviceMissing = append(serviceMissing, conditionLine(r))
		case r.failing():
			otherFailures = append(otherFailures, conditionLine(r))
		case r.reason == finding.Forbidden:
			forbidden = append(forbidden, conditionLine(r))
		}
	}
	c := metav1.Condition{Status: metav1.ConditionTrue}
	lines := slices.Concat(serviceMissing, otherFailures)
	switch {
	case len(serviceMissing) > 0 && len(otherFailures) > 0:
		c.Reason = v1alpha1.ReasonWebhookServiceNotReady
	case len(serviceMissing) > 0:
		c.Reason = v1alpha1.ReasonWebhookServiceNotFound
	case len(otherFailures) > 0:
		c.Reason = v1alpha1.ReasonWebhookServiceConnectionError
	case len(forbidden) > 0:
		c.Status, c.Reason, lines = metav1.ConditionUnknown, v1alpha1.ReasonUnverified, forbidden
	default:
		c.Status, c.Reason = metav1.ConditionFalse, v1alpha1.ReasonAsExpected
	}
	c.Message = strings.Join(controller.FitLines(lines), "\n")
	return c
}

// conditionLine starts with the webhook's name, as OpenShift's does, and then gives its configuration's.
func conditionLine(r *result) string {
	if r.subject == "" {
		return r.name + ": " + r.cause()
	}
	return r.subject + ": [" + r.name + "] " + r.cause()
}

// failingOpen returns a line for each failing webhook with failurePolicy: Ignore.
// The line names the kind too, since validating and mutating webhooks share the list.
func failingOpen(results []*result) []string {
	var lines []string
	for _, r := range results {
		if r.failsOpen && r.failing() {
			lines = append(lines, r.subject+": ["+r.kind.Singular()+"/"+r.name+"] "+r.cause())
		}
	}
	return controller.FitLines(lines)
}
