package gateway

import (
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/kubeplumb/plumb/internal/text"
)

// Routes, Gateways, ListenerSets and listeners spell these conditions alike.
const (
	accepted     = string(gatewayv1.RouteConditionAccepted)
	resolvedRefs = string(gatewayv1.RouteConditionResolvedRefs)
	programmed   = string(gatewayv1.GatewayConditionProgrammed)
)

// condition is what the checks read of a status condition.
type condition struct {
	Type, Reason, Message string
	Status                metav1.ConditionStatus
	// stale is set for a condition about an earlier generation.
	stale bool
}

// conditions are those of one status.
type conditions []condition

// newConditions takes a condition that names no generation as current, since nothing could show otherwise.
// It leaves out the placeholders that the CRDs put in a status before any controller writes to it.
func newConditions(from []metav1.Condition, generation int64) conditions {
	kept := make(conditions, 0, len(from))
	for _, c := range from {
		if c.Status == metav1.ConditionUnknown && c.ObservedGeneration == 0 {
			continue
		}
		// Some controllers say "not yet" with False.
		notYet := c.Reason == "Pending" || c.Reason == "NotReconciled"
		if c.Type == accepted && c.Status == metav1.ConditionFalse && notYet {
			c.Status = metav1.ConditionUnknown
		}
		kept = append(kept, condition{
			Type: c.Type, Status: c.Status, Reason: c.Reason, Message: c.Message,
			stale: c.ObservedGeneration != 0 && c.ObservedGeneration < generation,
		})
	}
	return kept
}

// current returns the condition of a type, which is empty if it is stale or was never written.
func (cs conditions) current(conditionType string) condition {
	if at := slices.IndexFunc(cs, func(c condition) bool { return c.Type == conditionType && !c.stale }); at >= 0 {
		return cs[at]
	}
	return condition{}
}

// readiness returns the Programmed condition, which the earliest releases called Ready.
func (cs conditions) readiness() condition {
	if slices.ContainsFunc(cs, func(c condition) bool { return c.Type == programmed }) {
		return cs.current(programmed)
	}
	return cs.current("Ready")
}

// pending takes conditions that do not say "programmed", and reports whether a controller is still at work on them.
func (cs conditions) pending() bool {
	return slices.ContainsFunc(cs, func(c condition) bool {
		undecided := c.Type == accepted && !c.isTrue()
		return c.stale || c.Type == programmed || undecided
	})
}

// A condition that is Unknown or empty is neither true nor false.
func (c condition) isTrue() bool  { return c.Status == metav1.ConditionTrue }
func (c condition) isFalse() bool { return c.Status == metav1.ConditionFalse }

// String is `Accepted=False (UnsupportedValue: "no such filter")`.
func (c condition) String() string {
	if c.Message == "" {
		return fmt.Sprintf("%s=%s (%s)", c.Type, c.Status, text.Clip(c.Reason))
	}
	return fmt.Sprintf("%s=%s (%s: %q)", c.Type, c.Status, text.Clip(c.Reason), text.Clip(c.Message))
}
