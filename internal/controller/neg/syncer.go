package neg

import (
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubeplumb/plumb/internal/controller/neg/gce"
	"github.com/kubeplumb/plumb/internal/controller/neg/plan"
)

// negState is what is known about a NEG in the cloud.
type negState int

const (
	unread negState = iota
	absent
	present
	// foreign means that a NEG of this name exists, and that the controller does not own it.
	foreign
)

// negCall is an API call about a NEG as a whole. A syncer makes one at a time; attaches and detaches run alongside.
type negCall int

const (
	noCall negCall = iota
	reading
	creating
	deleting
)

// syncer brings one zonal NEG to its wanted state. Its methods need the manager's lock.
type syncer struct {
	plan.Ref
	manager *syncerManager
	owner   plan.Owner
	// wanted is nil until the Service has a plan.
	wanted      *plan.Wanted
	podVersions plan.PodVersions

	state negState
	// existed stays set if the NEG disappears, so that it still counts as serving while it is created again.
	existed       bool
	description   string
	misconfigured bool
	// listed is the NEG as a list of the project showed it, which saves the first read a request.
	listed *gce.Group
	// link is empty until a ServiceNetworkEndpointGroup has needed it.
	link gce.Link
	endpointCache

	inFlight negCall
	backoff  backoff
	// markedForDeletion is set by garbage collection, and allows one attempt to delete the NEG.
	markedForDeletion bool
	createdAt         time.Time
	// deleteAfter is the earliest time at which an unwanted NEG may be deleted.
	deleteAfter time.Time

	// readAt is when the next read is due, or zero if none is.
	readAt   time.Time
	lastRead time.Time
	// Until recheckUntil, each read is followed by another after recheckInterval.
	recheckUntil    time.Time
	recheckInterval time.Duration

	// outOfSyncSince is zero while the NEG is as wanted.
	outOfSyncSince time.Time
	// timer calls sync at the next deadline.
	timer *time.Timer
}

func newSyncer(m *syncerManager, ref plan.Ref, owner plan.Owner) *syncer {
	s := &syncer{Ref: ref, manager: m, owner: owner}
	s.reset(unread)
	s.timer = time.AfterFunc(time.Hour, func() {
		m.mu.Lock()
		defer m.mu.Unlock()
		s.sync()
	})
	s.timer.Stop()
	return s
}

// reset sets the state, and forgets the endpoints.
func (s *syncer) reset(state negState) {
	s.state = state
	s.link = gce.Link{}
	s.markedForDeletion = false
	s.forgetEndpoints()
}

// serving reports whether the NEG has existed, and no plan has given it up.
func (s *syncer) serving() bool {
	if !s.existed {
		return false
	}
	return s.wanted == nil || s.wanted.Exists
}

// deleteGrace keeps a NEG whose port moves from an Ingress to the annotation, since either watch may be ahead of the other.
const deleteGrace = time.Second

// setWanted gives the syncer a new goal.
func (s *syncer) setWanted(wanted plan.Wanted) {
	if s.wanted != nil && s.wanted.Exists != wanted.Exists {
		s.markedForDeletion = false
		s.deleteAfter = time.Now().Add(deleteGrace)
	}
	changed, versions := s.podVersions.Update(wanted.PodVersions)
	s.podVersions = versions
	s.podsChanged(changed)
	if !wanted.NeedsPodList {
		clear(s.podGone)
	}
	s.wanted = &wanted
	s.sync()
}

// podsChanged stops trusting what is cached about some endpoints. The cloud drops an endpoint without notice when
// its VM is deleted or an earlier leader's detach ends, and may now accept one that it rejected while the VM was gone.
func (s *syncer) podsChanged(endpoints []plan.Endpoint) {
	for _, endpoint := range endpoints {
		if s.endpoints[endpoint] == plan.Attached {
			s.readSoon()
		}
		if retry, failed := s.backoffs[endpoint]; failed {
			retry.retryAt = time.Time{}
			s.backoffs[endpoint] = retry
		}
	}
}

// readSoon schedules a read, far enough from the last that a rollout's many pod changes share one.
func (s *syncer) readSoon() {
	at := time.Now()
	earliest := s.lastRead.Add(s.propagationDelay() / 3)
	if earliest.After(at) {
		at = earliest
	}
	if s.readAt.IsZero() || at.Before(s.readAt) {
		s.readAt = at
	}
}

func (s *syncer) propagationDelay() time.Duration { return s.manager.run.options.PropagationDelay }

func (s *syncer) steps() plan.Steps {
	return plan.For(*s.wanted, plan.Actual{Exists: s.state == present, Endpoints: s.endpoints})
}

// stopped reports whether the controller has stopped, or the manager has dropped this syncer.
func (s *syncer) stopped() bool {
	return s.manager.ctx.Err() != nil || s.manager.syncers[s.Ref] != s
}

