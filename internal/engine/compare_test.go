package engine

import (
	"testing"

	networkingv1 "k8s.io/api/networking/v1"

	"github.com/kubeplumb/plumb/finding"
	"github.com/kubeplumb/plumb/internal/kinds"
	"github.com/kubeplumb/plumb/internal/kinds/ingress"
	"github.com/kubeplumb/plumb/internal/trace"
)

func TestWhatFilesChange(t *testing.T) {
	from := ingress.Kind.Referrer(&networkingv1.Ingress{})
	rule := func(field string, verdict finding.Verdict, reason finding.Reason, service string) []trace.Outcome {
		result := finding.Result{Field: field, Subject: "shop.example.com/", Verdict: verdict, Reason: reason, Target: &finding.Target{Name: service}}
		return []trace.Outcome{{From: from, Result: result}}
	}
	first := func(verdict finding.Verdict, reason finding.Reason) []trace.Outcome {
		return rule("spec.rules[0]", verdict, reason, "web")
	}
	noAddress := []trace.Outcome{{From: from, Result: finding.Result{Field: "status", Verdict: finding.Broken, Reason: finding.NoAddress}}}
	healthy, unready := first(finding.Healthy, ""), first(finding.Broken, finding.PodsNotReady)
	for name, c := range map[string]struct {
		live, withFiles []trace.Outcome
		want            finding.Change
	}{
		"a new fault":             {healthy, unready, finding.Introduced},
		"a new rule with a fault": {nil, unready, finding.Introduced},
		"another reason":          {unready, first(finding.Broken, finding.ServiceNotFound), finding.Introduced},
		"another Service":         {unready, rule("spec.rules[0]", finding.Broken, finding.PodsNotReady, "other"), finding.Introduced},
		"a worse verdict":         {first(finding.Degraded, finding.PodsNotReady), unready, finding.Introduced},
		"a rule that moved":       {unready, rule("spec.rules[3]", finding.Broken, finding.PodsNotReady, "web"), finding.Unchanged},
		"a repair":                {unready, healthy, finding.Fixed},
		"what files cannot show":  {noAddress, healthy, finding.Unchanged},
		"no fault":                {healthy, healthy, ""},
	} {
		outcomes := compare(kinds.All(), c.live, append([]trace.Outcome(nil), c.withFiles...))
		if got := outcomes[len(outcomes)-1].Change; got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}
