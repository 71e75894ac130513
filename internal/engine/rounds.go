package engine

import (
	"slices"
	"time"

	"github.com/kubeplumb/plumb/internal/probe"
)

const (
	// maxRoundsInFlight lets a new probe overtake one that hangs, such as a call made just before its route was programmed.
	maxRoundsInFlight = 3
	// rateLimitRetry is when to ask the rate limiter again.
	rateLimitRetry = 25 * time.Millisecond
)

// round is one round of probes, shared by the units that were due together.
type round struct {
	*probe.Round
	started time.Time
	// users counts the units that still need it.
	users int
}

// inFlight returns the rounds whose results have yet to be used.
func (u *unit) inFlight() []*round {
	return slices.DeleteFunc(slices.Clone(u.rounds), func(r *round) bool { return r == u.current })
}

// setDue may bring the next round forward, and never puts it off.
func (m *Monitor) setDue(u *unit, now time.Time) {
	if len(u.rounds) == 0 {
		u.due = now
		return
	}
	for _, status := range u.statuses {
		status.InFlight = len(u.inFlight())
		due := u.rounds[len(u.rounds)-1].started.Add(m.schedule.Interval(status, now.Sub(u.changedAt)))
		if u.due.IsZero() || due.Before(u.due) {
			u.due = due
		}
	}
}

// startRounds starts one round for the units that are due. It returns when the next is due, or latest if that is sooner.
func (m *Monitor) startRounds(now, latest time.Time) time.Time {
	probed := slices.DeleteFunc(slices.Clone(m.units), func(u *unit) bool { return len(u.wants) == 0 })
	slices.SortStableFunc(probed, func(a, b *unit) int { return a.due.Compare(b.due) })
	var shared *round
	for _, u := range probed {
		if m.mayStart(u, now) {
			if shared == nil {
				shared = &round{Round: probe.NewRound(m.ctx, m.job.Client, m.job.Probes, m.Wake), started: now}
				shared.QueueWith(m.blank)
			}
			m.join(u, shared)
			m.setDue(u, now)
		}
		next := u.due
		if !next.After(now) {
			next = now.Add(rateLimitRetry)
		}
		if next.Before(latest) {
			latest = next
		}
	}
	return latest
}

// mayStart takes a token from the rate limiter if the unit is due.
func (m *Monitor) mayStart(u *unit, now time.Time) bool {
	if u.urgent {
		return true
	}
	// While probes slow each other down, one more round would not overtake the one that is out.
	if u.due.After(now) || slices.ContainsFunc(u.inFlight(), (*round).Congested) {
		return false
	}
	return m.limiter.AllowN(now, 1)
}

func (m *Monitor) join(u *unit, r *round) {
	// The oldest runs on, so that a backend which hangs is reported in the end.
	if inFlight := u.inFlight(); len(inFlight) >= maxRoundsInFlight {
		m.keepRounds(u, func(r *round) bool { return r != inFlight[1] })
	}
	r.users++
	r.Start(u.wants)
	u.rounds, u.urgent, u.due = append(u.rounds, r), false, time.Time{}
}

// keepRounds takes a unit out of the other rounds, and closes those that no unit needs any more.
func (m *Monitor) keepRounds(u *unit, keep func(*round) bool) {
	u.rounds = slices.DeleteFunc(u.rounds, func(r *round) bool {
		if keep(r) {
			return false
		}
		if r == u.current {
			u.current = nil
		}
		r.users--
		if r.users == 0 {
			m.closing.Go(r.Close)
		}
		return true
	})
}
