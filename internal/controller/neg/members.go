package neg

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kubeplumb/plumb/internal/controller/neg/gce"
	"github.com/kubeplumb/plumb/internal/controller/neg/plan"
)

type direction int

const (
	attach direction = iota
	detach
)

func (d direction) String() string { return [...]string{attach: "attach", detach: "detach"}[d] }

// membership is what a group knows of its endpoints. It is why a change needs no list.
type membership struct {
	endpoints map[plan.Endpoint]plan.Presence
	ipv6      map[plan.Endpoint]string
	// changing holds the latest call for each endpoint that has one under way.
	changing map[plan.Endpoint]*change
	setbacks map[plan.Endpoint]setback
	// touched holds the endpoints whose calls ended during the current read, which knows less.
	touched sets.Set[plan.Endpoint]
	changed time.Time
	// podGone holds the endpoints that a live pod list has cleared for detaching.
	podGone     sets.Set[plan.Endpoint]
	listingPods bool
	// queued is set while a call waits for its turn. Whatever comes due meanwhile goes with it.
	queued [2]bool
}

// change is one attach or detach. It holds each endpoint's presence from before.
type change struct {
	way    direction
	before map[plan.Endpoint]plan.Presence
}

func (m *membership) set(endpoint plan.Endpoint, presence plan.Presence) {
	if m.endpoints[endpoint] = presence; presence == plan.Absent {
		delete(m.endpoints, endpoint)
		delete(m.ipv6, endpoint)
		delete(m.podGone, endpoint)
	}
}

// merge takes in a list, and reports whether that contradicts what was believed.
func (m *membership) merge(members []gce.Member) (surprised bool) {
	learn := func(endpoint plan.Endpoint, presence plan.Presence) {
		if believed := m.endpoints[endpoint]; m.changing[endpoint] == nil && !m.touched.Has(endpoint) {
			surprised = surprised || believed != presence && believed != plan.Unsure
			m.set(endpoint, presence)
		}
	}
	unlisted := sets.KeySet(m.endpoints)
	for _, member := range members {
		unlisted.Delete(member.Endpoint)
		if learn(member.Endpoint, listedPresence(member)); member.IPv6 != "" {
			m.ipv6[member.Endpoint] = member.IPv6
		}
	}
	for endpoint := range unlisted {
		learn(endpoint, plan.Absent)
	}
	return surprised
}

// listedPresence does not take a draining endpoint for attached. Someone has detached it, so if it is wanted it must be attached again.
func listedPresence(member gce.Member) plan.Presence {
	if member.Health == gce.Draining {
		return plan.Unsure
	}
	return plan.Attached
}

// lacksAttached reports whether a list leaves out an endpoint that is believed to be attached.
func (m *membership) lacksAttached(members []gce.Member) bool {
	listed := make(map[plan.Endpoint]plan.Presence, len(members))
	for _, member := range members {
		listed[member.Endpoint] = listedPresence(member)
	}
	for endpoint, believed := range m.endpoints {
		if believed == plan.Attached && listed[endpoint] != plan.Attached {
			return true
		}
	}
	return false
}

func (m *membership) pruneSetbacks(steps plan.Steps) {
	if len(m.setbacks) == 0 {
		return
	}
	due := sets.New(steps.Attach...).Insert(steps.Detach...)
	maps.DeleteFunc(m.setbacks, func(e plan.Endpoint, _ setback) bool { return !due.Has(e) && m.changing[e] == nil })
}

// batch returns the endpoints for the next call. Those under suspicion travel apart, and last.
func (g *group) batch(way direction, steps plan.Steps, now time.Time) []plan.Endpoint {
	// A delete under way holds nothing up: it may wait a minute for quota, only to be refused.
	if g.state != present {
		return nil
	}
	due := steps.Attach
	if way == detach {
		due = steps.Detach
	}
	bySize, largest := map[int][]plan.Endpoint{}, 0
	for _, endpoint := range due {
		if g.wanted.NeedsPodList && !g.podGone.Has(endpoint) {
			continue
		}
		if s := g.setbacks[endpoint]; !now.Before(s.until) {
			size := cmp.Or(s.batch, gce.MaxBatch)
			bySize[size], largest = append(bySize[size], endpoint), max(largest, size)
		}
	}
	return bySize[largest][:min(largest, len(bySize[largest]))]
}

// send chooses its endpoints only when the call's turn has come, so that none is sent on an old plan.
func (g *group) send(way direction) {
	f := g.fleet
	call, underWay := f.run.cloud.Attach, plan.Attaching
	if way == detach {
		call, underWay = f.run.cloud.Detach, plan.Detaching
	}
	c := &change{way, map[plan.Endpoint]plan.Presence{}}
	g.queued[way] = true
	pick := func() (members []gce.Member) {
		f.mu.Lock()
		defer f.mu.Unlock()
		if g.queued[way] = false; !g.active() {
			return nil
		}
		for _, endpoint := range g.batch(way, g.steps(), time.Now()) {
			c.before[endpoint], g.changing[endpoint], g.endpoints[endpoint] = g.endpoints[endpoint], c, underWay
			member := gce.Member{Endpoint: endpoint}
			if way == detach {
				member.IPv6 = g.ipv6[endpoint]
			}
			members = append(members, member)
		}
		g.advance()
		return members
	}
	g.start(func() func() {
		err := call(f.ctx, g.Ref, pick)
		return func() { g.finish(c, err) }
	})
}

func (g *group) finish(c *change, err error) {
	cause, now := gce.CauseOf(err), time.Now()
	if cause == gce.Withdrawn {
		return
	}
	// Only these are sure to have changed nothing, and to say nothing of what the NEG holds.
	harmless := cause == gce.Throttled || cause == gce.Denied || g.lagging(err)
	unclear := cause == gce.Unknown
	var worst setback
	for endpoint, before := range c.before {
		// An attach overtook a detach, and only a list can tell which won.
		crossed := before == plan.Detaching || g.changing[endpoint] != c
		if unclear = unclear || crossed; g.changing[endpoint] != c {
			continue
		}
		delete(g.changing, endpoint)
		if g.busy == reading {
			g.touched.Insert(endpoint)
		}
		switch {
		case err == nil && c.way == attach:
			g.set(endpoint, plan.Attached)
		case err == nil:
			g.set(endpoint, plan.Absent)
		case harmless && !crossed:
			g.set(endpoint, before)
		default:
			g.set(endpoint, plan.Unsure)
		}
		if err == nil {
			delete(g.setbacks, endpoint)
			continue
		}
		s := g.setbacks[endpoint]
		// One bad endpoint fails its whole batch. Halving finds it, and lets the others through.
		if !harmless && cause != gce.Unknown && len(c.before) > 1 {
			s = setback{batch: (len(c.before) + 1) / 2}
		}
		if g.setbacks[endpoint] = s.after(err); g.setbacks[endpoint].count > worst.count {
			worst = g.setbacks[endpoint]
		}
	}
	// They failed together, so they are tried together.
	for endpoint := range c.before {
		if s, failed := g.setbacks[endpoint]; failed && worst.err != nil {
			s.until = worst.until
			g.setbacks[endpoint] = s
		}
	}
	if unclear {
		g.doubt()
	}
	if unclear || err != nil && !harmless {
		g.readAt = now
	}
	if worst.err != nil {
		g.report(c.way.String(), worst)
	} else if err == nil {
		g.changed = now
		g.fleet.log.V(1).Info("Changed endpoints", "neg", g.String(), "call", c.way.String(), "endpoints", slices.Collect(maps.Keys(c.before)))
	}
}
