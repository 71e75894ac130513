package engine

import (
	"errors"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/kubeplumb/plumb/finding"
	"github.com/kubeplumb/plumb/internal/kinds"
	"github.com/kubeplumb/plumb/internal/probe"
	"github.com/kubeplumb/plumb/internal/resource"
	"github.com/kubeplumb/plumb/internal/state"
	"github.com/kubeplumb/plumb/internal/trace"
)

// The fixtures of the kinds say which results hold a wait. This covers what else does.
func TestWhatKeepsAWaitFromPassing(t *testing.T) {
	selection, err := ParseSelection(kinds.All(), []string{"ingress/web"}, "shop", "")
	if err != nil {
		t.Fatal(err)
	}
	selector, forbidden := selection.Selectors[0], apierrors.NewForbidden(corev1.Resource("services"), "", errors.New("no"))
	denied, failed := probe.Attempt{Symptom: probe.Denied, Text: "get pods/proxy"}, probe.Attempt{Symptom: probe.ClientError, Text: "EOF"}
	const passes, undecided, unmet, refused = "passes", "undecided", "unmet", "refused"
	for name, c := range map[string]struct {
		change func(*Snapshot, *Status)
		want   string
	}{
		"nothing":             {func(*Snapshot, *Status) {}, passes},
		"an unread list":      {func(s *Snapshot, _ *Status) { s.Unread[selector] = state.ErrUnread }, undecided},
		"a forbidden list":    {func(s *Snapshot, _ *Status) { s.Unread[selector] = forbidden }, refused},
		"a missing object":    {func(s *Snapshot, _ *Status) { s.Empty = selection.Selectors }, unmet},
		"a broken watch":      {func(s *Snapshot, _ *Status) { s.WatchErr = errors.New("EOF") }, undecided},
		"a pass of old pods":  {func(_ *Snapshot, s *Status) { s.Pending = true }, undecided},
		"a probe that failed": {func(_ *Snapshot, s *Status) { s.Skipped.Replica = failed }, unmet},
		"a denied probe":      {func(_ *Snapshot, s *Status) { s.Skipped.Replica = denied }, refused},
		"a denied probe and a real call": {func(_ *Snapshot, s *Status) {
			s.Skipped.Replica, s.Evidence = denied, finding.EndToEnd
		}, passes},
		"probes and a real call that failed on plumb's side": {func(_ *Snapshot, s *Status) {
			s.Skipped.RealCall, s.Evidence = failed, finding.Probe
		}, unmet},
		"probes and a denied real call": {func(_ *Snapshot, s *Status) { s.Skipped.RealCall, s.Evidence = denied, finding.Probe }, passes},
		"a forbidden Service": {func(_ *Snapshot, s *Status) {
			s.Verdict, s.Reason, s.Unread = finding.Unverified, finding.Forbidden, &trace.Unread{What: "services", Err: forbidden}
		}, refused},
		"an ignored fault": {func(_ *Snapshot, s *Status) { s.Verdict, s.Ignored, s.Skipped.Replica = finding.Broken, true, failed }, passes},
		"an ignored risk":  {func(_ *Snapshot, s *Status) { s.Verdict, s.Ignored, s.Skipped.Replica = finding.AtRisk, true, failed }, unmet},
	} {
		status := &Status{Outcome: trace.Outcome{Result: finding.Result{Verdict: finding.Healthy, Target: &finding.Target{}}}}
		snapshot := &Snapshot{Statuses: []*Status{status}, Unread: map[ObjectSelector]error{}}
		c.change(snapshot, status)
		r := WaitJob{Job: Job{Selection: selection}}.assess(snapshot)
		got := map[string]bool{passes: r.ready(), undecided: r.undecided, unmet: len(r.unmet) > 0, refused: len(r.denied) > 0}
		for outcome, is := range got {
			if is != (outcome == c.want) {
				t.Errorf("%s: got %v, want only %s", name, got, c.want)
				break
			}
		}
	}
}

func TestAWaitNamesAKindThatIsNotInstalled(t *testing.T) {
	selection, err := ParseSelection(kinds.All(), []string{"httproute/web"}, "shop", "")
	if err != nil {
		t.Fatal(err)
	}
	outcomes := missingObjects(&Snapshot{Empty: selection.Selectors, NotInstalled: []*resource.Type{selection.Selectors[0].Kind.Type}})
	const want = "The CRD httproutes.gateway.networking.k8s.io is not installed."
	if !slices.EqualFunc(outcomes, []string{want}, func(o trace.Outcome, message string) bool { return o.Message == message }) {
		t.Errorf("got %+v", outcomes)
	}
}
