package plan

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/kubeplumb/plumb/internal/negspec"
)

func TestATypoLeavesTheServingNEG(t *testing.T) {
	serving, endpoint := Ref{"a", "shop"}, discoveryv1.Endpoint{
		Addresses: []string{"10.0.0.1"}, NodeName: new("node"), TargetRef: &corev1.ObjectReference{Kind: "Pod", Name: "pod"},
	}
	for annotation, port := range map[string]int32{`{"exposed_ports":{"80":{"negName":"shop"}}}`: 80, `{"ingress":true}`: 8080} {
		got := ForService(Input{
			Service: &corev1.Service{
				ObjectMeta: metav1.ObjectMeta{Annotations: map[string]string{negspec.Annotation: annotation}},
				Spec:       corev1.ServiceSpec{Ports: []corev1.ServicePort{{Port: port, Protocol: corev1.ProtocolTCP}}},
			},
			Slices: []*discoveryv1.EndpointSlice{{
				AddressType: discoveryv1.AddressTypeIPv4, Endpoints: []discoveryv1.Endpoint{endpoint}, Ports: []discoveryv1.EndpointPort{{Port: &port}},
			}},
			Backends: []intstr.IntOrString{intstr.FromInt32(80)}, Topology: oneNode{}, Known: Known{Serving: map[Ref]int32{serving: 80}},
			Pods: podList{runningPod("node", "10.0.0.1")},
		})
		kept, _ := got.Wanted(serving, 80)
		onlyShop := len(got.Groups) == 1 && got.Status.Groups[80] == "shop"
		if got.Problem == nil || !onlyShop || !kept.Exists || !kept.keeps(Endpoint{"vm", "10.0.0.1", port}) {
			t.Errorf("%s: %+v", annotation, got)
		}
	}
}

func TestANEGOfWholeVMsIsNeverAdopted(t *testing.T) {
	const described = `{"cluster-uid":"uid","namespace":"shop","service-name":"web","port":"0"}`
	if owner, err := (Cluster{UID: "uid", Adopt: true}).Owner(described); err == nil {
		t.Errorf("adopted for %v", owner)
	}
}
