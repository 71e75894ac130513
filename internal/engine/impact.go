package engine

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/kubeplumb/plumb/finding"
	"github.com/kubeplumb/plumb/internal/impact"
	"github.com/kubeplumb/plumb/internal/kube"
	"github.com/kubeplumb/plumb/internal/probe"
	"github.com/kubeplumb/plumb/internal/refs"
	"github.com/kubeplumb/plumb/internal/state"
	"github.com/kubeplumb/plumb/internal/text"
	"github.com/kubeplumb/plumb/internal/trace"
)

// Impact traces the references that a removal could touch, takes the thing out of the store, and traces
// them again. Home is the user's own namespace. With ErrForbidden there may be a report too.
func Impact(ctx context.Context, client *kube.Client, removal *state.Removal, home string) (*impact.Report, error) {
	aliases, notes, err := ReadAliases(ctx, client, removal.Within())
	if err != nil {
		return nil, err
	}
	picks := PicksReaching(removal.Within(), removal.MayTouch, aliases)
	// What is not gone yet cannot be probed, and the two sides must be seen alike.
	c := newChecker(Job{Client: client, Selection: Selection{Picks: picks}, Probes: probe.Options{Level: probe.None, Home: home}})
	c.notes = notes
	if err := c.readRemoval(ctx, removal); err != nil {
		return nil, err
	}
	if err := c.readSelection(ctx); err != nil {
		return nil, err
	}
	// So far, each note is of something that plumb may not read.
	partial := len(c.notes) > 0
	referrers := c.concerned(removal, aliases)
	before, err := c.settle(ctx, referrers, func(string) {})
	if err != nil {
		return nil, err
	}
	balanced := c.negServices()
	c.store.Remove(removal)
	c.reader.StopRereading()
	after, err := c.settle(ctx, referrers, func(string) {})
	if err != nil {
		return nil, err
	}
	outcomes := c.touched(before, after, aliases)
	for _, service := range balanced {
		outcomes = append(outcomes, trace.NEGsRemoved(c.store.View(), service.Referrer)...)
	}
	held, err := c.readFinalizers(ctx, removal, outcomes)
	if err != nil {
		return nil, err
	}
	order := impact.Order(removal, outcomes, held)
	unread := slices.IndexFunc(outcomes, func(o trace.Outcome) bool { return o.Unread != nil })
	result := &impact.Report{Report: report(outcomes, c.notes), Removal: text.Printable(removal.String()), Order: order, Partial: partial || unread >= 0}
	switch {
	case result.Breaks():
	case slices.ContainsFunc(result.Results, func(r finding.Result) bool { return r.Reason == finding.Forbidden }):
		return result, fmt.Errorf("%w to read all that the answer depends on", ErrForbidden)
	case unread >= 0:
		return nil, client.Explain(outcomes[unread].Unread.What, outcomes[unread].Unread.Err)
	}
	return result, nil
}

// concerned returns the referrers that could be touched, and notes those that go with a namespace.
func (c *checker) concerned(removal *state.Removal, aliases Aliases) []selected {
	var along []string
	referrers := slices.DeleteFunc(c.Selection.referrers(c.store), func(r selected) bool {
		if removal.Type == state.Namespaces && r.Namespace == removal.Name {
			along = append(along, r.Kind.Kind+" "+r.Name)
			return true
		}
		// A route's Gateway, or that Gateway's certificate, may be in any namespace.
		if r.Route != nil && removal.Type == state.Namespaces {
			return false
		}
		if r.Route != nil && slices.ContainsFunc(r.Route.Parents, func(p refs.Parent) bool { return removal.MayTouch(p.NamespacedName) }) {
			return false
		}
		return !slices.ContainsFunc(r.References, func(ref *refs.Reference) bool {
			return slices.ContainsFunc(aliases.Way(ref.Service), removal.MayTouch) || ref.Loopback()
		})
	})
	if len(along) > 0 {
		c.notes = append(c.notes, text.Printable("Deleted with the namespace, and then no longer served: "+text.And(along)+"."))
	}
	return referrers
}

// touched pairs the two traces, and returns what the removal changes.
func (c *checker) touched(before, after []trace.Outcome, aliases Aliases) []trace.Outcome {
	earlier := make(map[role]*trace.Outcome, len(before))
	for i, r := range roles(before) {
		earlier[r] = &before[i]
	}
	view := c.store.View()
	var loopback []trace.Outcome
	kept := after[:0]
	for i, r := range roles(after) {
		// What is in order may give no outcome.
		outcome, old := after[i], trace.Outcome{Result: finding.Result{Verdict: finding.Healthy}}
		if earlier[r] != nil {
			old = *earlier[r]
		}
		var loss *state.Loss
		if outcome.Ref != nil {
			for _, service := range aliases.Way(outcome.Ref.Service) {
				loss = cmp.Or(loss, view.Loss(service))
			}
		}
		if judged, reported := impact.Judge(old, outcome, loss); reported {
			kept = append(kept, judged)
		} else if outcome.Ref != nil && outcome.Ref.Loopback() {
			loopback = append(loopback, outcome)
		}
	}
	return impact.ThroughAggregator(kept, loopback)
}
