package neg

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubeplumb/plumb/internal/controller/neg/plan"
	"github.com/kubeplumb/plumb/internal/lab"
	"github.com/kubeplumb/plumb/internal/lab/fakecompute"
	"github.com/kubeplumb/plumb/internal/lab/labtest"
	"github.com/kubeplumb/plumb/internal/lab/neglab"
	"github.com/kubeplumb/plumb/internal/negspec"
)

const zoneA, zoneB, zoneC, zoneF = neglab.ZoneA, neglab.ZoneB, neglab.ZoneC, neglab.ZoneF

// stage is a test's cloud and namespace. Its methods end the test on an error.
type stage struct {
	*neglab.Env
	t         *testing.T
	ctx       context.Context
	namespace string
}

func newStage(t *testing.T, config fakecompute.Config) *stage {
	world, err := neglab.New(t.Context(), cluster, config)
	must(t, err)
	t.Cleanup(func() {
		if world.Close(); len(world.Cloud.Violations()) > 0 {
			t.Errorf("the discovery document does not allow %q", world.Cloud.Violations())
		}
	})
	return (&stage{Env: world}).in(t)
}

var namespaces atomic.Int32

// in gives a subtest a namespace of its own.
func (s *stage) in(t *testing.T) *stage {
	sub := &stage{Env: s.Env, t: t, ctx: t.Context(), namespace: fmt.Sprint("ns", namespaces.Add(1))}
	must(t, s.Create(sub.ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: sub.namespace}}))
	return sub
}

// side runs a subtest beside the others, against the same controller and cloud.
func (s *stage) side(name string, test func(*stage)) {
	s.t.Run(name, func(t *testing.T) {
		t.Parallel()
		test(s.in(t))
	})
}

func (s *stage) must(err error) {
	s.t.Helper()
	must(s.t, err)
}

func (s *stage) create(objects ...lab.Object) {
	s.t.Helper()
	for _, object := range objects {
		s.must(s.Create(s.ctx, object))
		s.t.Cleanup(func() { s.must(s.Delete(context.Background(), object)) })
	}
}

func (s *stage) eventually(try func() error) {
	s.t.Helper()
	s.must(lab.Eventually(s.ctx, func(context.Context) error { return try() }))
}

// service creates a Service, and a pod in each of the zones.
func (s *stage) service(name, annotation string, zones ...string) (*corev1.Service, []*corev1.Pod) {
	s.t.Helper()
	service := neglab.Service(s.namespace, name, annotation)
	s.create(service)
	pods := make([]*corev1.Pod, len(zones))
	for i, zone := range zones {
		pods[i] = s.pod(service, zone)
	}
	return service, pods
}

func (s *stage) pod(service *corev1.Service, zone string) *corev1.Pod {
	s.t.Helper()
	pod := neglab.Pod(service, zone)
	s.create(pod)
	return pod
}

// sliced waits until an EndpointSlice lists a pod.
func (s *stage) sliced(pod *corev1.Pod) {
	s.t.Helper()
	s.eventually(func() error {
		list, err := s.Client.DiscoveryV1().EndpointSlices(pod.Namespace).List(s.ctx, metav1.ListOptions{})
		if err != nil {
			return err
		}
		for _, slice := range list.Items {
			for _, endpoint := range slice.Endpoints {
				if endpoint.TargetRef.Name == pod.Name {
					return nil
				}
			}
		}
		return fmt.Errorf("no slice lists %s", pod.Name)
	})
}

func (s *stage) ask(service *corev1.Service, annotation string) {
	s.t.Helper()
	s.must(s.Annotate(s.ctx, service, negspec.Annotation, annotation))
}

func ownerOf(service *corev1.Service, port int32) plan.Owner {
	return plan.Owner{Service: types.NamespacedName{Namespace: service.Namespace, Name: service.Name}, Port: port}
}

func nameOf(service *corev1.Service, port int32) string { return identity.Name(ownerOf(service, port)) }

// holds waits until a name's NEGs in the usual zones hold exactly these pods.
func (s *stage) holds(name string, port int32, pods ...*corev1.Pod) {
	s.t.Helper()
	s.eventually(func() error { return s.CheckEndpoints(name, neglab.Zones, port, pods...) })
}

func (s *stage) collected(name string) {
	s.t.Helper()
	s.eventually(func() error { return s.CheckEndpoints(name, nil, 0) })
}

