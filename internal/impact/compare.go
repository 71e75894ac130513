package impact

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/types"

	"github.com/kubeplumb/plumb/finding"
	"github.com/kubeplumb/plumb/internal/refs"
	"github.com/kubeplumb/plumb/internal/resource"
	"github.com/kubeplumb/plumb/internal/state"
	"github.com/kubeplumb/plumb/internal/text"
	"github.com/kubeplumb/plumb/internal/trace"
)

// compare pairs the outcomes before and after the removal, and returns those that it touches.
func (p *prediction) compare(before, after []trace.Outcome) (touched []trace.Outcome) {
	type key struct {
		kind *resource.Type
		name types.NamespacedName
		id   string
	}
	keyOf := func(o trace.Outcome) key { return key{o.From.Kind, o.From.Key(), o.ID} }
	earlier := make(map[key]trace.Outcome, len(before))
	for _, outcome := range before {
		earlier[keyOf(outcome)] = outcome
	}
	in := p.query.Input()
	var loopback []trace.Outcome
	for _, outcome := range after {
		old, existed := earlier[keyOf(outcome)]
		if !existed {
			// Some parts of a referrer get an outcome only while they are wrong.
			old.Verdict = finding.Healthy
		}
		if changed, reported := markChange(old, outcome, p.lossOf(in.State, outcome.Ref)); reported {
			touched = append(touched, changed)
		} else if outcome.Ref != nil && outcome.Ref.Loopback() {
			loopback = append(loopback, outcome)
		}
	}
	for _, hook := range loopback {
		touched = append(touched, p.behindAggregatedAPI(in, hook, touched)...)
	}
	return touched
}

// lossOf is nil where the removal leaves a reference's Service alone.
func (p *prediction) lossOf(view *state.View, ref *refs.Reference) (loss *state.Loss) {
	if ref == nil {
		return nil
	}
	for _, service := range p.externalNames.Chain(ref.Service) {
		loss = cmp.Or(loss, view.Loss(service))
	}
	return loss
}

// markChange returns what to report of one result, if anything.
func markChange(before, after trace.Outcome, loss *state.Loss) (_ trace.Outcome, reported bool) {
	faulty := after.Verdict.AtLeast(finding.AtRisk)
	switch {
	case faulty && after.Verdict.Compare(before.Verdict) > 0:
		after.Change = finding.Introduced
	case loss == nil:
		// What plumb could not follow may well be touched.
		return after, after.Unread != nil && after.Ref != nil
	case faulty:
		if before.Verdict == finding.Broken {
			after = before
		}
		after.Change = finding.Unchanged
	case after.Verdict == finding.Healthy && len(loss.Replicas) > 0:
		const format = "Service %s would lose %s, and keep a ready endpoint."
		after.Message = text.Printable(fmt.Sprintf(format, after.Ref.Service, text.And(loss.Replicas)))
	}
	return after, true
}

// behindAggregatedAPI takes a webhook that the API server itself serves. If it passes the calls on to an aggregated API
// that would break, the webhook gets that API's fault.
func (p *prediction) behindAggregatedAPI(in trace.Input, hook trace.Outcome, touched []trace.Outcome) []trace.Outcome {
	at := slices.IndexFunc(touched, func(api trace.Outcome) bool {
		isAPI := api.Ref != nil && api.Ref.Call != nil && api.Ref.Call.Aggregation != nil
		return isAPI && api.Change == finding.Introduced && strings.HasPrefix(hook.Ref.Call.Path, api.Ref.Call.Path+"/")
	})
	if at < 0 || hook.Ref.Unused != "" {
		return nil
	}
	api := touched[at]
	f := trace.Broken(api.Reason, "%s", api.Message).WithVerdict(api.Verdict).At("APIService " + api.Name)
	behind := trace.RunCheck(in, p.Selection.Kinds.Of(hook.From), hook.From, func(p *trace.Pass, _ *refs.Referrer) {
		p.Report(trace.Result{Ref: hook.Ref, Finding: f})
	})
	behind[0].Fix, behind[0].Commands, behind[0].Change = api.Fix, api.Commands, api.Change
	return behind
}
