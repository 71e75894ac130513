package engine

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"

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

// FileCheck traces releases. With a client it lays each over that cluster, and says what it changes.
// Its methods may be called concurrently.
type FileCheck struct {
	Job
	// Everywhere makes a check over a cluster cover all namespaces, and not only those that the files touch.
	Everywhere bool

	// found has each ObjectSelector that matched in some release.
	found sync.Map
}

// Trace checks the files as a whole release.
func (f *FileCheck) Trace(ctx context.Context, files *manifest.Files) (*finding.Report, error) {
	job := f.Job
	// What is not applied yet cannot be probed, and the two sides of a comparison must be seen alike.
	job.Probes.Level = probe.None
	job.Selection = job.Selection.withServiceKinds()
	c := newChecker(job, state.Essential)
	c.notes = files.Notes
	var outcomes []trace.Outcome
	var err error
	switch {
	case job.Client != nil:
		outcomes, err = c.traceOverCluster(ctx, files, f.Everywhere)
	case len(files.Dumped) > 0:
		outcomes, err = c.traceDump(ctx, files)
	default:
		c.store.SetOffline()
		c.store.Overlay(&files.Release)
		c.reader.StopRereading()
		outcomes, err = c.traceSelection(ctx, nil)
	}
	if err != nil {
		return nil, err
	}
	for _, selector := range c.Selection.Selectors {
		if selector.Name != "" && len(c.store.Referrers(selector.Kind.Type, selector.Scope)) > 0 {
			f.found.Store(selector, true)
		}
	}
	c.markUnknownValues(files, outcomes)
	c.locate(files, outcomes)
	return c.report(c.notes, outcomes), nil
}

// RequireNamed fails if an object that was selected by name was in no release, and not in the cluster.
func (f *FileCheck) RequireNamed() error {
	for _, selector := range f.Selection.Selectors {
		if _, found := f.found.Load(selector); selector.Name != "" && !found {
			return fmt.Errorf("%s %w", selector.query(), ErrNotFound)
		}
	}
	return nil
}

// traceSelection traces the selected referrers. Given namespaces, it leaves out those in the cluster that have nothing to do with them.
func (c *checker) traceSelection(ctx context.Context, namespaces sets.Set[string]) ([]trace.Outcome, error) {
	referrers := slices.DeleteFunc(c.Selection.referrers(c.store), func(r selected) bool {
		return namespaces != nil && !r.FromFile() && !involves(r.Referrer, namespaces)
	})
	c.notes = append(c.notes, unknownReasons(referrers)...)
	return c.traceAll(ctx, referrers, ignoreProgress)
}

// traceDump judges objects as the cluster had them.
func (c *checker) traceDump(ctx context.Context, files *manifest.Files) ([]trace.Outcome, error) {
	predictedSlices := c.store.LoadDump(files.Dumped, &files.Release)
	c.reader.StopRereading()
	c.notes = append(c.notes, "The input is a dump of a cluster, so its statuses count. Kinds that it lacks are not checked.")
	outcomes, err := c.traceSelection(ctx, nil)
	for i := range outcomes {
		outcome := &outcomes[i]
		if !predictedSlices || outcome.Ref == nil || !outcome.Ref.HasService() {
			continue
		}
		// Pods show a fault without slices, but not that traffic reaches them.
		if outcome.Verdict == finding.Healthy || outcome.Reason == finding.NoEndpoints {
			outcome.MarkUnverified("The dump has no EndpointSlices, which would show where the Service's traffic goes.")
		}
	}
	return outcomes, err
}

// traceOverCluster traces the cluster as it is and as it would be, and compares the two.
func (c *checker) traceOverCluster(ctx context.Context, files *manifest.Files, everywhere bool) ([]trace.Outcome, error) {
	upgrade, err := c.planUpgrade(ctx, files)
	if err != nil {
		return nil, err
	}
	if err := c.readReplaced(ctx, files, files.Backends().Union(upgrade.namespaces())); err != nil {
		return nil, err
	}
	var namespaces sets.Set[string]
	if !everywhere {
		namespaces = files.Namespaces().Union(upgrade.namespaces())
	}
	live, err := c.traceSelection(ctx, namespaces)
	if err != nil {
		return nil, err
	}
	c.store.Overlay(&files.Release)
	c.reader.StopRereading()
	applied, err := c.traceSelection(ctx, namespaces)
	if err != nil || len(upgrade.deleted) == 0 {
		return compare(c.Selection.Kinds, live, applied), err
	}
	c.store.Prune(upgrade.deleted)
	pruned, err := c.traceSelection(ctx, namespaces)
	pruned = compare(c.Selection.Kinds, live, pruned)
	upgrade.explain(applied, pruned, files.DefaultValues)
	return pruned, err
}

// involves reports whether a referrer is in one of the namespaces, or points into one.
func involves(referrer *refs.Referrer, namespaces sets.Set[string]) bool {
	return namespaces.Has(referrer.Namespace) ||
		slices.ContainsFunc(referrer.References, func(ref *refs.Reference) bool { return namespaces.Has(ref.Service.Namespace) }) ||
		slices.ContainsFunc(referrer.Parents, func(parent refs.Object) bool { return namespaces.Has(parent.Namespace) })
}

// readReplaced reads what the files would replace. Without that, no prediction could be trusted.
func (c *checker) readReplaced(ctx context.Context, files *manifest.Files, backends sets.Set[string]) error {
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
	for namespace := range backends {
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

// serviceFields says which field of a Service may hold the mistake behind a reason.
var serviceFields = map[finding.Reason]string{
	finding.ServicePortNotFound:   manifest.ServicePorts,
	finding.TargetPortNotFound:    manifest.ServicePorts,
	finding.SelectorMatchesNoPods: manifest.ServiceSelector,
}

// locate points each result at its reference in the files or, for an object that is only in the cluster, at what changes its Service.
func (c *checker) locate(files *manifest.Files, outcomes []trace.Outcome) {
	// A dump's referrers are not from files, as the trace sees them.
	dumped := map[manifest.Identity]*refs.Source{}
	for _, definition := range files.Defined {
		if len(files.Dumped) > 0 {
			dumped[definition.Identity] = definition.Source
		}
	}
	view := c.store.View()
	for i := range outcomes {
		outcome := &outcomes[i]
		source := cmp.Or(outcome.From.Source, dumped[manifest.Identity{Kind: outcome.From.Kind.Kind, NamespacedName: outcome.From.Key()}])
		if outcome.Ref != nil {
			source = cmp.Or(source, c.store.ChangedBy(outcome.Ref.Service))
		}
		if source != nil {
			at := location(source, outcome.Field)
			outcome.File, outcome.Line, outcome.Column = at.File, at.Line, at.Column
		}
		if field := serviceFields[outcome.Reason]; field != "" && outcome.Ref != nil {
			if service, _ := view.Service(outcome.Ref.Service); service != nil && service.Source != nil {
				outcome.ServiceLocation = location(service.Source, field)
			}
		}
	}
}

func location(source *refs.Source, field string) *finding.Location {
	place := source.Of(field)
	return &finding.Location{File: text.Printable(place.File), Line: place.Line, Column: place.Column}
}
