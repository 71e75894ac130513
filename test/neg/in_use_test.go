package neg

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kubeplumb/plumb/internal/controller/neg/plan"
	"github.com/kubeplumb/plumb/internal/lab/fakecompute"
	"github.com/kubeplumb/plumb/internal/lab/neglab"
)

// use puts a name's NEGs into a backend service.
func (s *stage) use(name string) {
	s.Cloud.PutBackendService(name, fakecompute.BackendService{Groups: neglab.Refs(name)})
}

// release takes them out again, and waits for their deletion.
func (s *stage) release(name string) {
	s.t.Helper()
	s.Cloud.PutBackendService(name, fakecompute.BackendService{})
	s.collected(name)
}

// deleteRefused waits until garbage collection has twice tried to delete a name's NEGs.
func (s *stage) deleteRefused(name string) {
	s.t.Helper()
	s.more(2*len(neglab.Zones), fakecompute.Delete, name)
}

// survivesARollout checks that an unwanted NEG which is in use has lost no endpoint, and follows the replacement of its pod.
func (s *stage) survivesARollout(service *corev1.Service, name string, old *corev1.Pod) {
	s.t.Helper()
	s.deleteRefused(name)
	s.never(name, fakecompute.Detach)
	s.warned(service, "NetworkEndpointGroupNotDeleted", "its endpoints are still synced", 1)
	next := s.pod(service, zoneB)
	s.holds(name, 8080, old, next)
	s.must(s.Terminate(s.ctx, old))
	s.holds(name, 8080, next)
	s.release(name)
}

// serviceInUse creates a Service with one pod, whose NEGs for port 80 a backend service uses.
func (s *stage) serviceInUse(annotation string) (*corev1.Service, *corev1.Pod, string) {
	s.t.Helper()
	web, pods := s.service("web", annotation, zoneA)
	name := nameOf(web, 80)
	s.use(name)
	s.holds(name, 8080, pods...)
	return web, pods[0], name
}

func TestANEGInUseKeepsItsTraffic(t *testing.T) {
	s := newStage(t, fakecompute.Config{Strict: true})
	s.start()
	s.side("it is renamed", func(s *stage) {
		web, pod, name := s.serviceInUse(neglab.Exposed80)
		s.ask(web, `{"exposed_ports":{"80":{"name":"new-name"}}}`)
		s.holds("new-name", 8080, pod)
		s.survivesARollout(web, name, pod)
		s.reported(web, corev1.EventTypeNormal, "NetworkEndpointGroupUnwanted", name, 1)
	})
	s.side("the annotation is removed", func(s *stage) {
		web, pod, name := s.serviceInUse(neglab.Exposed80)
		s.ask(web, "")
		s.status(web, nil)
		s.survivesARollout(web, name, pod)
	})
	s.side("its Ingress moves to ingressClassName", func(s *stage) {
		ingress := neglab.Ingress("shop", neglab.Service(s.namespace, "web", ""), intstr.FromInt32(80))
		ingress.Annotations = map[string]string{"kubernetes.io/ingress.class": "gce"}
		s.create(ingress)
		web, pod, name := s.serviceInUse(`{"ingress":true}`)
		s.must(s.Patch(s.ctx, ingress, json.RawMessage(`{"metadata":{"annotations":null},"spec":{"ingressClassName":"gce"}}`)))
		s.survivesARollout(web, name, pod)
	})
	s.side("the Service is deleted and recreated", func(s *stage) {
		web, pod, name := s.serviceInUse(neglab.Exposed80)
		s.must(s.Delete(s.ctx, web))
		s.deleteRefused(name)
		s.never(name, fakecompute.Detach)
		web, pods := s.service("web", neglab.Exposed80, zoneB)
		s.status(web, neglab.Zones, 80)
		s.holds(name, 8080, pod, pods[0])
		s.never(name, fakecompute.Detach)
	})
	s.side("the Service is deleted for good", func(s *stage) {
		orphaned(s, func(web *corev1.Service) error { return s.Delete(s.ctx, web) })
	})
	s.side("a hand-made slice is deleted before its Service", func(s *stage) {
		web := neglab.Service(s.namespace, "web", neglab.Exposed80)
		pod, name := s.pod(web, zoneA), nameOf(web, 80)
		slice := &discoveryv1.EndpointSlice{
			ObjectMeta:  metav1.ObjectMeta{Namespace: s.namespace, Name: "web", Labels: map[string]string{discoveryv1.LabelServiceName: "web"}},
			AddressType: discoveryv1.AddressTypeIPv4,
			Ports:       []discoveryv1.EndpointPort{{Name: new("http"), Port: new(int32(8080))}},
			Endpoints: []discoveryv1.Endpoint{{
				Addresses: []string{pod.Status.PodIP}, NodeName: &pod.Spec.NodeName, TargetRef: &corev1.ObjectReference{Kind: "Pod", Name: pod.Name},
			}},
		}
		web.Spec.Selector = nil
		s.create(web, slice)
		s.use(name)
		s.holds(name, 8080, pod)
		s.must(s.Delete(s.ctx, slice))
		s.more(2, fakecompute.ListGroups, "")
		s.must(s.Delete(s.ctx, web))
		s.deleteRefused(name)
		s.never(name, fakecompute.Detach)
	})
	s.side("its port is removed", func(s *stage) {
		orphaned(s, func(web *corev1.Service) error {
			return s.Patch(s.ctx, web, json.RawMessage(`{"metadata":{"annotations":null},"spec":{"ports":[{"name":"https","port":443}]}}`))
		})
	})
	s.side("the gate still waits for its load balancer", func(s *stage) {
		web, _, name := s.serviceInUse(neglab.Exposed80)
		var healthy atomic.Bool
		s.Cloud.PutBackendService(name, fakecompute.BackendService{Groups: neglab.Refs(name), Health: func(plan.Endpoint) string {
			return map[bool]string{false: "UNHEALTHY", true: "HEALTHY"}[healthy.Load()]
		}})
		s.ask(web, "")
		s.status(web, nil)
		pod := s.gated(web, zoneB)
		s.held(pod, "as UNHEALTHY")
		healthy.Store(true)
		s.opened(pod, "LoadBalancerNegReady")
	})
	s.side("one that is not in use is deleted with its endpoints", func(s *stage) {
		web, pods := s.service("web", neglab.Exposed80, zoneA)
		s.holds(nameOf(web, 80), 8080, pods...)
		s.must(s.Delete(s.ctx, web))
		s.collected(nameOf(web, 80))
		s.never(nameOf(web, 80), fakecompute.Detach)
	})
}

