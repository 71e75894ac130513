package neg

import (
	"errors"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubeplumb/plumb/internal/controller/neg/plan"
	"github.com/kubeplumb/plumb/internal/lab/fakecompute"
	"github.com/kubeplumb/plumb/internal/lab/neglab"
)

func (s *stage) gated(service *corev1.Service, zone string) *corev1.Pod {
	s.t.Helper()
	pod := neglab.Gated(neglab.Pod(service, zone))
	s.create(pod)
	return pod
}

// held waits for a pod to say why it is held. A gate that opens never closes, so one that opened early fails this.
func (s *stage) held(pod *corev1.Pod, why string) {
	s.t.Helper()
	s.eventually(func() error {
		gate, err := s.Gate(s.ctx, pod)
		s.must(check(gate.Status != corev1.ConditionTrue, "the gate opened: %+v", gate))
		return errors.Join(err, check(strings.Contains(gate.Message, why), "the gate is %+v", gate))
	})
}

func (s *stage) opened(pod *corev1.Pod, reason string) {
	s.t.Helper()
	s.eventually(func() error {
		gate, err := s.Gate(s.ctx, pod)
		return errors.Join(err, check(gate.Status == corev1.ConditionTrue && gate.Reason == reason, "the gate is %+v", gate))
	})
}

func TestGate(t *testing.T) {
	s := newStage(t, fakecompute.Config{PageSize: 1})
	s.start("--gc-period=1h")
	s.side("a backend service in another project holds it", func(s *stage) {
		web := neglab.Service(s.namespace, "web", neglab.Exposed80)
		old := s.pod(web, zoneA)
		s.Cloud.PutBackendService("central", fakecompute.BackendService{Project: "another", Groups: neglab.Refs(nameOf(web, 80)), Health: func(e plan.Endpoint) string {
			return map[string]string{old.Status.PodIP: "HEALTHY"}[e.IP]
		}})
		s.create(web)
		s.holds(nameOf(web, 80), 8080, old)
		s.held(s.gated(web, zoneA), "A load balancer checks NEG")
	})
	s.side("only health opens it", func(s *stage) {
		web := neglab.Service(s.namespace, "web", "{")
		pod := s.gated(web, zoneA)
		var health atomic.Value
		health.Store("")
		s.Cloud.PutBackendService("web", fakecompute.BackendService{
			Region: "us-central1", Groups: neglab.Refs(nameOf(web, 80))[:2], Health: func(plan.Endpoint) string { return health.Load().(string) },
		})
		s.create(web)
		s.held(pod, "is malformed")
		s.ask(web, neglab.Exposed80)
		pioneer := s.gated(web, zoneC)
		s.held(pod, "has not reported on the pod's health")
		health.Store("UNHEALTHY")
		s.held(pod, "as UNHEALTHY")
		health.Store("HEALTHY")
		s.opened(pod, "LoadBalancerNegReady")
		s.held(pioneer, "no NEG in the pod's zone")
		s.must(s.Get(s.ctx, pod))
		s.must(check(len(pod.Status.Conditions) == 4, "the kubelet's conditions were changed: %+v", pod.Status.Conditions))
	})
}

func TestGateNeedsACompleteListOrATimeout(t *testing.T) {
	s := newStage(t, fakecompute.Config{})
	lists := func(c fakecompute.Call) bool { return c.Method == fakecompute.ListBackends }
	s.failing(fakecompute.Fault{Unreachable: "global"}, lists)
	p := s.start()
	web, _ := s.service("web", neglab.Exposed80)
	pod, unselected := s.gated(web, zoneA), s.gated(neglab.Service(s.namespace, "nobody", ""), zoneA)
	s.held(unselected, "No Service with a NEG selects the pod yet")
	s.held(pod, "the list leaves out global")
	// No backend service can matter to a pod that is in no NEG.
	s.opened(unselected, "LoadBalancerNegReady")
	s.Cloud.SetFaults(nil)
	s.opened(pod, "LoadBalancerNegWithoutHealthCheck")

	s.failing(fakecompute.Fault{Status: http.StatusForbidden}, lists)
	pod = s.gated(web, zoneA)
	s.held(pod, "403 forbidden")
	p.stop()
	s.start("--neg-gate-timeout=1s")
	s.opened(pod, "LoadBalancerNegTimeout")
}
