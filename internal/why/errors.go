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
	for _, c := range found {
		kinds = append(kinds, c.kinds()...)
	}
	if err := a.readKinds(ctx, kinds); err != nil {
		return nil, err
	}
	references := a.query.References()
	found = slices.Clone(found)
	for i, c := range found {
		// The host only chooses among webhooks of one name. It may have been changed since.
		if !slices.ContainsFunc(references, c.fits) {
			found[i].host = ""
		}
	}
	outcomes, err := a.query.Trace(ctx, found.fit, a.progress)
	if err != nil {
		return nil, err
	}
	if found[0].unnamed() {
		return a.suspects(found[0], outcomes), nil
	}

	var missing []string
	for _, c := range found {
		named := slices.DeleteFunc(slices.Clone(outcomes), func(o trace.Outcome) bool { return o.Ref == nil || !c.fits(o.Ref) })
		if len(named) == 0 && !slices.Contains(missing, c.String()) {
			missing = append(missing, c.String())
		}
		for _, outcome := range named {
			a.sayOnce(verdictOn(c, outcome))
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

// verdictOn sets the error beside what the trace finds now.
func verdictOn(c mention, outcome trace.Outcome) string {
	result := outcome.Result
	result.Subject = ""
	about := fmt.Sprintf("The error is about the %s, in %s.", c, result.Referrer())
	switch {
	case c.denied:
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

// suspects keeps, of all that an unnamed error could be about, those that are not plainly in order.
func (a *asker) suspects(c mention, outcomes []trace.Outcome) []trace.Outcome {
	traced := len(outcomes)
	if slices.ContainsFunc(outcomes, failing) {
		outcomes = slices.DeleteFunc(outcomes, func(o trace.Outcome) bool { return !failing(o) })
		a.say("The error names no %s, so plumb traced each one: %d of %d failed.", c, len(outcomes), traced)
		return outcomes
	}
	outcomes = slices.DeleteFunc(outcomes, func(o trace.Outcome) bool {
		confirmed := o.Verdict != finding.Unverified && o.Evidence == finding.EndToEnd
		return confirmed || o.Verdict == finding.Idle
	})
	if len(outcomes) > 0 {
		a.say("The error names no %s. plumb found no fault in any, but could not confirm %d of %d with a call of the API server's own.",
			c, len(outcomes), traced)
		return outcomes
	}
	a.say("The error names no %s, and none is failing now (%d traced%s). "+
		"The fault has passed, or lies elsewhere, such as in the API server itself.", c, traced, a.asFarAsRead())
	return nil
}
