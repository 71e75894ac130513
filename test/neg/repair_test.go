package neg

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubeplumb/plumb/internal/controller/neg/plan"
	"github.com/kubeplumb/plumb/internal/lab/fakecompute"
	"github.com/kubeplumb/plumb/internal/lab/neglab"
)

// touch changes a pod in a way that its EndpointSlice does not show.
func (s *stage) touch(pod *corev1.Pod) {
	s.t.Helper()
	s.must(s.Annotate(s.ctx, pod, "touched", time.Now().String()))
}

func (s *stage) idle() {
	s.t.Helper()
	s.eventually(func() error { return check(s.Cloud.Running() == 0, "operations are running") })
}

// Resyncs are off in these tests, so only a change to the pod can bring the repair.
func TestEndpointsOfAReplacedVMAreAttachedAgain(t *testing.T) {
	s := newStage(t, fakecompute.Config{Strict: true})
	s.startInProcess(time.Hour)
	// Once the NEGs have been listed, a new one is created without reads that could repair it by chance.
	s.more(2, fakecompute.ListGroups, "")
	web, pods := s.service("web", neglab.Exposed80, zoneA, zoneB, zoneB)
	name := nameOf(web, 80)
	s.holds(name, 8080, pods...)
	s.more(1, fakecompute.ListGroups, "")

	s.Cloud.DeleteInstance(zoneA, "vm-a")
	s.CreateVM(zoneA, "vm-a")
	s.must(s.CheckEndpoints(name, neglab.Zones, 8080, pods[1:]...))
	s.touch(pods[0])
	s.holds(name, 8080, pods...)

	// While the VM is gone, the cloud refuses both to detach its endpoints and to attach them.
	s.Cloud.DeleteInstance(zoneB, "vm-b")
	s.must(s.Delete(s.ctx, pods[2]))
	s.touch(pods[1])
	s.warned(web, "SyncNetworkEndpointGroupFailed", "does not belong to the instance", 1)
	s.CreateVM(zoneB, "vm-b")
	s.touch(pods[1])
	s.holds(name, 8080, pods[:2]...)
}

func TestARestartDuringADrain(t *testing.T) {
	// restart leaves a detach running in the cloud, and starts a new controller once a new pod has the address.
	restart := func(s *stage, health func(plan.Endpoint) string) (name string, successor *corev1.Pod) {
		_, stop := s.startInProcess(time.Hour)
		web, pods := s.service("web", neglab.Exposed80, zoneA)
		name = nameOf(web, 80)
		s.Cloud.PutBackendService("web", fakecompute.BackendService{Groups: neglab.Refs(name), Health: health})
		s.holds(name, 8080, pods...)
		s.must(s.Delete(s.ctx, pods[0]))
		s.eventually(func() error { return check(s.Cloud.Running() == 1, "no detach") })
		stop()
		successor = neglab.Pod(web, zoneA)
		successor.Status = pods[0].Status
		s.create(successor)
		s.sliced(successor)
		s.startInProcess(time.Hour)
		return name, successor
	}
	t.Run("the load balancer shows the drain", func(t *testing.T) {
		s := newStage(t, fakecompute.Config{DrainTime: time.Hour})
		name, _ := restart(s, func(plan.Endpoint) string { return "HEALTHY" })
		s.eventually(func() error { return check(len(s.calls(fakecompute.Attach, name)) == 2, "the drain was not cancelled") })
	})
	t.Run("nothing shows it", func(t *testing.T) {
		s := newStage(t, fakecompute.Config{DrainTime: 4 * time.Second})
		name, successor := restart(s, nil)
		s.idle()
		s.touch(successor)
		s.holds(name, 8080, successor)
	})
}

func TestANewTargetPortIsAttachedFirst(t *testing.T) {
	s := newStage(t, fakecompute.Config{})
	s.startInProcess(time.Hour)
	web, pods := s.service("web", neglab.Exposed80, zoneA, zoneA, zoneB)
	name := nameOf(web, 80)
	s.holds(name, 8080, pods...)
	s.failing(fakecompute.Fault{Status: http.StatusServiceUnavailable}, func(c fakecompute.Call) bool { return c.Method == fakecompute.Attach })
	s.must(s.Patch(s.ctx, web, json.RawMessage(`{"spec":{"ports":[{"name":"http","port":80,"targetPort":9090}]}}`)))
	s.more(6, fakecompute.Attach, name)
	s.never(name, fakecompute.Detach)

	// A pod that leaves meanwhile does not wait.
	s.must(s.Terminate(s.ctx, pods[0]))
	s.holds(name, 8080, pods[1:]...)
	s.Cloud.SetFaults(nil)
	s.holds(name, 9090, pods[1:]...)
}

func TestQuotasThatRunOutOnlyDelay(t *testing.T) {
	// The window stands for a minute. Unit tests cover waits of the real length.
	s := newStage(t, fakecompute.Config{WriteQuota: 12, ReadQuota: 30, QuotaWindow: 2 * time.Second, Strict: true})
	controller, _ := s.startInProcess(time.Hour)
	pods := map[*corev1.Service][]*corev1.Pod{}
	for i := range 6 {
		service, its := s.service(fmt.Sprint("web", i), "", neglab.Zones...)
		pods[service] = its
	}
	for service := range pods {
		s.ask(service, neglab.Exposed80)
	}
	for service, its := range pods {
		s.holds(nameOf(service, 80), 8080, its...)
		s.status(service, neglab.Zones, 80)
	}
	s.must(controller.Healthy())
	refused := slices.ContainsFunc(s.Cloud.Calls(), func(c fakecompute.Call) bool { return c.Status == http.StatusForbidden })
	s.must(check(refused, "the quota never ran out"))
}

func TestCloudErrorsDoNotFailTheLivenessCheck(t *testing.T) {
	for _, status := range []int{http.StatusForbidden, http.StatusServiceUnavailable} {
		t.Run(http.StatusText(status), func(t *testing.T) {
			s := newStage(t, fakecompute.Config{})
			s.failing(fakecompute.Fault{Status: status}, func(fakecompute.Call) bool { return true })
			controller, _ := s.startInProcess(300 * time.Millisecond)
			web, pods := s.service("web", neglab.Exposed80, zoneA)
			// By then the calls have failed for several resync periods.
			s.more(5*len(neglab.Zones), fakecompute.Get, "")
			s.warned(web, "SyncNetworkEndpointGroupFailed", fmt.Sprint(status), 1)
			s.must(controller.Healthy())
			s.Cloud.SetFaults(nil)
			s.holds(nameOf(web, 80), 8080, pods...)
		})
	}
}
