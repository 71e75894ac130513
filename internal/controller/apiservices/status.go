package apiservices

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/prometheus/client_golang/prometheus"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kubeplumb/plumb/api/v1alpha1"
	"github.com/kubeplumb/plumb/internal/controller"
	"github.com/kubeplumb/plumb/internal/text"
)

var available = prometheus.NewGaugeVec(prometheus.GaugeOpts{
	Name: "plumb_apiserviceset_available",
	Help: "1 if a Managed APIServiceSet's APIServicesAvailable condition is True, else 0. Only the leader has it.",
}, []string{"name"})

// problem is a line of the condition's message.
type problem struct{ reason, text string }

func (p *pass) report(reason, name, why string) {
	p.problems = append(p.problems, problem{reason, text.Printable(name + ": " + why)})
}

func (p *pass) condition() metav1.Condition {
	condition := metav1.Condition{Type: v1alpha1.APIServicesAvailable, Status: metav1.ConditionFalse, ObservedGeneration: p.set.Generation}
	var lines []string
	for _, reason := range []string{v1alpha1.ReasonError, v1alpha1.ReasonPreconditionNotReady, v1alpha1.ReasonErrorCheckingPrecondition} {
		for _, problem := range p.problems {
			if problem.reason == reason {
				condition.Reason, lines = reason, append(lines, problem.text)
			}
		}
	}
	switch {
	case len(lines) > 0:
		condition.Message = strings.Join(controller.FitLines(lines), "\n")
	case p.registers():
		condition.Status, condition.Reason, condition.Message = metav1.ConditionTrue, v1alpha1.ReasonAsExpected, "Each APIService is Available and answers discovery."
	default:
		condition.Reason, condition.Message = v1alpha1.ReasonRemoved, "The set is Removed, and owns no APIService."
	}
	return condition
}

func (p *pass) writeStatus(ctx context.Context) error {
	before, status := p.set.Status.DeepCopy(), &p.set.Status
	var owned []v1alpha1.OwnedAPIService
	for _, name := range slices.Sorted(maps.Keys(p.existing)) {
		if api := p.existing[name]; owns(p.set, api) {
			owned = append(owned, identify(api))
		}
	}
	status.Owned = owned

	// While something is not known, the condition stands, unless it says True and a fault is known.
	last, next := meta.FindStatusCondition(before.Conditions, v1alpha1.APIServicesAvailable), p.condition()
	if !p.undecided || len(p.problems) > 0 && (last == nil || last.Status == metav1.ConditionTrue) {
		meta.SetStatusCondition(&status.Conditions, next)
		status.ObservedGeneration = p.set.Generation
	}
	now := meta.FindStatusCondition(status.Conditions, v1alpha1.APIServicesAvailable)
	if now != nil && p.registers() && ctx.Err() == nil {
		available.WithLabelValues(p.set.Name).Set(map[metav1.ConditionStatus]float64{metav1.ConditionTrue: 1}[now.Status])
	}
	if equality.Semantic.DeepEqual(before, status) {
		return nil
	}
	if err := p.client.Status().Update(ctx, p.set); err != nil {
		return client.IgnoreNotFound(err)
	}
	if now != nil && (last == nil || last.Reason != now.Reason) {
		eventType := corev1.EventTypeNormal
		if len(p.problems) > 0 {
			eventType = corev1.EventTypeWarning
		}
		p.announce(ctx, p.set, eventType, next.Reason, next.Message)
	}
	return nil
}
