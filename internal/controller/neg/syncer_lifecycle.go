package neg

import (
	"errors"
	"time"

	"github.com/kubeplumb/plumb/internal/controller/neg/gce"
	"github.com/kubeplumb/plumb/internal/controller/neg/plan"
)

// creationLag is how long the API may still answer 404 for a NEG that was just created.
const creationLag = 3 * time.Second

func (s *syncer) notVisibleYet(err error) bool {
	return gce.CauseOf(err) == gce.NotFound && time.Since(s.createdAt) < creationLag
}

// read finds out who owns the NEG and, only if this port does, lists its endpoints.
func (s *syncer) read() {
	began, listed := time.Now(), s.listed
	s.inFlight = reading
	s.listed = nil
	s.readAt, s.lastRead = time.Time{}, began
	clear(s.changedDuringRead)
	s.start(func() func() {
		result, err := s.fetch(listed)
		return func() {
			s.inFlight = noCall
			switch {
			case err != nil:
				s.recordReadError(err)
			case result.owner != s.owner:
				s.manager.addExisting(result.neg, result.owner)
			default:
				s.recordRead(result, began)
			}
		}
	})
}

type readResult struct {
	neg     gce.Group
	owner   plan.Owner
	members []gce.Member
}

// fetch makes the requests of a read. It runs without the lock.
func (s *syncer) fetch(listed *gce.Group) (result readResult, err error) {
	r, ctx := s.manager.run, s.manager.ctx
	if listed != nil {
		result.neg = *listed
	} else {
		result.neg, err = r.cloud.Get(ctx, s.Ref)
	}
	if err != nil {
		return result, err
	}
	result.owner, err = r.cluster.OwnerOfRequested(s.Name, result.neg.Description, s.owner)
	if err != nil || result.owner != s.owner {
		return result, err
	}
	result.members, err = r.cloud.Members(ctx, s.Ref)
	return result, err
}

func (s *syncer) recordReadError(err error) {
	notOwned, isForeign := errors.AsType[plan.NotOwnedError](err)
	switch {
	case isForeign:
		s.reset(foreign)
		s.existed = false
		s.backoff = s.backoff.after(notOwned)
		if s.wanted.Exists {
			syncErrors.WithLabelValues("service").Inc()
			s.warn(reasonProcessFailed, "port %d cannot have the NEG %s, which exists and is left alone: %s", s.owner.Port, s.Ref, notOwned)
		}
	case gce.CauseOf(err) == gce.NotFound && !s.notVisibleYet(err):
		s.reset(absent)
	default:
		s.readAt = time.Now()
		s.fail("read", err)
	}
}

func (s *syncer) recordRead(result readResult, began time.Time) {
	delay := s.propagationDelay()
	if s.state != present {
		s.state, s.existed = present, true
		s.manager.run.statuses.Add(s.owner.Service)
		// An earlier leader's operations may still be running, so read once more later.
		if time.Now().After(s.recheckUntil) {
			s.recheckUntil, s.recheckInterval = time.Now().Add(delay), delay
		}
	}
	if result.neg.Misconfigured && !s.misconfigured && s.wanted.Exists {
		s.warn(reasonSyncFailed, "NEG %s has the wrong network, subnetwork or type; it will be recreated once no backend service uses it", s.Ref)
	}
	s.description, s.misconfigured = result.neg.Description, result.neg.Misconfigured
	s.backoff = backoff{}

	// Just after a change, a list that differs from the cache may only be stale, so read again.
	differed := s.merge(result.members)
	if differed && began.Before(s.lastChange.Add(delay)) {
		if began.After(s.recheckUntil) {
			s.startRechecks()
		}
		s.recheckUntil = time.Now().Add(delay)
	}
	// The interval grows, so that a cloud which never agrees is not polled at full speed.
	if began.Before(s.recheckUntil) && s.readAt.IsZero() {
		s.readAt = time.Now().Add(min(s.recheckInterval, time.Until(s.recheckUntil)))
		s.recheckInterval = min(2*s.recheckInterval, delay)
	}
	if s.outOfSyncSince.IsZero() {
		lastSync.SetToCurrentTime()
	}
}

