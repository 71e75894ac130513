package neg

import (
	"errors"
	"time"

	"github.com/kubeplumb/plumb/internal/controller/neg/gce"
	"github.com/kubeplumb/plumb/internal/controller/neg/plan"
)

// newborn is how long a 404 for a NEG that was just made is put down to the cloud's lag.
const newborn = 3 * time.Second

func (g *group) lagging(err error) bool {
	return gce.CauseOf(err) == gce.NotFound && time.Since(g.created) < newborn
}

// read finds out whose a NEG is and, only if it is ours, what it holds.
func (g *group) read() {
	r, ctx, began, surveyed := g.fleet.run, g.fleet.ctx, time.Now(), g.surveyed
	g.busy, g.readAt, g.surveyed = reading, time.Time{}, nil
	g.lastRead = began
	clear(g.touched)
	g.start(func() func() {
		var neg gce.Group
		var owner plan.Owner
		var members []gce.Member
		var err error
		if surveyed != nil {
			neg = *surveyed
		} else {
			neg, err = r.cloud.Get(ctx, g.Ref)
		}
		if err == nil {
			owner, err = r.cluster.User(g.Name, neg.Description, g.owner)
		}
		if err == nil && owner == g.owner {
			members, err = r.cloud.Members(ctx, g.Ref)
		}
		return func() {
			g.busy = idle
			switch {
			case err != nil:
				g.unreadable(err)
			case owner != g.owner:
				g.fleet.found(neg, owner)
			default:
				g.seen(neg, members, began)
			}
		}
	})
}

func (g *group) unreadable(err error) {
	notOurs, isForeign := errors.AsType[plan.NotOurs](err)
	switch {
	case isForeign:
		g.become(foreign)
		g.existed, g.setback = false, g.setback.after(notOurs)
		if g.wanted.Exists {
			syncErrors.WithLabelValues("service").Inc()
			g.fleet.run.warn(g.owner.Service, reasonProcessFailed, "port %d cannot have the NEG %s, which exists and is left alone: %s", g.owner.Port, g.Ref, notOurs)
		}
	case gce.CauseOf(err) == gce.NotFound && !g.lagging(err):
		g.become(absent)
	default:
		g.readAt = time.Now()
		g.fail("read", err)
	}
}

func (g *group) seen(neg gce.Group, members []gce.Member, began time.Time) {
	r := g.fleet.run
	if g.state != present {
		g.state, g.existed = present, true
		r.statuses.Add(g.owner.Service)
		// An earlier leader's operations may still be running.
		if time.Now().After(g.doubtUntil) {
			g.doubtUntil, g.recheck = time.Now().Add(r.options.Settle), r.options.Settle
		}
	}
	if neg.Misplaced && !g.misplaced && g.wanted.Exists {
		r.warn(g.owner.Service, reasonSyncFailed, "NEG %s is of another network, subnetwork or type; it will be made again once no backend service uses it", g.Ref)
	}
	g.description, g.misplaced, g.setback = neg.Description, neg.Misplaced, setback{}
	// Just after a change, a surprise may only mean that the list lags. The reads grow
	// further apart all the same, so that a cloud which never agrees is not asked without end.
	if surprised := g.merge(members); surprised && began.Before(g.changed.Add(r.options.Settle)) {
		if began.After(g.doubtUntil) {
			g.doubt()
		}
		g.doubtUntil = time.Now().Add(r.options.Settle)
	}
	if began.Before(g.doubtUntil) && g.readAt.IsZero() {
		g.readAt = time.Now().Add(min(g.recheck, time.Until(g.doubtUntil)))
		g.recheck = min(2*g.recheck, r.options.Settle)
	}
	if g.behind.IsZero() {
		lastSync.SetToCurrentTime()
	}
}

// doubt has reads repeated until the cloud has had time to settle.
func (g *group) doubt() {
	settle := g.fleet.run.options.Settle
	g.doubtUntil, g.recheck = time.Now().Add(settle), settle/30
}

func (g *group) create() {
	f := g.fleet
	description := f.run.cluster.Describe(g.owner)
	g.busy = creating
	g.start(func() func() {
		err := f.run.cloud.Create(f.ctx, g.Ref, description, g.still(func() bool { return g.wanted.Exists }))
		return func() {
			g.busy = idle
			switch gce.CauseOf(err) {
			case gce.Withdrawn:
			case "":
				f.log.Info("Created", "neg", g.String(), "for", g.owner.String())
				g.become(present)
				g.existed, g.description, g.misplaced, g.setback = true, description, false, setback{}
				g.created, g.readAt = time.Now(), time.Time{}
				f.run.statuses.Add(g.owner.Service)
			case gce.Exists, gce.Unknown:
				g.state = unread
				fallthrough
			default:
				g.fail("create", err)
			}
		}
	})
}

func (g *group) deletable(steps plan.Steps) bool {
	return g.condemned && g.state == present && !time.Now().Before(g.reprieve) && (steps.Delete || g.misplaced && g.wanted.Exists)
}

// whileInUse tells the user what happens to the endpoints of a NEG that cannot be deleted.
func (g *group) whileInUse() string {
	if g.wanted.Orphaned {
		return "it keeps the endpoints whose pods still run, and gets no new ones"
	}
	return "its endpoints are still synced"
}

// delete is tried once for each time that the collector condemns the NEG.
func (g *group) delete() {
	f := g.fleet
	g.busy = deleting
	g.start(func() func() {
		// The list that condemned it is old by now, and the name may have changed hands.
		neg, err := f.run.cloud.Get(f.ctx, g.Ref)
		if err == nil {
			err = f.run.cloud.Delete(f.ctx, g.Ref, g.still(func() bool {
				owner, err := f.run.cluster.Owner(neg.Description)
				return err == nil && owner == g.owner && neg.Misplaced == g.misplaced && g.deletable(g.steps())
			}))
		}
		return func() {
			g.busy, g.condemned = idle, false
			switch cause := gce.CauseOf(err); cause {
			case "", gce.NotFound:
				f.log.Info("Deleted", "neg", g.String(), "for", g.owner.String())
				g.become(absent)
				g.created = time.Time{}
				return
			case gce.Withdrawn:
				g.readAt = time.Now()
			case gce.Throttled:
				g.condemned, g.setback.until = true, time.Now().Add(time.Second)
			case gce.Unknown:
				g.state = unread
				g.doubt()
				fallthrough
			default:
				syncErrors.WithLabelValues("delete").Inc()
				why := "could not be deleted"
				if cause == gce.InUse {
					why = "is still in use, so " + g.whileInUse() + "; take it out of its backend service"
				}
				f.run.warn(g.owner.Service, reasonNotDeleted, "NEG %s %s. The next collection will try again: %s", g.Ref, why, err)
			}
			f.run.statuses.Add(g.owner.Service)
		}
	})
}
