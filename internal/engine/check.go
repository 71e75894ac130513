package engine

import (
	"context"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/kubeplumb/plumb/finding"
	"github.com/kubeplumb/plumb/internal/probe"
	"github.com/kubeplumb/plumb/internal/resource"
	"github.com/kubeplumb/plumb/internal/state"
	"github.com/kubeplumb/plumb/internal/state/live"
	"github.com/kubeplumb/plumb/internal/text"
	"github.com/kubeplumb/plumb/internal/trace"
)

// checker looks at a cluster once, with plain reads.
type checker struct {
	Job
	store  *state.Store
	reader *live.Reader
	notes  []string
	// unread holds an outcome for each object that was selected by name and may not be read, and each kind whose API is down.
	unread []trace.Outcome
	// needsWorkloads, if set, says which outcomes will make the caller list the cluster's workloads.
	needsWorkloads func(trace.Outcome) bool
}

// newChecker takes a test for the kinds whose reads must not fail, other than by RBAC.
func newChecker(job Job, essential func(*resource.Type) bool) *checker {
	store := state.NewStore(job.Selection.Kinds.Schema())
	return &checker{Job: job, store: store, reader: live.NewReader(job.Client, store, essential)}
}

// Check traces the selection once, and tells progress what it is doing. With ErrForbidden there may be a report too.
func Check(ctx context.Context, job Job, progress func(string)) (*finding.Report, error) {
	job.Selection = job.Selection.withServiceKinds()
	job.Probes.EveryReplica = !slices.ContainsFunc(job.Selection.Selectors, func(selector ObjectSelector) bool { return selector.Name == "" })
	c := newChecker(job, state.Essential)
	progress("reading the cluster")
	if err := c.readSelection(ctx); err != nil {
		return nil, err
	}
	referrers := c.Selection.referrers(c.store)
	if len(referrers) == 0 {
		if err := c.requireNamespace(ctx); err != nil {
			return nil, err
		}
	}
	outcomes, err := c.traceEach(ctx, referrers, progress)
	if err != nil {
		return nil, err
	}
	report := c.report(append(c.notes, unknownReasons(referrers)...), append(outcomes, c.unread)...)
	return report, errIfNothingVerified(report)
}

// snapshotOnce returns what a monitor would see now.
func snapshotOnce(ctx context.Context, job Job) (*Snapshot, error) {
	c := newChecker(job, everyKind)
	if err := c.readReferrers(ctx); err != nil {
		return nil, err
	}
	snapshot := &Snapshot{Unread: job.Selection.unread(c.store), NotInstalled: job.Selection.notInstalled(c.store)}
	for selector, err := range snapshot.Unread {
		if !apierrors.IsForbidden(err) {
			return nil, c.Client.Explain(selector.query().String(), err)
		}
	}
	outcomes, err := c.traceAll(ctx, job.Selection.referrers(c.store), ignoreProgress)
	snapshot.setEmpty(job.Selection.empty(c.store))
	for _, outcome := range outcomes {
		snapshot.Statuses = append(snapshot.Statuses, &Status{Outcome: outcome})
	}
	return snapshot, err
}

func ignoreProgress(string) {}

func (c *checker) traceAll(ctx context.Context, referrers []selected, progress func(string)) ([]trace.Outcome, error) {
	outcomes, err := c.traceEach(ctx, referrers, progress)
	return slices.Concat(outcomes...), err
}

// traceEach traces each referrer again for as long as it wants something, and returns the outcomes of each.
func (c *checker) traceEach(ctx context.Context, referrers []selected, progress func(string)) ([][]trace.Outcome, error) {
	round := probe.NewRound(ctx, c.Client, c.Probes, func() {})
	defer round.Close()
	if err := c.readAhead(ctx, referrers, round.View()); err != nil {
		return nil, err
	}
	outcomes, final := make([][]trace.Outcome, len(referrers)), make([]bool, len(referrers))
	for ctx.Err() == nil {
		in, probes := c.input(c.store), round.View()
		in.FewReplicas = hasFewReplicas(c.store, slices.Values(referrers))
		var wanted []state.Want
		probing := 0
		for i, referrer := range referrers {
			// A real call to one webhook can turn up evidence against another, so those are never final.
			if final[i] && !referrer.calledByAPIServer() {
				continue
			}
			p := c.traceOnce(in, probes, referrer)
			outcomes[i], final[i] = p.outcomes, len(p.wantedObjects)+len(p.wantedProbes) == 0
			wanted = append(append(wanted, p.wantedObjects...), c.workloadsToReadEarly(p)...)
			round.Start(p.wantedProbes)
			probing += min(1, len(p.wantedProbes))
		}
		if len(wanted) == 0 && probing == 0 {
			return outcomes, ctx.Err()
		}
		if probing > 0 {
			progress("probing the backends of " + text.Count(probing, "object"))
		}
		if err := c.reader.Fill(ctx, wanted); err != nil {
			return nil, err
		}
		// What was just read may allow more probes, which should not queue behind slow ones.
		if len(wanted) == 0 {
			round.Wait()
		}
	}
	return nil, ctx.Err()
}

// traceOnce traces a referrer as the store now has it. A second read may have changed it, or found it gone.
func (c *checker) traceOnce(in trace.Input, probes *probe.View, referrer selected) pass {
	referrer.Referrer = c.store.Referrer(referrer.Kind, referrer.Key())
	if referrer.Referrer == nil {
		return pass{}
	}
	p := referrer.trace(in, probes, referrer.includes)
	// Only a monitor has a use for the record of reads.
	in.State.TakeReads()
	p.wantedObjects = slices.DeleteFunc(p.wantedObjects, func(want state.Want) bool { return !c.reader.Outstanding(want) })
	return p
}

// errIfNothingVerified returns ErrForbidden if RBAC kept plumb from checking any reference at all.
func errIfNothingVerified(report *finding.Report) error {
	forbidden := false
	for _, result := range report.Results {
		switch {
		case result.Reason == finding.Forbidden:
			forbidden = forbidden || result.Target != nil || result.Field == ""
		case result.Target != nil, result.Verdict.AtLeast(finding.AtRisk):
			return nil
		}
	}
	if !forbidden {
		return nil
	}
	return fmt.Errorf("%w to read what any of the references names", ErrForbidden)
}
