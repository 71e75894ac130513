package neg

import (
	"errors"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubeplumb/plumb/internal/controller/neg/gce"
	"github.com/kubeplumb/plumb/internal/controller/neg/plan"
)

func TestAnUnwantedNEGIsReportedOnceAndStillSynced(t *testing.T) {
	withFixture(t, func(f *fixture) {
		s := f.serving(webService(exposePort80))
		f.set(f.objects.services, webService(""))
		f.replan()
		f.expectEvents("the annotation is removed", reasonUnwanted)
		f.expectBatch("the annotation is removed", s, detach)

		f.set(f.objects.slices, sliceOf(endpoint2))
		f.replan()
		f.expectEvents("the pod is replaced")
		f.expectBatch("the pod is replaced", s, attach, endpoint2)
		f.expectBatch("the pod is replaced", s, detach, endpoint1)
	})
}

func TestALivePodGetsTimeToReappearInASlice(t *testing.T) {
	recreated, withoutSelector := webService(exposePort80), webService(exposePort80)
	recreated.UID = "second"
	withoutSelector.Spec.Selector = nil
	otherSlice := sliceOf()
	otherSlice.UID = "other"
	for name, c := range map[string]struct {
		before, after *corev1.Service
		slices        []any
	}{
		"its slice is replaced":          {webService(exposePort80), webService(exposePort80), []any{otherSlice}},
		"the Service is recreated":       {webService(exposePort80), recreated, []any{sliceOf()}},
		"its hand-made slice is deleted": {withoutSelector, withoutSelector, nil},
	} {
		t.Run(name, func(t *testing.T) {
			withFixture(t, func(f *fixture) {
				s := f.serving(c.before)
				f.set(f.objects.services, c.after)
				f.set(f.objects.slices, c.slices...)
				f.replan()
				f.expectBatch("at once", s, detach)
				time.Sleep(sliceGrace)
				f.replan()
				f.expectBatch("after the grace period", s, detach, endpoint1)
			})
		})
	}
}

func TestWithoutSlicesADetachNeedsALivePodList(t *testing.T) {
	for name, services := range map[string][]any{"the Service exists": {webService(exposePort80)}, "the Service is gone": nil} {
		t.Run(name, func(t *testing.T) {
			withFixture(t, func(f *fixture) {
				s := f.serving(webService(exposePort80))
				f.set(f.objects.services, services...)
				f.set(f.objects.slices)
				f.replan()
				if due := s.unconfirmedDetaches(s.steps(), time.Now()); len(due) > 0 {
					f.t.Errorf("would list pods for %v, whose pod is cached", due)
				}

				f.set(f.objects.pods)
				f.replan()
				f.expectBatch("the pod has left the cache", s, detach)
				list := func(err error, pods ...*corev1.Pod) {
					due := s.unconfirmedDetaches(s.steps(), time.Now())
					if len(due) == 0 {
						f.t.Fatal("would not list the pods")
					}
					s.recordPodList(due, plan.RunningIn("a", pods, f.objects.topology), err)
					time.Sleep(time.Minute)
				}
				list(errors.New("forbidden"))
				f.expectBatch("the list failed", s, detach)
				list(nil, podAt(endpoint1))
				f.expectBatch("the list has the pod", s, detach)
				list(nil)
				f.expectBatch("the list lacks the pod", s, detach, endpoint1)
			})
		})
	}
}

func TestAChangeToAPodRepairsADroppedEndpoint(t *testing.T) {
	withFixture(t, func(f *fixture) {
		s := f.serving(webService(exposePort80))
		s.readAt, s.lastRead = time.Time{}, time.Now()
		f.replan()
		if !s.readAt.IsZero() {
			f.t.Error("would read the NEG though no pod has changed")
		}

		changed := podAt(endpoint1)
		changed.ResourceVersion = "2"
		f.set(f.objects.pods, changed)
		f.replan()
		f.expectCall("just after the last read", s, noCall)
		time.Sleep(5 * time.Second)
		f.expectCall("5 s after it", s, reading)
		s.recordRead(readResult{}, time.Now())
		f.expectBatch("the read lacks the endpoint", s, attach, endpoint1)
	})
}

func TestAPlanDoesNotDeleteANEGFoundAfterItWasMade(t *testing.T) {
	withFixture(t, func(f *fixture) {
		f.set(f.objects.services, webService("{"))
		in, _ := f.objects.input(web, f.cluster, f.manager.known(web))
		stale := plan.ForService(in)
		f.manager.recordList([]gce.Group{{Ref: webNEG, Description: f.cluster.Describe(webOwner)}}, true)
		if err := f.manager.applyPlan(web, stale, in.Known); err != nil {
			f.t.Fatal(err)
		}
		s := f.manager.syncers[webNEG]
		if s.wanted != nil {
			f.t.Errorf("the stale plan was applied: %+v", s.wanted)
		}
		f.replan()
		if s.wanted == nil || !s.wanted.Exists {
			f.t.Errorf("a malformed annotation gave up the NEG: %+v", s.wanted)
		}
	})
}

func TestATakenNameStaysWithItsOwner(t *testing.T) {
	withFixture(t, func(f *fixture) {
		otherOwner := plan.Owner{Service: types.NamespacedName{Namespace: "shop", Name: "other"}, Port: 80}
		other := f.manager.add(plan.Ref{Zone: "b", Name: webNEG.Name}, otherOwner)
		f.set(f.objects.services, webService(exposePort80))
		f.replan()
		f.expectEvents("the name is taken", reasonProcessFailed)
		if f.manager.syncers[webNEG] != nil {
			f.t.Error("the name was used in another zone")
		}

		f.manager.remove(other)
		if f.services.Len() != 2 {
			f.t.Errorf("%d Services were requeued, want the old owner and the one that waits", f.services.Len())
		}
		f.replan()
		if f.manager.syncers[webNEG] == nil {
			f.t.Error("the name was not taken over once it was free")
		}
	})
}

func TestAWarningIsRepeatedLessAndLessOften(t *testing.T) {
	withFixture(t, func(f *fixture) {
		f.set(f.objects.services, webService("{"))
		for range 16 {
			f.replan()
			time.Sleep(time.Second / 2)
		}
		f.expectEvents("at 0, 1, 3 and 7 s", reasonProcessFailed, reasonProcessFailed, reasonProcessFailed, reasonProcessFailed)
		f.set(f.objects.services, webService("[]"))
		f.replan()
		f.expectEvents("a different problem", reasonProcessFailed)
	})
}
