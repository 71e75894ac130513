package why

import (
	"context"
	"fmt"
	"slices"

	"github.com/kubeplumb/plumb/finding"
	"github.com/kubeplumb/plumb/internal/engine"
	"github.com/kubeplumb/plumb/internal/resource"
	"github.com/kubeplumb/plumb/internal/text"
	"github.com/kubeplumb/plumb/internal/trace"
)

func (a *asker) aboutError(ctx context.Context, found mentions) ([]trace.Outcome, error) {
	var kinds []*resource.Type
	for _, m := range found {
		kinds = append(kinds, m.kinds()...)
	}
	if err := a.readKinds(ctx, kinds); err != nil {
		return nil, err
	}
	references := a.query.References()
	found = slices.Clone(found)
	for i, m := range found {
		// The host only chooses among webhooks of one name. It may have been changed since.
		if !slices.ContainsFunc(references, m.matches) {
			found[i].host = ""
		}
	}
	outcomes, err := a.query.Trace(ctx, found.anyMatches, a.progress)
	if err != nil {
		return nil, err
	}
	if found[0].unnamed() {
		return a.suspects(found[0], outcomes), nil
	}

	var missing []string
	for _, m := range found {
		named := slices.DeleteFunc(slices.Clone(outcomes), func(o trace.Outcome) bool { return o.Ref == nil || !m.matches(o.Ref) })
		if len(named) == 0 && !slices.Contains(missing, m.String()) {
			missing = append(missing, m.String())
		}
		for _, outcome := range named {
			a.sayOnce(compareWithTrace(m, outcome))
		}
	}
	switch {
	case len(missing) > 0 && len(outcomes) == 0:
		const format = "%s %w%s: it was removed or never registered, or the error is from another cluster"
		return nil, fmt.Errorf(format, text.And(missing), engine.ErrNotFound, a.asFarAsRead())
	case len(missing) > 0:
		a.say("The error also names %s, which this cluster does not have%s.", text.And(missing), a.asFarAsRead())
	}
	return outcomes, nil
}

func (a *asker) sayOnce(sentence string) {
	if !slices.Contains(a.answer, text.Printable(sentence)) {
		a.say("%s", sentence)
	}
}

// compareWithTrace says in a sentence whether the trace still finds what the error reported.
func compareWithTrace(m mention, outcome trace.Outcome) string {
	result := outcome.Result
	result.Subject = ""
	about := fmt.Sprintf("The error is about the %s, in %s.", m, result.Referrer())
	switch {
	case m.denied:
		return about + " It turned the request down, which is no failed call: change the request, or the policy."
	case failing(outcome):
		return about
	case outcome.Verdict == finding.Idle:
		return about + " Nothing calls it now."
	case outcome.Verdict == finding.Unverified || outcome.Evidence != finding.EndToEnd:
		return about + " plumb could not confirm it with a call of the API server's own, so the error may still stand."
	}
	return about + " A real call passes now: the fault has been fixed, comes and goes, or depends on the request."
}

// suspects is for an error that names no reference. It keeps the outcomes that fail or, with none, those that no real call confirmed.
func (a *asker) suspects(m mention, outcomes []trace.Outcome) []trace.Outcome {
	traced := len(outcomes)
	if slices.ContainsFunc(outcomes, failing) {
		outcomes = slices.DeleteFunc(outcomes, func(o trace.Outcome) bool { return !failing(o) })
		a.say("The error names no %s, so plumb traced each one: %d of %d failed.", m, len(outcomes), traced)
		return outcomes
	}
	outcomes = slices.DeleteFunc(outcomes, func(o trace.Outcome) bool {
		confirmed := o.Verdict != finding.Unverified && o.Evidence == finding.EndToEnd
		return confirmed || o.Verdict == finding.Idle
	})
	if len(outcomes) > 0 {
		a.say("The error names no %s. plumb found no fault in any, but could not confirm %d of %d with a call of the API server's own.",
			m, len(outcomes), traced)
		return outcomes
	}
	a.say("The error names no %s, and none is failing now (%d traced%s). "+
		"The fault has passed, or lies elsewhere, such as in the API server itself.", m, traced, a.asFarAsRead())
	return nil
}
