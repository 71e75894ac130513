package health

import (
	"cmp"
	"context"
	"path"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/kubeplumb/plumb/api/v1alpha1"
	"github.com/kubeplumb/plumb/finding"
	"github.com/kubeplumb/plumb/internal/controller"
	"github.com/kubeplumb/plumb/internal/resource"
)

const (
	maxFindingMessage = 400
	maxFindingSubject = 256
)

// summaryReconciler maintains ReferenceHealth/cluster, and records events for transitions. It lasts one term.
type summaryReconciler struct {
	client client.Client
	// apiReader bypasses the cache, which may not have the last write yet.
	apiReader client.Reader
	term      *term
	events    *transitionRecorder
	// inherited is the status that the previous leader left. It stands in for results that are still pending.
	inherited *v1alpha1.ReferenceHealthStatus
	// synced holds the kinds for which every reference has had a verdict in this term.
	synced sets.Set[*resource.Type]
}

func newSummary() *v1alpha1.ReferenceHealth {
	return &v1alpha1.ReferenceHealth{ObjectMeta: metav1.ObjectMeta{Name: v1alpha1.ReferenceHealthName}}
}

func (s *summaryReconciler) reconcile(ctx context.Context, _ reconcile.Request) (reconcile.Result, error) {
	summary := newSummary()
	err := s.apiReader.Get(ctx, client.ObjectKeyFromObject(summary), summary)
	if apierrors.IsNotFound(err) {
		err = s.client.Create(ctx, summary)
	}
	current := s.term.report.Load()
	if err != nil || current == nil {
		return reconcile.Result{}, err
	}
	stored := summary.Status
	if s.inherited == nil {
		s.inherited = stored.DeepCopy()
	}
	summary.Status = s.newStatus(current, &stored, summary.Generation)
	if !equality.Semantic.DeepEqual(stored, summary.Status) {
		err = s.client.Status().Update(ctx, summary)
	}
	s.events.record(current, s.inherited)
	return reconcile.Result{}, err
}

// newStatus returns the status for a report. Where the report has no verdict yet, it keeps what is stored.
func (s *summaryReconciler) newStatus(
	current *report, stored *v1alpha1.ReferenceHealthStatus, generation int64,
) v1alpha1.ReferenceHealthStatus {
	status := v1alpha1.ReferenceHealthStatus{Conditions: slices.Clone(stored.Conditions), FailingOpen: stored.FailingOpen}
	for _, kind := range watchedKinds {
		if !current.unlisted.Has(kind) && !anyPending(current.results[kind]) {
			s.synced.Insert(kind)
		}
		summary, installed := s.kindSummary(current, kind, stored)
		if !installed {
			continue
		}
		status.Kinds = append(status.Kinds, summary)
		for _, verdict := range finding.Verdicts() {
			*count(&status.Total, verdict) += *count(&summary.Counts, verdict)
		}
	}
	status.Worst = worst(status.Kinds)
	s.setWebhookStatus(&status, current, generation)
	return status
}

func anyPending(results []*result) bool {
	return slices.ContainsFunc(results, func(r *result) bool { return r.pending })
}

func (s *summaryReconciler) kindSummary(
	current *report, kind *resource.Type, stored *v1alpha1.ReferenceHealthStatus,
) (_ v1alpha1.KindSummary, installed bool) {
	before, found := summaryOf(stored, kind)
	switch {
	case current.unlisted.Has(kind):
		return before.KindSummary, found
	case current.notInstalled.Has(kind):
		return v1alpha1.KindSummary{}, false
	case current.forbidden.Has(kind):
		return v1alpha1.KindSummary{Kind: kind.Kind, Counts: v1alpha1.Counts{Unverified: 1}, Findings: []v1alpha1.Finding{{
			Name: "*", Verdict: string(finding.Unverified), Reason: string(finding.Forbidden), Message: forbiddenMessage(kind),
		}}}, true
	}
	summary := summarize(kind, current.results[kind])
	if !s.synced.Has(kind) && sum(summary.Counts) < sum(before.Counts) {
		// Early in a term the slow probes are still missing, and the counts would dip and come back.
		return before.KindSummary, true
	}
	return summary, true
}

func forbiddenMessage(kind *resource.Type) string {
	return "Not allowed to list and watch " + kind.Plural() + "."
}

// summarize counts a kind's results by verdict, and lists the worst.
func summarize(kind *resource.Type, results []*result) v1alpha1.KindSummary {
	summary := v1alpha1.KindSummary{Kind: kind.Kind}
	var notable []*result
	for _, r := range results {
		if r.pending {
			continue
		}
		*count(&summary.Counts, r.verdict)++
		if r.verdict.AtLeast(finding.Unverified) {
			notable = append(notable, r)
		}
	}
	maxMessage := maxFindingMessage
	if !kind.Namespaced {
		// The next leader rebuilds the lines of the webhook conditions from these messages.
		maxMessage = controller.MaxLine
	}
	// Ties keep the engine's order, which is stable.
	slices.SortStableFunc(notable, func(a, b *result) int { return severity(b.verdict, b.ignored) - severity(a.verdict, a.ignored) })
	for _, r := range notable[:min(len(notable), v1alpha1.MaxFindings)] {
		summary.Findings = append(summary.Findings, v1alpha1.Finding{
			Namespace: r.namespace, Name: r.name, Subject: controller.Truncate(r.subject, maxFindingSubject), Ignored: r.ignored,
			Verdict: string(r.verdict), Reason: string(r.reason), Message: controller.Truncate(r.message, maxMessage),
		})
	}
	summary.Omitted = int32(len(notable) - len(summary.Findings))
	return summary
}

// severity ranks findings. It is positive for those that are AtRisk or worse and not ignored.
func severity(verdict finding.Verdict, ignored bool) int {
	if ignored {
		return -1
	}
	return verdict.Compare(finding.Unverified)
}

// worst returns the WORST column of kubectl get: the most severe finding of any kind.
func worst(kinds []v1alpha1.KindSummary) (column string) {
	highest := 0
	for _, kind := range kinds {
		if len(kind.Findings) == 0 {
			continue
		}
		f := kind.Findings[0]
		if rank := severity(finding.Verdict(f.Verdict), f.Ignored); rank > highest {
			highest = rank
			column = path.Join(strings.ToLower(kind.Kind), f.Namespace, f.Name) + ": " + cmp.Or(f.Reason, f.Verdict)
		}
	}
	return column
}

// count returns the counter for a verdict.
func count(counts *v1alpha1.Counts, verdict finding.Verdict) *int32 {
	switch verdict {
	case finding.Healthy:
		return &counts.Healthy
	case finding.Idle:
		return &counts.Idle
	case finding.AtRisk:
		return &counts.AtRisk
	case finding.Degraded:
		return &counts.Degraded
	case finding.Broken:
		return &counts.Broken
	}
	return &counts.Unverified
}

func sum(counts v1alpha1.Counts) (total int32) {
	for _, verdict := range finding.Verdicts() {
		total += *count(&counts, verdict)
	}
	return total
}
