package engine

import (
	"slices"
	"time"

	"github.com/kubeplumb/plumb/finding"
	"github.com/kubeplumb/plumb/internal/probe"
	"github.com/kubeplumb/plumb/internal/refs"
	"github.com/kubeplumb/plumb/internal/resource"
	"github.com/kubeplumb/plumb/internal/state"
	"github.com/kubeplumb/plumb/internal/state/live"
	"github.com/kubeplumb/plumb/internal/trace"
)

const (
	// roundsInFlight lets a new probe overtake one that hangs, such as a call made just before its route was programmed.
	roundsInFlight = 3
	// throttledRetry is when to ask the rate limit again.
	throttledRetry = 25 * time.Millisecond
)

// unit is what a monitor traces as one: a reference that the API server calls, or else a whole referrer.
type unit struct {
	selected
	// only is nil for a whole referrer.
	only     *refs.Reference
	statuses []Status

	// stale is set when the referrer has changed since the last trace.
	stale   bool
	changed time.Time
	// looksWide is set when a change in any namespace may matter.
	looksWide bool
	// kinds are those that the last trace read.
	kinds []*resource.Type

	// wants are the probes that the present objects need.
	wants []probe.Want
	// rounds are those that make all of wants, oldest first. The first may be the one adopted.
	rounds  []*round
	adopted *round
	failing int
	// due is when the next round starts. An urgent one starts now, past the rate limit.
	due    time.Time
	urgent bool
}

// round is shared by the units that were due together.
type round struct {
	*probe.Round
	started time.Time
	users   int
}

type unitKey struct {
	identity
	id string
}

func keyOf(referrer *refs.Referrer, only *refs.Reference) unitKey {
	if only == nil {
		return unitKey{identity: identify(referrer)}
	}
	return unitKey{identify(referrer), only.ID}
}

// reselect brings the units in line with the referrers in the store.
func (m *Monitor) reselect() {
	old := make(map[unitKey]*unit, len(m.units))
	for _, u := range m.units {
		old[keyOf(u.Referrer, u.only)] = u
	}
	units := make([]*unit, 0, len(m.units))
	add := func(referrer selected, only *refs.Reference) {
		key := keyOf(referrer.Referrer, only)
		u := old[key]
		if delete(old, key); u == nil {
			u = &unit{urgent: true}
		}
		u.stale = u.stale || u.Referrer != referrer.Referrer
		u.selected, u.only = referrer, only
		units = append(units, u)
	}
	for _, referrer := range m.job.Selection.referrers(m.store) {
		if !referrer.probed() {
			add(referrer, nil)
			continue
		}
		for _, ref := range referrer.References {
			if referrer.keeps(ref) {
				add(referrer, ref)
			}
		}
	}
	for _, gone := range old {
		m.keepRounds(gone, func(*round) bool { return false })
	}
	m.units, m.empty = units, m.job.Selection.empty(m.store)
}

func (u *unit) touchedBy(changes live.Changes) bool {
	switch {
	case u.stale || changes.Namespaces.Has(u.Namespace) || u.touchedFromAfar(changes):
		return true
	case u.Entrance != nil && u.Entrance.Address == "" && changes.Kinds.Has(&refs.Ingresses.Type):
		return true
	case u.Route != nil && (changes.Kinds.HasAny(state.Gateways, state.ListenerSets, state.ReferenceGrants, state.Secrets, state.Namespaces) ||
		slices.ContainsFunc(u.Route.Parents, func(p refs.Parent) bool { return p.Kind == refs.ServiceKind && changes.Namespaces.Has(p.Namespace) })):
		return true
	}
	return slices.ContainsFunc(u.References, func(ref *refs.Reference) bool { return changes.Namespaces.Has(ref.Service.Namespace) })
}

// calledKinds are the kinds that matter to an Ingress or a route only if its trace has asked for them.
var calledKinds = []*resource.Type{
	&refs.ValidatingWebhooks.Type, &refs.MutatingWebhooks.Type, &refs.APIServices.Type, &refs.Conversions.Type, state.Namespaces,
}

func (u *unit) touchedFromAfar(changes live.Changes) bool {
	for kind := range changes.Everywhere {
		if !slices.Contains(calledKinds, kind) || slices.Contains(u.kinds, kind) {
			return true
		}
	}
	return false
}

func (u *unit) hasNews() bool {
	return slices.ContainsFunc(u.rounds, func(r *round) bool { return r != u.adopted && r.Stage(u.wants) == probe.Done })
}

func (u *unit) traceOver(in trace.Input, r *probe.Round) pass {
	in.Probes = r.View()
	return u.trace(in, func(ref *refs.Reference) bool { return u.only == nil || ref == u.only })
}

func (p pass) lacksObjects() bool {
	return slices.ContainsFunc(p.reads, func(want state.Want) bool { return want.Need == state.Required })
}

// refresh traces a unit over the newest round that has seen all that it needs, and returns the objects that it wants.
func (m *Monitor) refresh(u *unit, in trace.Input) []state.Want {
	u.stale, u.kinds = false, append(u.kinds[:0], &u.Kind.Type)
	p := u.traceOver(in, m.blank)
	if u.wants = p.probes; p.lacksObjects() {
		// Probes wait for the objects, which may yet make them pointless.
		u.wants = nil
	}
	m.keepRounds(u, func(r *round) bool { return len(u.wants) > 0 && r.Stage(u.wants) != probe.Unstarted })
	for _, r := range slices.Backward(u.rounds) {
		if r.Stage(u.wants) != probe.Done {
			continue
		}
		if p = u.traceOver(in, r.Round); r != u.adopted {
			u.countFailing(in, r, p)
			u.adopted, u.due = r, time.Time{}
			m.keepRounds(u, func(other *round) bool { return !other.started.Before(r.started) })
		}
		break
	}
	u.looksWide = slices.ContainsFunc(p.outcomes, func(o trace.Outcome) bool { return o.LooksWide })
	u.record(p)
	m.setDue(u, time.Now())
	return p.reads
}

// countFailing also counts the older rounds that came in together with the newest, whose pass is given.
func (u *unit) countFailing(in trace.Input, newest *round, last pass) {
	count := func(p pass) {
		if u.failing++; !slices.ContainsFunc(p.outcomes, func(o trace.Outcome) bool { return o.Verdict.AtLeast(finding.Degraded) }) {
			u.failing = 0
		}
	}
	for _, r := range u.rounds {
		if r != u.adopted && r.started.Before(newest.started) && r.Stage(u.wants) == probe.Done {
			count(u.traceOver(in, r.Round))
		}
	}
	count(last)
}

func (u *unit) record(p pass) {
	pending := p.lacksObjects() || len(p.probes) > 0
	if pending && len(u.statuses) > 0 && !u.statuses[0].Unknown {
		for i := range u.statuses {
			u.statuses[i].Pending, u.statuses[i].Probing = true, len(u.wants) > 0
		}
		return
	}
	u.statuses = slices.Grow(u.statuses[:0], len(p.outcomes))
	for _, outcome := range p.outcomes {
		status := Status{Outcome: outcome, Pending: pending, Unknown: pending, Probing: pending && len(u.wants) > 0}
		if u.adopted != nil {
			status.ProbedAt, status.Failing = u.adopted.started, u.failing
		}
		u.statuses = append(u.statuses, status)
	}
}
