package health

import (
	"slices"

	"github.com/kubeplumb/plumb/api/v1alpha1"
	"github.com/kubeplumb/plumb/finding"
	"github.com/kubeplumb/plumb/internal/controller"
	"github.com/kubeplumb/plumb/internal/resource"
)

// storedSummary is what the ReferenceHealth says of one kind. A new leader reads it to carry on where the last one stopped.
type storedSummary struct{ v1alpha1.KindSummary }

// summaryOf returns an empty summary if the status has none for the kind.
func summaryOf(status *v1alpha1.ReferenceHealthStatus, kind *resource.Type) (_ storedSummary, found bool) {
	at := slices.IndexFunc(status.Kinds, func(s v1alpha1.KindSummary) bool { return s.Kind == kind.Kind })
	if at < 0 {
		return storedSummary{}, false
	}
	return storedSummary{status.Kinds[at]}, true
}

// resultsFor returns the listed results that may be the reference's. Several references of an Ingress or a route can share a subject.
func (s storedSummary) resultsFor(ref reference) (results []*result) {
	subject := controller.Truncate(ref.subject, maxFindingSubject)
	for _, f := range s.Findings {
		if f.Namespace == ref.namespace && f.Name == ref.name && f.Subject == subject {
			results = append(results, &result{
				reference: ref, verdict: finding.Verdict(f.Verdict), reason: finding.Reason(f.Reason), message: f.Message, ignored: f.Ignored,
			})
		}
	}
	return results
}

// mayOmit reports whether a finding of this severity may have been left out because the list was full.
func (s storedSummary) mayOmit(verdict finding.Verdict, ignored bool) bool {
	if s.Omitted == 0 || len(s.Findings) == 0 {
		return false
	}
	mildest := s.Findings[len(s.Findings)-1]
	return severity(verdict, ignored) <= severity(finding.Verdict(mildest.Verdict), mildest.Ignored)
}
