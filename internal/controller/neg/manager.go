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

// syncerManager has a syncer for every NEG that the controller owns or that a Service wants.
// One lock guards it and its syncers, and is never held during an API call.
type syncerManager struct {
	run *run
	ctx context.Context
	log logr.Logger

	mu        sync.Mutex
	calls     sync.WaitGroup
	syncers   map[plan.Ref]*syncer
	byService index[types.NamespacedName, *syncer]
	byName    index[string, *syncer]
	// waitingForName holds the Services that want a NEG name which another port has.
	waitingForName index[string, types.NamespacedName]
	// notOwned holds the NEGs of the last complete list that the controller does not own. It is nil before the first.
	notOwned sets.Set[plan.Ref]
	paused   bool
}

func newSyncerManager(ctx context.Context, r *run) *syncerManager {
	return &syncerManager{
		run:            r,
		ctx:            ctx,
		log:            logr.FromContextOrDiscard(ctx),
		syncers:        map[plan.Ref]*syncer{},
		byService:      index[types.NamespacedName, *syncer]{},
		byName:         index[string, *syncer]{},
		waitingForName: index[string, types.NamespacedName]{},
	}
}

// close waits for the calls in flight. The context must have ended.
func (m *syncerManager) close() {
	m.mu.Lock()
	for _, s := range m.syncers {
		s.timer.Stop()
	}
	m.mu.Unlock()
	m.calls.Wait()
}

func (m *syncerManager) add(ref plan.Ref, owner plan.Owner) *syncer {
	s := newSyncer(m, ref, owner)
	m.syncers[ref] = s
	m.byService.add(owner.Service, s)
	m.byName.add(ref.Name, s)
	return s
}

// remove drops a syncer, and requeues its Service and those that wait for its NEG's name.
func (m *syncerManager) remove(s *syncer) {
	s.timer.Stop()
	delete(m.syncers, s.Ref)
	m.byService.remove(s.owner.Service, s)
	m.byName.remove(s.Name, s)
	m.run.services.Add(s.owner.Service)
	for service := range m.waitingForName[s.Name] {
		m.run.services.Add(service)
	}
	delete(m.waitingForName, s.Name)
}

// addExisting adds a syncer for a NEG whose description names its owner, replacing that of any other port.
// The syncer does nothing until its Service has a plan.
func (m *syncerManager) addExisting(neg gce.Group, owner plan.Owner) {
	if other := m.syncers[neg.Ref]; other != nil {
		m.remove(other)
	}
	s := m.add(neg.Ref, owner)
	s.listed = &neg
	s.existed = true
	m.run.services.Add(owner.Service)
}

// known returns the NEGs of a Service that have a syncer.
func (m *syncerManager) known(service types.NamespacedName) plan.Known {
	m.mu.Lock()
	defer m.mu.Unlock()
	known := plan.Known{Serving: map[plan.Ref]int32{}, NotServing: map[plan.Ref]int32{}}
	for s := range m.byService[service] {
		if s.serving() {
			known.Serving[s.Ref] = s.owner.Port
		} else {
			known.NotServing[s.Ref] = s.owner.Port
		}
	}
	return known
}

// applyPlan gives a plan to a Service's syncers. known is what the plan was made from.
// The error reports a NEG name that another port has; the rest of the plan is applied all the same.
func (m *syncerManager) applyPlan(service types.NamespacedName, wanted *plan.Service, known plan.Known) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	var conflict error
	for _, ref := range slices.SortedFunc(maps.Keys(wanted.Groups), compareRefs) {
		err := m.ensureSyncer(ref, plan.Owner{Service: service, Port: wanted.Groups[ref].Port})
		conflict = cmp.Or(conflict, err)
	}
	for _, s := range m.byService[service].UnsortedList() {
		goal, planned := wanted.Wanted(s.Ref, s.owner.Port)
		_, wasServing := known.Serving[s.Ref]
		beganToServe := s.serving() && !wasServing
		wouldDeleteUnseen := beganToServe && !goal.Exists
		if !planned || wouldDeleteUnseen {
			// The plan was made before the NEG was found, and a new one might keep it.
			m.run.services.Add(service)
			continue
		}
		s.setWanted(goal)
	}
	return conflict
}