// orphaned takes away the Service or the port of a NEG in use, and then its pods one by one.
func orphaned(s *stage, orphan func(*corev1.Service) error) {
	web, stays, name := s.serviceInUse(neglab.Exposed80)
	terminates, fails, reused := s.pod(web, zoneA), s.pod(web, zoneB), s.pod(web, zoneC)
	s.holds(name, 8080, stays, terminates, fails, reused)
	s.must(orphan(web))
	s.deleteRefused(name)
	s.never(name, fakecompute.Detach)
	s.warned(web, "NetworkEndpointGroupNotDeleted", "keeps the endpoints whose pods still run", 1)

	s.pod(web, zoneB)
	stranger := neglab.Pod(neglab.Service(s.in(s.t).namespace, "web", ""), zoneC)
	stranger.Status = reused.Status
	s.create(stranger)
	s.must(s.Delete(s.ctx, reused))
	s.must(s.Terminate(s.ctx, terminates))
	s.must(s.Patch(s.ctx, fails, json.RawMessage(`{"status":{"phase":"Failed"}}`), "status"))
	s.holds(name, 8080, stays)
	s.release(name)
}

func TestANEGInUseAcrossARestart(t *testing.T) {
	s := newStage(t, fakecompute.Config{Strict: true})
	controller := s.start()
	web, pod, name := s.serviceInUse(neglab.Exposed80)
	gone, gonePods := s.service("gone", neglab.Exposed80, zoneA, zoneA)
	s.use(nameOf(gone, 80))
	s.holds(nameOf(gone, 80), 8080, gonePods...)
	controller.stop()

	// Meanwhile a Service is deleted, and the IP of one of its pods moves to another VM.
	moved := neglab.Pod(gone, zoneA)
	moved.Status, moved.Spec.NodeName = gonePods[1].Status, "vm-a2"
	s.must(errors.Join(s.Delete(s.ctx, gone), s.Delete(s.ctx, gonePods[1])))
	s.create(neglab.Node(zoneA, "vm-a2"), moved)
	// Version 0.1.0 left a NEG like this one: unwanted, in use, and emptied.
	plain, plainPods := s.service("plain", "", zoneA)
	emptied := plan.Ref{Zone: zoneA, Name: "emptied"}
	const described = `{"cluster-uid":%q,"namespace":%q,"service-name":"plain","port":"80","managed-by":"kubeplumb.io"}`
	s.Cloud.Put(emptied, &fakecompute.Group{Description: fmt.Sprintf(described, identity.UID, plain.Namespace)})
	s.use(emptied.Name)

	const newID = "--cluster-uid=fedcba98"
	refill := fmt.Sprint("attach ", emptied, " ", neglab.Endpoint(plainPods[0], 8080), "\n")
	var printed []byte
	s.eventually(func() (err error) {
		printed, err = s.command("--dry-run", newID).Output()
		return errors.Join(err, check(strings.Contains(string(printed), refill), "the plan lacks %q:\n%s", refill, printed))
	})
	keep := fmt.Sprintf("keep %s/%s until backend service %[2]s stops using it\n", zoneA, name)
	detach := fmt.Sprint("detach ", zoneA, "/", nameOf(gone, 80), " ", neglab.Endpoint(gonePods[1], 8080), "\n")
	s.must(check(strings.Contains(string(printed), keep) && strings.Contains(string(printed), detach), "the plan is:\n%s", printed))
	s.must(check(strings.Count(string(printed), "detach ") == 1 && !strings.Contains(string(printed), "delete "), "the plan is:\n%s", printed))

	s.start(newID)
	s.holds(plan.Cluster{ID: "fedcba98"}.Name(ownerOf(web, 80)), 8080, pod)
	s.holds(nameOf(gone, 80), 8080, gonePods[0])
	s.eventually(func() error { return s.CheckEndpoints(emptied.Name, []string{zoneA}, 8080, plainPods...) })
	s.survivesARollout(web, name, pod)
}