// startRechecks repeats reads until a change whose outcome is unknown has had time to show.
func (s *syncer) startRechecks() {
	s.recheckUntil = time.Now().Add(s.propagationDelay())
	s.recheckInterval = s.propagationDelay() / 30
}

func (s *syncer) create() {
	m := s.manager
	description := m.run.cluster.Describe(s.owner)
	s.inFlight = creating
	s.start(func() func() {
		err := m.run.cloud.Create(m.ctx, s.Ref, description, s.stillWanted(func() bool { return s.wanted.Exists }))
		return func() { s.recordCreate(description, err) }
	})
}

func (s *syncer) recordCreate(description string, err error) {
	s.inFlight = noCall
	switch gce.CauseOf(err) {
	case gce.Skipped:
	case gce.NoError:
		s.manager.log.Info("Created", "neg", s.String(), "for", s.owner.String())
		s.reportChange(reasonCreate, "Created NEG %s for port %d.", s.Ref, s.owner.Port)
		s.reset(present)
		s.existed = true
		s.description, s.misconfigured = description, false
		s.backoff = backoff{}
		s.createdAt, s.readAt = time.Now(), time.Time{}
		s.manager.run.statuses.Add(s.owner.Service)
	case gce.Exists, gce.Unknown:
		s.state = unread
		s.fail("create", err)
	default:
		s.fail("create", err)
	}
}

// deletable reports whether the NEG is to be deleted now, because it is unwanted or must be recreated.
func (s *syncer) deletable(steps plan.Steps) bool {
	if !s.markedForDeletion || s.state != present || time.Now().Before(s.deleteAfter) {
		return false
	}
	mustRecreate := s.misconfigured && s.wanted.Exists
	return steps.Delete || mustRecreate
}

// delete is tried once for each time that garbage collection marks the NEG.
func (s *syncer) delete() {
	r, ctx := s.manager.run, s.manager.ctx
	s.inFlight = deleting
	s.start(func() func() {
		// The list that it was marked from is old by now, and another NEG may have taken the name.
		neg, err := r.cloud.Get(ctx, s.Ref)
		if err == nil {
			err = r.cloud.Delete(ctx, s.Ref, s.stillWanted(func() bool { return s.isSameNEG(neg) && s.deletable(s.steps()) }))
		}
		return func() { s.recordDelete(err) }
	})
}

// isSameNEG reports whether a NEG that was just read is the one that the syncer knows, and its description proves the owner.
func (s *syncer) isSameNEG(neg gce.Group) bool {
	owner, err := s.manager.run.cluster.Owner(neg.Description)
	return err == nil && owner == s.owner && neg.Misconfigured == s.misconfigured
}

func (s *syncer) recordDelete(err error) {
	s.inFlight = noCall
	s.markedForDeletion = false
	switch gce.CauseOf(err) {
	case gce.NoError, gce.NotFound:
		s.manager.log.Info("Deleted", "neg", s.String(), "for", s.owner.String())
		if err == nil {
			s.reportChange(reasonDelete, "Deleted NEG %s of port %d.", s.Ref, s.owner.Port)
		}
		s.reset(absent)
		s.createdAt = time.Time{}
		return
	case gce.Skipped:
		s.readAt = time.Now()
	case gce.Throttled:
		s.markedForDeletion = true
		s.backoff.retryAt = time.Now().Add(time.Second)
	case gce.Unknown:
		s.state = unread
		s.startRechecks()
		s.warnNotDeleted(err)
	default:
		s.warnNotDeleted(err)
	}
	s.manager.run.statuses.Add(s.owner.Service)
}

func (s *syncer) warnNotDeleted(err error) {
	syncErrors.WithLabelValues("delete").Inc()
	problem := "could not be deleted"
	if gce.CauseOf(err) == gce.InUse {
		meanwhile := "its endpoints are still synced"
		if s.wanted.Orphaned {
			meanwhile = "it keeps the endpoints whose pods still run, and gets no new ones"
		}
		problem = "is still in use, so " + meanwhile + "; remove it from its backend service"
	}
	s.warn(reasonNotDeleted, "NEG %s %s. The next garbage collection will try again: %s", s.Ref, problem, err)
}
