package neg

import (
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/tools/record"

	"github.com/kubeplumb/plumb/internal/controller/neg/gce"
	"github.com/kubeplumb/plumb/internal/controller/neg/plan"
	"github.com/kubeplumb/plumb/internal/negspec"
)

// The tests are about Service shop/web, whose port 80 has the NEG "web" in zone "a".
var (
	web      = types.NamespacedName{Namespace: "shop", Name: "web"}
	webOwner = plan.Owner{Service: web, Port: 80}
	webNEG   = plan.Ref{Zone: "a", Name: "web"}

	endpoint1 = plan.Endpoint{Instance: "vm", IP: "10.0.0.1", Port: 8080}
	endpoint2 = plan.Endpoint{Instance: "vm", IP: "10.0.0.2", Port: 8080}
)

const exposePort80 = `{"exposed_ports":{"80":{"name":"web"}}}`

// fixture is a run without clients. Its syncers are paused, so a test asks them what they would do, and tells them how it ended.
type fixture struct {
	*run
	t        *testing.T
	recorder *record.FakeRecorder
}

// withFixture runs a test on a fake clock.
func withFixture(t *testing.T, test func(*fixture)) {
	synctest.Test(t, func(t *testing.T) {
		recorder := record.NewFakeRecorder(1000)
		controller := &Controller{options: Options{PropagationDelay: 15 * time.Second}}
		r, err := controller.newRun(t.Context(), plan.Cluster{ID: "id", UID: "uid"}, &events{recorder, &record.FakeRecorder{}, logr.Discard()})
		if err != nil {
			t.Fatal(err)
		}
		for _, q := range r.queues() {
			t.Cleanup(q.ShutDown)
		}
		r.manager.setPaused(true)
		r.objects.topology.set("node", &corev1.Node{Spec: corev1.NodeSpec{ProviderID: "gce://project/a/vm"}})
		test(&fixture{r, t, recorder})
	})
}

// set replaces the contents of an informer's cache.
func (f *fixture) set(informer cache.SharedIndexInformer, objects ...any) {
	f.t.Helper()
	if err := informer.GetStore().Replace(objects, ""); err != nil {
		f.t.Fatal(err)
	}
}

// replan syncs the Service.
func (f *fixture) replan() {
	f.t.Helper()
	if _, err := f.syncService(f.t.Context(), web); err != nil {
		f.t.Fatal(err)
	}
}

// serving sets up the Service with one pod at endpoint1, which its NEG already holds, and returns the NEG's syncer.
func (f *fixture) serving(service *corev1.Service) *syncer {
	time.Sleep(time.Minute) // The Service is not new.
	f.set(f.objects.services, service)
	f.set(f.objects.pods, podAt(endpoint1))
	f.set(f.objects.slices, sliceOf(endpoint1))
	s := f.syncerWith(endpoint1)
	f.replan()
	return s
}

// syncerWith returns the syncer of an existing NEG that holds these endpoints, and wants them.
func (f *fixture) syncerWith(endpoints ...plan.Endpoint) *syncer {
	s := f.manager.add(webNEG, webOwner)
	s.state, s.existed = present, true
	s.wanted = &plan.Wanted{Exists: true, Endpoints: sets.New(endpoints...)}
	for _, endpoint := range endpoints {
		s.set(endpoint, plan.Attached)
	}
	return s
}

// expectBatch checks the endpoints that a syncer would send now.
func (f *fixture) expectBatch(when string, s *syncer, op endpointOp, want ...plan.Endpoint) {
	f.t.Helper()
	if got := s.nextBatch(op, s.steps(), time.Now()); !slices.Equal(got, want) {
		f.t.Errorf("%s: would %s %v, want %v", when, op, got, want)
	}
}

// expectCall checks the call about the whole NEG that a syncer would start now.
func (f *fixture) expectCall(when string, s *syncer, want negCall) {
	f.t.Helper()
	names := [...]string{noCall: "no call", reading: "a read", creating: "a create", deleting: "a delete"}
	if got := s.nextCall(s.steps(), time.Now()); got != want {
		f.t.Errorf("%s: would start %s, want %s", when, names[got], names[want])
	}
}

// expectEvents checks the reasons of the events since it was last called.
func (f *fixture) expectEvents(when string, want ...string) {
	f.t.Helper()
	var got []string
	for len(f.recorder.Events) > 0 {
		got = append(got, strings.Fields(<-f.recorder.Events)[1])
	}
	if !slices.Equal(got, want) {
		f.t.Errorf("%s: got the events %q, want %q", when, got, want)
	}
}

// begin starts an attach or detach of a syncer's next batch.
func begin(s *syncer, op endpointOp) *endpointCall {
	call := &endpointCall{op: op}
	s.beginCall(call)
	return call
}

func apiError(cause gce.Cause) error { return &gce.Error{Cause: cause} }

// webService has no NEG annotation if that is empty.
func webService(annotation string) *corev1.Service {
	service := &corev1.Service{
		ObjectMeta: metav1.ObjectMeta{Namespace: web.Namespace, Name: web.Name, UID: "first", Annotations: map[string]string{}},
		Spec: corev1.ServiceSpec{
			Selector: map[string]string{"app": "web"},
			Ports:    []corev1.ServicePort{{Port: 80, Protocol: corev1.ProtocolTCP}},
		},
	}
	if annotation != "" {
		service.Annotations[negspec.Annotation] = annotation
	}
	return service
}

// podAt returns a running pod of the Service, named after its IP.
func podAt(endpoint plan.Endpoint) *corev1.Pod {
	return &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: web.Namespace, Name: endpoint.IP, ResourceVersion: "1", Labels: map[string]string{"app": "web"}},
		Spec:       corev1.PodSpec{NodeName: "node"},
		Status:     corev1.PodStatus{Phase: corev1.PodRunning, PodIPs: []corev1.PodIP{{IP: endpoint.IP}}},
	}
}

func sliceOf(endpoints ...plan.Endpoint) *discoveryv1.EndpointSlice {
	slice := &discoveryv1.EndpointSlice{
		ObjectMeta:  metav1.ObjectMeta{Namespace: web.Namespace, Name: "web", Labels: map[string]string{discoveryv1.LabelServiceName: web.Name}},
		AddressType: discoveryv1.AddressTypeIPv4,
		Ports:       []discoveryv1.EndpointPort{{Port: new(int32(8080))}},
	}
	for _, endpoint := range endpoints {
		slice.Endpoints = append(slice.Endpoints, discoveryv1.Endpoint{
			Addresses: []string{endpoint.IP}, NodeName: new("node"), TargetRef: &corev1.ObjectReference{Kind: "Pod", Name: endpoint.IP},
		})
	}
	return slice
}
