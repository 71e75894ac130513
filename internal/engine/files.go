package engine

import (
	"context"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kubeplumb/plumb/finding"
	"github.com/kubeplumb/plumb/internal/probe"
	"github.com/kubeplumb/plumb/internal/refs"
	"github.com/kubeplumb/plumb/internal/resource"
	"github.com/kubeplumb/plumb/internal/state"
	"github.com/kubeplumb/plumb/internal/state/manifest"
	"github.com/kubeplumb/plumb/internal/text"
	"github.com/kubeplumb/plumb/internal/trace"
)

// CheckFiles traces the files as a whole release. With a client it lays them over that cluster, and says what they change.
// It then covers the namespaces that they touch or, with everywhere, all.
func CheckFiles(ctx context.Context, job Job, files *manifest.Files, everywhere bool) (*finding.Report, error) {
	// What is not applied yet cannot be probed, and the two sides of a comparison must be seen alike.
	job.Probes.Level = probe.None
	job.Selection = job.Selection.withServiceKinds()
	c := newChecker(job, state.Essential)
	c.notes = files.Notes
	touched := files.Namespaces()
	traceAll := func() ([]trace.Outcome, error) {
		referrers := slices.DeleteFunc(c.Selection.referrers(c.store), func(r selected) bool {
			return !everywhere && !r.FromFile() && !involves(r.Referrer, touched)
		})
		c.notes = append(c.notes, unknownReasons(referrers)...)
		return c.traceAll(ctx, referrers, ignoreProgress)
	}

	var live []trace.Outcome
	if job.Client == nil {
		c.store.SetOffline()
	} else {
		err := c.readReplaced(ctx, files)
		if err == nil {
			live, err = traceAll()
		}
		if err != nil {
			return nil, err
		}
	}
	if err := c.overlay(files); err != nil {
		return nil, err
	}
	outcomes, err := traceAll()
	if err != nil {
		return nil, err
	}
	if job.Client != nil {
		outcomes = compare(c.Selection.Kinds, live, outcomes)
	}
	for i := range outcomes {
		c.locate(&outcomes[i])
	}
	return c.report(c.notes, outcomes), nil
}

// overlay lays the files over the store. It fails if an object that was selected by name is in neither.
func (c *checker) overlay(files *manifest.Files) error {
	c.store.Overlay(&files.Release)
	c.reader.StopRereading()
	for _, selector := range c.Selection.Selectors {
		if selector.Name != "" && len(c.store.Referrers(selector.Kind.Type, selector.Scope)) == 0 {
			return fmt.Errorf("%s %w", selector.query(), ErrNotFound)
		}
	}
	return nil
}

// involves reports whether a referrer is in one of the namespaces, or points into one.
func involves(referrer *refs.Referrer, namespaces sets.Set[string]) bool {
	return namespaces.Has(referrer.Namespace) ||
		slices.ContainsFunc(referrer.References, func(ref *refs.Reference) bool { return namespaces.Has(ref.Service.Namespace) }) ||
		slices.ContainsFunc(referrer.Parents, func(parent refs.Object) bool { return namespaces.Has(parent.Namespace) })
}

// readReplaced reads what the files would replace. Without that, no prediction could be trusted.
func (c *checker) readReplaced(ctx context.Context, files *manifest.Files) error {
	// An object that was selected by name may be only in the files.
	byKind := *c
	byKind.Selection.Selectors = nil
	for _, selector := range c.Selection.Selectors {
		selector.Name = ""
		byKind.Selection.add(selector)
	}
	if err := byKind.readSelection(ctx); err != nil {
		return err
	}
	c.notes = byKind.notes
	for _, unread := range byKind.unread {
		c.notes = append(c.notes, unread.Message)
	}

	unknown := func(query resource.Query) bool { return c.store.Table(query.Type).Covered(query.Scope) != nil }
	var queries []resource.Query
	for namespace := range files.Backends() {
		for _, kind := range c.store.BackendTypes() {
			if query := (resource.Query{Type: kind, Scope: resource.Scope{Namespace: namespace}}); unknown(query) {
				queries = append(queries, query)
			}
		}
	}
	if err := c.reader.Read(ctx, queries, everyKind); err != nil {
		return err
	}
	var denied []string
	for _, query := range queries {
		if unknown(query) {
			denied = append(denied, query.String())
		}
	}
	if len(denied) > 0 {
		slices.Sort(denied)
		return fmt.Errorf("%w to list %s, which the files would change", ErrForbidden, text.Or(denied))
	}
	return c.keepOthersLabels(ctx, files)
}

// locate points a result at its reference in the files or, for an object that is only in the cluster, at what changes its Service.
func (c *checker) locate(outcome *trace.Outcome) {
	source := outcome.From.Source
	if source == nil && outcome.Ref != nil {
		source = c.store.ChangedBy(outcome.Ref.Service)
	}
	if source != nil {
		place := source.Of(outcome.Field)
		outcome.File, outcome.Line, outcome.Column = text.Printable(source.File), place.Line, place.Column
	}
}