// status waits for a status that names the ports' generated names in these zones.
func (s *stage) status(service *corev1.Service, zones []string, ports ...int32) {
	s.t.Helper()
	want := negspec.Status{Groups: map[int32]string{}, Zones: zones}
	for _, port := range ports {
		want.Groups[port] = nameOf(service, port)
	}
	s.states(service, want)
}

func (s *stage) states(service *corev1.Service, want negspec.Status) {
	s.t.Helper()
	s.eventually(func() error {
		live := neglab.Service(service.Namespace, service.Name, "")
		err := s.Get(s.ctx, live)
		if got, has := live.Annotations[negspec.StatusAnnotation]; got != want.String() || has != (len(want.Groups) > 0) {
			return errors.Join(err, fmt.Errorf("the status is %q, not %q", got, want))
		}
		return err
	})
}

// warned waits until a warning with a text has been given so many times.
func (s *stage) warned(service *corev1.Service, reason, text string, times int32) {
	s.t.Helper()
	s.reported(service, corev1.EventTypeWarning, reason, text, times)
}

func (s *stage) reported(service *corev1.Service, eventType, reason, text string, times int32) {
	s.t.Helper()
	s.eventually(func() error {
		events, err := s.Client.CoreV1().Events(s.namespace).List(s.ctx, metav1.ListOptions{FieldSelector: "type=" + eventType + ",involvedObject.name=" + service.Name})
		if err != nil {
			return err
		}
		var seen []string
		for _, event := range events.Items {
			if event.Reason == reason && strings.Contains(event.Message, text) && event.Count >= times {
				return nil
			}
			seen = append(seen, event.Reason+": "+event.Message)
		}
		return fmt.Errorf("no %s with %q among %q", reason, text, seen)
	})
}

// calls returns the calls of a method about a name, or about any if that is empty.
func (s *stage) calls(method, name string) []fakecompute.Call {
	return slices.DeleteFunc(s.Cloud.Calls(), func(c fakecompute.Call) bool { return c.Method != method || name != "" && c.Name != name })
}

// more waits for n further calls, which is how a test knows that the controller has had its chance.
func (s *stage) more(n int, method, name string) {
	s.t.Helper()
	want := len(s.calls(method, name)) + n
	s.eventually(func() error { return check(len(s.calls(method, name)) >= want, "too few calls of %s", method) })
}

func (s *stage) never(name string, methods ...string) {
	s.t.Helper()
	for _, method := range methods {
		if calls := s.calls(method, name); len(calls) > 0 {
			s.t.Fatalf("unexpected calls: %+v", calls)
		}
	}
}

var mutations = []string{fakecompute.Insert, fakecompute.Attach, fakecompute.Detach, fakecompute.Delete}

func check(ok bool, format string, args ...any) error {
	if ok {
		return nil
	}
	return fmt.Errorf(format, args...)
}

func storedID() *corev1.ConfigMap {
	return &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceSystem, Name: "ingress-uid"}, Data: map[string]string{"uid": identity.ID}}
}

// command is the chart's controller, aimed at the fake, and not adopting unless flags say so.
func (s *stage) command(flags ...string) *exec.Cmd {
	s.t.Helper()
	pod := deployment.Spec.Template.Spec
	cmd, err := s.InPod(context.Background(), home, pod.ServiceAccountName, lab.Command("plumb-controller"), pod.Containers[0].Args...)
	s.must(err)
	return s.UseFakeAPI(cmd, append([]string{"--adopt-ingress-gce=false", "--metrics-bind-address=0", "--health-probe-bind-address=0"}, flags...)...)
}

// process is a running controller, which must stop cleanly.
type process struct {
	*labtest.Controller
	stop func()
}

func (s *stage) start(flags ...string) *process {
	s.t.Helper()
	controller := labtest.StartController(s.t, s.command(flags...))
	stop := sync.OnceFunc(func() {
		if err := controller.Stop(); err != nil {
			s.t.Errorf("the controller did not stop cleanly: %v", err)
		}
	})
	s.t.Cleanup(stop)
	return &process{controller, stop}
}

// serves waits until a page of the controller's has a text.
func (s *stage) serves(address, path, text string) {
	s.t.Helper()
	s.eventually(func() error {
		page, err := labtest.Fetch(s.ctx, address+path)
		return errors.Join(err, check(strings.Contains(page, text), "%s lacks %q", path, text))
	})
}
