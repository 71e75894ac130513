package engine

import (
	"slices"
	"time"

	"github.com/kubeplumb/plumb/internal/probe"
)

// setDue may bring the next round forward, and never puts it off.
func (m *Monitor) setDue(u *unit, now time.Time) {
	if len(u.rounds) == 0 {
		u.due = now
		return
	}
	for _, status := range u.statuses {
		if status.InFlight = len(u.rounds); u.adopted != nil {
			status.InFlight--
		}
		due := u.rounds[len(u.rounds)-1].started.Add(m.schedule.Pace(status, now.Sub(u.changed)))
		if u.due.IsZero() || due.Before(u.due) {
			u.due = due
		}
	}
}

// launch starts one round for the units that are due, and returns when the next is, or latest.
func (m *Monitor) launch(now, latest time.Time) time.Time {
	probed := slices.DeleteFunc(slices.Clone(m.units), func(u *unit) bool { return len(u.wants) == 0 })
	slices.SortStableFunc(probed, func(a, b *unit) int { return a.due.Compare(b.due) })
	var shared *round
	for _, u := range probed {
		if u.urgent || !u.due.After(now) && !u.awaitsCrowd() && m.limiter.AllowN(now, 1) {
			if shared == nil {
				shared = &round{Round: probe.NewRound(m.ctx, m.job.Client, m.job.Probes, m.signal), started: now}
				shared.QueueWith(m.blank)
			}
			m.join(u, shared)
			m.setDue(u, now)
		}
		next := u.due
		if !next.After(now) {
			next = now.Add(throttledRetry)
		}
		if next.Before(latest) {
			latest = next
		}
	}
	return latest
}

// awaitsCrowd reports whether a round is out while probes slow each other, so that one more would not overtake it.
func (u *unit) awaitsCrowd() bool {
	return slices.ContainsFunc(u.rounds, func(r *round) bool { return r != u.adopted && r.Congested() })
}

func (m *Monitor) join(u *unit, r *round) {
	// The oldest runs on, so that a backend which hangs is reported in the end.
	if inFlight := slices.DeleteFunc(slices.Clone(u.rounds), func(r *round) bool { return r == u.adopted }); len(inFlight) >= roundsInFlight {
		m.keepRounds(u, func(r *round) bool { return r != inFlight[1] })
	}
	r.users++
	r.Start(u.wants)
	u.rounds, u.urgent, u.due = append(u.rounds, r), false, time.Time{}
}

func (m *Monitor) keepRounds(u *unit, keep func(*round) bool) {
	u.rounds = slices.DeleteFunc(u.rounds, func(r *round) bool {
		if keep(r) {
			return false
		}
		if r == u.adopted {
			u.adopted = nil
		}
		if r.users--; r.users == 0 {
			m.closing.Go(r.Close)
		}
		return true
	})
}
