package apicall

import (
	"cmp"
	"errors"

	"github.com/kubeplumb/plumb/internal/probe"
	"github.com/kubeplumb/plumb/internal/refs"
	"github.com/kubeplumb/plumb/internal/resource"
	"github.com/kubeplumb/plumb/internal/state"
	"github.com/kubeplumb/plumb/internal/trace"
)

// newCall applies any limit on probing the reference's backend.
func newCall(p *trace.Pass, ref *refs.Reference) call {
	settings := p.Probes.Settings()
	c := call{Pass: p, ref: ref, level: settings.Level}
	if settings.Level == probe.None {
		return c
	}
	// These are wanted now, so that they arrive together with the Service.
	_, _ = c.otherWebhooks()
	limit := p.ProbeLimit(ref)
	level, lowered := settings.Lowers(ref, limit)
	if !lowered {
		return c
	}
	if limit.Cause != "" {
		p.Note("Probed at level %s only, since %s.", level, limit.Cause)
	}
	limited := *ref
	limited.Limit = limit
	c.ref = &limited
	if limit.Restriction == refs.NoProbes {
		c.level = probe.None
	}
	return c
}

// allWebhooks returns every admission webhook that plumb can read, in scope or not.
func allWebhooks(view *state.View) ([]*refs.Reference, error) {
	everywhere := resource.Scope{}
	err := cmp.Or(
		view.Require(refs.MutatingWebhooks, everywhere, state.Required),
		view.Require(refs.ValidatingWebhooks, everywhere, state.Required))
	type key struct{}
	return state.Cached(view, key{}, func() (all []*refs.Reference) {
		for _, kind := range []*resource.Type{refs.MutatingWebhooks, refs.ValidatingWebhooks} {
			for _, configuration := range view.HeldReferrers(kind, everywhere) {
				all = append(all, configuration.References...)
			}
		}
		return all
	}), err
}

// otherWebhooks returns the admission webhooks that a dry run for the reference may meet. The only error is state.ErrUnread.
func (c call) otherWebhooks() (probe.Webhooks, error) {
	dryRuns := c.level == probe.Call && c.ref.Call.Aggregation == nil
	if !dryRuns && c.ref.Call.Admission == nil {
		return probe.Webhooks{}, nil
	}
	all, err := allWebhooks(c.State)
	if errors.Is(err, state.ErrUnread) {
		return probe.Webhooks{}, err
	}
	webhooks := probe.Webhooks{All: all, Complete: err == nil}
	if !dryRuns {
		return webhooks, nil
	}
	webhooks.Limited, err = limitedWebhooks(c.State, all)
	return webhooks, err
}

// limitedWebhooks returns those that no dry run may reach. The only error is state.ErrUnread.
func limitedWebhooks(view *state.View, all []*refs.Reference) ([]*refs.Reference, error) {
	type key struct{}
	type answer struct {
		limited []*refs.Reference
		// unread is a webhook whose namespace has yet to be read, or nil.
		unread *refs.Reference
	}
	view.Record(state.Namespaces, "")
	found := state.Cached(view, key{}, func() (a answer) {
		for _, webhook := range all {
			limit, err := view.ProbeLimit(webhook)
			if err != nil {
				a.unread = webhook
			} else if limit.Restriction != refs.Unrestricted {
				a.limited = append(a.limited, webhook)
			}
		}
		return a
	})
	if found.unread != nil {
		// Each caller must want something, or its result would count as final.
		_, err := view.ProbeLimit(found.unread)
		return nil, err
	}
	return found.limited, nil
}