// ensureSyncer adds a syncer for a wanted NEG, unless another port has its name.
func (m *syncerManager) ensureSyncer(ref plan.Ref, owner plan.Owner) error {
	if s := m.syncers[ref]; s != nil && s.owner == owner {
		return nil
	}
	if other, taken := m.otherOwner(ref.Name, owner); taken {
		m.waitingForName.add(ref.Name, owner.Service)
		return fmt.Errorf("port %d cannot have the NEG name %q while port %d of Service %s has it",
			owner.Port, ref.Name, other.Port, other.Service)
	}
	s := m.add(ref, owner)
	// A generated name that the last list did not have is almost surely free, so skip the read. If it is not, the insert fails.
	unlisted := m.notOwned != nil && !m.notOwned.Has(ref)
	if unlisted && ref.Name == m.run.cluster.Name(owner) {
		s.state = absent
	}
	return nil
}

// otherOwner finds another port that has a NEG name. Of several it returns the first by name, so that the event does not vary.
func (m *syncerManager) otherOwner(name string, owner plan.Owner) (other plan.Owner, found bool) {
	for s := range m.byName[name] {
		if s.owner == owner {
			continue
		}
		if !found || s.owner.String() < other.String() {
			other, found = s.owner, true
		}
	}
	return other, found
}

func compareRefs(a, b plan.Ref) int {
	return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.Zone, b.Zone))
}

// allExist reports whether all of a plan's NEGs exist, and belong to this Service.
func (m *syncerManager) allExist(service types.NamespacedName, wanted *plan.Service) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	for ref, group := range wanted.Groups {
		s := m.syncers[ref]
		if s == nil || s.owner != (plan.Owner{Service: service, Port: group.Port}) {
			return false
		}
		if s.state != present || s.inFlight == deleting {
			return false
		}
	}
	return true
}

// isAttached reports whether an endpoint is attached, and any persistent error that prevents it.
func (m *syncerManager) isAttached(service types.NamespacedName, placement plan.Placement) (bool, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	s := m.syncers[placement.Ref]
	if s == nil || s.owner.Service != service {
		return false, errors.New("the name belongs to another Service")
	}
	err := cmp.Or(s.backoffs[placement.Endpoint].persistentError(), s.backoff.persistentError())
	return s.endpoints[placement.Endpoint] == plan.Attached, err
}

// compareListed schedules a read of a NEG if a list that was made for another purpose lacks one of its endpoints.
func (m *syncerManager) compareListed(ref plan.Ref, members []gce.Member) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if s := m.syncers[ref]; s != nil && s.lacksAttached(members) {
		s.readSoon()
		s.sync()
	}
}

// setPaused stops or resumes all changes.
func (m *syncerManager) setPaused(paused bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.paused == paused {
		return
	}
	m.paused = paused
	for _, s := range m.syncers {
		s.sync()
	}
}

func (m *syncerManager) isPaused() bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.paused
}

// hasListed reports whether the project's NEGs have been listed in full at least once.
func (m *syncerManager) hasListed() bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.notOwned != nil
}

// rereadAll makes every syncer read its NEG again.
func (m *syncerManager) rereadAll() {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, s := range m.syncers {
		s.readAt = time.Now()
		s.sync()
	}
	if len(m.syncers) == 0 {
		lastSync.SetToCurrentTime()
	}
}

// recordList adds a syncer for each owned NEG in a list of the project's NEGs that has none.
func (m *syncerManager) recordList(listed []gce.Group, complete bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	notOwned := sets.New[plan.Ref]()
	for _, neg := range listed {
		owner, err := m.run.cluster.OwnerOfListed(neg.Name, neg.Description)
		if err != nil {
			notOwned.Insert(neg.Ref)
		}
		s := m.syncers[neg.Ref]
		switch {
		case s == nil && err == nil:
			m.addExisting(neg, owner)
		case s != nil && s.state == present && s.description != neg.Description:
			// Someone has replaced the NEG with another of the same name.
			s.state = unread
			s.sync()
		}
	}
	if complete {
		m.notOwned = notOwned
	}
}

// markForDeletion allows these NEGs to be deleted, and unmarks all others.
func (m *syncerManager) markForDeletion(garbage map[plan.Ref]plan.Owner) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for ref, s := range m.syncers {
		owner, isGarbage := garbage[ref]
		s.markedForDeletion = isGarbage && owner == s.owner
		if s.markedForDeletion {
			s.sync()
		}
	}
}

// count returns how many syncers match.
func (m *syncerManager) count(matches func(*syncer) bool) int {
	m.mu.Lock()
	defer m.mu.Unlock()
	n := 0
	for _, s := range m.syncers {
		if matches(s) {
			n++
		}
	}
	return n
}
