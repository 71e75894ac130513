package plan

import (
	"maps"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"pgregory.net/rapid"

	"github.com/kubeplumb/plumb/internal/negspec"
)

func owner(namespace, name string, port int32) Owner {
	return Owner{types.NamespacedName{Namespace: namespace, Name: name}, port}
}

// The first five names are ones that ingress-gce produces.
func TestNames(t *testing.T) {
	const id = "0123456789abcdef"
	digits, a, b := strings.Repeat("0123456789", 5), strings.Repeat("a", 63), strings.Repeat("b", 63)
	for _, c := range []struct {
		id    string
		owner Owner
		want  string
	}{
		{id, owner("namespace", "name", 80), "k8s1-01234567-namespace-name-80-5104b449"},
		{id, owner(digits, "0", 0), "k8s1-01234567-0123456789012345678901234567890123456-0--72142e04"},
		{id, owner(digits, digits, 0), "k8s1-01234567-0123456789012345678-0123456789012345678--9129e3d2"},
		{id, owner(digits, digits[:40], 2147483647), "k8s1-01234567-0123456789012345678-0123456789012345-214-ed1f2a2f"},
		{"old--cca197ad", owner("default", "neg-demo-app", 80), "k8s1-cca197ad-default-neg-demo-app-80-4db81e02"},
		{id, owner(a[:17], b[:19], 80), "k8s1-01234567-aaaaaaaaaaaaaaaaa-bbbbbbbbbbbbbbbbbbb-80-d35a6080"},
		{id, owner(a[:17], b[:20], 80), "k8s1-01234567-aaaaaaaaaaaaaaaaa-bbbbbbbbbbbbbbbbbbbb-8-d4ec83d2"},
		{id, owner(a, b, 443), "k8s1-01234567-aaaaaaaaaaaaaaaaaaa-bbbbbbbbbbbbbbbbbbb--6a96b747"},
	} {
		if got := (Cluster{ID: c.id}).Name(c.owner); got != c.want {
			t.Errorf("got %s, want %s", got, c.want)
		}
	}
	for namespace := 1; namespace <= 63; namespace++ {
		for name := 1; name <= 63; name++ {
			if got := (Cluster{ID: id}).Name(owner(a[:namespace], b[:name], 65535)); len(got) > 63 {
				t.Fatalf("%s is too long", got)
			}
		}
	}
}

func TestOwnership(t *testing.T) {
	cluster, web := Cluster{ID: "id", UID: "uid"}, owner("shop", "web", 80)
	const upstream = `{"cluster-uid":"uid","namespace":"shop","service-name":"web","port":"80"`
	if got := cluster.Describe(web); got != upstream+`,"managed-by":"kubeplumb.io"}` {
		t.Errorf("described as %s", got)
	}
	for _, c := range []struct {
		name, description string
		plain, adopting   bool
	}{
		{"custom", cluster.Describe(web), true, true},
		{"custom", upstream + "}", false, true},
		{cluster.Name(web), "", false, true},
		{"custom", "", false, false},
		{cluster.Name(web), "the shop's backends", false, false},
		{cluster.Name(web), Cluster{UID: "other"}.Describe(web), false, false},
		{cluster.Name(web), upstream + `,"managed-by":"another"}`, false, false},
		{cluster.Name(web), `{"cluster-uid":"uid"}`, false, false},
	} {
		for adopt, want := range map[bool]bool{false: c.plain, true: c.adopting} {
			cluster.Adopt = adopt
			if got, err := cluster.OwnerOfRequested(c.name, c.description, web); (err == nil && got == web) != want {
				t.Errorf("%s %q, adopting %t: got %v, %v", c.name, c.description, adopt, got, err)
			}
		}
	}
	if _, err := (Cluster{ID: "id", UID: "uid", Adopt: true}).Owner(""); err == nil {
		t.Error("a NEG without a description could be collected")
	}
}

func TestStepsConvergeAndBreakNoRule(t *testing.T) {
	endpoints := rapid.Custom(func(t *rapid.T) Endpoint {
		return Endpoint{
			rapid.SampledFrom([]string{"vm1", "vm2"}).Draw(t, "vm"),
			rapid.SampledFrom([]string{"1", "2", "3"}).Draw(t, "ip"),
			rapid.Int32Range(1, 2).Draw(t, "port"),
		}
	})
	rapid.Check(t, func(t *rapid.T) {
		wanted := Wanted{Exists: true, Endpoints: sets.New(rapid.SliceOfDistinct(endpoints, Endpoint.socket).Draw(t, "wanted")...)}
		held := sets.New(rapid.SliceOfDistinct(endpoints, Endpoint.socket).Draw(t, "held")...)
		for range 3 {
			actual, taken := Actual{Exists: true, Endpoints: map[Endpoint]EndpointState{}}, sets.New[Endpoint]()
			for endpoint := range held {
				actual.Endpoints[endpoint] = Attached
				taken.Insert(endpoint.socket())
			}
			steps := For(wanted, actual)
			attachesTaken := slices.ContainsFunc(steps.Attach, func(e Endpoint) bool { return taken.Has(e.socket()) })
			if wanted.Endpoints.HasAny(steps.Detach...) || attachesTaken {
				t.Fatalf("%+v detaches what should stay, or attaches an address that is taken", steps)
			}
			held.Delete(steps.Detach...).Insert(steps.Attach...)
		}
		if !held.Equal(wanted.Endpoints) {
			t.Fatalf("ended with %v", held)
		}
	})
}

