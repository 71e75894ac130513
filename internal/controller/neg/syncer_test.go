package neg

import (
	"fmt"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kubeplumb/plumb/internal/controller/neg/gce"
	"github.com/kubeplumb/plumb/internal/controller/neg/plan"
)

func TestNextCall(t *testing.T) {
	later := func() time.Time { return time.Now().Add(time.Second) }
	markUnwanted := func(s *syncer) { s.wanted.Exists, s.markedForDeletion = false, true }
	for name, c := range map[string]struct {
		edit func(*syncer)
		want negCall
	}{
		"in sync":                    {func(*syncer) {}, noCall},
		"unread":                     {func(s *syncer) { s.state = unread }, reading},
		"a read is due":              {func(s *syncer) { s.readAt = time.Now() }, reading},
		"absent":                     {func(s *syncer) { s.state = absent }, creating},
		"absent, backing off":        {func(s *syncer) { s.state, s.backoff.retryAt = absent, later() }, noCall},
		"absent, being created":      {func(s *syncer) { s.state, s.inFlight = absent, creating }, noCall},
		"foreign":                    {func(s *syncer) { s.state = foreign }, reading},
		"foreign, at a resync":       {func(s *syncer) { s.state, s.backoff.retryAt, s.readAt = foreign, later(), time.Now() }, reading},
		"unwanted, not marked":       {func(s *syncer) { s.wanted.Exists = false }, noCall},
		"unwanted and marked":        {markUnwanted, deleting},
		"marked, wanted again":       {func(s *syncer) { markUnwanted(s); s.setWanted(plan.Wanted{Exists: true}) }, noCall},
		"marked, only just unwanted": {func(s *syncer) { s.setWanted(plan.Wanted{}); s.markedForDeletion = true }, noCall},
		"marked, but wanted":         {func(s *syncer) { s.markedForDeletion = true }, noCall},
		"marked and misconfigured":   {func(s *syncer) { s.markedForDeletion, s.misconfigured = true, true }, deleting},
	} {
		withFixture(t, func(f *fixture) {
			s := f.syncerWith(endpoint1)
			c.edit(s)
			f.expectCall(name, s, c.want)
		})
	}
}

func TestARefusedDeleteLeavesTheEndpoints(t *testing.T) {
	withFixture(t, func(f *fixture) {
		s := f.syncerWith(endpoint1)
		s.wanted.Exists = false
		f.manager.markForDeletion(map[plan.Ref]plan.Owner{webNEG: webOwner})
		s.recordDelete(apiError(gce.Throttled))
		time.Sleep(time.Second)
		f.expectEvents("throttled")
		f.expectCall("throttled", s, deleting)

		s.recordDelete(apiError(gce.InUse))
		time.Sleep(time.Hour)
		f.expectEvents("in use", reasonNotDeleted)
		f.expectCall("in use", s, noCall)
		f.expectBatch("in use", s, detach)

		s.recordDelete(nil)
		if !s.finished() {
			f.t.Error("the syncer outlives its NEG")
		}
	})
}

func TestOnlyTheNEGThatWasMarkedIsDeleted(t *testing.T) {
	withFixture(t, func(f *fixture) {
		s := f.syncerWith()
		for description, want := range map[string]bool{
			f.cluster.Describe(webOwner):                            true,
			f.cluster.Describe(plan.Owner{Service: web, Port: 443}): false,
			plan.Cluster{UID: "other"}.Describe(webOwner):           false,
			"": false,
		} {
			if got := s.isSameNEG(gce.Group{Ref: webNEG, Description: description}); got != want {
				f.t.Errorf("with the description %q: got %t", description, got)
			}
		}
	})
}

