package health

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/kubeplumb/plumb/api/v1alpha1"
	"github.com/kubeplumb/plumb/finding"
	"github.com/kubeplumb/plumb/internal/controller"
	"github.com/kubeplumb/plumb/internal/refs"
)

const (
	maxFindingMessage = 400
	maxFindingSubject = 256
)

// summaryWriter keeps ReferenceHealth/cluster, and announces transitions.
type summaryWriter struct {
	client client.Client
	// live has the last write, which the cache may not have yet.
	live  client.Reader
	watch *watch
	announcer
	// warm holds the kinds whose first results have all been in.
	warm sets.Set[*refs.Kind]
}

func newSummary() *v1alpha1.ReferenceHealth {
	return &v1alpha1.ReferenceHealth{ObjectMeta: metav1.ObjectMeta{Name: v1alpha1.ReferenceHealthName}}
}

func (s *summaryWriter) reconcile(ctx context.Context, _ reconcile.Request) (reconcile.Result, error) {
	summary := newSummary()
	err := s.live.Get(ctx, client.ObjectKeyFromObject(summary), summary)
	if apierrors.IsNotFound(err) {
		err = s.client.Create(ctx, summary)
	}
	now := s.watch.latest.Load()
	if err != nil || now == nil {
		return reconcile.Result{}, err
	}
	last := summary.Status
	if summary.Status = s.summarize(now, &last, summary.Generation); !equality.Semantic.DeepEqual(last, summary.Status) {
		err = s.client.Status().Update(ctx, summary)
	}
	s.announce(now, &last)
	return reconcile.Result{}, err
}

func (s *summaryWriter) summarize(now *picture, last *v1alpha1.ReferenceHealthStatus, generation int64) v1alpha1.ReferenceHealthStatus {
	status := v1alpha1.ReferenceHealthStatus{Conditions: slices.Clone(last.Conditions), FailingOpen: failingOpen(now, last.FailingOpen)}
	for _, kind := range webhookKinds {
		if condition := webhookCondition(now, kind, last); condition != nil {
			condition.ObservedGeneration = generation
			meta.SetStatusCondition(&status.Conditions, *condition)
		}
	}
	for _, kind := range refs.Kinds() {
		results := now.results[kind]
		if now.unread[kind] == nil && !slices.ContainsFunc(results, func(r *result) bool { return !r.known }) {
			s.warm.Insert(kind)
		}
		if slices.Contains(now.notInstalled, kind) {
			continue
		}
		summary := summarizeKind(kind, results)
		// After a restart, counts that lack the slow probes would only dip and come back.
		if before := summaryOf(last, kind); !s.warm.Has(kind) && before != nil && sum(summary.Counts) < sum(before.Counts) {
			summary = *before
		}
		if now.refused[kind] != nil {
			summary = v1alpha1.KindSummary{Kind: kind.Kind, Counts: v1alpha1.Counts{Unverified: 1}, Findings: []v1alpha1.Finding{{
				Name: "*", Verdict: string(finding.Unverified), Reason: string(finding.Forbidden), Message: "Not allowed to list and watch " + kind.Plural() + ".",
			}}}
		}
		status.Kinds = append(status.Kinds, summary)
		for _, verdict := range finding.Verdicts() {
			*count(&status.Total, verdict) += *count(&summary.Counts, verdict)
		}
	}
	status.Worst = worst(status.Kinds)
	return status
}

func summaryOf(status *v1alpha1.ReferenceHealthStatus, kind *refs.Kind) *v1alpha1.KindSummary {
	if at := slices.IndexFunc(status.Kinds, func(s v1alpha1.KindSummary) bool { return s.Kind == kind.Kind }); at >= 0 {
		return &status.Kinds[at]
	}
	return nil
}

func summarizeKind(kind *refs.Kind, results []*result) v1alpha1.KindSummary {
	summary := v1alpha1.KindSummary{Kind: kind.Kind}
	var notable []*result
	for _, r := range results {
		if !r.known {
			continue
		}
		if *count(&summary.Counts, r.verdict)++; r.verdict.AtLeast(finding.Unverified) {
			notable = append(notable, r)
		}
	}
	// The monitor's order is stable, and breaks ties.
	slices.SortStableFunc(notable, func(a, b *result) int { return severity(b.verdict, b.ignored) - severity(a.verdict, a.ignored) })
	for _, r := range notable[:min(len(notable), v1alpha1.MaxFindings)] {
		summary.Findings = append(summary.Findings, v1alpha1.Finding{
			Namespace: r.namespace, Name: r.name, Subject: controller.Truncate(r.subject, maxFindingSubject), Ignored: r.ignored,
			Verdict: string(r.verdict), Reason: string(r.reason), Message: controller.Truncate(r.message, maxFindingMessage),
		})
	}
	summary.Omitted = int32(len(notable) - len(summary.Findings))
	return summary
}

// severity is positive for what deserves attention.
func severity(verdict finding.Verdict, ignored bool) int {
	if ignored {
		return -1
	}
	return verdict.Compare(finding.Unverified)
}

func worst(kinds []v1alpha1.KindSummary) (words string) {
	most := 0
	for _, kind := range kinds {
		if len(kind.Findings) == 0 {
			continue
		}
		f := kind.Findings[0]
		if rank := severity(finding.Verdict(f.Verdict), f.Ignored); rank > most {
			most, words = rank, fmt.Sprintf("%s: %s", path.Join(strings.ToLower(kind.Kind), f.Namespace, f.Name), cmp.Or(f.Reason, f.Verdict))
		}
	}
	return words
}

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
