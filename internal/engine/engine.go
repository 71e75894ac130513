// Package engine drives the trace: it reads and probes what the trace wants, until that wants nothing more.
package engine

import (
	"errors"
	"fmt"
	"slices"

	"github.com/kubeplumb/plumb/finding"
	"github.com/kubeplumb/plumb/internal/probe"
	"github.com/kubeplumb/plumb/internal/refs"
	"github.com/kubeplumb/plumb/internal/state"
	"github.com/kubeplumb/plumb/internal/text"
	"github.com/kubeplumb/plumb/internal/trace"
)

// The errors that callers tell apart.
var (
	ErrNotFound  = errors.New("not found")
	ErrForbidden = errors.New("not allowed")
)

// pass is one trace of one referrer, and what it lacked.
type pass struct {
	outcomes []trace.Outcome
	reads    []state.Want
	probes   []probe.Want
}

func (s selected) trace(in trace.Input, inScope func(*refs.Reference) bool) pass {
	outcomes := trace.Referrer(in, s.Referrer, inScope)
	// References have unique IDs already, but an object may also repeat a TLS entry or a parent.
	seen := refs.IDSet{}
	for i := range outcomes {
		outcomes[i].ID = seen.Unique(outcomes[i].ID)
	}
	return pass{outcomes, in.State.TakeWants(), in.Probes.TakeWants()}
}

// probed reports whether any of the references is one that the API server calls.
func (s selected) probed() bool {
	return slices.ContainsFunc(s.References, func(ref *refs.Reference) bool { return ref.Call != nil })
}

// unknownReasons warns of entries in the ignore annotation that can never match.
func unknownReasons(referrer *refs.Referrer) []string {
	var notes []string
	for _, name := range referrer.Ignore {
		_, err := finding.ParseVerdict(name)
		if _, known := finding.Lookup(name); !known && err != nil {
			notes = append(notes, text.Printable(fmt.Sprintf("The annotation %s on %s %s lists %q, which is not a reason.",
				finding.IgnoreAnnotation, referrer.Kind.Kind, referrer.Name, text.Clip(name))))
		}
	}
	return notes
}

func report(outcomes []trace.Outcome, notes []string) *finding.Report {
	return reportOfGroups([][]trace.Outcome{outcomes}, notes)
}

// reportOfGroups spares a large cluster one more copy of all its outcomes.
func reportOfGroups(groups [][]trace.Outcome, notes []string) *finding.Report {
	trace.AddUpStalls(groups...)
	total := 0
	for _, outcomes := range groups {
		total += len(outcomes)
	}
	results := make([]finding.Result, 0, total)
	for _, outcomes := range groups {
		for _, outcome := range outcomes {
			results, notes = append(results, outcome.Result), append(notes, outcome.Notes...)
		}
	}
	return finding.NewReport(results, notes)
}
