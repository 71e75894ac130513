package trace

import (
	"errors"

	"github.com/kubeplumb/plumb/internal/probe"
	"github.com/kubeplumb/plumb/internal/refs"
	"github.com/kubeplumb/plumb/internal/state"
)

// probeLimit returns how far a reference's backend may be probed.
func probeLimit(view *state.View, options probe.Options, ref *refs.Reference) refs.ProbeLimit {
	if options.Level == probe.None {
		return refs.ProbeLimit{}
	}
	limit, err := view.ProbeLimit(ref)
	if err != nil {
		// Nothing is sent until the namespace has been read.
		return refs.ProbeLimit{Restriction: refs.NoProbes}
	}
	return limit
}

// withProbeLimit returns a reference and a view of the probes that ask for no more than a limit allows.
func withProbeLimit(ref *refs.Reference, probes *probe.View, limit refs.ProbeLimit) (*refs.Reference, *probe.View) {
	limited, call := *ref, *ref.Call
	limited.Call, call.Limit = &call, limit
	if limit.Restriction == refs.NoProbes {
		none := *probes
		none.Level = probe.None
		return &limited, &none
	}
	return &limited, probes
}

// otherWebhooks returns the admission webhooks that a dry run for a reference may meet. The only error is state.ErrUnread.
func otherWebhooks(view *state.View, options probe.Options, ref *refs.Reference) (probe.Webhooks, error) {
	dryRuns := options.Level == probe.Call && ref.Call.Aggregation == nil
	if !dryRuns && ref.Call.Admission == nil {
		return probe.Webhooks{}, nil
	}
	all, err := view.Webhooks()
	if errors.Is(err, state.ErrUnread) {
		return probe.Webhooks{}, err
	}
	webhooks := probe.Webhooks{All: all, Complete: err == nil}
	if !dryRuns {
		return webhooks, nil
	}
	webhooks.Limited, err = view.LimitedWebhooks()
	return webhooks, err
}