func TestWhatAnAttachLeavesInTheCache(t *testing.T) {
	for cause, want := range map[gce.Cause]struct {
		state plan.EndpointState
		next  negCall
	}{
		gce.NoError:   {plan.Attached, noCall},
		gce.Throttled: {plan.Absent, noCall},
		gce.Denied:    {plan.Absent, noCall},
		gce.Invalid:   {plan.Unknown, reading},
		gce.NotFound:  {plan.Unknown, reading},
		gce.Unknown:   {plan.Unknown, reading},
	} {
		withFixture(t, func(f *fixture) {
			s := f.syncerWith()
			s.wanted.Endpoints.Insert(endpoint1)
			var err error
			if cause != gce.NoError {
				err = apiError(cause)
			}
			s.recordCall(begin(s, attach), err)
			if got := s.endpoints[endpoint1]; got != want.state {
				f.t.Errorf("after %q: state %d, want %d", cause, got, want.state)
			}
			f.expectCall(fmt.Sprintf("after %q", cause), s, want.next)
			f.expectBatch(fmt.Sprintf("just after %q", cause), s, attach)
		})
	}
}

func TestOneBadEndpointBlocksNoOther(t *testing.T) {
	withFixture(t, func(f *fixture) {
		s := f.syncerWith()
		for i := range 64 {
			s.wanted.Endpoints.Insert(plan.Endpoint{Instance: "vm", IP: fmt.Sprint("10.0.0.", i), Port: 8080})
		}
		// Halving should isolate it in far fewer calls than there are endpoints.
		for range 30 {
			call := begin(s, attach)
			if _, hasBad := call.before[endpoint1]; hasBad {
				s.recordCall(call, apiError(gce.Invalid))
			} else {
				s.recordCall(call, nil)
			}
			time.Sleep(2 * time.Minute)
		}
		f.expectBatch("in the end", s, attach, endpoint1)
		if _, err := f.manager.isAttached(web, plan.Placement{Ref: webNEG, Endpoint: endpoint1}); gce.CauseOf(err) != gce.Invalid {
			f.t.Errorf("the gate would report %v", err)
		}
	})
}

func TestAnAttachDuringADetachIsCheckedByARead(t *testing.T) {
	withFixture(t, func(f *fixture) {
		s := f.syncerWith(endpoint1)
		s.wanted.Endpoints = nil
		draining := begin(s, detach)
		s.wanted.Endpoints = sets.New(endpoint1)
		f.expectBatch("the address is wanted again", s, attach, endpoint1)
		s.recordCall(begin(s, attach), nil)
		s.recordCall(draining, nil)
		if got := s.endpoints[endpoint1]; got != plan.Attached {
			f.t.Errorf("the older call set the state to %d", got)
		}
		f.expectCall("both have ended", s, reading)
	})
}

func TestAReadDoesNotUndoACallThatEndedMeanwhile(t *testing.T) {
	withFixture(t, func(f *fixture) {
		s := f.syncerWith(endpoint1)
		s.wanted.Endpoints.Insert(endpoint2)
		s.inFlight = reading
		s.recordCall(begin(s, attach), nil)
		s.recordRead(readResult{members: []gce.Member{{Endpoint: endpoint1}}}, time.Now())
		f.expectBatch("the read is older than the attach", s, attach)
	})
}

func TestADrainingEndpointIsAttachedAgain(t *testing.T) {
	withFixture(t, func(f *fixture) {
		s := f.syncerWith(endpoint1, endpoint2)
		members := []gce.Member{{Endpoint: endpoint1, Health: gce.Draining}, {Endpoint: endpoint2, Health: "UNHEALTHY"}}
		f.manager.compareListed(webNEG, members)
		f.expectCall("the gate's poll shows it", s, reading)
		s.recordRead(readResult{members: members}, time.Now())
		f.expectBatch("a read shows it", s, attach, endpoint1)
	})
}

func TestA404IsBelievedOnlyAWhileAfterACreate(t *testing.T) {
	withFixture(t, func(f *fixture) {
		s := f.syncerWith()
		s.recordCreate("", nil)
		s.recordReadError(apiError(gce.NotFound))
		if s.state != present {
			f.t.Error("a 404 just after the create was believed")
		}
		time.Sleep(creationLag)
		s.recordReadError(apiError(gce.NotFound))
		if s.state != absent {
			f.t.Error("a later 404 was not believed")
		}
	})
}
