// Package engine drives the trace: it reads and probes what the trace wants, and traces again, until nothing more is wanted.
//
// It has three drivers: a check looks once, a monitor follows watches, and a wait runs a monitor until everything serves.
// The engine is given the kinds of referrer, and knows none of them.
package engine

import (
	"errors"
	"iter"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kubeplumb/plumb/finding"
	"github.com/kubeplumb/plumb/internal/kube"
	"github.com/kubeplumb/plumb/internal/probe"
	"github.com/kubeplumb/plumb/internal/refs"
	"github.com/kubeplumb/plumb/internal/settings"
	"github.com/kubeplumb/plumb/internal/state"
	"github.com/kubeplumb/plumb/internal/text"
	"github.com/kubeplumb/plumb/internal/trace"
)

// The errors that callers tell apart.
var (
	ErrNotFound  = errors.New("not found")
	ErrForbidden = errors.New("not allowed")
)

// Job is what a run is to do.
type Job struct {
	// Client is nil for files that are checked without a cluster.
	Client *kube.Client
	// Context names the client's cluster in the report.
	Context   string
	Selection Selection
	Probes    probe.Options
	// Hops makes each result carry its Trace.
	Hops bool
	// Commands says how to write the commands in a fix.
	Commands trace.CommandStyle
	Settings settings.Settings

	// FaultsOnly leaves out the checks that can only raise a doubt.
	FaultsOnly bool

	// waiting is set by Wait.
	waiting bool
}

// input returns the trace's input over a store as it is now. The caller adds the probes.
func (j Job) input(store *state.Store) trace.Input {
	return trace.Input{
		State: store.View().WithSettings(j.Settings), Settings: j.Settings,
		Now: j.Client.Now(), Waiting: j.waiting, Hops: j.Hops, FaultsOnly: j.FaultsOnly, Commands: j.Commands,
	}
}

// fewReplicas is the most replicas of apps that a run may have for each of them to be looked at.
const fewReplicas = 50

// hasFewReplicas counts the replicas that have been read so far.
func hasFewReplicas(store *state.Store, referrers iter.Seq[selected]) bool {
	counted, total := sets.New[types.NamespacedName](), 0
	for referrer := range referrers {
		for _, ref := range referrer.References {
			if ref.Call != nil || counted.Has(ref.Service) || !referrer.includes(ref) {
				continue
			}
			counted.Insert(ref.Service)
			total += max(1, store.CountEndpoints(ref.Service))
			if total > fewReplicas {
				return false
			}
		}
	}
	return true
}

// pass is the output of one trace of one referrer.
type pass struct {
	outcomes []trace.Outcome
	// The outcomes are final only when the trace wanted nothing that it lacked.
	wantedObjects []state.Want
	wantedProbes  []probe.Want
}

func (s selected) trace(in trace.Input, probes *probe.View, inScope func(*refs.Reference) bool) pass {
	in.Probes = probes
	outcomes := trace.Run(in, s.kind, s.Referrer, inScope)
	return pass{outcomes, in.State.TakeWants(), probes.TakeWants()}
}

// calledByAPIServer reports whether any of the references is one that the API server calls.
func (s selected) calledByAPIServer() bool {
	return slices.ContainsFunc(s.References, func(ref *refs.Reference) bool { return ref.Call != nil })
}

// unknownReasons warns of entries in the ignore annotation that can never match.
func unknownReasons(referrers []selected) (notes []string) {
	for _, referrer := range referrers {
		notes = append(notes, referrer.Ignore.Warnings(referrer.Kind.Kind, referrer.Name)...)
	}
	return notes
}

// report takes the outcomes in groups, which spares a large cluster one more copy of them all.
func (j Job) report(notes []string, groups ...[]trace.Outcome) *finding.Report {
	for _, kind := range j.Selection.Kinds {
		if kind.Annotate != nil {
			kind.Annotate(groups)
		}
	}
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
	report := finding.NewReport(results, notes)
	report.Summary.Probe = string(j.Probes.Level)
	return report
}

// Describe adds the cluster, the time and the settings to a finished report, which may be nil.
func (j Job) Describe(report *finding.Report) {
	if report == nil {
		return
	}
	now := j.Client.Now()
	report.Settings = j.Settings.File
	report.Summary.Notes = append(report.Summary.Notes, j.Settings.Notes(report.Results, now)...)
	if j.Client != nil {
		report.Clusters = []finding.Cluster{{Context: text.Printable(j.Context), Server: j.Client.Server()}}
		report.Time = now.UTC().Truncate(time.Second)
	}
}
