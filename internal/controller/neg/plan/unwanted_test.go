package plan

import (
	"fmt"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kubeplumb/plumb/internal/negspec"
)

type podList []*corev1.Pod

func (p podList) All() []*corev1.Pod       { return p }
func (podList) Version(_, _ string) string { return "" }

func runningPod(node, ip string) *corev1.Pod {
	return &corev1.Pod{
		Spec:   corev1.PodSpec{NodeName: node},
		Status: corev1.PodStatus{Phase: corev1.PodRunning, PodIPs: []corev1.PodIP{{IP: ip}}},
	}
}

// webInput is a Service with port 80, whose one pod is at 10.0.0.2:8080 on the VM "vm".
func webInput(annotations map[string]string) Input {
	return Input{
		Service: &corev1.Service{
			ObjectMeta: metav1.ObjectMeta{Annotations: annotations},
			Spec:       corev1.ServiceSpec{Ports: []corev1.ServicePort{{Port: 80, Protocol: corev1.ProtocolTCP}}},
		},
		Slices: []*discoveryv1.EndpointSlice{{
			AddressType: discoveryv1.AddressTypeIPv4, Ports: []discoveryv1.EndpointPort{{Port: new(int32(8080))}},
			Endpoints: []discoveryv1.Endpoint{{
				Addresses: []string{"10.0.0.2"}, NodeName: new("node"), TargetRef: &corev1.ObjectReference{Kind: "Pod", Name: "pod"},
			}},
		}},
		Topology: oneNode{}, Pods: podList{},
	}
}

func attached(endpoints ...Endpoint) Actual {
	actual := Actual{Exists: true, Endpoints: map[Endpoint]EndpointState{}}
	for _, endpoint := range endpoints {
		actual.Endpoints[endpoint] = Attached
	}
	return actual
}

func TestAnUnwantedNEGIsSyncedUntilItIsDeleted(t *testing.T) {
	old, gone, current := Ref{"a", "old"}, Endpoint{"vm", "10.0.0.1", 8080}, Endpoint{"vm", "10.0.0.2", 8080}
	for about, annotations := range map[string]map[string]string{
		"no annotation":       nil,
		"no Ingress names it": {negspec.Annotation: `{"ingress":true}`},
		"renamed":             {negspec.Annotation: `{"exposed_ports":{"80":{"name":"new"}}}`},
		"malformed":           {negspec.Annotation: `{`},
	} {
		in := webInput(annotations)
		in.NotServing = map[Ref]int32{old: 80}
		got := ForService(in)
		wanted, _ := got.Wanted(old, 80)
		steps := For(wanted, attached(gone))
		if !steps.Delete || !slices.Equal(steps.Attach, []Endpoint{current}) || !slices.Equal(steps.Detach, []Endpoint{gone}) {
			t.Errorf("%s: %+v", about, steps)
		}
		if steps := For(wanted, Actual{}); steps.Create || len(steps.Attach) > 0 {
			t.Errorf("%s: once it is deleted, %+v", about, steps)
		}
		if !slices.Contains(got.Synced(), old) || !slices.Contains(got.Placements["pod"], Placement{old, current}) {
			t.Errorf("%s: the readiness gate would ignore it: %+v", about, got)
		}
	}
}

func TestAnOrphanedNEGKeepsOnlyRunningPods(t *testing.T) {
	const ip = "10.0.0.1"
	terminating, pending := runningPod("node", ip), runningPod("node", ip)
	terminating.DeletionTimestamp, pending.Status.Phase = new(metav1.Now()), corev1.PodPending
	for _, c := range []struct {
		about    string
		pod      *corev1.Pod
		zone, vm string
		stays    bool
	}{
		{"the pod runs", runningPod("node", ip), "a", "vm", true},
		{"its Node is missing", runningPod("missing", ip), "a", "vm", true},
		{"it terminates", terminating, "a", "vm", false},
		{"it is pending", pending, "a", "vm", false},
		{"it has another IP", runningPod("node", "10.0.0.9"), "a", "vm", false},
		{"it is on another VM", runningPod("node", ip), "a", "other", false},
		{"it is in another zone", runningPod("node", ip), "b", "vm", false},
	} {
		ref := Ref{c.zone, "old"}
		noService, noPort := Input{Topology: oneNode{}}, webInput(nil)
		for _, in := range []Input{noService, noPort} {
			in.Pods, in.Serving = podList{c.pod}, map[Ref]int32{ref: 443}
			wanted, _ := ForService(in).Wanted(ref, 443)
			steps := For(wanted, attached(Endpoint{c.vm, ip, 8443}))
			if stays := len(steps.Detach) == 0; stays != c.stays || !steps.Delete || len(steps.Attach) > 0 {
				t.Errorf("%s: %+v", c.about, steps)
			}
		}
	}
}

