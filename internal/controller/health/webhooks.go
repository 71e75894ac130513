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
)

// webhookKinds are in the order of their conditions.
var webhookKinds = []*refs.Kind{refs.ValidatingWebhooks, refs.MutatingWebhooks, refs.Conversions}

var conditionTypes = map[*refs.Kind]string{
	refs.ValidatingWebhooks: v1alpha1.ValidatingWebhookError,
	refs.MutatingWebhooks:   v1alpha1.MutatingWebhookError,
	refs.Conversions:        v1alpha1.ConversionWebhookError,
}

// raisedLines are those of a kind's condition, if it is True.
func raisedLines(status *v1alpha1.ReferenceHealthStatus, kind *refs.Kind) []string {
	if c := meta.FindStatusCondition(status.Conditions, conditionTypes[kind]); c != nil && c.Status == metav1.ConditionTrue {
		return strings.Split(c.Message, "\n")
	}
	return nil
}

func lineOf(lines []string, label string) (string, bool) {
	if at := slices.IndexFunc(lines, func(line string) bool { return strings.HasPrefix(line, label) }); at >= 0 {
		return lines[at], true
	}
	return "", false
}

// webhookCondition is nil where the last one must stand. A webhook whose first probes are under way
// keeps the line that it had, so that a restart changes nothing and a slow webhook delays no other.
func webhookCondition(now *picture, kind *refs.Kind, last *v1alpha1.ReferenceHealthStatus) *metav1.Condition {
	c := &metav1.Condition{Type: conditionTypes[kind], Status: metav1.ConditionTrue}
	if now.unread[kind] != nil {
		return nil
	}
	if now.refused[kind] != nil {
		c.Status, c.Reason, c.Message = metav1.ConditionUnknown, v1alpha1.ReasonUnverified, "Not allowed to list and watch "+kind.Plural()+"."
		return c
	}

	var lines, unseen []string
	var missing, other, waiting bool
	before := raisedLines(last, kind)
	for _, r := range now.results[kind] {
		line, listed := "", false
		switch {
		case !r.known:
			waiting = true
			line, listed = lineOf(before, r.label())
		case r.failsOpen:
		case r.faulty():
			line, listed = r.label()+r.cause(), true
		case r.reason == finding.Forbidden && !r.ignored:
			unseen = append(unseen, r.label()+r.cause())
		}
		if listed {
			notFound := strings.HasPrefix(line, r.label()+string(finding.ServiceNotFound))
			lines, missing, other = append(lines, line), missing || notFound, other || !notFound
		}
	}
	switch {
	case missing && other:
		c.Reason = v1alpha1.ReasonWebhookServiceNotReady
	case missing:
		c.Reason = v1alpha1.ReasonWebhookServiceNotFound
	case other:
		c.Reason = v1alpha1.ReasonWebhookServiceConnectionError
	case waiting && (before == nil || controller.LeftOut(before)):
		return nil
	case len(unseen) > 0:
		c.Status, c.Reason, lines = metav1.ConditionUnknown, v1alpha1.ReasonUnverified, unseen
	default:
		c.Status, c.Reason = metav1.ConditionFalse, v1alpha1.ReasonAsExpected
	}
	c.Message = strings.Join(controller.FitLines(lines), "\n")
	return c
}

// openLabel names the kind too, since both kinds of admission webhook share one list.
func (k key) openLabel() string { return k.subject + ": [" + k.kind.Singular() + "/" + k.name + "] " }

func failingOpen(now *picture, last []string) []string {
	var lines []string
	for _, kind := range []*refs.Kind{refs.ValidatingWebhooks, refs.MutatingWebhooks} {
		if now.unread[kind] != nil {
			return last
		}
		for _, r := range now.results[kind] {
			if r.failsOpen && r.faulty() {
				lines = append(lines, r.openLabel()+r.cause())
			} else if r.known {
				continue
			} else if line, listed := lineOf(last, r.openLabel()); listed {
				lines = append(lines, line)
			}
		}
	}
	return controller.FitLines(lines)
}
