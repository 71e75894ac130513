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
	"github.com/kubeplumb/plumb/internal/state/manifest"
	"github.com/kubeplumb/plumb/internal/text"
	"github.com/kubeplumb/plumb/internal/trace"
)

// CheckFiles traces the files as a whole release. With a client it lays them over that cluster,
// and says what they change, in the namespaces that they touch or, with everywhere, in all.
func CheckFiles(ctx context.Context, job Job, files *manifest.Files, everywhere bool) (*finding.Report, error) {
	// What is not applied yet cannot be probed, and the two sides of a comparison must be seen alike.
	job.Probes.Level = probe.None
	job.Selection = job.Selection.withNEGs()
	c := newChecker(job)
	c.notes = files.Notes
	touched := files.Namespaces()
	traceAll := func() ([]trace.Outcome, error) {
		referrers := slices.DeleteFunc(c.Selection.referrers(c.store), func(r selected) bool {
			return !everywhere && r.Source == nil && !involves(r.Referrer, touched)
		})
		for _, referrer := range referrers {
			c.notes = append(c.notes, unknownReasons(referrer.Referrer)...)
		}
		return c.settle(ctx, referrers, func(string) {})
	}

	var before []trace.Outcome
	if job.Client == nil {
		c.store.CloseWorld()
	} else {
		err := c.readUnder(ctx, files)
		if err == nil {
			before, err = traceAll()
		}
		if err != nil {
			return nil, err
		}
	}
	c.store.Overlay(&files.Release)
	c.reader.StopRereading()
	for _, pick := range c.Selection.Picks {
		if pick.Name != "" && len(c.store.Referrers(pick.Kind, pick.Scope)) == 0 {
			return nil, fmt.Errorf("%s %w", pick.query(), ErrNotFound)
		}
	}
	after, err := traceAll()
	if err != nil {
		return nil, err
	}
	if job.Client != nil {
		after = compare(before, after)
	}
	for i := range after {
		c.locate(&after[i])
	}
	return report(after, c.notes), nil
}

// involves reports whether a referrer lives in or points into one of the namespaces.
func involves(referrer *refs.Referrer, namespaces sets.Set[string]) bool {
	return namespaces.Has(referrer.Namespace) ||
		slices.ContainsFunc(referrer.References, func(ref *refs.Reference) bool { return namespaces.Has(ref.Service.Namespace) }) ||
		referrer.Route != nil && slices.ContainsFunc(referrer.Route.Parents, func(parent refs.Parent) bool { return namespaces.Has(parent.Namespace) })
}

// readUnder reads what the files would replace. Without that, no prediction could be trusted.
func (c *checker) readUnder(ctx context.Context, files *manifest.Files) error {
	var picks []Pick
	for _, pick := range c.Selection.Picks {
		pick.Name = ""
		picks = append(picks, pick)
	}
	live := *c
	live.Selection.Picks = picks
	if err := live.readSelection(ctx); err != nil {
		return err
	}
	c.notes = live.notes

	var queries []resource.Query
	for namespace := range files.Backends() {
		for _, kind := range c.store.BackendTypes() {
			if query := (resource.Query{Type: kind, Scope: resource.Scope{Namespace: namespace}}); c.store.Table(kind).Covered(query.Scope) != nil {
				queries = append(queries, query)
			}
		}
	}
	if err := c.reader.Read(ctx, queries, everyKind); err != nil {
		return err
	}
	var denied []string
	for _, query := range queries {
		if c.store.Table(query.Type).Covered(query.Scope) != nil {
			denied = append(denied, query.String())
		}
	}
	if slices.Sort(denied); len(denied) > 0 {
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
