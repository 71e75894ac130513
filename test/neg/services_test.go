package neg

import (
	"encoding/json"
	"fmt"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kubeplumb/plumb/internal/controller/neg/plan"
	"github.com/kubeplumb/plumb/internal/lab"
	"github.com/kubeplumb/plumb/internal/lab/fakecompute"
	"github.com/kubeplumb/plumb/internal/lab/neglab"
	"github.com/kubeplumb/plumb/internal/negspec"
)

func TestServices(t *testing.T) {
	s := newStage(t, fakecompute.Config{OperationTime: 20 * time.Millisecond, Strict: true, PageSize: 20})
	s.start()
	// Until a list of the NEGs is in, the controller asks after each one.
	s.more(3, fakecompute.ListGroups, "")
	s.side("endpoints follow pods", endpointsFollowPods)
	s.side("Ingresses choose the ports", ingressesChoosePorts)
	s.side("bad requests leave the NEGs serving", badRequests)
	s.side("slices that lag detach nothing", laggingSlices)
	s.side("names that are taken", takenNames)
	s.side("a renamed NEG serves until it is replaced", renaming)
	s.side("the status keeps a NEG of whole VMs", statusOfVMs)
	s.side("one bad endpoint holds up no other", badEndpoint)
}

func endpointsFollowPods(s *stage) {
	web, pods := s.service("web", neglab.Exposed80, zoneA, zoneB)
	name := nameOf(web, 80)
	s.holds(name, 8080, pods...)
	s.status(web, neglab.Zones, 80)
	group := s.Cloud.Groups()[plan.Ref{Zone: zoneC, Name: name}]
	s.must(check(group.Description == identity.Describe(ownerOf(web, 80)) && group.Subnetwork == "projects/plumb-lab/regions/us-central1/subnetworks/lab-nodes", "made %+v", group))

	starting := neglab.Pod(web, zoneC)
	lab.MarkReady(starting, false)
	s.create(starting)
	s.holds(name, 8080, pods[0], pods[1], starting)
	s.must(s.Terminate(s.ctx, pods[0]))
	s.holds(name, 8080, pods[1], starting)
	s.must(check(len(s.calls(fakecompute.Attach, name)) == 3 && len(s.calls(fakecompute.Detach, name)) == 1, "four changes took %+v", s.Cloud.Calls()))
	s.never(name, fakecompute.ListEndpoints, fakecompute.Get)

	s.must(s.Patch(s.ctx, web, json.RawMessage(`{"spec":{"ports":[{"name":"http","port":80,"targetPort":9090}]}}`)))
	s.holds(name, 9090, pods[1], starting)

	s.must(s.Annotate(s.ctx, web, "team", "shop"))
	s.ask(web, "")
	s.status(web, nil)
	s.collected(name)
	s.must(s.Get(s.ctx, web))
	s.must(check(web.Annotations["team"] == "shop", "an edit was lost: %v", web.Annotations))
}

func ingressesChoosePorts(s *stage) {
	old, oldPods := s.service("old", `{"ingress":true}`, zoneA)
	next, nextPods := s.service("next", `{"ingress":true,"exposed_ports":{"443":{}}}`, zoneB)
	uncounted := neglab.Ingress("uncounted", old, intstr.FromInt32(443))
	uncounted.Spec.IngressClassName = new("gce")
	ingress := neglab.Ingress("shop", old, intstr.FromString("http"))
	s.create(uncounted, ingress)
	s.holds(nameOf(old, 80), 8080, oldPods...)
	s.status(old, neglab.Zones, 80)
	s.status(next, neglab.Zones, 443)

	s.must(s.Patch(s.ctx, ingress, json.RawMessage(`{"spec":{"defaultBackend":null,"rules":[{"http":{"paths":[
		{"path":"/","pathType":"Prefix","backend":{"service":{"name":"next","port":{"number":80}}}}]}}]}}`)))
	s.holds(nameOf(next, 80), 8080, nextPods...)
	s.status(next, neglab.Zones, 80, 443)
	s.status(old, nil)
	s.collected(nameOf(old, 80))

	s.must(s.Annotate(s.ctx, ingress, "kubernetes.io/ingress.class", "nginx"))
	s.status(next, neglab.Zones, 443)
	s.must(s.Annotate(s.ctx, ingress, "kubernetes.io/ingress.class", "gce-internal"))
	s.status(next, neglab.Zones, 80, 443)
	s.must(s.Delete(s.ctx, ingress))
	s.status(next, neglab.Zones, 443)
	s.collected(nameOf(next, 80))
	s.never(nameOf(old, 443), fakecompute.Insert)
}

