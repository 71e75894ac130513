package refs

import (
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/kubeplumb/plumb/internal/text"
)

// Condition is what the trace reads of a status condition.
type Condition struct {
	Type, Reason, Message string
	Status                metav1.ConditionStatus
	// Stale is set for a condition about an earlier generation.
	Stale bool
}

// Conditions are those of one status.
type Conditions []Condition

// NewConditions takes a condition that names no generation as current, since nothing could show otherwise.
// It leaves out the placeholders that the CRDs put in a status before any controller writes to it.
func NewConditions(from []metav1.Condition, generation int64) Conditions {
	kept := make(Conditions, 0, len(from))
	for _, c := range from {
		if c.Status == metav1.ConditionUnknown && c.ObservedGeneration == 0 {
			continue
		}
		// Some controllers say "not yet" with False.
		if c.Type == string(gatewayv1.RouteConditionAccepted) && c.Status == metav1.ConditionFalse && (c.Reason == "Pending" || c.Reason == "NotReconciled") {
			c.Status = metav1.ConditionUnknown
		}
		kept = append(kept, Condition{
			Type: c.Type, Status: c.Status, Reason: c.Reason, Message: c.Message,
			Stale: c.ObservedGeneration != 0 && c.ObservedGeneration < generation,
		})
	}
	return kept
}

// Current returns the condition of a type, which is empty if it is stale or was never written.
func (cs Conditions) Current(conditionType string) Condition {
	if at := slices.IndexFunc(cs, func(c Condition) bool { return c.Type == conditionType && !c.Stale }); at >= 0 {
		return cs[at]
	}
	return Condition{}
}

// True is false, too, for a condition that is Unknown or empty.
func (c Condition) True() bool { return c.Status == metav1.ConditionTrue }

// False is false, too, for a condition that is Unknown or empty.
func (c Condition) False() bool { return c.Status == metav1.ConditionFalse }

// String is `Accepted=False (UnsupportedValue: "no such filter")`.
func (c Condition) String() string {
	if c.Message == "" {
		return fmt.Sprintf("%s=%s (%s)", c.Type, c.Status, text.Clip(c.Reason))
	}
	return fmt.Sprintf("%s=%s (%s: %q)", c.Type, c.Status, text.Clip(c.Reason), text.Clip(c.Message))
}
