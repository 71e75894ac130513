// Package impact predicts what a removal would break. It traces the references that could be touched,
// takes the object out of its copy of the cluster, and traces them again.
package impact

import (
	"context"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kubeplumb/plumb/finding"
	"github.com/kubeplumb/plumb/internal/engine"
	"github.com/kubeplumb/plumb/internal/probe"
	"github.com/kubeplumb/plumb/internal/refs"
	"github.com/kubeplumb/plumb/internal/state"
	"github.com/kubeplumb/plumb/internal/text"
	"github.com/kubeplumb/plumb/internal/trace"
	"github.com/kubeplumb/plumb/internal/trace/traffic"
)

// prediction is one removal under study.
type prediction struct {
	engine.Job
	removal       *state.Removal
	externalNames engine.ExternalNames
	query         *engine.Query
	// controlled holds the referrers whose controller the removal may touch.
	controlled sets.Set[*refs.Referrer]
}

// Predict takes a job whose selection has only its Kinds. With ErrForbidden there may be a report too.
func Predict(ctx context.Context, job engine.Job, removal *state.Removal) (*finding.ImpactReport, error) {
	// What is not gone yet cannot be probed, and the two sides must be seen alike.
	job.Probes.Level, job.Hops, job.FaultsOnly = probe.None, false, true
	p := &prediction{Job: job, removal: removal}
	notes, err := p.read(ctx)
	if err != nil {
		return nil, err
	}
	// So far, each note is about something that plumb may not read.
	partial := len(notes) > 0 || !p.query.Complete
	outcomes, err := p.changes(ctx)
	if err != nil {
		return nil, err
	}
	held, err := p.readFinalizers(ctx, outcomes)
	if err != nil {
		return nil, err
	}
	unread := slices.IndexFunc(outcomes, func(o trace.Outcome) bool { return o.Unread != nil })
	report := &finding.ImpactReport{Removal: text.Printable(removal.String()), Partial: partial || unread >= 0}
	report.Order = order(removal, outcomes, held, job.Commands)
	// The cases in which nothing was verified are told apart below.
	report.Report, _ = p.query.Report(outcomes, append(notes, p.deletedAlong()...))
	switch {
	case report.Breaks():
	case slices.ContainsFunc(report.Results, func(r finding.Result) bool { return r.Reason == finding.Forbidden }):
		return report, fmt.Errorf("%w to read all that the answer depends on", engine.ErrForbidden)
	case unread >= 0:
		return nil, job.Client.Explain(outcomes[unread].Unread.What, outcomes[unread].Unread.Err)
	}
	return report, nil
}

// read reads the object to remove, and the referrers that may lead to it.
func (p *prediction) read(ctx context.Context) (notes []string, err error) {
	p.externalNames, notes, err = engine.ReadExternalNames(ctx, p.Client, p.removal.Within())
	if err != nil {
		return nil, err
	}
	removalNotes, err := readRemoval(ctx, p.Client, p.removal)
	if err != nil {
		return nil, err
	}
	// A controller serves Ingresses and routes of every namespace.
	p.Selection = p.externalNames.Reaching(p.Selection.Kinds, p.removal.Within(), p.removal.MayTouch).WithControllers()
	p.query, err = engine.NewQuery(ctx, p.Job, nil)
	return append(notes, removalNotes...), err
}

// changes returns the outcomes that the removal touches.
func (p *prediction) changes(ctx context.Context) ([]trace.Outcome, error) {
	if err := p.findControlled(ctx); err != nil {
		return nil, err
	}
	before, err := p.query.TraceReferrers(ctx, p.mayTouch)
	if err != nil {
		return nil, err
	}
	p.query.Remove(p.removal)
	after, err := p.query.TraceReferrers(ctx, p.mayTouch)
	if err != nil {
		return nil, err
	}
	return append(p.compare(before, after), p.lostServices()...), nil
}

// findControlled finds the referrers whose controller the removal may touch.
func (p *prediction) findControlled(ctx context.Context) error {
	_, err := p.query.Read(ctx, func(view *state.View) {
		in := p.query.Input()
		in.State, p.controlled = view, sets.New[*refs.Referrer]()
		for _, referrer := range p.query.Referrers() {
			trace.RunCheck(in, p.Selection.Kinds.Of(referrer), referrer, func(pass *trace.Pass, _ *refs.Referrer) {
				if traffic.MayLoseController(pass, p.removal) {
					p.controlled.Insert(referrer)
				}
			})
		}
	})
	return err
}

// goesAlong reports whether a referrer is deleted with its namespace.
func (p *prediction) goesAlong(referrer *refs.Referrer) bool {
	return p.removal.Type == state.Namespaces && referrer.Namespace == p.removal.Name
}

func (p *prediction) deletedAlong() (notes []string) {
	var names []string
	for _, referrer := range p.query.Referrers() {
		if p.goesAlong(referrer) && p.Selection.Kinds.Of(referrer).OnService == nil {
			names = append(names, referrer.Kind.Kind+" "+referrer.Name)
		}
	}
	if len(names) == 0 {
		return nil
	}
	return []string{text.Printable("Deleted with the namespace, and then no longer served: " + text.And(names) + ".")}
}

// mayTouch reports whether the removal could change a referrer's results.
func (p *prediction) mayTouch(referrer *refs.Referrer) bool {
	if p.goesAlong(referrer) {
		return false
	}
	if p.controlled.Has(referrer) {
		return true
	}
	// A parent, or its certificate, may be in any namespace.
	touchesParent := func(parent refs.Object) bool {
		return p.removal.Type == state.Namespaces || p.removal.MayTouch(parent.NamespacedName)
	}
	touchesBackend := func(ref *refs.Reference) bool {
		return ref.Loopback() || slices.ContainsFunc(p.externalNames.Chain(ref.Service), p.removal.MayTouch)
	}
	return slices.ContainsFunc(referrer.Parents, touchesParent) || slices.ContainsFunc(referrer.References, touchesBackend)
}

// lostServices returns what the removal does to the referrers that are themselves Services.
func (p *prediction) lostServices() (outcomes []trace.Outcome) {
	in := p.query.Input()
	for _, referrer := range p.query.Referrers() {
		if kind := p.Selection.Kinds.Of(referrer); kind.CheckLoss != nil {
			outcomes = append(outcomes, trace.RunCheck(in, kind, referrer, kind.CheckLoss)...)
		}
	}
	for i := range outcomes {
		outcomes[i].Change = finding.Introduced
	}
	return outcomes
}