func badRequests(s *stage) {
	web, pods := s.service("web", neglab.Exposed80, zoneA)
	s.create(neglab.Ingress("typo", web, intstr.FromInt32(8080)))
	name := nameOf(web, 80)
	s.status(web, neglab.Zones, 80)
	for _, c := range []struct{ annotation, cause string }{
		{`{"exposed_ports":{"%d":{}}}`, `the key "%d" in exposed_ports`},
		{`{"exposed_ports":{"81":{}}}`, "port 81, which the Service does not have"},
		{`{"exposed_port":{"80":{}}}`, `unknown field "exposed_port"`},
		{`{"ingress":true}`, "an Ingress names port 8080"},
	} {
		s.ask(web, c.annotation)
		s.warned(web, "ProcessServiceFailed", c.cause, 2)
		pods = append(pods, s.pod(web, zoneB))
		s.holds(name, 8080, pods...)
		s.status(web, neglab.Zones, 80)
	}
	s.never(name, fakecompute.Detach, fakecompute.Delete)
}

func laggingSlices(s *stage) {
	web, pods := s.service("web", neglab.Exposed80, zoneA, zoneB)
	name := nameOf(web, 80)
	s.holds(name, 8080, pods...)
	s.must(s.Patch(s.ctx, web, json.RawMessage(`{"spec":{"ports":[{"name":"renamed","port":80,"targetPort":8080}]}}`)))
	pods = append(pods, s.pod(web, zoneC))
	s.holds(name, 8080, pods...)
	slices := s.Client.DiscoveryV1().EndpointSlices(s.namespace)
	s.must(slices.DeleteCollection(s.ctx, metav1.DeleteOptions{}, metav1.ListOptions{}))
	s.eventually(func() error {
		list, err := slices.List(s.ctx, metav1.ListOptions{})
		return check(err == nil && len(list.Items) > 0, "no slice yet: %v", err)
	})
	pods = append(pods, s.pod(web, zoneC))
	s.holds(name, 8080, pods...)
	s.never(name, fakecompute.Detach)

	// With no selector, nothing brings the slices back.
	s.must(s.Patch(s.ctx, web, json.RawMessage(`{"spec":{"selector":null}}`)))
	s.eventually(func() error {
		s.must(slices.DeleteCollection(s.ctx, metav1.DeleteOptions{}, metav1.ListOptions{}))
		s.must(s.Client.CoreV1().Endpoints(s.namespace).DeleteCollection(s.ctx, metav1.DeleteOptions{}, metav1.ListOptions{}))
		return s.CheckEndpoints(name, neglab.Zones, 8080)
	})
}

