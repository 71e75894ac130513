package neg

import (
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kubeplumb/plumb/internal/controller/neg/gce"
	"github.com/kubeplumb/plumb/internal/controller/neg/plan"
)

type groupState int

const (
	unread groupState = iota
	absent
	present
	// foreign is a name that someone else's NEG has.
	foreign
)

// activity is a call about a NEG as a whole. It has one at a time, and changes to endpoints beside a read.
type activity int

const (
	idle activity = iota
	reading
	creating
	deleting
)

// group is one zonal NEG: what is wanted, what is known, and what is under way.
// Its methods need the fleet's lock, except for those that start runs.
type group struct {
	plan.Ref
	fleet *fleet
	owner plan.Owner
	// wanted is nil until the Service has been judged.
	wanted      *plan.Wanted
	podVersions plan.PodVersions

	state       groupState
	existed     bool
	description string
	misplaced   bool
	// surveyed saves the first read a request.
	surveyed *gce.Group
	membership

	busy    activity
	setback setback
	// condemned is the collector's leave to delete.
	condemned bool
	created   time.Time
	// reprieve is when a NEG that has been given up may be deleted.
	reprieve time.Time

	// readAt is zero while no read is planned. Until doubtUntil, each read is followed by another.
	readAt, doubtUntil time.Time
	recheck            time.Duration
	lastRead           time.Time

	// behind is when the NEG last ceased to be as wanted, and zero while it is.
	behind time.Time
	timer  *time.Timer
}

func newGroup(f *fleet, ref plan.Ref, owner plan.Owner) *group {
	g := &group{Ref: ref, fleet: f, owner: owner}
	g.become(unread)
	g.timer = time.AfterFunc(time.Hour, func() {
		f.mu.Lock()
		defer f.mu.Unlock()
		g.advance()
	})
	g.timer.Stop()
	return g
}

// become forgets the endpoints.
func (g *group) become(state groupState) {
	g.state, g.condemned = state, false
	g.endpoints, g.ipv6 = map[plan.Endpoint]plan.Presence{}, map[plan.Endpoint]string{}
	g.podGone = sets.New[plan.Endpoint]()
	g.changing, g.setbacks, g.touched = map[plan.Endpoint]*change{}, map[plan.Endpoint]setback{}, sets.New[plan.Endpoint]()
}

func (g *group) serving() bool { return g.existed && (g.wanted == nil || g.wanted.Exists) }

// reprieve covers a port that passes from an Ingress to the annotation, since their watches are not in step.
const reprieve = time.Second

func (g *group) want(wanted plan.Wanted) {
	if g.wanted != nil && g.wanted.Exists != wanted.Exists {
		g.condemned, g.reprieve = false, time.Now().Add(reprieve)
	}
	changed, versions := g.podVersions.Update(wanted.PodVersions)
	g.podVersions = versions
	g.podsChanged(changed)
	if !wanted.NeedsPodList {
		clear(g.podGone)
	}
	g.wanted = &wanted
	g.advance()
}

// podsChanged stops trusting what is remembered about some endpoints. The cloud drops an endpoint without notice when
// its VM is deleted or an earlier leader's detach ends, and may now accept one that it refused while the VM was gone.
func (g *group) podsChanged(endpoints []plan.Endpoint) {
	for _, endpoint := range endpoints {
		if g.endpoints[endpoint] == plan.Attached {
			g.readSoon()
		}
		if retry, failed := g.setbacks[endpoint]; failed {
			retry.until = time.Time{}
			g.setbacks[endpoint] = retry
		}
	}
}

// readSoon schedules a read, far enough from the last that a rollout's many pod changes share one.
func (g *group) readSoon() {
	at := time.Now()
	if earliest := g.lastRead.Add(g.fleet.run.options.Settle / 3); earliest.After(at) {
		at = earliest
	}
	if g.readAt.IsZero() || at.Before(g.readAt) {
		g.readAt = at
	}
}

func (g *group) steps() plan.Steps {
	return plan.For(*g.wanted, plan.Actual{Exists: g.state == present, Endpoints: g.endpoints})
}

func (g *group) active() bool {
	f := g.fleet
	return f.ctx.Err() == nil && !f.paused && f.groups[g.Ref] == g && g.wanted != nil
}

// advance starts every call that is due. It runs after anything at all has changed.
func (g *group) advance() {
	if !g.active() {
		return
	}
	now, steps := time.Now(), g.steps()
	switch {
	case g.busy != idle:
	case !g.wanted.Exists && (g.state == absent || g.state == foreign):
		g.fleet.forget(g)
		return
	case now.Before(g.setback.until) && (g.state != foreign || !g.readDue(now)):
	case g.state == unread || g.state == foreign || g.readDue(now):
		g.read()
	case steps.Create:
		g.create()
	case g.deletable(steps):
		g.delete()
	}
	g.pruneSetbacks(steps)
	if endpoints := g.unconfirmed(steps, now); len(endpoints) > 0 {
		g.confirmPodsGone(endpoints)
	}
	for _, way := range []direction{attach, detach} {
		if !g.queued[way] && len(g.batch(way, steps, now)) > 0 {
			g.send(way)
		}
	}
	g.track(steps, now)
	g.wakeAtNextDeadline(now)
}

func (g *group) readDue(now time.Time) bool { return !g.readAt.IsZero() && !now.Before(g.readAt) }

// start makes a call without the lock, and then records its outcome with it.
func (g *group) start(call func() (record func())) {
	f := g.fleet
	f.calls.Go(func() {
		record := call()
		f.mu.Lock()
		defer f.mu.Unlock()
		if f.ctx.Err() == nil && f.groups[g.Ref] == g {
			record()
			g.advance()
		}
	})
}

// still is the question that a call asks when its turn has come.
func (g *group) still(due func() bool) func() bool {
	return func() bool {
		g.fleet.mu.Lock()
		defer g.fleet.mu.Unlock()
		return g.active() && due()
	}
}

func (g *group) track(steps plan.Steps, now time.Time) {
	switch done := g.state == present && len(steps.Attach)+len(steps.Detach)+len(g.changing) == 0 && g.setback.err == nil; {
	case !done && g.behind.IsZero():
		g.behind = now
	case done && !g.behind.IsZero():
		syncDuration.Observe(now.Sub(g.behind).Seconds())
		lastSync.SetToCurrentTime()
		g.behind = time.Time{}
	}
}

func (g *group) wakeAtNextDeadline(now time.Time) {
	var next time.Time
	consider := func(at time.Time) {
		if at.After(now) && (next.IsZero() || at.Before(next)) {
			next = at
		}
	}
	consider(g.readAt)
	consider(g.reprieve)
	consider(g.setback.until)
	for _, s := range g.setbacks {
		consider(s.until)
	}
	if !next.IsZero() {
		g.timer.Reset(next.Sub(now))
	}
}
