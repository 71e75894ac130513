package engine

import (
	"context"
	"slices"

	"github.com/kubeplumb/plumb/finding"
	"github.com/kubeplumb/plumb/internal/refs"
	"github.com/kubeplumb/plumb/internal/state"
	"github.com/kubeplumb/plumb/internal/trace"
)

// Inquiry is a check that looks at the referrers before it says which of their references to trace.
type Inquiry struct {
	checker   *checker
	referrers []selected
	// Complete is false when the user may not read some of the selection.
	Complete bool
}

// Inquire reads the job's selection. NeedsCensus says for which outcomes the caller will go on to take a Census.
func Inquire(ctx context.Context, job Job, needsCensus func(trace.Outcome) bool) (*Inquiry, error) {
	c := newChecker(job)
	c.needsCensus = needsCensus
	if err := c.readSelection(ctx); err != nil {
		return nil, err
	}
	return &Inquiry{checker: c, referrers: c.Selection.referrers(c.store), Complete: len(c.notes) == 0}, nil
}

// References returns those of the selection.
func (q *Inquiry) References() []*refs.Reference {
	var all []*refs.Reference
	for _, referrer := range q.referrers {
		all = append(all, referrer.References...)
	}
	return all
}

// Trace traces the references that only accepts or, if that is nil, the whole selection.
func (q *Inquiry) Trace(ctx context.Context, only func(*refs.Reference) bool, doing func(string)) ([]trace.Outcome, error) {
	var chosen []selected
	for _, referrer := range q.referrers {
		if referrer.filter = only; only == nil || slices.ContainsFunc(referrer.References, only) {
			chosen = append(chosen, referrer)
		}
	}
	outcomes, err := q.checker.settle(ctx, chosen, doing)
	return append(outcomes, q.checker.unread...), err
}

// Census returns the cluster's workloads, and reads only the kinds that the trace has not.
func (q *Inquiry) Census(ctx context.Context) []state.Census {
	view := q.checker.store.View()
	view.Census()
	// What could not be read says so in the census.
	_ = q.checker.reader.Fill(ctx, view.TakeWants())
	return view.Census()
}

// earlyCensus wants a census now where a pass would otherwise list a part of it first.
func (c *checker) earlyCensus(p pass) []state.Want {
	if c.needsCensus == nil || !slices.ContainsFunc(p.outcomes, c.needsCensus) {
		return nil
	}
	view := c.store.View()
	view.Census()
	return slices.DeleteFunc(view.TakeWants(), func(wide state.Want) bool {
		return !slices.ContainsFunc(p.reads, func(narrow state.Want) bool { return narrow.Type == wide.Type })
	})
}

// Report makes a report of some outcomes. With ErrForbidden there is one too.
func (q *Inquiry) Report(outcomes []trace.Outcome, notes []string) (*finding.Report, error) {
	result := report(outcomes, slices.Concat(q.checker.notes, notes))
	return result, unverifiable(result)
}

// TraceNEGs traces the network endpoint groups of a Service in the selection's namespace, if it asks for any.
func (q *Inquiry) TraceNEGs(ctx context.Context, service string) ([]trace.Outcome, error) {
	return q.checker.settle(ctx, slices.DeleteFunc(q.checker.negServices(), func(s selected) bool { return s.Name != service }), func(string) {})
}

func (c *checker) negServices() []selected {
	return slices.DeleteFunc(c.Selection.withNEGs().referrers(c.store), func(s selected) bool { return s.NEGs == nil })
}
