package neg

import (
	"math/rand/v2"
	"time"

	"github.com/kubeplumb/plumb/internal/controller/neg/gce"
	"github.com/kubeplumb/plumb/internal/controller/neg/plan"
)

// setback is a run of failures, of a NEG or of one endpoint.
type setback struct {
	err   error
	count int
	// since is when the first of them happened, and until when the next try is due.
	since, until time.Time
	// batch, if set, is the most endpoints that this one may be sent with.
	batch int
}

// refused reports whether the cloud said no, so that trying soon again is of little use.
func (s setback) refused() bool {
	switch gce.CauseOf(s.err) {
	case gce.Invalid, gce.Quota, gce.InUse:
		return true
	}
	_, notOurs := s.err.(plan.NotOurs) //nolint:errorlint // It is never wrapped.
	return notOurs
}

func (s setback) after(err error) setback {
	s.err = err
	if s.count == 0 {
		s.since = time.Now()
	}
	longest := 15 * time.Second
	if s.refused() {
		longest = 2 * time.Minute
	} else if gce.CauseOf(err) == gce.Throttled {
		// The client paces these already.
		longest = 3 * time.Second
	}
	delay := min(100*time.Millisecond<<min(s.count, 12), longest)
	s.count++
	s.until = time.Now().Add(delay - rand.N(delay/4))
	return s
}

// lasting returns a failure that is worth telling, which one that a retry or two would cure is not.
func (s setback) lasting() error {
	awaitsQuota := gce.CauseOf(s.err) == gce.Throttled && time.Since(s.since) < gce.QuotaWait
	if s.count < 3 || awaitsQuota {
		return nil
	}
	return s.err
}

func (g *group) fail(verb string, err error) {
	g.setback = g.setback.after(err)
	g.report(verb, g.setback)
}

func (g *group) report(verb string, s setback) {
	syncErrors.WithLabelValues(verb).Inc()
	if s.lasting() == nil {
		g.fleet.log.V(1).Info("A call failed; will retry", "neg", g.String(), "call", verb, "error", s.err.Error())
		return
	}
	hint := ""
	if verb == attach.String() && gce.CauseOf(s.err) == gce.Invalid {
		hint = " A pod's IP must be an alias IP of its node's VM, in the NEG's subnetwork."
	}
	g.fleet.run.warn(g.owner.Service, reasonSyncFailed, "NEG %s: %s failed: %s%s", g.Ref, verb, s.err, hint)
}
