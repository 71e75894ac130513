package engine

import (
	"slices"
	"strings"

	"github.com/kubeplumb/plumb/finding"
	"github.com/kubeplumb/plumb/internal/refs"
	"github.com/kubeplumb/plumb/internal/trace"
)

// role is what a result is about. Fields will not do for that, since a new rule renumbers those after it.
type role struct {
	identity
	part, subject string
	occurrence    int
}

func roles(outcomes []trace.Outcome) []role {
	seen := map[role]int{}
	all := make([]role, len(outcomes))
	for i, outcome := range outcomes {
		part, _, _ := strings.Cut(outcome.Field, "[")
		r := role{identity: identify(outcome.From), part: part, subject: outcome.Subject}
		all[i] = r
		all[i].occurrence = seen[r]
		seen[r]++
	}
	return all
}

func faulty(outcome trace.Outcome) bool { return outcome.Verdict.AtLeast(finding.AtRisk) }

// compare returns the outcomes after a change, each fault marked as introduced, unchanged or fixed.
func compare(before, after []trace.Outcome) []trace.Outcome {
	now := map[identity]*refs.Referrer{}
	for _, outcome := range after {
		now[identify(outcome.From)] = outcome.From
	}
	after = withoutEchoes(before, after)
	beforeRoles := roles(before)
	earlier := make(map[role]trace.Outcome, len(before))
	for i, r := range beforeRoles {
		earlier[r] = before[i]
	}
	for i, r := range roles(after) {
		old, existed := earlier[r]
		delete(earlier, r)
		outcome := &after[i]
		same := existed && old.Reason == outcome.Reason && (old.Target == nil || outcome.Target == nil || *old.Target == *outcome.Target)
		switch {
		case same && old.Verdict.AtLeast(outcome.Verdict) && outcome.Verdict.AtLeast(finding.Unverified), existed && faulty(old) && !faulty(*outcome) && beyondFiles(old, *outcome):
			*outcome = unchanged(old, *outcome)
		case faulty(*outcome):
			outcome.Change = finding.Introduced
		case existed && faulty(old):
			outcome.Change, outcome.Message = finding.Fixed, strings.TrimSpace(was(old)+" "+outcome.Message)
		}
	}
	// What is in order gives no outcome of its own for an Ingress, and neither does what was taken out.
	for _, r := range beforeRoles {
		old, gone := earlier[r]
		if !gone || !faulty(old) || now[r.identity] == nil {
			continue
		}
		mended := trace.Outcome{From: now[r.identity], Result: finding.Result{
			Kind: old.Kind, Namespace: old.Namespace, Name: old.Name, ID: old.ID, Field: old.Field, Subject: old.Subject,
			Verdict: finding.Healthy, Evidence: finding.Objects, Change: finding.Fixed, Message: was(old),
		}}
		if beyondFiles(old, mended) {
			mended = unchanged(old, mended)
		}
		after = append(after, mended)
	}
	return after
}

// withoutEchoes leaves out a status that shows only because the files mend, or cannot see, the fault that it repeats.
// The controller has yet to see the files, so its word is of the cluster as it was.
func withoutEchoes(before, after []trace.Outcome) []trace.Outcome {
	faults := map[identity][]trace.Outcome{}
	for _, old := range before {
		if old.From.Route != nil && faulty(old) {
			faults[identify(old.From)] = append(faults[identify(old.From)], old)
		}
	}
	return slices.DeleteFunc(after, func(outcome trace.Outcome) bool { return outcome.Echoes(faults[identify(outcome.From)]) })
}

func was(old trace.Outcome) string { return "Was " + string(old.Reason) + ": " + old.Message }

// unchanged keeps the cluster's account of a fault, which knows more than the files do.
func unchanged(old, outcome trace.Outcome) trace.Outcome {
	old.From, old.Field, old.Ignored, old.Change = outcome.From, outcome.Field, outcome.Ignored, finding.Unchanged
	return old
}

// beyondFiles reports whether a fault came from what files do not hold, and they give no ground to think it mended.
func beyondFiles(old, outcome trace.Outcome) bool {
	if old.From.NEGs != nil {
		return old.Field != refs.NEGField
	}
	if old.From.Route != nil {
		return old.Reason == finding.RouteRejected || old.Reason == finding.GatewayNotProgrammed || old.Reason == finding.NoAddress
	}
	if old.Ref == nil {
		return old.Reason == finding.NoAddress && old.From.Entrance.Class == outcome.From.Entrance.Class
	}
	// A file without a caBundle leaves the cluster's alone.
	if outcome.Reason == finding.CABundleMissing && outcome.Verdict == finding.Unverified &&
		slices.Contains([]finding.Reason{finding.CABundleExpired, finding.CABundleInvalid, finding.CertificateExpiring}, old.Reason) {
		return true
	}
	if old.Ref.Call == nil || old.Ref.Call.Aggregation == nil || outcome.Ref == nil {
		return false
	}
	entry, _ := finding.Lookup(string(old.Reason))
	return (entry.Hop == "connection" || entry.Hop == "answer") && old.Ref.Service == outcome.Ref.Service && old.Ref.Port == outcome.Ref.Port
}