// A NEG without a description is never deleted, so it must not be left with the IPs of pods that have gone.
func TestAnAdoptedNEGWithoutADescriptionOutlivesItsService(t *testing.T) {
	s := newStage(t, fakecompute.Config{})
	gone := neglab.Service(s.namespace, "old-web", "")
	pod, ref := s.pod(gone, zoneA), plan.Ref{Zone: zoneA, Name: nameOf(gone, 80)}
	s.Cloud.Put(ref, &fakecompute.Group{Endpoints: sets.New(neglab.Endpoint(pod, 8080), neglab.Endpoint(neglab.Pod(gone, zoneA), 8080))})
	s.start("--adopt-ingress-gce")
	s.eventually(func() error { return s.CheckEndpoints(ref.Name, []string{zoneA}, 8080, pod) })
	s.more(2, fakecompute.ListGroups, "")
	s.never(ref.Name, fakecompute.Delete)
}

// brokenPodReads stands between the controller and the API server.
type brokenPodReads struct {
	next http.RoundTripper
	// frozen makes the pod watch deliver nothing more, and failing makes lists of a namespace's pods fail.
	frozen, failing *atomic.Bool
	lists           *atomic.Int32
}

func (b brokenPodReads) RoundTrip(request *http.Request) (*http.Response, error) {
	if strings.HasPrefix(request.URL.Path, "/api/v1/namespaces/") && strings.HasSuffix(request.URL.Path, "/pods") {
		defer b.lists.Add(1)
		if b.failing.Load() {
			return nil, errors.New("an injected fault")
		}
	}
	response, err := b.next.RoundTrip(request)
	if err == nil && request.URL.Path == "/api/v1/pods" {
		response.Body = freezingBody{response.Body, b.frozen, request.Context().Done()}
	}
	return response, err
}

type freezingBody struct {
	io.ReadCloser
	frozen *atomic.Bool
	done   <-chan struct{}
}

func (b freezingBody) Read(into []byte) (int, error) {
	n, err := b.ReadCloser.Read(into)
	if b.frozen.Load() {
		<-b.done
		return 0, io.EOF
	}
	return n, err
}

func TestPodsThatCannotBeReadAreNotDetached(t *testing.T) {
	s := newStage(t, fakecompute.Config{})
	var frozen, failing atomic.Bool
	var lists atomic.Int32
	config := s.Config()
	config.Wrap(func(next http.RoundTripper) http.RoundTripper { return brokenPodReads{next, &frozen, &failing, &lists} })
	s.startInProcessWith(config, time.Hour)
	web, known, name := s.serviceInUse(neglab.Exposed80)

	frozen.Store(true)
	unseen, leaves := s.pod(web, zoneB), s.pod(web, zoneC)
	s.holds(name, 8080, known, unseen, leaves)
	s.must(s.Delete(s.ctx, web))
	s.eventually(func() error { return check(lists.Load() >= 4, "the pods were not listed") })
	s.never(name, fakecompute.Detach)

	failing.Store(true)
	s.warned(web, "SyncNetworkEndpointGroupFailed", "listing the pods", 1)
	s.must(s.Delete(s.ctx, leaves))
	s.deleteRefused(name)
	s.never(name, fakecompute.Detach)

	failing.Store(false)
	s.holds(name, 8080, known, unseen)
	detached := s.calls(fakecompute.Detach, name)
	s.must(check(!slices.ContainsFunc(detached, func(call fakecompute.Call) bool { return call.Zone != zoneC }), "detached %+v", detached))
}
