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

var availableMetric = prometheus.NewGaugeVec(prometheus.GaugeOpts{
	Name: "plumb_apiserviceset_available",
	Help: "1 if a Managed APIServiceSet's APIServicesAvailable condition is True, else 0. Only the leader has it.",
}, []string{"name"})

// problem is one line of the condition's message, and the condition's reason for it.
type problem struct{ reason, text string }

func (s *setSync) addProblem(reason, name, why string) {
	s.problems = append(s.problems, problem{reason, text.Printable(name + ": " + why)})
}

// problemReasons are in order of precedence: the condition takes the first that any problem has.
var problemReasons = []string{v1alpha1.ReasonErrorCheckingPrecondition, v1alpha1.ReasonPreconditionNotReady, v1alpha1.ReasonError}

// condition returns the APIServicesAvailable condition for what this reconcile found.
func (s *setSync) condition() metav1.Condition {
	c := metav1.Condition{Type: v1alpha1.APIServicesAvailable, Status: metav1.ConditionFalse, ObservedGeneration: s.set.Generation}
	switch {
	case len(s.problems) > 0:
		var lines []string
		first := len(problemReasons)
		for _, p := range s.problems {
			lines = append(lines, p.text)
			first = min(first, slices.Index(problemReasons, p.reason))
		}
		c.Reason, c.Message = problemReasons[first], strings.Join(controller.FitLines(lines), "\n")
	case registersAPIServices(s.set):
		c.Status, c.Reason, c.Message = metav1.ConditionTrue, v1alpha1.ReasonAsExpected, "Each APIService is Available and answers discovery."
	default:
		c.Reason, c.Message = v1alpha1.ReasonRemoved, "The set is Removed, and owns no APIService."
	}
	return c
}

// canReplace reports whether this reconcile knows enough to replace the stored condition, which may be nil.
func (s *setSync) canReplace(stored *metav1.Condition) bool {
	if !s.pending {
		return true
	}
	// With some answers missing, only a first problem is worth writing.
	alreadyFalse := stored != nil && stored.Status != metav1.ConditionTrue
	return len(s.problems) > 0 && !alreadyFalse
}

func (s *setSync) owned() (owned []v1alpha1.OwnedAPIService) {
	for _, name := range slices.Sorted(maps.Keys(s.existing)) {
		if api := s.existing[name]; owns(s.set, api) {
			owned = append(owned, v1alpha1.OwnedAPIService{Name: name, UID: api.UID, Adopted: adopted(s.set, api)})
		}
	}
	return owned
}

// writeStatus updates the set's status and metric, and records an event if the condition's reason has changed.
func (s *setSync) writeStatus(ctx context.Context) error {
	before, status := s.set.Status.DeepCopy(), &s.set.Status
	status.Owned = s.owned()
	stored, next := meta.FindStatusCondition(before.Conditions, v1alpha1.APIServicesAvailable), s.condition()
	replaced := s.canReplace(stored)
	if replaced {
		meta.SetStatusCondition(&status.Conditions, next)
		status.ObservedGeneration = s.set.Generation
	}
	// A term that has ended has reset the metric already.
	if registersAPIServices(s.set) && ctx.Err() == nil {
		setAvailableMetric(s.set)
	}
	if equality.Semantic.DeepEqual(before, status) {
		return nil
	}
	if err := s.client.Status().Update(ctx, s.set); err != nil {
		return client.IgnoreNotFound(err)
	}
	newReason := stored == nil || stored.Reason != next.Reason
	if replaced && newReason {
		eventType := corev1.EventTypeNormal
		if len(s.problems) > 0 {
			eventType = corev1.EventTypeWarning
		}
		s.recordEvent(ctx, s.set, eventType, next.Reason, next.Message)
	}
	return nil
}

func setAvailableMetric(set *v1alpha1.APIServiceSet) {
	switch condition := meta.FindStatusCondition(set.Status.Conditions, v1alpha1.APIServicesAvailable); {
	case condition == nil:
	case condition.Status == metav1.ConditionTrue:
		availableMetric.WithLabelValues(set.Name).Set(1)
	default:
		availableMetric.WithLabelValues(set.Name).Set(0)
	}
}
