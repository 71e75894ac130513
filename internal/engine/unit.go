package engine

import (
	"slices"
	"time"

	"github.com/kubeplumb/plumb/finding"
	"github.com/kubeplumb/plumb/internal/probe"
	"github.com/kubeplumb/plumb/internal/refs"
	"github.com/kubeplumb/plumb/internal/state"
	"github.com/kubeplumb/plumb/internal/trace"
)

// unit is what a monitor traces and probes as one: a reference that the API server calls, or else a whole referrer.
type unit struct {
	selected
	// only is nil for a whole referrer.
	only     *refs.Reference
	statuses []Status

	// reads are those of the last trace. The unit is traced again when one of them, or its referrer, has changed.
	reads           []state.Read
	referrerChanged bool
	// changedAt is when that last happened. A failed probe is retried sooner just after a change.
	changedAt time.Time

	// wants are the probes that the present objects need.
	wants []probe.Want
	// rounds are those in which every wanted probe has been started, oldest first.
	rounds []*round
	// current is the round that the statuses rest on, or nil. It is the first of rounds.
	current *round
	// failing counts the rounds in a row that were Degraded or worse.
	failing int
	// due is when the next round starts. An urgent one starts now, whatever the rate limit.
	due    time.Time
	urgent bool
}

type unitKey struct {
	identity
	// id is empty for a whole referrer.
	id string
}

func keyOf(referrer *refs.Referrer, only *refs.Reference) unitKey {
	if only == nil {
		return unitKey{identity: identify(referrer)}
	}
	return unitKey{identify(referrer), only.ID}
}

// updateUnits brings the units in line with the referrers in the store.
func (m *Monitor) updateUnits() {
	old := make(map[unitKey]*unit, len(m.units))
	for _, u := range m.units {
		old[keyOf(u.Referrer, u.only)] = u
	}
	units := make([]*unit, 0, len(m.units))
	add := func(referrer selected, only *refs.Reference) {
		key := keyOf(referrer.Referrer, only)
		u := old[key]
		delete(old, key)
		if u == nil {
			u = &unit{urgent: true}
		}
		u.referrerChanged = u.referrerChanged || u.Referrer != referrer.Referrer
		u.selected, u.only = referrer, only
		units = append(units, u)
	}
	for _, referrer := range m.job.Selection.referrers(m.store) {
		if !referrer.calledByAPIServer() {
			add(referrer, nil)
			continue
		}
		for _, ref := range referrer.References {
			if referrer.includes(ref) {
				add(referrer, ref)
			}
		}
	}
	for _, gone := range old {
		m.keepRounds(gone, func(*round) bool { return false })
	}
	m.units, m.emptySelectors = units, m.job.Selection.empty(m.store)
}

// hasNewProbes reports whether a round other than the current one has finished.
func (u *unit) hasNewProbes() bool {
	return slices.ContainsFunc(u.rounds, func(r *round) bool { return r != u.current && r.Stage(u.wants) == probe.Done })
}

func (u *unit) traceOver(in trace.Input, r *probe.Round) pass {
	return u.trace(in, r.View(), func(ref *refs.Reference) bool { return u.only == nil || ref == u.only })
}

func (p pass) lacksObjects() bool {
	return slices.ContainsFunc(p.wantedObjects, func(want state.Want) bool { return want.Need == state.Required })
}

// refresh traces a unit over the newest round that has seen all that it needs, and returns the objects that it wants.
func (m *Monitor) refresh(u *unit, in trace.Input) []state.Want {
	u.referrerChanged = false
	// A trace without probe results shows which probes the present objects need.
	p := u.traceOver(in, m.blank)
	u.wants = p.wantedProbes
	if p.lacksObjects() {
		// Probes wait for the objects, which may yet make them pointless.
		u.wants = nil
	}
	m.keepRounds(u, func(r *round) bool { return len(u.wants) > 0 && r.Stage(u.wants) != probe.Unstarted })
	if newest := u.newestFinished(); newest != nil {
		p = u.traceOver(in, newest.Round)
		if newest != u.current {
			u.countFailing(in, newest, p)
			u.current, u.due = newest, time.Time{}
			m.keepRounds(u, func(other *round) bool { return !other.started.Before(newest.started) })
		}
	}
	u.setStatuses(p)
	m.setDue(u, time.Now())
	return p.wantedObjects
}

func (u *unit) newestFinished() *round {
	for _, r := range slices.Backward(u.rounds) {
		if r.Stage(u.wants) == probe.Done {
			return r
		}
	}
	return nil
}

// countFailing counts the newest round, whose pass is given, and the older ones that finished together with it.
func (u *unit) countFailing(in trace.Input, newest *round, last pass) {
	count := func(p pass) {
		u.failing++
		if !slices.ContainsFunc(p.outcomes, func(o trace.Outcome) bool { return o.Verdict.AtLeast(finding.Degraded) }) {
			u.failing = 0
		}
	}
	for _, r := range u.rounds {
		if r != u.current && r.started.Before(newest.started) && r.Stage(u.wants) == probe.Done {
			count(u.traceOver(in, r.Round))
		}
	}
	count(last)
}

// setStatuses stores the outcomes of a pass. While that still wants objects or probes, the previous outcomes stay, marked Pending.
func (u *unit) setStatuses(p pass) {
	pending := p.lacksObjects() || len(p.wantedProbes) > 0
	if pending && len(u.statuses) > 0 && !u.statuses[0].Unknown {
		for i := range u.statuses {
			u.statuses[i].Pending, u.statuses[i].Probing = true, len(u.wants) > 0
		}
		return
	}
	u.statuses = slices.Grow(u.statuses[:0], len(p.outcomes))
	for _, outcome := range p.outcomes {
		status := Status{Outcome: outcome, Pending: pending, Unknown: pending, Probing: pending && len(u.wants) > 0}
		if u.current != nil {
			status.ProbedAt, status.Failing = u.current.started, u.failing
		}
		u.statuses = append(u.statuses, status)
	}
}