// active reports whether the syncer may make calls.
func (s *syncer) active() bool { return !s.stopped() && !s.manager.paused && s.wanted != nil }

// sync starts every call that is due. It runs after every change to the syncer.
func (s *syncer) sync() {
	if !s.active() {
		return
	}
	if s.finished() {
		s.manager.remove(s)
		return
	}
	now, steps := time.Now(), s.steps()
	switch s.nextCall(steps, now) {
	case reading:
		s.read()
	case creating:
		s.create()
	case deleting:
		s.delete()
	}
	s.pruneBackoffs(steps)
	if endpoints := s.unconfirmedDetaches(steps, now); len(endpoints) > 0 {
		s.confirmPodsGone(endpoints)
	}
	for _, op := range []endpointOp{attach, detach} {
		if !s.queued[op] && len(s.nextBatch(op, steps, now)) > 0 {
			s.send(op)
		}
	}
	s.updateSyncMetrics(steps, now)
	s.wakeAtNextDeadline(now)
}

// finished reports whether the NEG is unwanted, and there is nothing left to delete.
func (s *syncer) finished() bool {
	if s.inFlight != noCall || s.wanted.Exists {
		return false
	}
	return s.state == absent || s.state == foreign
}

// nextCall decides which call about the whole NEG to start.
func (s *syncer) nextCall(steps plan.Steps, now time.Time) negCall {
	readDue := !s.readAt.IsZero() && !now.Before(s.readAt)
	switch {
	case s.inFlight != noCall:
		return noCall
	case s.state == foreign && readDue:
		// A resync need not wait for the long backoff of a name that is taken.
		return reading
	case now.Before(s.backoff.retryAt):
		return noCall
	case s.state == unread || s.state == foreign || readDue:
		return reading
	case steps.Create:
		return creating
	case s.deletable(steps):
		return deleting
	}
	return noCall
}

// start runs call in the background without the lock, and then the function that it returns with the lock.
func (s *syncer) start(call func() (record func())) {
	m := s.manager
	m.calls.Go(func() {
		record := call()
		m.mu.Lock()
		defer m.mu.Unlock()
		if !s.stopped() {
			record()
			s.sync()
		}
	})
}

// stillWanted wraps a condition that the client checks just before it sends a rate-limited call.
func (s *syncer) stillWanted(condition func() bool) func() bool {
	return func() bool {
		s.manager.mu.Lock()
		defer s.manager.mu.Unlock()
		return s.active() && condition()
	}
}

func (s *syncer) updateSyncMetrics(steps plan.Steps, now time.Time) {
	pending := len(steps.Attach) + len(steps.Detach) + len(s.changing)
	inSync := s.state == present && pending == 0 && s.backoff.err == nil
	wasInSync := s.outOfSyncSince.IsZero()
	switch {
	case wasInSync && !inSync:
		s.outOfSyncSince = now
	case !wasInSync && inSync:
		syncDuration.Observe(now.Sub(s.outOfSyncSince).Seconds())
		lastSync.SetToCurrentTime()
		s.outOfSyncSince = time.Time{}
	}
}

func (s *syncer) wakeAtNextDeadline(now time.Time) {
	var next time.Time
	consider := func(deadline time.Time) {
		if !deadline.After(now) {
			return
		}
		if next.IsZero() || deadline.Before(next) {
			next = deadline
		}
	}
	consider(s.readAt)
	consider(s.deleteAfter)
	consider(s.backoff.retryAt)
	for _, retry := range s.backoffs {
		consider(retry.retryAt)
	}
	if !next.IsZero() {
		s.timer.Reset(next.Sub(now))
	}
}

// fail backs off after a failed call about the whole NEG.
func (s *syncer) fail(call string, err error) {
	s.backoff = s.backoff.after(err)
	s.reportFailure(call, s.backoff)
}

// reportFailure counts a failed call, and emits a warning event if the failure persists.
func (s *syncer) reportFailure(call string, retry backoff) {
	syncErrors.WithLabelValues(call).Inc()
	if retry.persistentError() == nil {
		s.manager.log.V(1).Info("A call failed; will retry", "neg", s.String(), "call", call, "error", retry.err.Error())
		return
	}
	hint := ""
	if call == attach.String() && gce.CauseOf(retry.err) == gce.Invalid {
		hint = " A pod's IP must be an alias IP of its node's VM, in the NEG's subnetwork."
	}
	s.warn(reasonSyncFailed, "NEG %s: %s failed: %s%s", s.Ref, call, retry.err, hint)
}

// warn emits a warning event on the NEG's Service.
func (s *syncer) warn(reason, format string, args ...any) {
	s.manager.run.warn(s.owner.Service, reason, format, args...)
}

// reportChange emits an event on the NEG's Service for a call that succeeded.
func (s *syncer) reportChange(reason, format string, args ...any) {
	r := s.manager.run
	r.events.changes.Eventf(r.eventSubject(s.owner.Service), corev1.EventTypeNormal, reason, format, args...)
}
