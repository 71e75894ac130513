package engine

import (
	"context"
	"fmt"
	"slices"

	"github.com/kubeplumb/plumb/finding"
	"github.com/kubeplumb/plumb/internal/kube"
	"github.com/kubeplumb/plumb/internal/probe"
	"github.com/kubeplumb/plumb/internal/state"
	"github.com/kubeplumb/plumb/internal/state/live"
	"github.com/kubeplumb/plumb/internal/text"
	"github.com/kubeplumb/plumb/internal/trace"
)

// Job is what a run is to do.
type Job struct {
	Client    *kube.Client
	Selection Selection
	Probes    probe.Options
	// Rollouts makes replicas that are about to be replaced count for nothing.
	Rollouts bool
	// Hops makes each result carry its Trace.
	Hops bool
}

// checker is one look at a cluster.
type checker struct {
	Job
	store  *state.Store
	reader *live.Reader
	notes  []string
	// unread holds an outcome for each object that was picked by name and may not be read.
	unread []trace.Outcome
	// needsCensus, if it is set, says which outcomes will lead to a census of workloads.
	needsCensus func(trace.Outcome) bool
}

func newChecker(job Job) *checker {
	store := state.NewStore()
	return &checker{Job: job, store: store, reader: live.NewReader(job.Client, store)}
}

// look is what a monitor would see now, from plain reads.
func look(ctx context.Context, job Job) (*Snapshot, error) {
	c := newChecker(job)
	c.reader.RequireAll()
	if err := c.readPicks(ctx); err != nil {
		return nil, err
	}
	outcomes, err := c.settle(ctx, job.Selection.referrers(c.store), func(string) {})
	snapshot := &Snapshot{Unread: job.Selection.unread(c.store), NotInstalled: job.Selection.notInstalled(c.store)}
	snapshot.setEmpty(job.Selection.empty(c.store))
	for _, outcome := range outcomes {
		snapshot.Statuses = append(snapshot.Statuses, &Status{Outcome: outcome})
	}
	return snapshot, err
}

// Check traces the selection once. It tells doing what it is at.
// With ErrForbidden there may be a report too.
func Check(ctx context.Context, job Job, doing func(string)) (*finding.Report, error) {
	job.Selection = job.Selection.withNEGs()
	c := newChecker(job)
	doing("reading the cluster")
	if err := c.readSelection(ctx); err != nil {
		return nil, err
	}
	referrers := c.Selection.referrers(c.store)
	if len(referrers) == 0 {
		if err := c.namespaceExists(ctx); err != nil {
			return nil, err
		}
	}
	outcomes, err := c.settleEach(ctx, referrers, doing)
	if err != nil {
		return nil, err
	}
	for _, referrer := range referrers {
		c.notes = append(c.notes, unknownReasons(referrer.Referrer)...)
	}
	result := reportOfGroups(append(outcomes, c.unread), c.notes)
	return result, unverifiable(result)
}

func unverifiable(report *finding.Report) error {
	if nothingVerified(report) {
		return fmt.Errorf("%w to read what any of the references names", ErrForbidden)
	}
	return nil
}

func (c *checker) settle(ctx context.Context, referrers []selected, doing func(string)) ([]trace.Outcome, error) {
	outcomes, err := c.settleEach(ctx, referrers, doing)
	return slices.Concat(outcomes...), err
}

// settleEach traces each referrer again for as long as it wants something.
func (c *checker) settleEach(ctx context.Context, referrers []selected, doing func(string)) ([][]trace.Outcome, error) {
	round := probe.NewRound(ctx, c.Client, c.Probes, func() {})
	defer round.Close()
	outcomes := make([][]trace.Outcome, len(referrers))
	final := make([]bool, len(referrers))
	for {
		in := trace.Input{State: c.store.View(), Probes: round.View(), Now: c.Client.Now(), Rollouts: c.Rollouts, Hops: c.Hops}
		var reads []state.Want
		probing := 0
		for i, referrer := range referrers {
			// One backend's probe can turn up evidence against another.
			if final[i] && !referrer.probed() {
				continue
			}
			// A second read may have changed the referrer, or found it gone.
			if referrer.Referrer = c.store.Referrer(referrer.Kind, referrer.Namespace, referrer.Name); referrer.Referrer == nil {
				outcomes[i] = nil
				continue
			}
			p := referrer.trace(in, referrer.keeps)
			p.reads = slices.DeleteFunc(p.reads, func(want state.Want) bool { return !c.reader.Outstanding(want) })
			outcomes[i], final[i] = p.outcomes, len(p.reads) == 0
			reads = append(append(reads, p.reads...), c.earlyCensus(p)...)
			round.Start(p.probes)
			probing += min(1, len(p.probes))
		}
		if len(reads) == 0 && probing == 0 {
			return outcomes, ctx.Err()
		}
		if probing > 0 {
			doing("probing the backends of " + text.Count(probing, "object"))
		}
		if err := c.reader.Fill(ctx, reads); err != nil {
			return nil, err
		}
		// What was just read may allow more probes, which should not queue behind slow ones.
		if len(reads) == 0 {
			round.Wait()
		}
		if err := ctx.Err(); err != nil {
			return nil, err
		}
	}
}

// nothingVerified reports whether RBAC kept plumb from judging any reference at all.
func nothingVerified(report *finding.Report) bool {
	forbidden := false
	for _, result := range report.Results {
		switch {
		case result.Reason == finding.Forbidden:
			forbidden = forbidden || result.Target != nil || result.Field == ""
		case result.Target != nil, result.Verdict.AtLeast(finding.AtRisk):
			return false
		}
	}
	return forbidden
}
