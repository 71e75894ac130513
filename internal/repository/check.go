package repository

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"
	"k8s.io/utils/ptr"

	"github.com/kubeplumb/plumb/finding"
	"github.com/kubeplumb/plumb/internal/state/manifest"
	"github.com/kubeplumb/plumb/internal/text"
)

// Tracer traces one release. It is called concurrently. An error ends the whole check.
type Tracer func(context.Context, *manifest.Files) (*finding.Report, error)

// checked is what is kept of a release once it has been traced. Its objects are not, so that many releases take little memory.
type checked struct {
	*release
	contents
	results []finding.Result
	notes   []string
	// err is set if the release is malformed.
	err error
}

// Check traces each release by itself, and returns one report.
// If some releases are malformed, it returns their errors and, unless all are, the report as well.
func Check(ctx context.Context, input Input, trace Tracer) (*finding.Report, error) {
	f, err := newFinder(ctx, input, false)
	if err != nil {
		return nil, err
	}
	releases, err := f.releases(ctx)
	if err != nil {
		return nil, err
	}
	slices.SortStableFunc(releases, func(a, b *release) int { return cmp.Compare(a.name, b.name) })
	all := make([]*checked, len(releases))
	workers, ctx := errgroup.WithContext(ctx)
	workers.SetLimit(runtime.GOMAXPROCS(0))
	for i, r := range releases {
		workers.Go(func() (err error) {
			all[i], err = r.check(ctx, trace)
			return err
		})
	}
	if err := workers.Wait(); err != nil {
		return nil, err
	}
	return f.report(slices.DeleteFunc(all, func(c *checked) bool { return c == nil }))
}

// check returns nil for a release that has no objects.
func (r *release) check(ctx context.Context, trace Tracer) (*checked, error) {
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	files, err := r.build(ctx)
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	if unverified, is := errors.AsType[*manifest.UnverifiedError](err); is {
		results := []finding.Result{r.unchecked(unverified.Why)}
		return &checked{release: r, contents: contents{creators: unverified.Creators}, results: results}, nil
	}
	if err != nil {
		return &checked{release: r, results: []finding.Result{r.unchecked("It is malformed: " + err.Error())}, err: err}, nil
	}
	if files.Objects == 0 {
		return nil, nil
	}
	report, err := trace(ctx, files)
	if err != nil {
		return nil, err
	}
	for i := range report.Results {
		report.Results[i].Release = text.Printable(r.name)
	}
	return &checked{release: r, contents: contentsOf(files), results: report.Results, notes: report.Summary.Notes}, nil
}

// unchecked is the result for a release that could not be built.
func (r *release) unchecked(why string) finding.Result {
	name := text.Printable(r.name)
	return finding.Result{
		Release: name, Kind: finding.ReleaseKind, Name: name,
		Verdict: finding.Unverified, Evidence: finding.Objects, Message: text.Printable(why),
	}
}

func (f *finder) report(all []*checked) (*finding.Report, error) {
	if len(all) == 0 {
		return nil, errNoObjects(f.Input)
	}
	var notes []string
	var errs []error
	for _, c := range all {
		f.excuseMissingServices(c, all)
		notes = append(notes, c.notes...)
		if c.err != nil {
			errs = append(errs, c.err)
		}
	}
	if len(errs) == len(all) {
		return nil, errors.Join(errs...)
	}

	if len(all) > 1 {
		notes = append(notes, "Found "+text.Count(len(all), "release")+".")
	}
	if f.skipped > 0 {
		notes = append(notes, "Passed over "+text.Count(f.skipped, "file")+" without Kubernetes objects.")
	}
	return finding.NewReport(mergeSharedFaults(all), notes), errors.Join(errs...)
}

// mergeSharedFaults returns all the results. A fault that several releases get from the same line is there once, and names them all.
func mergeSharedFaults(all []*checked) []finding.Result {
	if len(all) == 1 {
		return all[0].results
	}
	type fault struct {
		at, service finding.Location
		// referrer is set for an object that is only in the cluster.
		referrer, field, port string
		verdict               finding.Verdict
		reason                finding.Reason
		change                finding.Change
		ignored               bool
	}
	var results []finding.Result
	earlier := map[fault]int{}
	for _, c := range all {
		added := map[fault]int{}
		for _, r := range c.results {
			key := fault{
				at: finding.Location{File: r.File, Line: r.Line, Column: r.Column}, service: ptr.Deref(r.ServiceLocation, finding.Location{}),
				referrer: text.If(r.File == "", r.Referrer()), field: r.Field, port: ptr.Deref(r.Target, finding.Target{}).Port,
				verdict: r.Verdict, reason: r.Reason, change: r.Change, ignored: r.Ignored,
			}
			if first, seen := earlier[key]; seen {
				results[first].AlsoIn = slices.Compact(append(results[first].AlsoIn, r.Release))
				continue
			}
			if r.Verdict.AtLeast(finding.AtRisk) {
				added[key] = len(results)
			}
			results = append(results, r)
		}
		maps.Copy(earlier, added)
	}
	return results
}
