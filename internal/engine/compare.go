package engine

import (
	"slices"
	"strings"

	"github.com/kubeplumb/plumb/finding"
	"github.com/kubeplumb/plumb/internal/refs"
	"github.com/kubeplumb/plumb/internal/trace"
)

// resultKey pairs a result before a change with the one after it.
// The ID will not do for that, since pointing a rule at another Service gives it a new one.
type resultKey struct {
	identity
	// list is the field up to its first index. A new rule renumbers those after it.
	list, subject string
	occurrence    int
}

func resultKeys(outcomes []trace.Outcome) []resultKey {
	seen := map[resultKey]int{}
	keys := make([]resultKey, len(outcomes))
	for i, outcome := range outcomes {
		list, _, _ := strings.Cut(outcome.Field, "[")
		key := resultKey{identity: identify(outcome.From), list: list, subject: outcome.Subject}
		keys[i] = key
		keys[i].occurrence = seen[key]
		seen[key]++
	}
	return keys
}

func faulty(outcome trace.Outcome) bool { return outcome.Verdict.AtLeast(finding.AtRisk) }

// compare returns the outcomes with the files applied, each fault marked as introduced, unchanged or fixed.
func compare(kinds trace.Kinds, live, withFiles []trace.Outcome) []trace.Outcome {
	referrers := map[identity]*refs.Referrer{}
	for _, outcome := range withFiles {
		referrers[identify(outcome.From)] = outcome.From
	}
	withFiles = withoutOutdated(kinds, live, withFiles)
	liveKeys, unpaired := resultKeys(live), make(map[resultKey]trace.Outcome, len(live))
	for i, key := range liveKeys {
		unpaired[key] = live[i]
	}
	for i, key := range resultKeys(withFiles) {
		if old, existed := unpaired[key]; existed {
			withFiles[i] = markChange(kinds, old, withFiles[i])
		} else if faulty(withFiles[i]) {
			withFiles[i].Change = finding.Introduced
		}
		delete(unpaired, key)
	}
	// A fault that is gone may leave no outcome: some parts of a referrer get one only while they are wrong.
	for _, key := range liveKeys {
		if old, gone := unpaired[key]; gone && faulty(old) && referrers[key.identity] != nil {
			healthy := trace.Outcome{From: referrers[key.identity], Result: finding.Result{
				Kind: old.Kind, Namespace: old.Namespace, Name: old.Name, ID: old.ID, Field: old.Field, Subject: old.Subject,
				Verdict: finding.Healthy, Evidence: finding.Objects,
			}}
			withFiles = append(withFiles, markChange(kinds, old, healthy))
		}
	}
	return withFiles
}

// markChange compares the two outcomes of one result.
func markChange(kinds trace.Kinds, live, withFiles trace.Outcome) trace.Outcome {
	persists := kinds.Of(live.From).Files.Persists
	seemsFixed := faulty(live) && !faulty(withFiles)
	switch {
	case sameFault(live, withFiles), seemsFixed && persists != nil && persists(live, withFiles):
		// The cluster's account of the fault knows more than the files do.
		live.From, live.Field, live.Ignored, live.Change = withFiles.From, withFiles.Field, withFiles.Ignored, finding.Unchanged
		live.IgnoredBy = withFiles.IgnoredBy
		return live
	case faulty(withFiles):
		withFiles.Change = finding.Introduced
	case seemsFixed:
		withFiles.Change = finding.Fixed
		withFiles.Message = strings.TrimSpace("Was " + string(live.Reason) + ": " + live.Message + " " + withFiles.Message)
	}
	return withFiles
}

// sameFault reports whether the files leave a fault as it is, or make it no worse.
func sameFault(live, withFiles trace.Outcome) bool {
	if live.Target != nil && withFiles.Target != nil && *live.Target != *withFiles.Target {
		return false
	}
	return live.Reason == withFiles.Reason && live.Verdict.AtLeast(withFiles.Verdict) && withFiles.Verdict.AtLeast(finding.Unverified)
}

// withoutOutdated leaves out a status that only repeats a live fault. The controller that wrote it has yet to see the files.
func withoutOutdated(kinds trace.Kinds, live, withFiles []trace.Outcome) []trace.Outcome {
	faults := map[identity][]trace.Outcome{}
	for _, old := range live {
		if faulty(old) {
			faults[identify(old.From)] = append(faults[identify(old.From)], old)
		}
	}
	return slices.DeleteFunc(withFiles, func(outcome trace.Outcome) bool {
		outdated := kinds.Of(outcome.From).Files.Outdated
		return outdated != nil && outdated(outcome, faults[identify(outcome.From)])
	})
}
