package neg

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kubeplumb/plumb/internal/controller/neg/gce"
	"github.com/kubeplumb/plumb/internal/controller/neg/plan"
)

// fleet holds every NEG that is ours or is wanted. One lock guards it and its groups, and is never held during a call.
type fleet struct {
	run *run
	ctx context.Context
	log logr.Logger

	mu        sync.Mutex
	calls     sync.WaitGroup
	groups    map[plan.Ref]*group
	byService index[types.NamespacedName, *group]
	byName    index[string, *group]
	// waiting holds the Services that want a name which another port has.
	waiting index[string, types.NamespacedName]
	// others are the NEGs of the last complete survey that are not ours. It is nil before the first.
	others sets.Set[plan.Ref]
	paused bool
}

type index[K, V comparable] map[K]sets.Set[V]

func (i index[K, V]) add(key K, value V) {
	if i[key] == nil {
		i[key] = sets.New[V]()
	}
	i[key].Insert(value)
}

func (i index[K, V]) remove(key K, value V) {
	if i[key].Delete(value).Len() == 0 {
		delete(i, key)
	}
}

func newFleet(ctx context.Context, r *run) *fleet {
	return &fleet{
		run: r, ctx: ctx, log: logr.FromContextOrDiscard(ctx), groups: map[plan.Ref]*group{},
		byService: index[types.NamespacedName, *group]{}, byName: index[string, *group]{}, waiting: index[string, types.NamespacedName]{},
	}
}

// close waits for the calls under way. The context must have ended.
func (f *fleet) close() {
	f.mu.Lock()
	for _, g := range f.groups {
		g.timer.Stop()
	}
	f.mu.Unlock()
	f.calls.Wait()
}

func (f *fleet) add(ref plan.Ref, owner plan.Owner) *group {
	g := newGroup(f, ref, owner)
	f.groups[ref] = g
	f.byService.add(owner.Service, g)
	f.byName.add(ref.Name, g)
	return g
}

func (f *fleet) forget(g *group) {
	g.timer.Stop()
	delete(f.groups, g.Ref)
	f.byService.remove(g.owner.Service, g)
	f.byName.remove(g.Name, g)
	f.run.services.Add(g.owner.Service)
	for service := range f.waiting[g.Name] {
		f.run.services.Add(service)
	}
	delete(f.waiting, g.Name)
}

// found adds a NEG whose description names its owner, in place of any other port's claim to it.
// Nothing is done to it until its Service has been judged.
func (f *fleet) found(neg gce.Group, owner plan.Owner) {
	if claim := f.groups[neg.Ref]; claim != nil {
		f.forget(claim)
	}
	g := f.add(neg.Ref, owner)
	g.surveyed, g.existed = &neg, true
	f.run.services.Add(owner.Service)
}

// known returns the NEGs that are tracked for a Service.
func (f *fleet) known(service types.NamespacedName) plan.Known {
	f.mu.Lock()
	defer f.mu.Unlock()
	known := plan.Known{Serving: map[plan.Ref]int32{}, Released: map[plan.Ref]int32{}}
	for g := range f.byService[service] {
		if g.serving() {
			known.Serving[g.Ref] = g.owner.Port
		} else {
			known.Released[g.Ref] = g.owner.Port
		}
	}
	return known
}

// want makes a plan the goal of a Service's NEGs. The error is about a name that another port has; the rest goes ahead.
func (f *fleet) want(service types.NamespacedName, wanted *plan.Service, knew plan.Known) (conflict error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, ref := range slices.SortedFunc(maps.Keys(wanted.Groups), compareRefs) {
		owner := plan.Owner{Service: service, Port: wanted.Groups[ref].Port}
		if g := f.groups[ref]; g != nil && g.owner == owner {
			continue
		}
		if rival, taken := f.rival(ref.Name, owner); taken {
			f.waiting.add(ref.Name, service)
			conflict = cmp.Or(conflict, fmt.Errorf("port %d cannot have the NEG name %q while port %d of Service %s has it", owner.Port, ref.Name, rival.Port, rival.Service))
			continue
		}
		g := f.add(ref, owner)
		// A generated name that no survey has seen is all but surely free, and the insert will tell if not.
		if f.others != nil && !f.others.Has(ref) && ref.Name == f.run.cluster.Name(owner) {
			g.state = absent
		}
	}
	for _, g := range f.byService[service].UnsortedList() {
		goal, planned := wanted.Wanted(g.Ref, g.owner.Port)
		_, wasServing := knew.Serving[g.Ref]
		beganToServe := g.serving() && !wasServing
		if !planned || beganToServe && !goal.Exists {
			// The plan was made before the NEG turned up, and might have kept it.
			f.run.services.Add(service)
			continue
		}
		g.want(goal)
	}
	return conflict
}

func (f *fleet) rival(name string, owner plan.Owner) (rival plan.Owner, taken bool) {
	for g := range f.byName[name] {
		if g.owner != owner && (!taken || g.owner.String() < rival.String()) {
			rival, taken = g.owner, true
		}
	}
	return rival, taken
}

func compareRefs(a, b plan.Ref) int {
	return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.Zone, b.Zone))
}

// exist reports whether all of a plan's NEGs exist, and are this Service's.
func (f *fleet) exist(service types.NamespacedName, wanted *plan.Service) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	for ref, group := range wanted.Groups {
		if g := f.groups[ref]; g == nil || g.state != present || g.busy == deleting || g.owner != (plan.Owner{Service: service, Port: group.Port}) {
			return false
		}
	}
	return true
}

// seated reports whether an endpoint is attached, and if not, any failure that is in the way.
func (f *fleet) seated(service types.NamespacedName, seat plan.Seat) (bool, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	g := f.groups[seat.Ref]
	if g == nil || g.owner.Service != service {
		return false, errors.New("the name belongs to another Service")
	}
	return g.endpoints[seat.Endpoint] == plan.Attached, cmp.Or(g.setbacks[seat.Endpoint].lasting(), g.setback.lasting())
}

// compareListed schedules a read of a NEG if a list that was made for another purpose lacks one of its endpoints.
func (f *fleet) compareListed(ref plan.Ref, members []gce.Member) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if g := f.groups[ref]; g != nil && g.lacksAttached(members) {
		g.readSoon()
		g.advance()
	}
}

// pause stops or resumes all changes.
func (f *fleet) pause(paused bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.paused == paused {
		return
	}
	f.paused = paused
	for _, g := range f.groups {
		g.advance()
	}
}

func (f *fleet) isPaused() bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.paused
}

func (f *fleet) isSurveyed() bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.others != nil
}

// rereadAll has every NEG read from the cloud.
func (f *fleet) rereadAll() {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, g := range f.groups {
		g.readAt = time.Now()
		g.advance()
	}
	if len(f.groups) == 0 {
		lastSync.SetToCurrentTime()
	}
}

// take notes what a list of the project's NEGs shows.
func (f *fleet) take(listed []gce.Group, complete bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	others := sets.New[plan.Ref]()
	for _, neg := range listed {
		owner, err := f.run.cluster.Listed(neg.Name, neg.Description)
		if err != nil {
			others.Insert(neg.Ref)
		}
		switch g := f.groups[neg.Ref]; {
		case g == nil && err == nil:
			f.found(neg, owner)
		case g != nil && g.state == present && g.description != neg.Description:
			// Someone has put another NEG in its place.
			g.state = unread
			g.advance()
		}
	}
	if complete {
		f.others = others
	}
}