type oneNode struct{}

func (oneNode) Node(name string) (negspec.Node, bool) {
	return negspec.Node{Zone: "a", Instance: "vm"}, name == "node"
}
func (oneNode) Zones() []string { return []string{"a"} }

// A Service changes before its slices do, and its nodes are watched apart from both.
func TestWhatIsNotKnownIsNotDetached(t *testing.T) {
	ref, attached := Ref{"a", "mine"}, Endpoint{"vm", "10.0.0.1", 8080}
	for _, c := range []struct {
		about          string
		edit           func(*corev1.Service, *discoveryv1.EndpointSlice)
		detach, attach bool
	}{
		{"nothing changes", func(*corev1.Service, *discoveryv1.EndpointSlice) {}, false, true},
		{"the port is UDP", func(s *corev1.Service, e *discoveryv1.EndpointSlice) {
			s.Spec.Ports[0].Protocol, e.Ports[0].Protocol = "UDP", new(corev1.ProtocolUDP)
		}, false, true},
		{"the annotation breaks", func(s *corev1.Service, _ *discoveryv1.EndpointSlice) { s.Annotations[negspec.Annotation] = "{" }, false, true},
		{"the port is renamed", func(s *corev1.Service, _ *discoveryv1.EndpointSlice) { s.Spec.Ports[0].Name = "web" }, false, false},
		{"the port is renumbered", func(s *corev1.Service, _ *discoveryv1.EndpointSlice) { s.Spec.Ports[0].Port = 81 }, false, false},
		{"the node is unknown", func(_ *corev1.Service, e *discoveryv1.EndpointSlice) { e.Endpoints[0].NodeName = new("gone") }, false, false},
		{"the pod terminates", func(_ *corev1.Service, e *discoveryv1.EndpointSlice) {
			e.Endpoints[0].Conditions.Terminating = new(true)
		}, true, false},
		{"the pod lacks the target port", func(_ *corev1.Service, e *discoveryv1.EndpointSlice) { e.Ports = nil }, true, false},
		{"the port is renumbered and the pod goes", func(s *corev1.Service, e *discoveryv1.EndpointSlice) {
			s.Spec.Ports[0].Port, e.Endpoints = 81, nil
		}, true, false},
	} {
		service := &corev1.Service{Spec: corev1.ServiceSpec{Ports: []corev1.ServicePort{{Name: "http", Port: 80, Protocol: "TCP"}}}}
		service.Annotations = map[string]string{negspec.Annotation: `{"exposed_ports":{"80":{"name":"mine"}}}`}
		slice := &discoveryv1.EndpointSlice{
			AddressType: discoveryv1.AddressTypeIPv4, Ports: []discoveryv1.EndpointPort{{Name: new("http"), Port: &attached.Port}},
			Endpoints: []discoveryv1.Endpoint{{
				Addresses: []string{attached.IP}, NodeName: new("node"), TargetRef: &corev1.ObjectReference{Kind: "Pod", Name: "pod"},
				Conditions: discoveryv1.EndpointConditions{Ready: new(false)},
			}},
		}
		c.edit(service, slice)
		pods := podList{runningPod("node", attached.IP)}
		if slice.Endpoints == nil {
			pods = nil
		}
		got := ForService(Input{
			Service: service, Slices: []*discoveryv1.EndpointSlice{slice}, Topology: oneNode{}, Pods: pods,
			Known: Known{Serving: map[Ref]int32{ref: 80}},
		})
		wanted, _ := got.Wanted(ref, 80)
		full := For(wanted, Actual{true, map[Endpoint]EndpointState{attached: Attached}})
		empty := For(wanted, Actual{Exists: true})
		if len(full.Detach) > 0 != c.detach || len(empty.Attach) > 0 != c.attach || empty.Delete {
			t.Errorf("%s: from full %+v, from empty %+v, wanting %v", c.about, full, empty, slices.Collect(maps.Keys(got.Groups)))
		}
	}
}
