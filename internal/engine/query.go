package engine

import (
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kubeplumb/plumb/finding"
	"github.com/kubeplumb/plumb/internal/refs"
	"github.com/kubeplumb/plumb/internal/state"
	"github.com/kubeplumb/plumb/internal/trace"
)

// Query is a check in steps: the caller looks at the referrers, and then says which of them to trace. plumb why and plumb impact use it.
type Query struct {
	checker   *checker
	referrers []selected
	// Complete is false when the user may not read some of the selection.
	Complete bool
}

// NewQuery reads the job's selection. NeedsWorkloads, if not nil, says for which outcomes the caller will go on to call [Query.Workloads].
func NewQuery(ctx context.Context, job Job, needsWorkloads func(trace.Outcome) bool) (*Query, error) {
	c := newChecker(job, state.Essential)
	c.needsWorkloads = needsWorkloads
	if err := c.readSelection(ctx); err != nil {
		return nil, err
	}
	return &Query{checker: c, referrers: c.Selection.referrers(c.store), Complete: len(c.notes)+len(c.unread) == 0}, nil
}

// Referrers returns those of the selection, in a stable order.
func (q *Query) Referrers() []*refs.Referrer {
	all := make([]*refs.Referrer, len(q.referrers))
	for i, referrer := range q.referrers {
		all[i] = referrer.Referrer
	}
	return all
}

// References returns those of the selection.
func (q *Query) References() (all []*refs.Reference) {
	for _, referrer := range q.referrers {
		all = append(all, referrer.References...)
	}
	return all
}

// Trace traces the references that only accepts or, if that is nil, the whole selection.
func (q *Query) Trace(ctx context.Context, only func(*refs.Reference) bool, progress func(string)) ([]trace.Outcome, error) {
	var chosen []selected
	for _, referrer := range q.referrers {
		if only == nil || slices.ContainsFunc(referrer.References, only) {
			referrer.filter = only
			chosen = append(chosen, referrer)
		}
	}
	outcomes, err := q.checker.traceAll(ctx, chosen, progress)
	return append(outcomes, q.checker.unread...), err
}

// TraceWithin traces each referrer that chosen accepts, with only those of its references that only accepts.
func (q *Query) TraceWithin(
	ctx context.Context, chosen func(*refs.Referrer) bool, only func(*refs.Reference) bool, progress func(string),
) ([]trace.Outcome, error) {
	referrers := slices.DeleteFunc(slices.Clone(q.referrers), func(r selected) bool { return !chosen(r.Referrer) })
	for i := range referrers {
		referrers[i].filter = only
	}
	outcomes, err := q.checker.traceAll(ctx, referrers, progress)
	return append(outcomes, q.checker.unread...), err
}

// TraceReferrers traces the whole of each referrer that only accepts.
func (q *Query) TraceReferrers(ctx context.Context, only func(*refs.Referrer) bool) ([]trace.Outcome, error) {
	chosen := slices.DeleteFunc(slices.Clone(q.referrers), func(r selected) bool { return !only(r.Referrer) })
	return q.checker.traceAll(ctx, chosen, ignoreProgress)
}

// Remove takes an object out of the query's copy of the cluster. Later traces see the cluster without it.
func (q *Query) Remove(removal *state.Removal) {
	q.checker.store.Remove(removal)
	q.checker.reader.StopRereading()
}

// Input returns a trace's input over what has been read so far, without probes.
func (q *Query) Input() trace.Input { return q.checker.input(q.checker.store) }

// Read calls ask until every object that it asks the view for has been read, and returns that view.
func (q *Query) Read(ctx context.Context, ask func(*state.View)) (*state.View, error) {
	// A fault asks for a second read each time that it is found, so each want is met only once.
	met := sets.New[state.Want]()
	for {
		view := q.checker.store.View()
		ask(view)
		wants := slices.DeleteFunc(view.TakeWants(), met.Has)
		met.Insert(wants...)
		if len(wants) == 0 {
			return view, nil
		}
		if err := q.checker.reader.Fill(ctx, wants); err != nil {
			return view, err
		}
	}
}

// Workloads returns the cluster's workloads. It reads only the kinds that the trace has not.
func (q *Query) Workloads(ctx context.Context) []state.WorkloadList {
	// A kind that could not be read says so in its list.
	view, _ := q.Read(ctx, func(view *state.View) { view.AllWorkloads() })
	return view.AllWorkloads()
}

// workloadsToReadEarly wants all workloads of a kind now, where a pass would otherwise list some of them first.
func (c *checker) workloadsToReadEarly(p pass) []state.Want {
	if c.needsWorkloads == nil || !slices.ContainsFunc(p.outcomes, c.needsWorkloads) {
		return nil
	}
	view := c.store.View()
	view.AllWorkloads()
	return slices.DeleteFunc(view.TakeWants(), func(wide state.Want) bool {
		return !slices.ContainsFunc(p.wantedObjects, func(narrow state.Want) bool { return narrow.Type == wide.Type })
	})
}

// Report makes a report of some outcomes. With ErrForbidden there is one too.
func (q *Query) Report(outcomes []trace.Outcome, notes []string) (*finding.Report, error) {
	report := q.checker.report(slices.Concat(q.checker.notes, notes), outcomes)
	return report, errIfNothingVerified(report)
}
