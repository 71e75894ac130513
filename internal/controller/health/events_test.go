package health

import (
	"slices"
	"testing"
	"time"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"

	"github.com/kubeplumb/plumb/api/v1alpha1"
	"github.com/kubeplumb/plumb/finding"
	"github.com/kubeplumb/plumb/internal/engine"
	"github.com/kubeplumb/plumb/internal/kinds/ingress"
)

// eventReasons is a recorder that keeps only the reasons.
type eventReasons []string

func (e *eventReasons) Record(_ corev1.ObjectReference, _, reason, _ string) { *e = append(*e, reason) }

// backend returns the status of one backend of a rule. All of them share a field and a subject, as an ALB action's do.
func backend(id string, verdict finding.Verdict) *engine.Status {
	status := &engine.Status{}
	status.Kind, status.Name, status.Field, status.Subject = ingress.Type.Kind, "shop", "spec.defaultBackend", "shop.example.com/"
	status.ID, status.Verdict = id, verdict
	if verdict == finding.Broken {
		status.Reason = finding.ServiceNotFound
	}
	return status
}

func TestEventsForTheBackendsOfOneRule(t *testing.T) {
	type backends = []*engine.Status
	const fault, recovered = string(finding.ServiceNotFound), "Recovered"
	good, bad := backend("a", finding.Healthy), backend("b", finding.Broken)
	pending := backend("c", finding.Healthy)
	pending.Pending = true
	for name, c := range map[string]struct {
		snapshots []backends
		want      []string
	}{
		"a good one hides no bad one":  {[]backends{{good, bad}, {good, bad}, {bad, good}}, []string{fault}},
		"the bad one is fixed":         {[]backends{{good, bad}, {good, backend("b", finding.Healthy)}}, []string{fault, recovered}},
		"the bad one is removed":       {[]backends{{good, bad}, {good}, {good}}, []string{fault, recovered}},
		"the whole rule is removed":    {[]backends{{good, bad}, {}}, []string{fault}},
		"its replacement is bad too":   {[]backends{{bad}, {backend("c", finding.Broken)}}, []string{fault, fault}},
		"its replacement is not known": {[]backends{{bad}, {pending}}, []string{fault}},
		"its replacement works":        {[]backends{{bad}, {pending}, {backend("c", finding.Healthy)}}, []string{fault, recovered}},
	} {
		var got eventReasons
		tracker, recorder := newTracker(logr.Discard()), newTransitionRecorder(&got)
		for _, statuses := range c.snapshots {
			tracker.update(&engine.Snapshot{Statuses: statuses}, time.Now())
			recorder.record(tracker.last, &v1alpha1.ReferenceHealthStatus{})
		}
		if !slices.Equal(got, c.want) {
			t.Errorf("%s: events %v, want %v", name, got, c.want)
		}
	}
}