func TestAPlanSaysNothingOfANEGThatItDidNotKnow(t *testing.T) {
	if wanted, planned := ForService(webInput(nil)).Wanted(Ref{"a", "late"}, 80); planned {
		t.Errorf("got %+v", wanted)
	}
}

func TestAMistakeKeepsTheNEGThatTheStatusNames(t *testing.T) {
	in := webInput(map[string]string{
		negspec.Annotation:       `{"exposed_ports":{"80":{"nam":"middle"}}}`,
		negspec.StatusAnnotation: `{"network_endpoint_groups":{"80":"middle"},"zones":["a"]}`,
	})
	in.Serving = map[Ref]int32{{"a", "first"}: 80, {"a", "middle"}: 80, {"a", "zlast"}: 80}
	if got := ForService(in).Status.Groups[80]; got != "middle" {
		t.Errorf("kept %s", got)
	}
}

func TestAnOldPortStaysUntilTheNewOneIsAttached(t *testing.T) {
	old, next := Endpoint{"vm", "10.0.0.1", 8080}, Endpoint{"vm", "10.0.0.1", 9090}
	wanted := Wanted{Exists: true, Endpoints: sets.New(next)}
	for state, detach := range map[EndpointState]bool{Absent: false, Attaching: false, Unknown: false, Attached: true} {
		steps := For(wanted, Actual{true, map[Endpoint]EndpointState{old: Attached, next: state}})
		if slices.Contains(steps.Detach, old) != detach {
			t.Errorf("with the new port in state %d: %+v", state, steps)
		}
	}
	full := attached(old)
	for i := 1; i < maxEndpoints; i++ {
		full.Endpoints[Endpoint{"vm", fmt.Sprint(i), 1}] = Attached
	}
	if !slices.Contains(For(wanted, full).Detach, old) {
		t.Error("a full NEG would never have room for the new port")
	}
}

func TestWhichVersionsCountAsAChangeToThePod(t *testing.T) {
	endpoint := Endpoint{"vm", "10.0.0.1", 8080}
	var seen PodVersions
	for _, step := range []struct {
		about   string
		current PodVersions
		changed bool
	}{
		{"a new endpoint", PodVersions{endpoint: ""}, true},
		{"the pod watch catches up", PodVersions{endpoint: "1"}, false},
		{"the same version", PodVersions{endpoint: "1"}, false},
		{"the pod is updated", PodVersions{endpoint: "2"}, true},
		{"the pod terminates", PodVersions{endpoint: ""}, false},
		{"another pod takes the address", PodVersions{endpoint: "3"}, true},
		{"the endpoint leaves", nil, false},
		{"and returns", PodVersions{endpoint: "3"}, true},
	} {
		var changed []Endpoint
		changed, seen = seen.Update(step.current)
		if len(changed) > 0 != step.changed {
			t.Errorf("%s: got %v", step.about, changed)
		}
	}
}

func TestAGeneratedNameShowsItsOwner(t *testing.T) {
	cluster, web := Cluster{ID: "my-id", Adopt: true}, owner("my-shop", "old-web-2", 80)
	if got, err := cluster.OwnerOfListed(cluster.Name(web), ""); err != nil || got != web {
		t.Errorf("got %v, %v", got, err)
	}
	for _, name := range []string{"", "custom", "k8s1-my-id-my-shop-old-web-2-80-00000000", Cluster{ID: "other"}.Name(web)} {
		if got, err := cluster.OwnerOfListed(name, ""); err == nil {
			t.Errorf("%q was taken for %v", name, got)
		}
	}
	if got, err := (Cluster{ID: "my-id"}).OwnerOfListed(cluster.Name(web), ""); err == nil {
		t.Errorf("adopted for %v without the flag", got)
	}
}
