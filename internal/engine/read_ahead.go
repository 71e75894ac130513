package engine

import (
	"context"
	"slices"

	"github.com/kubeplumb/plumb/finding"
	"github.com/kubeplumb/plumb/internal/probe"
	"github.com/kubeplumb/plumb/internal/state"
	"github.com/kubeplumb/plumb/internal/trace"
)

const (
	// manyReferrers is the count from which tracing them all once more takes longer than a read does.
	manyReferrers = 1000
	// sampleSize is enough referrers for their wants to be widened to whole kinds, as those of all would be.
	sampleSize = 128
)

// readAhead traces a sample of many referrers, and reads the lists that it needs, such as IngressClasses and NetworkPolicies.
// Otherwise every referrer would be traced once only to ask for those same lists. It starts no probe.
func (c *checker) readAhead(ctx context.Context, referrers []selected, probes *probe.View) error {
	if len(referrers) < manyReferrers {
		return nil
	}
	in := c.input(c.store)
	in.FewReplicas = hasFewReplicas(c.store, slices.Values(referrers))
	var wanted []state.Want
	for i := range sampleSize {
		p := c.traceOnce(in, probes, referrers[i*len(referrers)/sampleSize])
		// What a fault needs is best read together with what the other faults do.
		if !slices.ContainsFunc(p.outcomes, isFault) {
			wanted = append(wanted, slices.DeleteFunc(p.wantedObjects, isForOneReferrer)...)
		}
	}
	return c.reader.Fill(ctx, wanted)
}

func isFault(outcome trace.Outcome) bool { return outcome.Verdict.AtLeast(finding.AtRisk) }

// isForOneReferrer reports whether a want is unlikely to spare the rest of the referrers anything.
func isForOneReferrer(want state.Want) bool {
	narrow := want.Name != "" || want.Selector != ""
	return want.Need != state.Required || (narrow && want.Type.Namespaced)
}