func takenNames(s *stage) {
	theirs := plan.Ref{Zone: zoneA, Name: "theirs"}
	s.Cloud.Put(theirs, &fakecompute.Group{Description: "the warehouse's backends", Endpoints: sets.New(plan.Endpoint{Instance: "vm-a", IP: "10.100.200.1", Port: 1})})
	intruder, _ := s.service("intruder", `{"exposed_ports":{"80":{"name":"theirs"}}}`, zoneA)
	s.warned(intruder, "ProcessServiceFailed", "does not mark it as this cluster's", 2)
	s.status(intruder, nil)

	const shared = `{"exposed_ports":{"80":{"name":"shared"}}}`
	first, firstPods := s.service("first", shared, zoneA)
	s.holds("shared", 8080, firstPods...)
	second, secondPods := s.service("second", shared, zoneB)
	s.warned(second, "ProcessServiceFailed", "while port 80 of Service "+s.namespace+"/first has it", 1)
	s.must(s.Delete(s.ctx, intruder))
	s.must(s.Delete(s.ctx, first))
	s.holds("shared", 8080, secondPods...)
	s.more(2, fakecompute.ListGroups, "")
	for _, call := range s.Cloud.Calls() {
		s.must(check(call.Ref != theirs || call.Method == fakecompute.Get, "someone else's NEG got %+v", call))
	}
}

func renaming(s *stage) {
	s.Cloud.Put(plan.Ref{Zone: zoneA, Name: "foreign"}, &fakecompute.Group{Description: "the warehouse's backends"})
	_, rivalPods := s.service("rival", `{"exposed_ports":{"80":{"name":"rival"}}}`, zoneA)
	s.holds("rival", 8080, rivalPods...)
	web, pods := s.service("web", neglab.Exposed80, zoneA)
	name := nameOf(web, 80)
	s.status(web, neglab.Zones, 80)
	for taken, why := range map[string]string{"foreign": "does not mark it as this cluster's", "rival": "/rival has it"} {
		s.ask(web, `{"exposed_ports":{"80":{"name":"`+taken+`"}}}`)
		s.warned(web, "ProcessServiceFailed", why, 2)
		pods = append(pods, s.pod(web, zoneB))
		s.holds(name, 8080, pods...)
		s.status(web, neglab.Zones, 80)
	}
	s.never(name, fakecompute.Detach, fakecompute.Delete)

	s.ask(web, `{"exposed_ports":{"80":{"name":"free"}}}`)
	s.holds("free", 8080, pods...)
	s.collected(name)
	s.states(web, negspec.Status{Groups: map[int32]string{80: "free"}, Zones: neglab.Zones})
}

func statusOfVMs(s *stage) {
	vms := negspec.Status{Groups: map[int32]string{negspec.L4PortKey: "k8s2-vms"}, Zones: neglab.Zones}
	web := neglab.Service(s.namespace, "web", neglab.Exposed80)
	web.Annotations[negspec.StatusAnnotation] = vms.String()
	s.create(web)
	s.states(web, negspec.Status{Groups: map[int32]string{negspec.L4PortKey: "k8s2-vms", 80: nameOf(web, 80)}, Zones: neglab.Zones})
	s.ask(web, "")
	s.states(web, vms)
}

func badEndpoint(s *stage) {
	web, pods := s.service("web", "", zoneA, zoneA, zoneA, zoneA)
	overlay := neglab.Pod(web, zoneA)
	overlay.Status.PodIP, overlay.Status.PodIPs = "10.1.2.3", []corev1.PodIP{{IP: "10.1.2.3"}}
	virtual := neglab.Pod(web, zoneA)
	virtual.Spec.NodeName = lab.NodeName
	s.create(overlay, virtual)
	s.eventually(func() error {
		list, err := s.Client.DiscoveryV1().EndpointSlices(s.namespace).List(s.ctx, metav1.ListOptions{})
		return check(err == nil && len(list.Items) == 1 && len(list.Items[0].Endpoints) == 6, "the slice is not full: %v", err)
	})
	s.ask(web, neglab.Exposed80)
	s.holds(nameOf(web, 80), 8080, pods...)
	s.warned(web, "SyncNetworkEndpointGroupFailed", "10.1.2.3 does not belong", 1)
	s.warned(web, "EndpointsSkipped", fmt.Sprintf("%s (its node %q", virtual.Name, lab.NodeName), 1)
}
